// Serves: pthread_(cond_\w*wait|barrier_wait|rwlock_|spin_|mutex_(try|timed|clock)lock|exit|cancel|once)|sem_\w*wait|(cnd|mtx)_|syscall$|sigwait|_ZNSt18condition_variable4wait|_ZNSt28__atomic_futex|llvm\.threadlocal
// In a program with any of these, a thread cannot be run to its end as it is started.
extern "C" bool __fp_threads_may_wait() { return true; }
