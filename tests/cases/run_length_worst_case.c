// Run-length coding writes two bytes for a run, so it can double its input.
#include <stdlib.h>

static size_t encode(const unsigned char *in, size_t n, unsigned char *out) {
  size_t used = 0;
  for (size_t i = 0; i < n;) {
    size_t length = 1;
    while (i + length < n && length < 255 && in[i + length] == in[i]) ++length;
    out[used++] = (unsigned char)length;  // FAULT
    out[used++] = in[i];  // FAULT
    i += length;
  }
  return used;
}

int run(int n) {
  if (n < 1 || n > 1 << 28) return 1;
  unsigned char *in = malloc(n);
#ifdef FIXED
  unsigned char *out = malloc(2 * (size_t)n);
#else
  unsigned char *out = malloc(n + 2);
#endif
  for (int i = 0; i < n; ++i) in[i] = i & 1;
  return encode(in, n, out) > 0;
}
