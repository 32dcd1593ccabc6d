// Serves: fp_MPI_
// MPI's processes, communicators and grids.
#include <string.h>

#include "mpi_records.h"

static bool is_started, is_ended;

static int some_text(char* to, int* length, int room) {
  __fp_write(to, room);
  const int end = 1 + below(room - 1, 0);
  return to[end] = 0, *length = end, 0;
}

// A part of the ranks. Which others join it is not known.
static fp_MPI_comm part_of(MPI_Comm comm) {
  const int size = 1 + below(size_of(comm));
  return {size, (int)below(size)};
}

static int dimensions_of(MPI_Comm comm) { return need(comm->dimensions > 0), comm->dimensions; }

// The ranks between neighbours along an axis.
static int step_of(MPI_Comm comm, int axis) {
  int step = 1;
  for (int n = 1; n < MOST_DIMENSIONS; ++n)
    if (n > axis && n < comm->dimensions) step *= comm->sides[n];
  return step;
}

static int coordinate(MPI_Comm comm, int rank, int axis) {
  const int outer = rank / step_of(comm, axis);
  return axis ? outer % comm->sides[axis] : outer;
}

static int wrapped(int place, int side) { return (place % side + side) % side; }

static int neighbour(MPI_Comm comm, int axis, int by) {
  const int own = coordinate(comm, comm->rank, axis), side = comm->sides[axis];
  const int place = comm->wraps[axis] ? wrapped(own + by, side) : own + by;
  return place < 0 || place >= side ? MPI_PROC_NULL : comm->rank + (place - own) * step_of(comm, axis);
}

extern "C" {
const fp_MPI_comm fp_MPI_world = {}, fp_MPI_self = {1, 0};
const char fp_MPI_in_place = 0;

int MPI_Init(int*, char***) { return is_started = true, 0; }
int MPI_Init_thread(int*, char***, int wanted, int* given) { return is_started = true, *given = wanted, 0; }
int MPI_Initialized(int* flag) { return *flag = is_started, 0; }
int MPI_Finalize() { return is_ended = true, 0; }
int MPI_Finalized(int* flag) { return *flag = is_ended, 0; }
int MPI_Abort(MPI_Comm, int) { abort(); }
int MPI_Get_version(int* major, int* minor) { return *major = MPI_VERSION, *minor = MPI_SUBVERSION, 0; }
int MPI_Get_processor_name(char* to, int* length) { return __fp_note("the name of a machine has at most 64 bytes, as on Linux"), some_text(to, length, 65); }
int MPI_Get_library_version(char* to, int* length) { return some_text(to, length, MPI_MAX_LIBRARY_VERSION_STRING); }
int MPI_Error_string(int, char* to, int* length) { return some_text(to, length, MPI_MAX_ERROR_STRING); }
int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info, void* to) { return *(void**)to = malloc(bytes), 0; }
int MPI_Free_mem(void* data) { return free(data), 0; }
int MPI_Info_create(MPI_Info* info) { return *info = (MPI_Info)&fp_MPI_in_place, 0; }
int MPI_Info_set(MPI_Info, const char* key, const char* value) { return strlen(key), strlen(value), 0; }
int MPI_Info_free(MPI_Info* info) { return *info = MPI_INFO_NULL, 0; }
double MPI_Wtime() { return __fp_unknown_real(); }
double MPI_Wtick() { return __fp_unknown_real(); }

int MPI_Comm_rank(MPI_Comm comm, int* rank) { return need(comm), *rank = rank_in(comm), 0; }
int MPI_Comm_size(MPI_Comm comm, int* size) { return need(comm), *size = size_of(comm), 0; }
int MPI_Comm_free(MPI_Comm* comm) { return *comm = MPI_COMM_NULL, 0; }  // copies of a handle are not checked

int MPI_Comm_set_errhandler(MPI_Comm, MPI_Errhandler handler) {
  if (handler != MPI_ERRORS_ARE_FATAL) __fp_note("a call of MPI with an invalid argument ends the job");
  return 0;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  fp_MPI_comm copy = *comm;
  return copy.size = size_of(comm), copy.rank = rank_in(comm), give(made, copy);
}

int MPI_Comm_split(MPI_Comm comm, int colour, int, MPI_Comm* made) {
  return __fp_is_surely(colour >= 0) || colour != MPI_UNDEFINED ? give(made, part_of(comm)) : MPI_Comm_free(made);
}

// The members of a group are not kept.
int MPI_Comm_group(MPI_Comm comm, MPI_Group* made) { return need(comm), *made = (MPI_Group)comm, 0; }
int MPI_Group_incl(MPI_Group group, int count, const int* ranks, MPI_Group* made) { return need(count >= 0), __fp_read(ranks, count * sizeof *ranks), *made = group, 0; }
int MPI_Group_excl(MPI_Group group, int count, const int* ranks, MPI_Group* made) { return MPI_Group_incl(group, count, ranks, made); }
int MPI_Group_free(MPI_Group* group) { return *group = MPI_GROUP_NULL, 0; }
int MPI_Comm_create(MPI_Comm comm, MPI_Group, MPI_Comm* made) { return below(2) ? give(made, part_of(comm)) : MPI_Comm_free(made); }
int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int, MPI_Comm* made) { return MPI_Comm_create(comm, group, made); }

// A replay has one rank on each machine, which has one device.
int MPI_Comm_split_type(MPI_Comm comm, int kind, int, MPI_Info, MPI_Comm* made) {
  if (kind == MPI_UNDEFINED) return MPI_Comm_free(made);
  const int size = 1 + below(size_of(comm), 0);
  return give(made, {size, (int)below(size, 0)});
}

// Implementations differ in what they take for a balanced grid, so a proof covers any whose sides do not rise.
int MPI_Dims_create(int ranks, int dimensions, int* sides) {
  int open = 0, last = ranks;
  need(ranks > 0);
  for (int n = 0; n < dimensions; ++n) {
    need(sides[n] >= 0);
    if (sides[n]) need(ranks % sides[n] == 0), ranks /= sides[n];
    else ++open;
  }
  need(open || ranks == 1);
  for (int n = 0; n < dimensions; ++n) {
    if (sides[n]) continue;
    const int sure = __fp_longest_side(ranks, open), side = open == 1 ? ranks : sure ? sure : 1 + below(ranks);
    const int rest = open == 1 ? 1 : sure ? ranks / side : 1 + below(ranks);
    if (side > last || (long long)side * rest != ranks) __fp_discard();
    last = sides[n] = side, ranks = rest, --open;
  }
  return 0;
}

int MPI_Cart_create(MPI_Comm comm, int dimensions, const int* sides, const int* wraps, int may_reorder, MPI_Comm* made) {
  if (dimensions < 1 || dimensions > MOST_DIMENSIONS) __fp_unsupported("a grid of ranks has no or more than 4 dimensions"), abort();
  if (may_reorder) __fp_note("MPI_Cart_create keeps the order of the ranks");
  fp_MPI_comm grid = {1, rank_in(comm), dimensions};
  for (int n = 0; n < dimensions; ++n) {
    need(sides[n] > 0 && (long long)sides[n] * grid.size <= size_of(comm));
    grid.size *= grid.sides[n] = sides[n], grid.wraps[n] = wraps[n];
  }
  return grid.rank < grid.size ? give(made, grid) : MPI_Comm_free(made);
}

int MPI_Cart_coords(MPI_Comm comm, int rank, int room, int* to) {
  need(comm && rank >= 0 && rank < comm->size);
  for (int n = 0; n < dimensions_of(comm) && n < room; ++n) to[n] = coordinate(comm, rank, n);
  return 0;
}

int MPI_Cart_get(MPI_Comm comm, int room, int* sides, int* wraps, int* to) {
  need(comm);
  for (int n = 0; n < dimensions_of(comm) && n < room; ++n) sides[n] = comm->sides[n], wraps[n] = comm->wraps[n] != 0;
  return MPI_Cart_coords(comm, comm->rank, room, to);
}

int MPI_Cart_rank(MPI_Comm comm, const int* places, int* rank) {
  int sum = 0;
  need(comm);
  for (int n = 0; n < dimensions_of(comm); ++n) {
    const int place = comm->wraps[n] ? wrapped(places[n], comm->sides[n]) : places[n];
    need(place >= 0 && place < comm->sides[n]);
    sum = sum * comm->sides[n] + place;
  }
  return *rank = sum, 0;
}

int MPI_Cart_shift(MPI_Comm comm, int axis, int by, int* from, int* to) {
  need(comm && axis >= 0 && axis < dimensions_of(comm));
  return *from = neighbour(comm, axis, -by), *to = neighbour(comm, axis, by), 0;
}

int MPI_Cart_sub(MPI_Comm comm, const int* keeps, MPI_Comm* made) {
  fp_MPI_comm part = {1, 0};
  need(comm);
  for (int n = 0; n < dimensions_of(comm); ++n) {
    if (!keeps[n]) continue;
    part.size *= comm->sides[n], part.rank = part.rank * comm->sides[n] + coordinate(comm, comm->rank, n);
    part.sides[part.dimensions] = comm->sides[n], part.wraps[part.dimensions++] = comm->wraps[n];
  }
  return give(made, part);
}
}
