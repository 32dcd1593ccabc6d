// Serves: pthread_(once|key_|[gs]etspecific)|__once_proxy
// Thread-local keys and one-time calls, in a program with one thread.
#include <stdlib.h>

#include "contract.h"

static const void* values[64];
static unsigned keys;

__thread void* once_callable __asm__("_ZSt15__once_callable");
__thread void (*once_call)() __asm__("_ZSt11__once_call");

extern "C" {
void __once_proxy() { once_call(); }

int pthread_once(int* done, void (*function)()) {
  if (!*done) *done = 2, function();
  return 0;
}

int pthread_key_create(unsigned* key, void (*)(void*)) {
  if (keys == sizeof values / sizeof *values) return __fp_unsupported("more than 64 thread-local keys are made"), 1;
  return *key = keys++, 0;
}

int pthread_key_delete(unsigned) { return 0; }
int pthread_setspecific(unsigned key, const void* value) { return values[key] = value, 0; }
const void* pthread_getspecific(unsigned key) { return values[key]; }
}
