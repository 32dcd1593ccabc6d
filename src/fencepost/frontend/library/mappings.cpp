// Serves: (mmap(64)?|munmap|[fl]?stat(64)?)$
// Mapped memory, and the sizes of files. The constants and the layout are those of Linux on x86-64.
#include "contract.h"

enum { PAGE = 4096, FIXED = 0x10, ANONYMOUS = 0x20 };
static size_t whole_pages(size_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE; }

struct Status {
  long device, node, links;
  unsigned mode, user, group;
  long special, size, rest[11];
};

extern "C" {
void* aligned_alloc(size_t, size_t);
void* memset(void*, int, size_t);
void free(void*);
long read(int, void*, size_t);

void* mmap(void*, size_t bytes, int protection, int flags, int file, long) {
  if (!bytes) return (void*)-1;
  if (flags & FIXED || !protection) __fp_unsupported("memory is mapped at a fixed address, or with no access");
  __fp_note("a mapping is used as its protection allows, lies inside its file, and is changed by no other process");
  void* const pages = aligned_alloc(PAGE, whole_pages(bytes));
  if (flags & ANONYMOUS) memset(pages, 0, whole_pages(bytes));
  else read(file, pages, bytes);
  return pages;
}

void* mmap64(void* hint, size_t bytes, int protection, int flags, int file, long start) {
  return mmap(hint, bytes, protection, flags, file, start);
}

int munmap(void* pages, size_t bytes) {
  if (!pages || pages == (void*)-1 || !bytes) return -1;
  if (__fp_offset(pages) || __fp_extent(pages) != whole_pages(bytes))
    __fp_unsupported("munmap is given more or less than one mapping");
  return free(pages), 0;
}

int fstat(int, Status* to) {
  __fp_write(to, sizeof *to);
  to->mode = __fp_choice("st_mode()", 0, 0xffff), to->size = __fp_choice("st_size()", 0, 1ll << 44);
  return -__fp_choice("stat_fails()", 0, 1);
}
int fstat64(int, Status* to) { return fstat(0, to); }
int stat(const char*, Status* to) { return fstat(0, to); }
int stat64(const char*, Status* to) { return fstat(0, to); }
int lstat(const char*, Status* to) { return fstat(0, to); }
int lstat64(const char*, Status* to) { return fstat(0, to); }
}
