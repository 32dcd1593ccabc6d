// Serves: fp_MPI_
// MPI's datatypes. Only the two ends of their data are kept, so the gaps count as part of an access.
#include "mpi_records.h"

static void follow(bool can) {
  if (!can) __fp_unsupported("a datatype of MPI has a negative stride, or a struct has a part that is resized"), abort();
}

// `count` blocks of `run` items, `stride` bytes apart.
static fp_MPI_type repeated(const fp_MPI_type& item, long long count, long long run, long long stride) {
  need(count >= 0 && run >= 0), follow(stride >= 0);
  const long long last = (count - 1) * stride + (run - 1) * item.extent, any = count > 0 && run > 0;
  return {item.size * count * run, any * item.first, any * (item.span + last), any * item.lower, any * (item.extent + last), item.align};
}

extern "C" {
#define DEFINE(name, size, extent) const fp_MPI_type fp_MPI_##name = {size, 0, size, 0, extent, align_of(#name, extent)};
static constexpr long long align_of(const char* name, long long extent) {
  for (const char* at = name; *at; ++at)
    if (*at == '_') return extent / 2;  // a pair
  return name[0] == 'c' && extent > 1 ? extent / 2 : extent;  // a complex number is one too
}
FP_MPI_TYPES(DEFINE)

int MPI_Type_contiguous(int count, MPI_Datatype item, MPI_Datatype* made) { return give(made, repeated(*item, 1, count, 0)); }

int MPI_Type_vector(int count, int run, int stride, MPI_Datatype item, MPI_Datatype* made) {
  return give(made, repeated(*item, count, run, stride * item->extent));
}

int MPI_Type_create_hvector(int count, int run, MPI_Aint stride, MPI_Datatype item, MPI_Datatype* made) {
  return give(made, repeated(*item, count, run, stride));
}

int MPI_Type_create_subarray(int dimensions, const int* sides, const int* parts, const int* starts, int order, MPI_Datatype item, MPI_Datatype* made) {
  fp_MPI_type type = {item->size, item->first, item->span, 0, item->extent, 0};
  for (int n = 0; n < dimensions; ++n) {
    const int axis = order == MPI_ORDER_C ? dimensions - 1 - n : n;
    const long long side = sides[axis], part = parts[axis], start = starts[axis];
    need(side > 0 && part >= 0 && start >= 0 && start + part <= side);
    type.size *= part, type.first += start * type.extent, type.span += (part - 1) * type.extent, type.extent *= side;
  }
  return give(made, type);
}

int MPI_Type_create_struct(int count, const int* runs, const MPI_Aint* places, const MPI_Datatype* items, MPI_Datatype* made) {
  long long size = 0, first = 0, end = 0, align = 1;
  for (int n = 0; n < count; ++n) {
    const fp_MPI_type part = repeated(*items[n], 1, runs[n], 0);
    follow(part.align);
    if (!part.size) continue;
    const long long from = places[n] + part.first, to = from + part.span;
    first = size && first < from ? first : from, end = size && end > to ? end : to;
    size += part.size, align = align > part.align ? align : part.align;
  }
  return give(made, {size, first, end - first, first, (end - first + align - 1) / align * align, align});
}

int MPI_Type_create_resized(MPI_Datatype item, MPI_Aint lower, MPI_Aint extent, MPI_Datatype* made) {
  return follow(extent >= 0), give(made, {item->size, item->first, item->span, lower, extent, 0});
}

int MPI_Type_commit(MPI_Datatype* type) { return need(*type), 0; }
int MPI_Type_free(MPI_Datatype* type) { return *type = MPI_DATATYPE_NULL, 0; }
int MPI_Type_size(MPI_Datatype type, int* size) { return *size = type->size > 0x7fffffff ? MPI_UNDEFINED : type->size, 0; }
int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) { return *lower = type->lower, *extent = type->extent, 0; }
int MPI_Get_address(const void* place, MPI_Aint* address) { return *address = (MPI_Aint)place, 0; }
}
