#include "recorder.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_FRAMES = 32, PYTHON_BYTES = 2048 };

/* What faulthandler uses. It needs no GIL, and this thread's own frames cannot change meanwhile. */
static void put_python(void) {
  void* (*this_thread)(void) = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  void (*dump)(int, void*) = dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
  void* state = this_thread && dump ? this_thread() : NULL;
  int scratch = state ? memfd_create("traceback", MFD_CLOEXEC) : -1;
  if (scratch < 0) return;
  char text[PYTHON_BYTES + 1] = {0};
  dump(scratch, state);
  if (pread(scratch, text, PYTHON_BYTES, 0) > 0) put(",\"python\":"), put_text(text);
  close(scratch);
}

/* Runs of frames in one file: [path, address, address, ...], with the addresses that its debug information uses. */
void put_stack(void) {
  void* frames[MOST_FRAMES];
  struct link_map *own, *file, *last = NULL;
  Dl_info info;
  dladdr1(&lock, &info, (void**)&own, RTLD_DL_LINKMAP);
  put(",\"stack\":[");
  for (int n = 0, count = backtrace(frames, MOST_FRAMES); n < count; n++) {
    if (!dladdr1(frames[n], &info, (void**)&file, RTLD_DL_LINKMAP) || file == own) continue;
    if (strstr(file->l_name, "/libcupti.so") || strstr(file->l_name, "/libcuda.so")) continue;
    if (file != last) {
      char path[PATH_MAX];
      put(last ? "],[" : "[");
      put_text(realpath(*file->l_name ? file->l_name : "/proc/self/exe", path) ? path : file->l_name);
    }
    put(",%lu", (unsigned long)frames[n] - file->l_addr - 1); /* inside the call, not after it */
    last = file;
  }
  put(last ? "]]" : "]");
  put_python();
}
