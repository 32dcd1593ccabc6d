// Serves: ((local|gm)time(_r)?|strftime|vasprintf|(frexp|sincos|modf|remquo)f?|getpagesize|_ZNSt6thread20hardware_concurrencyEv|bsearch|l?l?div|valloc|reallocarray|freopen(64)?)$
// Calendars, the machine's facts, and mathematics that answers through pointers.
#include "contract.h"

struct Calendar {
  int second, minute, hour, day, month, year, weekday, day_of_year, summer;
  long offset;
  const char* zone;
};

extern "C" {
Calendar* gmtime_r(const long* time, Calendar* to) {
  __fp_read(time, sizeof *time);
  *to = {int(__fp_choice("tm_sec()", 0, 60)),  int(__fp_choice("tm_min()", 0, 59)),
         int(__fp_choice("tm_hour()", 0, 23)), int(__fp_choice("tm_mday()", 1, 31)),
         int(__fp_choice("tm_mon()", 0, 11)),  int(__fp_unknown()),
         int(__fp_choice("tm_wday()", 0, 6)),  int(__fp_choice("tm_yday()", 0, 365)),
         int(__fp_unknown()),                  __fp_unknown(),
         "UTC"};
  return to;
}

static Calendar calendar;
Calendar* localtime_r(const long* time, Calendar* to) { return gmtime_r(time, to); }
Calendar* gmtime(const long* time) { return gmtime_r(time, &calendar); }
Calendar* localtime(const long* time) { return gmtime_r(time, &calendar); }

size_t strftime(char* to, size_t room, const char*, const Calendar* from) {
  __fp_read(from, sizeof *from);
  if (!room) return 0;
  __fp_write(to, room);
  const size_t length = __fp_choice("strftime()", 0, room - 1);
  return to[length] = 0, length;
}

void* malloc(size_t);
int vasprintf(char** to, const char*, void*) {
  __fp_note("the values in a va_list suit their format");
  *to = nullptr;  // before the guess, which ends a replay
  const size_t length = __fp_guess(0, __INT_MAX__);
  return *to = (char*)malloc(length + 1), (*to)[length] = 0, length;
}

double frexp(double x, int* exponent) {
  *exponent = 0;  // before the guess, which ends a replay
  *exponent = x >= 1 && x < 0x1p62 ? 64 - __builtin_clzll((long long)x) : __fp_guess(-1073, 1024);
  return __fp_unknown_real();
}
float frexpf(float x, int* exponent) { return frexp(x, exponent); }
double modf(double x, double* whole) { return *whole = __builtin_trunc(x), __fp_unknown_real(); }
float modff(float x, float* whole) { return *whole = __builtin_truncf(x), __fp_unknown_real(); }
double remquo(double, double, int* bits) { return *bits = __fp_unknown(), __fp_unknown_real(); }
float remquof(float x, float y, int* bits) { return remquo(x, y, bits); }
void sincos(double x, double* sine, double* cosine) { *sine = __builtin_sin(x), *cosine = __builtin_cos(x); }
void sincosf(float x, float* sine, float* cosine) { *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x); }

struct Division { int quotient, remainder; };
struct LongDivision { long quotient, remainder; };
Division div(int a, int b) { return {a / b, a % b}; }
LongDivision ldiv(long a, long b) { return {a / b, a % b}; }
LongDivision lldiv(long a, long b) { return ldiv(a, b); }

void *aligned_alloc(size_t, size_t), *realloc(void*, size_t);
void* valloc(size_t size) { return aligned_alloc(4096, size); }
void* reallocarray(void* old, size_t count, size_t size) { return size && count > ~0ul / size ? nullptr : realloc(old, count * size); }

int getpagesize() { return __fp_note("a page has 4096 bytes"), 4096; }
unsigned processors() __asm__("_ZNSt6thread20hardware_concurrencyEv");
unsigned processors() { return __fp_input("hardware_concurrency", 1, 4096); }
void* freopen(const char*, const char*, void* file) { return file; }
void* freopen64(const char*, const char*, void* file) { return file; }

void* bsearch(const void* key, char* first, size_t count, size_t size, int (*compare)(const void*, const void*)) {
  for (size_t lo = 0, hi = count; lo < hi;) {
    const size_t middle = lo + (hi - lo) / 2;
    const int order = compare(key, first + middle * size);
    if (!order) return first + middle * size;
    if (order < 0) hi = middle;
    else lo = middle + 1;
  }
  return nullptr;
}
}
