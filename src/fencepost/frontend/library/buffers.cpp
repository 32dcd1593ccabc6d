// Serves: (f(read|write|gets)_unlocked|p(read|write)64|get(random|entropy|loadavg|login_r)|swab|inet_ntop|pipe2?|(c|asc)time_r|mbstowcs|nvml\w+Get\w*(Name|Version|UUID|Serial))$
// Lesser functions of the system that fill a caller's buffer. One that is told of the room may use all of it.
#include "contract.h"

static char* text_in(char* to, size_t room) {
  if (!room) return nullptr;
  __fp_write(to, room);
  return to[room - 1] = 0, to;
}

extern "C" {
size_t fread(void*, size_t, size_t, void*), fwrite(const void*, size_t, size_t, void*), strlen(const char*);
long pread(int, void*, size_t, long), pwrite(int, const void*, size_t, long);
char* fgets(char*, int, void*);

size_t fread_unlocked(void* to, size_t size, size_t count, void* file) { return fread(to, size, count, file); }
size_t fwrite_unlocked(const void* from, size_t size, size_t count, void* file) { return fwrite(from, size, count, file); }
char* fgets_unlocked(char* to, int room, void* file) { return fgets(to, room, file); }
long pread64(int file, void* to, size_t bytes, long at) { return pread(file, to, bytes, at); }
long pwrite64(int file, const void* from, size_t bytes, long at) { return pwrite(file, from, bytes, at); }

// Up to 256 bytes come whole.
long getrandom(void* to, size_t bytes, unsigned) { return __fp_write(to, bytes), bytes <= 256 ? bytes : __fp_guess(1, bytes); }
int getentropy(void* to, size_t bytes) { return bytes > 256 ? -1 : (__fp_write(to, bytes), 0); }

int getloadavg(double* to, int count) {
  count = count < 0 ? 0 : count > 3 ? 3 : count;
  return __fp_write(to, count * sizeof *to), count;
}

void swab(const void* from, void* to, long bytes) {
  if (bytes > 0) __fp_read(from, bytes / 2 * 2), __fp_write(to, bytes / 2 * 2);
}

int pipe(int* ends) { return __fp_write(ends, 2 * sizeof *ends), 0; }
int pipe2(int* ends, int) { return pipe(ends); }
int getlogin_r(char* to, size_t room) { return text_in(to, room) ? 0 : 34; }

const char* inet_ntop(int family, const void* address, char* to, unsigned room) {
  const bool is_short = family == 2;
  __fp_read(address, is_short ? 4 : 16);
  const unsigned longest = is_short ? 16 : 46;
  return room >= longest ? text_in(to, longest) : text_in(to, room) && __fp_guess(0, 1) ? to : nullptr;
}

char* ctime_r(const long* time, char* to) { return __fp_read(time, sizeof *time), text_in(to, 26); }
char* asctime_r(const void* calendar, char* to) { return __fp_read(calendar, 9 * sizeof(int)), text_in(to, 26); }

// In the "C" locale a byte is a character. With no buffer they only count.
size_t mbstowcs(wchar_t* to, const char* from, size_t room) {
  const size_t length = strlen(from);
  if (!to) return length;
  if (length >= room) return __fp_write(to, room * sizeof *to), room;
  return __fp_write(to, length * sizeof *to), to[length] = 0, length;
}

int nvmlSystemGetDriverVersion(char* to, unsigned room) { return text_in(to, room) ? 0 : 7; }
int nvmlSystemGetNVMLVersion(char* to, unsigned room) { return nvmlSystemGetDriverVersion(to, room); }
#define OF_A_DEVICE(what) \
  int nvmlDeviceGet##what(void*, char* to, unsigned room) { return nvmlSystemGetDriverVersion(to, room); }
OF_A_DEVICE(Name)
OF_A_DEVICE(UUID)
OF_A_DEVICE(Serial)
OF_A_DEVICE(VbiosVersion)
}
