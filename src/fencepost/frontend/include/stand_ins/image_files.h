// For C and C++. Pixels are left as they are allocated: they may be anything, and a replay takes them to be 0.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
// Inputs, named after the line that asks.
void __fp_image_shape(const char* name, int* width, int* height, int* channels);
// The library cannot load any other image.
void __fp_image_demand(int holds);
// The rows are read, or become unknown.
void __fp_image_rows(const void* data, int writes, long long row_bytes, long long rows, long long stride);
void __fp_image_unfollowed(const char* reason);
#ifdef __cplusplus
}
#endif
