/* Stands in for libcuda and libcupti, and with PROGRAM for a program that calls them, where there is no GPU. */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOCATE = 1, LAUNCH, FREE };
void api(int id, void* params);

#ifdef PROGRAM
/* program LAUNCHES STRIDE END: launches poke(data, n * STRIDE) on 110 floats. */
int main(int argc, char** argv) {
  ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))();
  for (long n = 0; n < atol(argv[1]); n++) {
    uint64_t data = 0x7f0000000000 + n % 64 * 512, at = n * atol(argv[2]);
    void* values[] = {&data, &at};
    struct { void* function; unsigned sizes[7]; void *stream, **values, **extra; } launch = {main, {1, 1, 1, 1, 1, 1}, 0, values};
    api(ALLOCATE, (uint64_t[]){(uint64_t)&data, 440});
    api(LAUNCH, &launch);
    api(FREE, &data);
  }
  puts("output"), fflush(stdout);
  if (!strcmp(argv[3], "kill")) raise(SIGKILL);
  return atoi(argv[3]);
}
#else
static const char* names[] = {0, "cuMemAlloc_v2", "cuLaunchKernel_ptsz", "cuMemFree_v2"};
static void (*callback)(void*, int, uint32_t, void*);

void api(int id, void* params) {
  int status = 0;
  struct { int is_exit; const char* name; void* params; int* status; } call = {0, names[id], params, &status};
  for (; call.is_exit < 2; call.is_exit++) callback(0, 1, id, &call);
}

int cuptiSubscribe(void** subscriber, void* function) { return callback = function, 0; }
int cuptiEnableCallback(void) { return 0; }
int cuptiGetCallbackName(int domain, uint32_t id, const char** name) { return domain != 1 || id > FREE || !(*name = names[id]); }
int cuInit(void) { return getenv("NO_DEVICE") ? 100 : 0; }
int cuDriverGetVersion(int* version) { return *version = 99000, 0; }
int cuFuncGetName(void) { return 400; }
int cuFuncGetParamInfo(void) { return 400; }
int cuKernelGetName(const char** name) { return *name = "_ZN12_GLOBAL__N_14pokeIfEEvPT_l", 0; }
int cuKernelGetParamInfo(void* kernel, size_t n, size_t* offset, size_t* size) { return *offset = 8 * n, *size = 8, n > 1; }
int cuMemGetAddressRange_v2(void) { return 500; }
int cuCtxGetDevice(void) { return 0; }
int cuDeviceGetAttribute(int* value, int attribute) { return *value = attribute == 75 ? 8 : 0, 0; }
int cuStreamSynchronize(void) { return 700; }
int cuGetErrorName(int status, const char** name) { return *name = "CUDA_ERROR_ILLEGAL_ADDRESS", 0; }
#endif
