// Serves: (getline|(__)?getdelim)$
// Lines of any length. How far the block grows is the library's choice, so a replay ends here unless it has
// the bytes of the file (replay/reading/stdio.py).
#include "contract.h"

extern "C" {
void* realloc(void*, size_t);
char* fgets(char*, int, void*);
size_t strlen(const char*);

long getdelim(char** line, size_t* room, int, void* file) {
  const size_t needed = __fp_guess(2, (1 << 20) + 1);
  if (!*line || *room < needed) *line = (char*)realloc(*line, *room = needed + __fp_guess(0, 1 << 21));
  return fgets(*line, needed, file) ? strlen(*line) : -1;
}

long __getdelim(char** line, size_t* room, int end, void* file) { return getdelim(line, room, end, file); }
long getline(char** line, size_t* room, void* file) { return getdelim(line, room, '\n', file); }
}
