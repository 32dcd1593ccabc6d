// Serves: pthread_(key_|[gs]etspecific|mutex_(un)?lock|create)|_ZNSt6thread15_M_start_thread
// Host threads. Each runs to its end as it is started. That is one possible order, so it shows faults but proves nothing.
#include <stdlib.h>

#include "contract.h"

static const void* values[64];
static unsigned keys, locks;
static unsigned long started;

struct Task {  // std::thread::_State
  virtual ~Task() = 0;
  virtual void run() = 0;
};

extern "C" {
__attribute__((weak)) bool __fp_threads_may_wait() { return false; }  // see waiting.cpp

static bool can_start(void* data) {
  if (locks || keys || __fp_threads_may_wait())
    return __fp_pass_over("a host thread that may wait for another, or have variables of its own, is not followed", data), false;
  return __fp_doubt("a host thread is checked as if it ended as soon as it starts; other orders are not"), true;
}

int pthread_create(unsigned long* id, const void*, void* (*function)(void*), void* data) noexcept {
  *id = ++started;
  if (can_start(data)) function(data);
  return 0;
}

int pthread_join(unsigned long, void** result) { return __fp_write(result, result ? sizeof *result : 0), 0; }
int pthread_detach(unsigned long) { return 0; }

void start(unsigned long* id, Task** owner) noexcept
    __asm__("_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE");
void start(unsigned long* id, Task** owner) noexcept {
  Task* task = *owner;
  *id = ++started, *owner = nullptr;
  if (can_start(task)) task->run(), delete task;
}

void join(unsigned long* id) __asm__("_ZNSt6thread4joinEv");
void join(unsigned long* id) { *id = 0; }
void detach(unsigned long* id) __asm__("_ZNSt6thread6detachEv");
void detach(unsigned long* id) { *id = 0; }
void destroy(void*) __asm__("_ZNSt6thread6_StateD2Ev");
void destroy(void*) {}

int pthread_mutex_lock(void*) { return ++locks, 0; }
int pthread_mutex_unlock(void*) { return --locks, 0; }

int pthread_key_create(unsigned* key, void (*)(void*)) {
  if (keys == sizeof values / sizeof *values) return __fp_unsupported("more than 64 thread-local keys are made"), 1;
  return *key = keys++, 0;
}

int pthread_key_delete(unsigned) { return 0; }
int pthread_setspecific(unsigned key, const void* value) { return values[key] = value, 0; }
const void* pthread_getspecific(unsigned key) { return values[key]; }
}
