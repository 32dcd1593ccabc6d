// libstdc++ unrolls the loop of `find`, `any_of` and their relatives four times, which hides its index from a summary.
#include_next <bits/stl_algobase.h>

#if !defined(FENCEPOST_PLAIN_FIND) && _GLIBCXX_RELEASE < 15
#define FENCEPOST_PLAIN_FIND
namespace std {
template <class _Item, class _Test>
_GLIBCXX20_CONSTEXPR inline _Item* __find_if(_Item* __first, _Item* __last, _Test __test, random_access_iterator_tag) {
  for (ptrdiff_t __n = 0, __count = __last - __first; __n < __count; ++__n)
    if (__test(__first + __n)) return __first + __n;
  return __last;
}

template <class _Item, class _Vector, class _Test>
_GLIBCXX20_CONSTEXPR inline __gnu_cxx::__normal_iterator<_Item*, _Vector> __find_if(
    __gnu_cxx::__normal_iterator<_Item*, _Vector> __first, __gnu_cxx::__normal_iterator<_Item*, _Vector> __last,
    _Test __test, random_access_iterator_tag) {
  for (ptrdiff_t __n = 0, __count = __last - __first; __n < __count; ++__n)
    if (__test(__first + __n)) return __first + __n;
  return __last;
}
}  // namespace std
#endif
