/* Unpacks a palette image with 1, 2, 4 or 8 bits per pixel, a source byte at a time.
 * The padding bits of a row's last byte become pixels too, and the last row has no room for them. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int width, height, depth;
    size_t stride;
    uint8_t *bits;
} Packed;

static void unpack_row(const Packed *image, int y, uint8_t *out) {
    const uint8_t *in = image->bits + y * image->stride;
    const int mask = (1 << image->depth) - 1;
    int x = 0;
    while (x < image->width) {
        const int byte = *in++;
        for (int shift = 8 - image->depth; shift >= 0; shift -= image->depth) {
#ifdef FIXED
            if (x == image->width) break;
#endif
            out[x++] = (uint8_t)(byte >> shift & mask);  // FAULT
        }
    }
}

volatile uint8_t first_pixel;

int run(int width, int height, int depth) {
    if (width < 1 || width > 16384 || height < 1 || height > 16384) return 1;
    if (depth != 1 && depth != 2 && depth != 4 && depth != 8) return 1;
    Packed image = {width, height, depth, (size_t)(width * depth + 31) / 32 * 4, NULL};
    image.bits = calloc(height, image.stride);
    uint8_t *pixels = malloc((size_t)width * height);
    const int ok = image.bits && pixels;
    if (ok) {
        for (int y = 0; y < height; ++y) unpack_row(&image, y, pixels + (size_t)y * width);
        first_pixel = pixels[0];
    }
    free(pixels);
    free(image.bits);
    return ok ? 0 : 2;
}
