// Stands for cxxopts. A positional argument can also be given by its name, as a witness does.
#pragma once
#include <stand_ins/options.h>

namespace cxxopts {
namespace fp = __fp_options;
namespace exceptions {
struct exception : fp::Error { using fp::Error::Error; };
struct specification : exception {};
struct parsing : exception {};
struct no_such_option : parsing {};
struct missing_argument : parsing {};
struct incorrect_argument_type : parsing {};
struct requested_option_not_present : parsing {};
struct option_has_no_value : exception {};
}  // namespace exceptions
using OptionException = exceptions::exception;
using OptionParseException = exceptions::parsing;

struct Value : fp::Value {
  const char* otherwise = nullptr;
  bool is_implicit = false;
  Value* default_value(fp::Text text) { return otherwise = __fp_keep(text.letters), this; }
  Value* implicit_value(fp::Text text) { return is_implicit |= !is<bool>() || strcmp(text.letters, "true"), this; }
  virtual void describe(fp::Option&) = 0;
  virtual void read(const fp::Option&) = 0;
};

template <class T> struct Typed : Value {
  static_assert(!fp::HoldsEnum<T>::value, "enumerations are not followed");
  Typed(T* to) { type = fp::type_of<T>(), place = to; }
  void describe(fp::Option& option) override {
    fp::describe<T>(option, fp::REPEATED);
    option.most = fp::MANY;
    if (is<bool>()) option.takes = fp::TRUTH;
    if (is_implicit) option.kind = fp::OPAQUE;
  }
  void read(const fp::Option& option) override {
    if (otherwise && !(fp::IsVector<T>::value && option.uses)) fp::convert(otherwise, as<T>(), 10);
    fp::read(option, as<T>());
  }
};

template <class T> Value* value(T& to) { return new Typed<T>(&to); }
template <class T> Value* value() {
  Value* made = value(*new T());
  return std::is_same<T, bool>::value ? made->default_value("false") : made;
}

struct OptionValue : fp::Option {
  Value* value;
  OptionValue(fp::Text names, Value* value) : Option(names, fp::BY_LENGTH), value(value) { value->describe(*this); }
  size_t count() const { return uses; }
  bool has_default() const { return value->otherwise && !uses; }
  template <class T> const T& as() const {
    if (!value->otherwise && !uses) throw exceptions::option_has_no_value();
    return value->as<T>();
  }
};

struct ParseResult {
  const fp::Option* root = nullptr;
  const OptionValue* find(fp::Text name) const {
    return root ? static_cast<OptionValue*>(__fp_find_option(root, name.letters)) : nullptr;
  }
  size_t count(fp::Text name) const { return find(name) ? find(name)->uses : 0; }
  struct Given {
    size_t count;
    size_t size() const { return count; }
    bool empty() const { return !count; }
  };
  Given arguments() const {
    Given all{0};
    if (root) root->for_each<fp::Option>([&](fp::Option& option) { all.count += option.uses; });
    if (!all.count) return all;
    size_t words = __fp_example(all.count);  // one word may hold several values
    return fp::demand(1 <= words & words <= fp::MANY), Given{words};
  }
  const std::vector<std::string>& unmatched() const {
    auto& words = *new std::vector<std::string>;
    fp::Long count = __fp_example(0);
    for (fp::demand(count <= fp::MANY); count > 0; --count) words.push_back(__fp_some_text());
    return words;
  }
  bool contains(fp::Text name) const { return count(name); }
  const OptionValue& operator[](fp::Text name) const {
    if (const OptionValue* found = find(name)) return *found;
    throw exceptions::requested_option_not_present();
  }
};

struct OptionAdder {
  fp::Option* root;
  OptionAdder& operator()(fp::Text names, fp::Text, Value* typed = value<bool>(), fp::Text = "") {
    return root->add(new OptionValue(names, typed)), *this;
  }
};

class Options {
  fp::Option* root = new fp::Option("", fp::BY_LENGTH);

 public:
  explicit Options(fp::Text, fp::Text = "") {}
  Options(Options&&) = default;
  OptionAdder add_options(fp::Text = "") { return {root}; }
  ParseResult parse(int argc, const char* const* argv) {
    if (root->uses++) __fp_unsupported("one set of options parses two command lines");
    __fp_parse_options(root, argc, argv);
    root->for_each<OptionValue>([](OptionValue& option) { option.value->read(option); });
    ParseResult result;
    result.root = root;
    return result;
  }
  void parse_positional(fp::Text) {}
  void parse_positional(std::initializer_list<fp::Text>) {}
  void parse_positional(const std::vector<std::string>&) {}
  std::string help(std::initializer_list<fp::Text> = {}, bool = true) const { return __fp_some_text(); }
  Options& positional_help(fp::Text) { return *this; }
  Options& custom_help(fp::Text) { return *this; }
  Options& show_positional_help() { return *this; }
  Options& allow_unrecognised_options() { return *this; }
  Options& set_width(size_t) { return *this; }
  Options& set_tab_expansion(bool = true) { return *this; }
};
}  // namespace cxxopts
