/* For a harness: a small function, kept beside your code, that sets up its inputs. See docs/harness.md. */
#ifndef FENCEPOST_H
#define FENCEPOST_H
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An input with any value in lo..hi. All three arguments are constants, and one name is one value. */
long long fencepost_any(const char* name, long long lo, long long hi);

/* Any value in lo..hi, perhaps another at each call. For the contents of a buffer. `lo` is a constant. */
long long fencepost_between(long long lo, long long hi);

/* Memory of unknown contents that both the host and the device can use. cudaFree frees it. */
void* fencepost_buffer(size_t bytes);

__attribute__((noreturn)) void fencepost_discard(void);

#ifdef __cplusplus
}
#endif

/* The code that follows is checked only where the condition holds. */
#define fencepost_assume(condition) ((condition) ? (void)0 : fencepost_discard())

#endif
