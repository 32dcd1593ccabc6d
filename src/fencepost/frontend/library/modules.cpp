// Serves: cu(Module|Launch|Func|Occupancy)|nvrtc
// Kernels that are loaded or compiled at run time. They are found by name among the files that are checked.
#include <cuda_runtime_api.h>

#include "closed.h"

static int load(void** module) {
  static char record;
  __fp_note("a module's kernels are those of the same names in these files, compiled with the same macros");
  return *module = &record, 0;
}

// The sizes of a program's log and outputs, each with its last NUL.
static size_t size_of(const char* name, void* program) {
  const long long key[] = {*(long long*)program};
  return __fp_secret_of(name, 1, 1 << 30, key);
}

static int text(char* to, size_t bytes) {
  __fp_write(to, bytes);
  return to[bytes - 1] = 0;
}

#define OUTPUT(what, name)                                                                  \
  int nvrtcGet##what##Size(void* program, size_t* size) { return *size = size_of(name, program), 0; } \
  int nvrtcGet##what(void* program, char* to) { return text(to, size_of(name, program)); }

extern "C" {
int cuModuleLoad(void** module) { return load(module); }
int cuModuleLoadData(void** module, const void* image) { return __fp_read(image, 1), load(module); }
int cuModuleLoadDataEx(void** module, const void* image) { return cuModuleLoadData(module, image); }
int cuModuleLoadFatBinary(void** module, const void* image) { return cuModuleLoadData(module, image); }
int cuModuleGetFunction(void** kernel, void*, const char* name) { return *kernel = __fp_exported(name), 0; }
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncSetCacheConfig)

int cuModuleGetGlobal_v2(unsigned long long* address, size_t* bytes, void*, const char* name) {
  void* found = __fp_exported(name);
  if (address) *address = (unsigned long long)found;
  if (bytes) *bytes = __fp_extent(found);
  return 0;
}

int cuFuncSetAttribute(void* kernel, cudaFuncAttribute which, int value) { return cudaFuncSetAttribute(kernel, which, value); }

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* kernel, int threads, size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

int cuOccupancyMaxPotentialBlockSize(int* grid, int* block, void* kernel, void*, size_t shared, int limit) {
  return __fp_best_block(grid, block, kernel, shared, limit);
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared
int cuLaunchKernel(void* kernel, SHAPE, cudaStream_t stream, void** arguments, void** extra) {
  if (extra && !arguments) return __fp_unsupported("a kernel takes its arguments as one packed buffer"), 0;
  return cudaLaunchKernel(kernel, {gx, gy, gz}, {bx, by, bz}, arguments, shared, stream);
}

int cuLaunchCooperativeKernel(void* kernel, SHAPE, cudaStream_t stream, void** arguments) {
  return cudaLaunchCooperativeKernel(kernel, {gx, gy, gz}, {bx, by, bz}, arguments, shared, stream);
}

int nvrtcCreateProgram(long long** program, const char* source) {
  static long long count;
  __fp_read(source, 1);
  return make(program, ++count);
}

int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  __fp_read(program, 1);
  return __fp_read(options, count * sizeof *options), 0;
}

int nvrtcDestroyProgram(void** program) { return free(*program), *program = nullptr, 0; }
const char* nvrtcGetErrorString() { return "error"; }
OUTPUT(ProgramLog, "nvrtc_log")
OUTPUT(PTX, "nvrtc_ptx")
OUTPUT(CUBIN, "nvrtc_cubin")
}
