// Serves: (getcwd|realpath|readlink|gethostname|(fd)?opendir|readdir(64)?|(close|rewind)dir)$
// Names that the system gives: of paths, of the host, and in a folder. Each may use all the room that it is told of.
#include "contract.h"

extern "C" {
void* malloc(size_t);
void free(void*);
size_t strlen(const char*);

static const size_t PATH_MAX = 4096;

static char* name_in(char* to, size_t room) {
  if (room < 2) return nullptr;
  __fp_write(to, room);
  return to[__fp_choice("name_length()", 1, (room < PATH_MAX ? room : PATH_MAX) - 1)] = 0, to;
}

char* getcwd(char* to, size_t room) {
  if (to) return name_in(to, room);
  room = room ? room : __fp_choice("getcwd()", 2, PATH_MAX);
  return name_in((char*)malloc(room), room);
}

// It needs as much room as the name that it finds.
char* realpath(const char* path, char* to) {
  strlen(path);
  const size_t room = __fp_choice("realpath()", 2, PATH_MAX);
  if (!to) to = (char*)malloc(room);
  __fp_write(to, room);
  return to[room - 1] = 0, to;
}

long readlink(const char* path, char* to, size_t room) {
  strlen(path);
  if (!room) return -1;
  __fp_write(to, room);
  return __fp_choice("readlink()", 1, room < PATH_MAX ? room : PATH_MAX - 1);
}

int gethostname(char* to, size_t room) { return name_in(to, room) ? 0 : -1; }

struct Folder {
  long left;
  struct {  // glibc's dirent
    long inode, offset;
    unsigned short length;
    unsigned char type;
    char name[256];
  } entry;
};

void rewinddir(Folder* folder) { folder->left = __fp_choice("files_in_folder()", 0, 1 << 20); }
int closedir(Folder* folder) { return free(folder), 0; }

Folder* fdopendir(int) {
  __fp_note("folders open, and hold at most 2^20 files");
  Folder* folder = (Folder*)malloc(sizeof(Folder));
  return rewinddir(folder), folder;
}

Folder* opendir(const char* path) { return strlen(path), fdopendir(0); }

void* readdir(Folder* folder) {
  if (folder->left <= 0) return nullptr;
  folder->left--;
  __fp_write(&folder->entry, sizeof folder->entry);
  name_in(folder->entry.name, sizeof folder->entry.name);
  return &folder->entry;
}

void* readdir64(Folder* folder) { return readdir(folder); }
}
