// Stands for Boost.Program_options. A positional argument can also be given by its name, as a witness does.
#pragma once
#include <stand_ins/options.h>

namespace boost {
namespace program_options {
namespace fp = __fp_options;
struct error : std::logic_error { using logic_error::logic_error; };
struct required_option : error { using error::error; };
struct unknown_option : error { using error::error; };
struct invalid_option_value : error { using error::error; };

struct value_semantic : fp::Value {
  bool has_default = false, is_required = false, is_implicit = false, is_switch = false;
  fp::Takes list = fp::REPEATED;
  virtual void describe(fp::Option&) = 0;
  virtual void read(const fp::Option&) = 0;
  virtual void notify(const fp::Option&) = 0;
};

template <class T> struct typed_value : value_semantic {
  T own{}, *to;
  std::function<void(const T&)>* then = nullptr;
  typed_value(T* to) : to(to) { type = fp::type_of<T>(), place = &own; }
  typed_value* default_value(const T& value, fp::Text = "") { return own = value, has_default = true, this; }
  typed_value* implicit_value(const T& value, fp::Text = "") { return is_implicit = true, this; }
  typed_value* notifier(std::function<void(const T&)> function) {
    return then = new std::function<void(const T&)>(function), this;
  }
  typed_value* required() { return is_required = true, this; }
  typed_value* multitoken() { return list = fp::SEVERAL, this; }
  typed_value* composing() { return this; }
  typed_value* value_name(fp::Text) { return this; }

  void describe(fp::Option& option) override {
    if (!is_switch) fp::describe<T>(option, list);
    if (is_implicit) option.kind = fp::OPAQUE;
    if (is_implicit && fp::IsVector<T>::value) __fp_unsupported("an implicit list of values is not followed");
  }
  void read(const fp::Option& option) override {
    if constexpr (std::is_same<T, bool>::value) {
      if (is_switch && !is_implicit) return void(own |= option.uses > 0);
    }
    fp::replace(option, own);
  }
  void notify(const fp::Option& option) override {
    if (!has_default && !option.uses) return fp::demand(!is_required);
    if (to) *to = own;
    if (then) (*then)(own);
  }
};

template <class T> typed_value<T>* value(T* to = nullptr) {
  static_assert(!fp::HoldsEnum<T>::value, "enumerations are not followed");
  return new typed_value<T>(to);
}
inline typed_value<bool>* bool_switch(bool* to = nullptr) {
  typed_value<bool>* made = value(to)->default_value(false);
  return made->is_switch = true, made;
}

struct variable_value : fp::Option {
  value_semantic* value;
  variable_value(fp::Text names, value_semantic* value) : Option(names, fp::LONG_FIRST), value(value) {
    if (value) value->describe(*this);
  }
  bool defaulted() const { return value && value->has_default && !uses; }
  bool empty() const { return !(value && value->has_default) && !uses; }
  template <class T> const T& as() const {
    if (empty() || !value) throw std::bad_cast();
    return value->as<T>();
  }
};

struct options_description_easy_init {
  fp::Option* root;
  options_description_easy_init& operator()(const char* names, const char*) { return (*this)(names, nullptr, ""); }
  options_description_easy_init& operator()(const char* names, value_semantic* value, const char* = "") {
    return root->add(new variable_value(names, value)), *this;
  }
};

struct options_description {
  fp::Option* root = new fp::Option("", fp::LONG_FIRST);
  explicit options_description(fp::Text = "", unsigned = 0, unsigned = 0) {}
  options_description(options_description&&) = default;
  options_description_easy_init add_options() { return {root}; }
  options_description& add(const options_description& other) {
    other.root->for_each<variable_value>([&](variable_value& one) { root->add(new variable_value(one.names, one.value)); });
    return *this;
  }
  void print(std::ostream&, unsigned = 0) const {}
  friend std::ostream& operator<<(std::ostream& out, const options_description&) { return out; }
};

struct positional_options_description {
  positional_options_description& add(const char*, int) { return *this; }
};

struct parsed_options {
  fp::Option* root;
};

inline parsed_options parse_command_line(int argc, const char* const* argv, const options_description& all) {
  if (all.root->uses++) __fp_unsupported("one set of options parses two command lines");
  __fp_parse_options(all.root, argc, argv);
  return {all.root};
}

struct command_line_parser {
  int argc;
  const char* const* argv;
  const options_description* all = nullptr;
  command_line_parser(int argc, const char* const* argv) : argc(argc), argv(argv) {}
  command_line_parser& options(const options_description& described) { return all = &described, *this; }
  command_line_parser& positional(const positional_options_description&) { return *this; }
  command_line_parser& allow_unregistered() { return *this; }
  parsed_options run() { return parse_command_line(argc, argv, *all); }
};

struct variables_map {
  fp::Option* root = nullptr;
  const variable_value& operator[](fp::Text name) const {
    fp::Option* found = root ? __fp_find_option(root, name.letters) : nullptr;
    return found ? *static_cast<variable_value*>(found) : *new variable_value("", nullptr);
  }
  size_t count(fp::Text name) const { return !(*this)[name].empty(); }
  void notify() {
    if (root) root->for_each<variable_value>([](variable_value& one) { if (one.value) one.value->notify(one); });
  }
};

inline void store(const parsed_options& parsed, variables_map& map) {
  if (map.root) __fp_unsupported("options from two sources are not followed");
  map.root = parsed.root;
  map.root->for_each<variable_value>([](variable_value& one) { if (one.value) one.value->read(one); });
}
inline void notify(variables_map& map) { map.notify(); }
}  // namespace program_options
}  // namespace boost
