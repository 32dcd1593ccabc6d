/* PyTorch cuts tensors from large blocks, and the driver sees only those. Two hooks give each tensor's own extent.
   Its allocator reports every block that it hands out or takes back, with a rounded size, to a function in libc10;
   and the size that was asked for passes through the virtual c10::Allocator::allocate. Where the second hook is
   missed the rounded size stands, which errs toward no fault. */
#include "recorder.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char REPORT[] = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
static const char ALLOCATOR[] = "_ZN3c104cuda20CUDACachingAllocator9allocatorE";
enum { ALLOCATE_SLOT = 2 }; /* after the two destructors */

/* On x86-64 the place for the c10::DataPtr that is returned comes first. */
static void* (*allocate)(void* result, void* self, size_t bytes);
static void (*report)(void*, int64_t, size_t, size_t, uint16_t);
static __thread size_t requested;

static void forget_request(int* unused) { (void)unused, requested = 0; }

static void* on_allocate(void* result, void* self, size_t bytes) {
  __attribute__((cleanup(forget_request))) int also_when_it_throws = 0;
  requested = bytes;
  return allocate(result, self, bytes);
}

static void on_report(void* pointer, int64_t change, size_t allocated, size_t reserved, uint16_t device) {
  pthread_mutex_lock(&lock);
  if (change < 0) block_free((uintptr_t)pointer, 1, FREED_TO_POOL);
  else block_add((uintptr_t)pointer, requested && requested < (size_t)change ? requested : (size_t)change, TENSOR);
  pthread_mutex_unlock(&lock);
  report(pointer, change, allocated, reserved, device);
}

static int overwrite(void** slot, void* with) {
  uintptr_t page = sysconf(_SC_PAGESIZE);
  return !mprotect((void*)((uintptr_t)slot & -page), page, PROT_READ | PROT_WRITE) && (*slot = with);
}

static int redirect_import(const struct link_map* library, const char* name, void* to) {
  uintptr_t tags[DT_NUM] = {0};
  for (const ElfW(Dyn)* d = library->l_ld; d->d_tag != DT_NULL; d++)
    if (d->d_tag > 0 && d->d_tag < DT_NUM) tags[d->d_tag] = d->d_un.d_ptr;
  int done = 0;
  for (int plt = 0; plt < 2; plt++) {
    const ElfW(Rela)* r = (const ElfW(Rela)*)tags[plt ? DT_JMPREL : DT_RELA];
    for (size_t left = tags[plt ? DT_PLTRELSZ : DT_RELASZ] / sizeof *r; left; left--, r++) {
      const ElfW(Sym)* symbol = (const ElfW(Sym)*)tags[DT_SYMTAB] + ELF64_R_SYM(r->r_info);
      if (!strcmp((const char*)tags[DT_STRTAB] + symbol->st_name, name))
        done |= overwrite((void**)(library->l_addr + r->r_offset), to);
    }
  }
  return done;
}

void torch_attach(void) {
  static int tried;
  struct link_map* library;
  void* handle = tried ? NULL : dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!handle || __sync_lock_test_and_set(&tried, 1) || dlinfo(handle, RTLD_DI_LINKMAP, &library)) return;
  void**** allocator = dlsym(handle, ALLOCATOR);
  if (!(report = dlsym(handle, REPORT)) || !redirect_import(library, REPORT, on_report)) {
    pthread_mutex_lock(&lock);
    begin("problem"), put(",\"text\":\"the allocator of this PyTorch is not known, so tensors have the extent of its pool\""), end();
    pthread_mutex_unlock(&lock);
    return;
  }
#ifdef __x86_64__
  if (allocator && *allocator) {
    allocate = (**allocator)[ALLOCATE_SLOT];
    overwrite(&(**allocator)[ALLOCATE_SLOT], on_allocate);
  }
#endif
}
