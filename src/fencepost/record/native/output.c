#include "recorder.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int trace = -1, process;
static FILE* line;
static char* text;
static size_t length;

int output_open(const char* path) {
  process = getpid();
  trace = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  return trace >= 0 && (line = open_memstream(&text, &length));
}

/* The line break comes first, so that a line which another process left half written stays alone. */
void begin(const char* type) {
  rewind(line);
  put("\n{\"type\":\"%s\",\"pid\":%d", type, process);
}

void put(const char* format, ...) {
  va_list rest;
  va_start(rest, format);
  vfprintf(line, format, rest);
  va_end(rest);
}

void put_text(const char* string) {
  put("\"");
  for (const unsigned char* c = (const unsigned char*)string; *c; c++)
    put(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  put("\"");
}

void end(void) {
  static int warned;
  put("}");
  fflush(line);
  if (write(trace, text, length) != (ssize_t)length && !warned++) perror("fencepost: the trace is not complete");
}
