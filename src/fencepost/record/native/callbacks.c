/* What each CUDA call means for the trace. The layouts are those of cupti_callbacks.h, generated_cuda_meta.h and
   cuda.h. They are spelled out, and callbacks are chosen by name, so that one source needs no headers and fits every
   CUPTI. The runtime API calls the driver's, so it is watched only for the launches that it refuses by itself. */
#include "recorder.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

enum { DRIVER = 1, RUNTIME = 2, MOST_IDS = 2048, MOST_ARGUMENTS = 4096, KERNEL_SLOTS = 1 << 14 };
enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, INVALID_VALUE = 1, DEINITIALIZED = 4 };
typedef struct {
  int is_exit;
  const char* name;
  const void* params;
  const int* status;
  const char* symbol;
} Callback;
typedef struct {
  void* function;
  Geometry geometry;
  void *stream, **values, **extra;
} Launch;

static int (*function_parameter)(void*, size_t, size_t*, size_t*), (*kernel_parameter)(void*, size_t, size_t*, size_t*);
static int (*function_name)(const char**, void*), (*kernel_name)(const char**, void*);
static int (*address_range)(uint64_t*, size_t*, uint64_t), (*current_device)(int*), (*device_attribute)(int*, int, int);
static int (*synchronize)(void*), (*error_name)(int, const char**);

static int waits, captures;
static int failed, told; /* after a kernel has failed no other runs, until the device is reset */
static long latest = -1;
static __thread int inside, driver_saw;
static __thread long pending = -1; /* the event of the call that this thread is in */

/* From CUDA_ERROR_ILLEGAL_ADDRESS to CUDA_ERROR_LAUNCH_FAILED: a kernel has failed, and every later call says so. */
static int is_from_kernel(int status) { return status == 700 || status == 702 || status == 710 || (status >= 714 && status <= 719); }

int is_mapped(uint64_t address) {
  uint64_t base = 0;
  size_t size = 0;
  return !address_range(&base, &size, address) && address - base < size;
}

typedef struct {
  void* handle;
  char* name;
  uint64_t hash;
  int arch, count;
  size_t *offsets, *sizes;
} Kernel;
static Kernel kernels[KERNEL_SLOTS]; /* a cache: a newcomer takes the slot */

static int arch(void) {
  int device = 0, major = 0, minor = 0;
  current_device(&device);
  device_attribute(&major, CAPABILITY_MAJOR, device), device_attribute(&minor, CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

/* The handle is a CUfunction or a CUkernel, and only trying tells which. */
static const Kernel* kernel_of(void* handle) {
  static size_t offsets[MOST_ARGUMENTS], sizes[MOST_ARGUMENTS];
  Kernel* k = &kernels[(mix(0, (uintptr_t)handle) >> 40) % KERNEL_SLOTS];
  if (k->handle == handle && k->name) return k;
  const char* name = NULL;
  int (*parameter)(void*, size_t, size_t*, size_t*) = function_parameter;
  if (function_name(&name, handle) && (parameter = kernel_parameter, kernel_name(&name, handle))) return NULL;
  int count = 0, status = 0;
  while (count < MOST_ARGUMENTS && !(status = parameter(handle, count, &offsets[count], &sizes[count]))) count++;
  failed |= is_from_kernel(status);
  if (status != INVALID_VALUE) return NULL; /* which marks the end */
  free(k->name), free(k->offsets);
  *k = (Kernel){handle, strdup(name), 0, arch(), count, malloc((2 * count + 1) * sizeof(size_t)), NULL};
  if (!k->name || !k->offsets) return k->handle = NULL;
  k->sizes = k->offsets + count;
  memcpy(k->offsets, offsets, count * sizeof(size_t)), memcpy(k->sizes, sizes, count * sizeof(size_t));
  for (const char* c = name; *c; c++) k->hash = mix(k->hash, *c);
  return k;
}

static void log_launch(const char* api, Launch launch) {
  static void* unpacked[MOST_ARGUMENTS];
  const Kernel* k = kernel_of(launch.function);
  if (failed) return;
  Event event = {"launch", api, k ? k->name : "", k ? k->hash : 0, k ? k->arch : 0, launch.geometry, 0, -1, NULL, launch.values};
  char* packed = NULL;
  size_t length = 0;
  for (void** e = launch.extra; e && *e; e += 2) {
    if (*e == (void*)1) packed = e[1];
    if (*e == (void*)2) length = *(size_t*)e[1];
  }
  if (k && packed && k->count && k->offsets[k->count - 1] + k->sizes[k->count - 1] <= length) {
    for (int n = 0; n < k->count; n++) unpacked[n] = packed + k->offsets[n];
    event.values = unpacked;
  }
  if (k && (event.values || !k->count)) event.count = k->count, event.sizes = k->sizes;
  latest = pending = event_log(&event);
}

static void log_error(const char* api, int status, const char* relation, long id) {
  static uint64_t written[64];
  uint64_t key = mix(mix(mix(0, status), (uintptr_t)relation), strcmp(relation, "after") ? id : 0);
  const char* name = NULL;
  if (written[key >> 58] == key || (told && is_from_kernel(status))) return;
  if (is_from_kernel(status)) failed = told = 1;
  written[key >> 58] = key;
  error_name(status, &name);
  begin("error");
  put(",\"api\":\"%s\",\"status\":%d,\"name\":\"%s\",\"relation\":\"%s\",\"id\":%ld", api, status, name ? name : "", relation, id);
  end();
}

typedef struct Hook Hook;
struct Hook {
  const char* name; /* without the suffix of a per-thread stream */
  void (*handle)(const Hook*, const Callback*, const uint64_t* args);
  const char* kind;
  int number;
};

static void launched(const Hook* hook, const Callback* call, Launch launch) {
  if (!call->is_exit) return driver_saw = 1, log_launch(hook->name, launch);
  if (!waits || captures || *call->status) return; /* waiting would break a capture */
  void* stream = !launch.stream && strstr(call->name, "_ptsz") ? (void*)2 : launch.stream; /* CU_STREAM_PER_THREAD */
  pthread_mutex_unlock(&lock);
  int status = synchronize(stream);
  pthread_mutex_lock(&lock);
  if (status) log_error(hook->name, status, "in", pending);
}

static void on_launch(const Hook* hook, const Callback* call, const uint64_t* args) {
  Launch launch = {0};
  memcpy(&launch, args, hook->number ? sizeof launch : offsetof(Launch, extra));
  launched(hook, call, launch);
}

static void on_extended_launch(const Hook* hook, const Callback* call, const uint64_t* args) {
  const struct { Geometry geometry; void* stream; }* config = (void*)args[0];
  if (config) launched(hook, call, (Launch){(void*)args[1], config->geometry, config->stream, (void**)args[2], (void**)args[3]});
}

static void on_graph_launch(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (!call->is_exit) latest = pending = event_log(&(Event){.type = "graph", .api = hook->name});
  else launched(hook, call, (Launch){.stream = (void*)args[1]});
}

/* A kernel of a graph is recorded when it is put there. `kind` says that the parameters may be of any node. */
static void on_node(const Hook* hook, const Callback* call, const uint64_t* args) {
  const int* start = (const int*)args[hook->number];
  if (call->is_exit || !start || (hook->kind && *start != 0)) return;
  const struct { void* function; Geometry geometry; void **values, **extra, *kernel; }* node = (void*)(start + (hook->kind ? 4 : 0));
  log_launch(hook->name, (Launch){node->function ? node->function : node->kernel, node->geometry, NULL, node->values, node->extra});
}

static void on_runtime_launch(const Hook* hook, const Callback* call, const uint64_t* args) {
  const struct { void* function; uint32_t sizes[6]; void** values; size_t shared; }* p = (void*)args;
  if (!call->is_exit) driver_saw = 0;
  if (!call->is_exit || !*call->status || driver_saw) return;
  Event event = {"launch", hook->name, call->symbol ? call->symbol : "", (uintptr_t)p->function, arch(), .count = -1};
  memcpy(&event.geometry, p->sizes, sizeof p->sizes);
  event.geometry.shared = p->shared;
  pending = event_log(&event);
}

static void on_allocate(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (!call->is_exit || *call->status) return;
  uint64_t bytes = hook->number ? *(size_t*)args[1] * args[3] : args[1]; /* pitch and height */
  block_add(*(uint64_t*)args[0], bytes, hook->kind);
  event_log(&(Event){.type = "allocate", .api = hook->name, .bytes = bytes});
}

static long log_pointers(const char* type, const Hook* hook, const uint64_t* args, int count, uint64_t bytes) {
  static const size_t sizes[] = {8, 8};
  void* values[] = {(void*)&args[0], (void*)&args[1]};
  return event_log(&(Event){.type = type, .api = hook->name, .bytes = bytes, .count = count, .sizes = sizes, .values = values});
}

/* The block is marked before the call, after which another thread may be given the same addresses. */
static void on_free(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (call->is_exit || !args[0]) return;
  pending = log_pointers("free", hook, args, 1, 0);
  block_free(args[0], 0, hook->number);
}

static void on_copy(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (!call->is_exit) pending = log_pointers("copy", hook, args, 2, args[2]);
}

static void on_fill(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (!call->is_exit) pending = log_pointers("fill", hook, args, 1, args[2] * hook->number);
}

static void on_capture(const Hook* hook, const Callback* call, const uint64_t* args) {
  if (call->is_exit && (hook->number < 0 ? captures > 0 : !*call->status)) captures += hook->number;
}

/* Handles, and with a context also addresses, may be used again. A block that is forgotten gives `unknown`. */
static void on_unload(const Hook* hook, const Callback* call, const uint64_t* args) {
  for (size_t n = 0; n < KERNEL_SLOTS && call->is_exit; n++)
    if (kernels[n].handle) kernels[n].handle = NULL;
  if (hook->number && !call->is_exit) blocks_clear(), failed = told = 0;
}

static const Hook HOOKS[] = {
    {"cuLaunchKernel", on_launch, NULL, 1},
    {"cuLaunchCooperativeKernel", on_launch},
    {"cuLaunchKernelEx", on_extended_launch},
    {"cudaLaunchKernel_v7000", on_runtime_launch},
    {"cudaLaunchKernel_ptsz_v7000", on_runtime_launch},
    {"cuGraphLaunch", on_graph_launch},
    {"cuGraphAddKernelNode_v2", on_node, NULL, 4},
    {"cuGraphKernelNodeSetParams_v2", on_node, NULL, 1},
    {"cuGraphExecKernelNodeSetParams_v2", on_node, NULL, 2},
    {"cuGraphAddNode", on_node, "any", 4},
    {"cuGraphAddNode_v2", on_node, "any", 5},
    {"cuGraphNodeSetParams", on_node, "any", 1},
    {"cuGraphExecNodeSetParams", on_node, "any", 2},
    {"cuMemAlloc_v2", on_allocate, "device"},
    {"cuMemAllocPitch_v2", on_allocate, "device", 1},
    {"cuMemAllocAsync", on_allocate, "device"},
    {"cuMemAllocFromPoolAsync", on_allocate, "device"},
    {"cuMemAllocManaged", on_allocate, "managed"},
    {"cuMemAllocHost_v2", on_allocate, "pinned"},
    {"cuMemHostAlloc", on_allocate, "pinned"},
    {"cuMemFree_v2", on_free, NULL, FREED},
    {"cuMemFreeHost", on_free, NULL, FREED},
    {"cuMemFreeAsync", on_free, NULL, FREED_TO_POOL},
    {"cuMemcpy", on_copy},
    {"cuMemcpyAsync", on_copy},
    {"cuMemcpyHtoD_v2", on_copy},
    {"cuMemcpyDtoH_v2", on_copy},
    {"cuMemcpyDtoD_v2", on_copy},
    {"cuMemcpyHtoDAsync_v2", on_copy},
    {"cuMemcpyDtoHAsync_v2", on_copy},
    {"cuMemcpyDtoDAsync_v2", on_copy},
    {"cuMemsetD8_v2", on_fill, NULL, 1},
    {"cuMemsetD16_v2", on_fill, NULL, 2},
    {"cuMemsetD32_v2", on_fill, NULL, 4},
    {"cuMemsetD8Async", on_fill, NULL, 1},
    {"cuMemsetD16Async", on_fill, NULL, 2},
    {"cuMemsetD32Async", on_fill, NULL, 4},
    {"cuStreamBeginCapture_v2", on_capture, NULL, 1},
    {"cuStreamBeginCaptureToGraph", on_capture, NULL, 1},
    {"cuStreamEndCapture", on_capture, NULL, -1},
    {"cuModuleUnload", on_unload},
    {"cuLibraryUnload", on_unload},
    {"cuCtxDestroy_v2", on_unload, NULL, 1},
    {"cuDevicePrimaryCtxReset", on_unload, NULL, 1},
    {"cuDevicePrimaryCtxReset_v2", on_unload, NULL, 1},
    {"cuCtxSynchronize"}, /* these only show errors */
    {"cuCtxSynchronize_v2"},
    {"cuStreamSynchronize"},
    {"cuEventSynchronize"},
};
static const Hook* hooks[RUNTIME + 1][MOST_IDS];

static void on_call(void* unused, int domain, uint32_t id, const Callback* call) {
  const Hook* hook = domain <= RUNTIME && id < MOST_IDS ? hooks[domain][id] : NULL;
  if (!hook || inside) return;
  inside = 1;
  if (hook->handle == on_allocate && !call->is_exit) torch_attach();
  pthread_mutex_lock(&lock);
  if (!call->is_exit) pending = -1;
  if (hook->handle) hook->handle(hook, call, call->params);
  int status = call->is_exit && !(domain == RUNTIME && driver_saw) ? *call->status : 0;
  if (is_from_kernel(status)) log_error(hook->name, status, "after", latest);
  else if (status && status != DEINITIALIZED && pending >= 0) log_error(hook->name, status, "refused", pending);
  pthread_mutex_unlock(&lock);
  inside = 0;
}

static const Hook* hook_named(const char* name) {
  for (const Hook* hook = HOOKS; hook < HOOKS + sizeof HOOKS / sizeof *HOOKS; hook++) {
    size_t length = strlen(hook->name);
    if (strncmp(name, hook->name, length)) continue;
    if (!name[length] || !strcmp(name + length, "_ptsz") || !strcmp(name + length, "_ptds")) return hook;
  }
  return NULL;
}

/* A forked child may inherit the lock while it is held. */
static void on_exit_of_program(void) {
  if (pthread_mutex_trylock(&lock)) return;
  events_flush();
  pthread_mutex_unlock(&lock);
}

static const char* subscribe(void) {
  void* cuda = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!cuda) return "the CUDA driver cannot be loaded";
  function_parameter = dlsym(cuda, "cuFuncGetParamInfo"), kernel_parameter = dlsym(cuda, "cuKernelGetParamInfo");
  function_name = dlsym(cuda, "cuFuncGetName"), kernel_name = dlsym(cuda, "cuKernelGetName");
  address_range = dlsym(cuda, "cuMemGetAddressRange_v2"), current_device = dlsym(cuda, "cuCtxGetDevice");
  device_attribute = dlsym(cuda, "cuDeviceGetAttribute"), synchronize = dlsym(cuda, "cuStreamSynchronize");
  error_name = dlsym(cuda, "cuGetErrorName");
  if (!function_parameter || !kernel_parameter) return "the driver is older than CUDA 12.4, and does not give the sizes of arguments";
  /* Two copies of CUPTI in one process conflict, so one that the program has brought comes first. */
  void* cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
  cupti = cupti ? cupti : dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);
  cupti = cupti ? cupti : dlopen(getenv("FENCEPOST_CUPTI"), RTLD_LAZY);
  if (!cupti) return dlerror();
  int (*start)(void**, void*, void*) = dlsym(cupti, "cuptiSubscribe");
  int (*enable)(uint32_t, void*, int, uint32_t) = dlsym(cupti, "cuptiEnableCallback");
  int (*name_of)(int, uint32_t, const char**) = dlsym(cupti, "cuptiGetCallbackName");
  void* subscriber;
  if (!start || !enable || !name_of || start(&subscriber, on_call, NULL))
    return "CUPTI refused to start: a profiler or sanitizer is attached, or CUPTI does not match the driver (--cupti)";
  for (int domain = DRIVER; domain <= RUNTIME; domain++)
    for (uint32_t id = 1; id < MOST_IDS; id++) {
      const char* name = NULL;
      if (!name_of(domain, id, &name) && name && (hooks[domain][id] = hook_named(name))) enable(1, subscriber, domain, id);
    }
  return NULL;
}

/* The driver calls this once, when it starts. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
  static int started;
  if (started++ || !output_open(getenv("FENCEPOST_TRACE"))) return 1;
  waits = getenv("FENCEPOST_SYNC") != NULL;
  const char* problem = subscribe();
  pthread_mutex_lock(&lock);
  begin(problem ? "problem" : "start");
  if (problem) put(",\"text\":"), put_text(problem);
  end();
  pthread_mutex_unlock(&lock);
  if (!problem) torch_attach(), atexit(on_exit_of_program);
  return 1;
}
