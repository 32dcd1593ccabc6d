// What the stand-ins for option parsers share. `models/stand_ins.py` reads `Option`, and provides the `__fp_` functions.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <filesystem>
#include <optional>
#include <string_view>
#endif

#include "../../library/contract.h"

namespace __fp_options {
struct Option;
}
extern "C" {
// Sets the `count` and `text` of all options under `root`. The path ends if the command line is refused.
void __fp_parse_options(__fp_options::Option* root, int argc, const char* const* argv);
// By any of its names, with or without the dashes. Null if there is none.
__fp_options::Option* __fp_find_option(const __fp_options::Option* root, const char* name);
// The value, or that at an index of a list; `otherwise` if the option is not given.
long long __fp_option_integer(const __fp_options::Option*, long long index, long long otherwise);
double __fp_option_real(const __fp_options::Option*, long long index, double otherwise);
const char* __fp_option_text(const __fp_options::Option*, long long index, const char* otherwise);
// Any string. A replay does not know it.
const char* __fp_some_text();
// A copy that is never freed.
const char* __fp_keep(const char* text);
}

namespace __fp_options {
using Long = long long;
enum Style : Long { DASHED, BY_LENGTH, LONG_FIRST };  // "-n,--size", "n,size" and "size,n"
enum Takes : Long { NOTHING, TRUTH, ONE, SEVERAL, REPEATED, COMMAND };
enum Kind : Long { TEXT, INTEGER, REAL, OPAQUE };
constexpr Long MANY = 1 << 23;  // more than the bytes of a command line
constexpr Long LARGEST = __LONG_LONG_MAX__;

struct Text {
  const char* letters;
  Text(const char* text = "") : letters(text) {}
  Text(const std::string& text) : letters(text.c_str()) {}
#if __cplusplus >= 201703L
  Text(std::string_view text) : letters(__fp_keep(std::string(text).c_str())) {}
#endif
};

struct Choice {
  Choice* next;
  const char* word;
};

struct Option {
  Option* next = nullptr;
  const char* names;
  Option* inner = nullptr;
  Choice* choices = nullptr;
  const char* text = nullptr;
  Style style;
  Takes takes = NOTHING;
  Kind kind = TEXT;
  Long is_required = 0, least = 1, most = 1;
  Long lo = -LARGEST - 1, hi = LARGEST, is_wide = 0;  // if it is wide, LARGEST stands for 2^64 - 1
  Long uses = 0;
  Option* last = nullptr;

  Option(Text names, Style style) : names(__fp_keep(names.letters)), style(style) {}
  template <class Own> Own* add(Own* option) {
    (last ? last->next : inner) = option;
    last = option;
    return option;
  }
  void narrow(Long from, Long to) {
    if (from > lo) lo = from;
    if (to < hi) hi = to;
  }
  template <class T> void allow(const T& value) {
    if constexpr (std::is_integral<T>::value) allow(std::to_string(value));
    else choices = new Choice{choices, __fp_keep(Text(value).letters)};
  }
  template <class Own, class Each> void for_each(Each each) const {
    for (Option* at = inner; __fp_each_round(), at; at = at->next) each(*static_cast<Own*>(at));
  }
  bool is_list() const { return takes == SEVERAL || takes == REPEATED; }
};

template <class T> struct Tag { static constexpr char unique = 0; };
template <class T> constexpr char Tag<T>::unique;
template <class T> const void* type_of() { return &Tag<T>::unique; }

template <class T> struct IsVector : std::false_type {};
template <class T> struct IsVector<std::vector<T>> : std::true_type {};
template <class T> struct IsOptional : std::false_type {};
// Some libraries read one with the program's own `operator>>`.
template <class T> struct HoldsEnum : std::is_enum<T> {};
template <template <class...> class Holder, class T, class... Rest> struct HoldsEnum<Holder<T, Rest...>> : HoldsEnum<T> {};
template <class T> struct IsText : std::is_same<T, std::string> {};
#if __cplusplus >= 201703L
template <class T> struct IsOptional<std::optional<T>> : std::true_type {};
template <> struct IsText<std::filesystem::path> : std::true_type {};
#endif

// Says what values the option has. `list` is how a vector is spelt.
template <class T> void describe(Option& option, Takes list) {
  if constexpr (IsVector<T>::value) {
    static_assert(!IsVector<typename T::value_type>::value, "lists of lists are not followed");
    describe<typename T::value_type>(option, list);
    option.takes = list, option.most = MANY;
  } else if constexpr (IsOptional<T>::value) {
    describe<typename T::value_type>(option, list);
  } else if constexpr (std::is_enum<T>::value) {
    describe<typename std::underlying_type<T>::type>(option, list);
  } else if constexpr (std::is_integral<T>::value) {
    option.takes = ONE, option.kind = sizeof(T) == 1 && !std::is_same<T, bool>::value ? OPAQUE : INTEGER;
    option.is_wide = sizeof(T) == 8 && std::is_unsigned<T>::value;
    option.narrow((std::numeric_limits<T>::min)(), option.is_wide ? LARGEST : (std::numeric_limits<T>::max)());
  } else {
    static_assert(IsText<T>::value || std::is_floating_point<T>::value, "options of this type are not followed");
    option.takes = ONE, option.kind = IsText<T>::value ? TEXT : REAL;
  }
}

// Leaves `to` as it is if the option is not given. A vector grows.
template <class T> void read(const Option& option, T& to, Long index = 0) {
  if constexpr (IsVector<T>::value) {
    for (Long n = 0; n < option.uses; ++n) {
      typename T::value_type item{};
      read(option, item, n);
      to.push_back(item);
    }
  } else if constexpr (IsOptional<T>::value) {
    if (option.uses) read(option, to.emplace());
  } else if constexpr (std::is_same<T, std::string>::value) {
    if (option.kind != OPAQUE) to = std::string(__fp_option_text(&option, index, to.c_str()));
    else if (option.uses) to = __fp_some_text();
  } else if constexpr (IsText<T>::value) {
    if (option.uses) to = std::string(option.kind == OPAQUE ? __fp_some_text() : __fp_option_text(&option, index, ""));
  } else if constexpr (std::is_floating_point<T>::value) {
    if (option.kind != OPAQUE) to = __fp_option_real(&option, index, to);
    else if (option.uses) to = __fp_unknown_real();
  } else {
    if (option.kind != OPAQUE) to = (T)__fp_option_integer(&option, index, (Long)to);
    else if (option.uses) to = (T)__fp_unknown();
  }
}

template <class T> void replace(const Option& option, T& to) {
  if constexpr (IsVector<T>::value)
    if (option.uses) to.clear();
  read(option, to);
}

// A default that the program gives as text. `base` is that of numbers with a leading 0.
template <class T> void convert(const char* text, T& to, int base) {
  if constexpr (IsVector<T>::value) {
    std::string rest = text;
    for (bool is_last = rest.empty(); __fp_each_round(), !is_last;) {
      size_t end = rest.find(',');
      typename T::value_type item{};
      convert(rest.substr(0, end).c_str(), item, base);
      to.push_back(item);
      if (!(is_last = end == rest.npos)) rest = rest.substr(end + 1);
    }
  } else if constexpr (IsOptional<T>::value) {
    convert(text, to.emplace(), base);
  } else if constexpr (IsText<T>::value) {
    to = text;
  } else if constexpr (std::is_floating_point<T>::value) {
    to = atof(text);
  } else if constexpr (std::is_same<T, bool>::value) {
    to = strchr("tT1", text[0]) ? true : strchr("fF0", text[0]) ? false : __fp_unknown() != 0;
  } else if (sizeof(T) == 1 || !strchr("-0123456789", text[0])) {
    to = (T)__fp_unknown();
  } else {
    to = (T)strtoll(text, nullptr, text[0] != '0' ? 10 : text[1] == 'x' ? 16 : base);
  }
}

// Where an option's value goes, whatever its type.
struct Value {
  const void* type;
  void* place;
  template <class T> bool is() const { return type == type_of<T>(); }
  template <class T> T& as() const {
    if (!is<T>()) throw std::bad_cast();
    return *static_cast<T*>(place);
  }
};

struct Error : std::runtime_error {
  Error(Text message = "") : std::runtime_error(message.letters) {}
};

// The command line is refused.
inline void demand(bool holds) {
  if (!holds) __fp_discard();
}
}  // namespace __fp_options
