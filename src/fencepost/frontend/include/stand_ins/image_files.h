// For C and C++. Pixels may be anything. A replay takes them to be 0, unless its witness gives their bytes.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
// Inputs, named after the line that asks.
void __fp_image_shape(const char* name, int* width, int* height, int* channels);
// For an image that has just been loaded. Only channels of one byte get a value. Gives `data`.
void* __fp_image_pixels(void* data, unsigned long bytes, int channel_bytes);
// The library cannot load any other image.
void __fp_image_demand(int holds);
// The rows are read, or become unknown.
void __fp_image_rows(const void* data, int writes, long long row_bytes, long long rows, long long stride);
void __fp_image_unfollowed(const char* reason);
#ifdef __cplusplus
}
#endif
