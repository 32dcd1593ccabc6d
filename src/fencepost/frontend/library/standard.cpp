// Serves: (fopen|fopen64|fdopen|tmpfile|std(in|out|err)|__errno_location|[de]rand48|strtok|strtok_r|(secure_)?getenv|(set|unset|put|clear)env|qsort|uname|\w*getopt\w*|_ZSt\d(cin|cout|cerr|clog))$|_ZNS.*(stream|_error|invalid_argument|out_of_range)|_ZTVSt|__cxa_begin_catch|_ZSt17current_exception|_ZSt\d+__throw_|__cxa_bad_cast|__cxa_throw
// The objects behind the models of the C and C++ libraries, and the functions that need loops.
#include "contract.h"

struct Stream {
  const void* table;
  const char* source;
  char rest[264];
};

extern "C" {
size_t strlen(const char*);
size_t strspn(const char*, const char*);
size_t strcspn(const char*, const char*);

char __fp_file[216];
char *stdin = __fp_file, *stdout = __fp_file, *stderr = __fp_file;
char* optarg;
int optind = 1, opterr = 1, optopt;
int __fp_errno, __fp_environment_changed;
void* __fp_caught;

// The offsets are zero, so that a cast to a virtual base of a stream gives the stream itself. The destructors follow.
static void destroy_stream(void*) {}
static void delete_stream(void* stream) { operator delete(stream); }
extern const void* const __fp_stream_table[8] = {0, 0, 0, 0, (void*)destroy_stream, (void*)delete_stream};
#define STREAM(name, symbol) Stream name __asm__(symbol) = {__fp_stream_table + 4}
STREAM(in, "_ZSt3cin");
STREAM(out, "_ZSt4cout");
STREAM(err, "_ZSt4cerr");
STREAM(log, "_ZSt4clog");

void destroy_error(void*) __asm__("_ZNSt9exceptionD1Ev");
const char* what(void*) __asm__("_ZNKSt9exception4whatEv");
extern const void* const __fp_error_table[3] = {(void*)destroy_error, (void*)destroy_error, (void*)what};

double drand48() { return __fp_choice("drand48()", 0, (1ll << 48) - 1) / 281474976710656.0; }
double erand48(unsigned short*) { return drand48(); }

// The comparison is given any elements, in any order that sorting may have left them in.
void qsort(char* first, size_t count, size_t size, int (*compare)(const void*, const void*)) {
  __fp_write(first, count * size);
  if (count > 1) compare(first + size * __fp_choice("qsort()", 0, count - 1), first + size * __fp_choice("qsort()", 0, count - 1));
}

int uname(char (*names)[65]) {
  const char text[6][65] = {"Linux", "host", "6", "1", "x86_64", ""};
  return __fp_copy(names, text, sizeof text, FP_OWN, FP_OWN), 0;
}

// It compares lengths, since a test of a byte tells the prover less.
char* strtok_r(char* text, const char* separators, char** next) {
  char* start = text ? text : *next;
  start += strspn(start, separators);
  const size_t left = strlen(start), length = strcspn(start, separators);
  *next = start + length + (length < left);
  if (!left) return nullptr;
  if (length < left) start[length] = 0;
  return start;
}

char* strtok(char* text, const char* separators) {
  static char* next;
  return strtok_r(text, separators, &next);
}
}
