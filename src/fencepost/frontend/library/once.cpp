// Serves: pthread_once|__once_proxy
// One-time calls.
__thread void* once_callable __asm__("_ZSt15__once_callable");
__thread void (*once_call)() __asm__("_ZSt11__once_call");

extern "C" {
void __once_proxy() { once_call(); }

int pthread_once(int* done, void (*function)()) {
  if (!*done) *done = 2, function();
  return 0;
}
}
