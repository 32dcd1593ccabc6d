// Serves: cufft[A-Z]
// cuFFT's plans and transforms. A real signal of n values has n/2+1 complex ones in its last dimension.
#include "closed.h"

namespace {
enum { R2C = 0x2a, C2R = 0x2c, Z2Z = 0x69, D2Z = 0x6a, Z2D = 0x6c, MOST_PLANS = 16 };
struct Layout {
  long long span, distance;  // in elements: of one signal, and from one to the next
};
struct Plan {
  long long batch;
  Layout in, out;
  size_t in_bytes, out_bytes, work;
  bool is_measured;  // `work` has been asked for
} plans[MOST_PLANS];
int made;

template <class Int>
Layout layout(int rank, const Int* n, bool halved, const Int* embed, long long stride, long long distance) {
  long long last = 0;
  for (int d = 0; d < rank; ++d) {
    const long long length = halved && d == rank - 1 ? n[d] / 2 + 1 : n[d];
    last = last * (embed ? embed[d] : length) + length - 1;
  }
  return embed ? Layout{last * stride + 1, distance} : Layout{last + 1, last + 1};
}

// The sizes of the elements tell a real side from a complex one.
template <class Int>
int prepare(int handle, int rank, const Int* n, const Int* in_embed, long long in_stride, long long in_distance, size_t in_bytes,
            const Int* out_embed, long long out_stride, long long out_distance, size_t out_bytes, long long batch, size_t* work) {
  for (int d = 0; d < rank; ++d)
    if (n[d] < 1) batch = 0;  // the plan is refused, and so is each transform with it
  Plan& plan = plans[handle];
  plan = {batch, layout(rank, n, in_bytes > out_bytes, in_embed, in_stride, in_distance),
          layout(rank, n, in_bytes < out_bytes, out_embed, out_stride, out_distance), in_bytes, out_bytes};
  const long long key[] = {batch, plan.in.span, plan.out.span, (long long)in_bytes, (long long)out_bytes,
                           n[0], rank > 1 ? n[1] : 0, rank > 2 ? n[2] : 0};
  if ((plan.is_measured = work)) *work = plan.work = __fp_secret_of("cufft_workspace", 0, 1ll << 36, key);
  return batch < 1;
}

size_t in_bytes_of(int type) { return type == R2C ? 4 : type == Z2Z || type == Z2D ? 16 : 8; }
size_t out_bytes_of(int type) { return type == C2R ? 4 : type == Z2Z || type == D2Z ? 16 : 8; }

// In place, a real signal is padded to the size of the complex one, which is then what is demanded.
int transform(int handle, void* in, size_t in_bytes, void* out, size_t out_bytes) {
  const Plan& plan = plans[handle];
  if (plan.batch < 1) return 1;
  __fp_strided(in, in_bytes > out_bytes, FP_DEVICE, in_bytes, plan.in.span, plan.batch, plan.in.distance);
  __fp_strided(out, true, FP_DEVICE, out_bytes, plan.out.span, plan.batch, plan.out.distance);
  return 0;
}
}  // namespace

extern "C" {
int cufftCreate(int* handle) {
  if (made == MOST_PLANS) __fp_unsupported("more than 16 cuFFT plans are made"), __fp_discard();
  plans[*handle = made++] = {};
  return 0;
}

int cufftMakePlanMany(int handle, int rank, const int* n, const int* in_embed, int in_stride, int in_distance,
                      const int* out_embed, int out_stride, int out_distance, int type, int batch, size_t* work) {
  return prepare(handle, rank, n, in_embed, in_stride, in_distance, in_bytes_of(type), out_embed, out_stride, out_distance,
                 out_bytes_of(type), batch, work);
}

typedef long long Long;
int cufftMakePlanMany64(int handle, int rank, const Long* n, const Long* in_embed, Long in_stride, Long in_distance,
                        const Long* out_embed, Long out_stride, Long out_distance, int type, Long batch, size_t* work) {
  return prepare(handle, rank, n, in_embed, in_stride, in_distance, in_bytes_of(type), out_embed, out_stride, out_distance,
                 out_bytes_of(type), batch, work);
}

int cufftXtMakePlanMany(int handle, int rank, const Long* n, const Long* in_embed, Long in_stride, Long in_distance, int in_type,
                        const Long* out_embed, Long out_stride, Long out_distance, int out_type, Long batch, size_t* work) {
  return prepare(handle, rank, n, in_embed, in_stride, in_distance, bytes_of(in_type), out_embed, out_stride, out_distance,
                 bytes_of(out_type), batch, work);
}

int cufftMakePlan1d(int handle, int n, int type, int batch, size_t* work) {
  return cufftMakePlanMany(handle, 1, &n, 0, 0, 0, 0, 0, 0, type, batch, work);
}

int cufftMakePlan2d(int handle, int x, int y, int type, size_t* work) {
  const int n[] = {x, y};
  return cufftMakePlanMany(handle, 2, n, 0, 0, 0, 0, 0, 0, type, 1, work);
}

int cufftMakePlan3d(int handle, int x, int y, int z, int type, size_t* work) {
  const int n[] = {x, y, z};
  return cufftMakePlanMany(handle, 3, n, 0, 0, 0, 0, 0, 0, type, 1, work);
}

int cufftPlanMany(int* handle, int rank, const int* n, const int* in_embed, int in_stride, int in_distance,
                  const int* out_embed, int out_stride, int out_distance, int type, int batch) {
  cufftCreate(handle);
  return cufftMakePlanMany(*handle, rank, n, in_embed, in_stride, in_distance, out_embed, out_stride, out_distance, type,
                           batch, nullptr);
}

int cufftPlan1d(int* handle, int n, int type, int batch) { return cufftPlanMany(handle, 1, &n, 0, 0, 0, 0, 0, 0, type, batch); }

int cufftPlan2d(int* handle, int x, int y, int type) {
  const int n[] = {x, y};
  return cufftPlanMany(handle, 2, n, 0, 0, 0, 0, 0, 0, type, 1);
}

int cufftPlan3d(int* handle, int x, int y, int z, int type) {
  const int n[] = {x, y, z};
  return cufftPlanMany(handle, 3, n, 0, 0, 0, 0, 0, 0, type, 1);
}

int cufftDestroy(int handle) { return made -= handle == made - 1, 0; }
int cufftExecC2C(int plan, void* in, void* out) { return transform(plan, in, 8, out, 8); }
int cufftExecR2C(int plan, void* in, void* out) { return transform(plan, in, 4, out, 8); }
int cufftExecC2R(int plan, void* in, void* out) { return transform(plan, in, 8, out, 4); }
int cufftExecZ2Z(int plan, void* in, void* out) { return transform(plan, in, 16, out, 16); }
int cufftExecD2Z(int plan, void* in, void* out) { return transform(plan, in, 8, out, 16); }
int cufftExecZ2D(int plan, void* in, void* out) { return transform(plan, in, 16, out, 8); }
int cufftXtExec(int plan, void* in, void* out) { return transform(plan, in, plans[plan].in_bytes, out, plans[plan].out_bytes); }

int cufftSetWorkArea(int plan, void* area) {
  if (!plans[plan].is_measured) __fp_unsupported("a work area is set for a cuFFT plan whose need was never asked");
  return __fp_write(area, plans[plan].work, FP_DEVICE), 0;
}

SUCCEEDS(cufftSetAutoAllocation)
SUCCEEDS(cufftSetStream)
}
