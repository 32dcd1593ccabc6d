// Planar 4:2:0 to grey and chroma. The chroma planes of an odd-sized frame are rounded down.
#include <stdint.h>
#include <stdlib.h>

static void tint(const uint8_t *frame, int w, int h, int cw, int ch, uint8_t *rgb) {
  const uint8_t *u = frame + w * h, *v = u + cw * ch;
  for (int y = 0; y < h; ++y)
    for (int x = 0; x < w; ++x) {
      *rgb++ = frame[y * w + x];
      *rgb++ = u[(y >> 1) * cw + (x >> 1)];  // FAULT
      *rgb++ = v[(y >> 1) * cw + (x >> 1)];  // FAULT
    }
}

int run(int w, int h) {
  if (w < 2 || h < 2 || w > 8192 || h > 8192) return 1;
#ifdef FIXED
  const int cw = (w + 1) / 2, ch = (h + 1) / 2;
#else
  const int cw = w / 2, ch = h / 2;
#endif
  uint8_t *frame = calloc(w * h + 2 * cw * ch, 1), *rgb = malloc(3 * w * h);
  if (frame && rgb) tint(frame, w, h, cw, ch, rgb);
  free(frame);
  free(rgb);
  return 0;
}
