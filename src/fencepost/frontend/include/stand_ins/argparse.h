// Stands for p-ranav's argparse.
#pragma once
#include <any>
#include <array>
#include <list>
#include <variant>

#include <stand_ins/options.h>

namespace argparse {
namespace fp = __fp_options;
enum class nargs_pattern { optional, any, at_least_one };
enum class default_arguments { none, help, version, all };

class Argument : public fp::Option {
  friend class ArgumentParser;
  const void* scanned = fp::type_of<std::string>();  // the type of its values
  fp::Value otherwise{}, implicit{}, result{};
  std::function<void(Argument&)>* then = nullptr;
  bool is_repeated = false, has_default = false;
  fp::Long fewest = 1;

  Argument(fp::Text names) : Option(names, fp::DASHED) { takes = fp::ONE; }
  template <class T> static fp::Value held(const T& value) { return {fp::type_of<T>(), new T(value)}; }
  Argument& after_parsing(std::function<void(Argument&)> function) {
    if (then) __fp_unsupported("an option has several actions");
    return then = new std::function<void(Argument&)>(function), *this;
  }
  void finish() {
    is_required = names[0] == '-' ? is_required && !has_default : fewest && !has_default;
    if (is_repeated && (takes == fp::SEVERAL || then)) __fp_unsupported("this use of `append` is not followed");
    if (is_repeated) takes = takes == fp::NOTHING ? takes : fp::REPEATED, most = fp::MANY;
    if (then && is_list()) __fp_unsupported("an action on a list of values is not followed");
  }
  template <class T> bool gives() const { return takes == fp::NOTHING ? implicit.is<T>() : scanned == fp::type_of<T>(); }
  template <class T> void fetch(T& to) const {
    if constexpr (fp::IsVector<T>::value) {
      if (uses && (takes == fp::NOTHING || result.place)) __fp_unsupported("this list of values is not followed");
      if (uses && !gives<typename T::value_type>()) throw std::bad_any_cast();
      fp::replace(*this, to);
    } else if (!gives<T>()) {
      if (uses) throw std::bad_any_cast();
    } else if (takes == fp::NOTHING || result.type) {
      if (uses) to = (result.type ? result : implicit).template as<T>();
    } else {
      fp::read(*this, to);
    }
  }

 public:
  Argument& help(fp::Text) { return *this; }
  Argument& metavar(fp::Text) { return *this; }
  Argument& hidden() { return *this; }
  Argument& required() { return is_required = true, *this; }
  Argument& append() { return is_repeated = true, *this; }
  template <class T> Argument& default_value(const T& value) {
    return otherwise = held(value), has_default = true, least = 1, fewest = 0, *this;
  }
  Argument& default_value(const char* value) { return default_value(std::string(value)); }
  template <class T> Argument& implicit_value(T value) { return implicit = held(value), takes = fp::NOTHING, *this; }
  Argument& flag() { return default_value(false).implicit_value(true); }
  Argument& nargs(size_t count) { return nargs(count, count); }
  Argument& nargs(size_t from, size_t to) {
    if (to && takes == fp::NOTHING) __fp_unsupported("an option has both values and an implicit one");
    takes = !to ? fp::NOTHING : to == 1 ? fp::ONE : fp::SEVERAL;
    return fewest = least = from, most = std::min<size_t>(to, fp::MANY), *this;
  }
  Argument& nargs(nargs_pattern how) {
    return nargs(how == nargs_pattern::at_least_one, how == nargs_pattern::optional ? 1 : fp::MANY);
  }
  Argument& remaining() { return nargs(nargs_pattern::any); }
  template <class... All> Argument& choices(const All&... all) { return (allow(all), ...), *this; }
  template <char Shape, class T> Argument& scan() {
    fp::Takes before = takes;
    fp::describe<T>(*this, fp::SEVERAL);
    if (!strchr("diugGfF", Shape) || result.type) kind = fp::OPAQUE;
    return takes = before, scanned = fp::type_of<T>(), *this;
  }
  template <class T> Argument& store_into(T& to) {
    static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, std::string>);
    if constexpr (std::is_same_v<T, bool>) {
      if (!has_default && !implicit.type) flag();
    } else if constexpr (std::is_arithmetic_v<T>) {
      scan<'d', T>();
    }
    if (has_default) to = otherwise.as<T>();
    return after_parsing([&to](Argument& self) {
      if constexpr (std::is_same_v<T, bool>) to |= self.uses > 0;
      else fp::read(self, to);
    });
  }
  template <class Function> Argument& action(Function function) {
    using Result = std::decay_t<std::invoke_result_t<Function, const std::string&>>;
    if (scanned != fp::type_of<std::string>()) __fp_unsupported("an option has several actions");
    if constexpr (!std::is_void_v<Result>) result = held(Result()), scanned = result.type;
    else scanned = nullptr;
    return after_parsing([function](Argument& self) mutable {
      if (!self.uses) return;
      std::string text;
      if (self.takes != fp::NOTHING) fp::read(self, text);
      if constexpr (std::is_void_v<Result>) function(text);
      else self.result.as<Result>() = function(text);
    });
  }

  template <class T> T get() const {
    if (!uses && has_default && !otherwise.is<T>()) throw std::bad_any_cast();
    if (!uses && !has_default && !fp::IsVector<T>::value) throw std::logic_error("no value");
    T value = otherwise.is<T>() ? otherwise.as<T>() : T();
    return fetch(value), value;
  }
  template <class T> bool operator==(const T& other) const { return get<T>() == other; }
  template <class T> bool operator!=(const T& other) const { return !(*this == other); }
};

class ArgumentParser {
  struct Command : Argument {
    using Argument::Argument;
    ArgumentParser* parser;
  };
  Command* self;

  template <class Each> void for_each(Each each) {
    self->for_each<Argument>([&](Argument& one) {
      if (one.takes == fp::COMMAND) static_cast<Command&>(one).parser->for_each(each);
      else each(one);
    });
  }

 public:
  explicit ArgumentParser(fp::Text name = "", fp::Text = "", default_arguments = default_arguments::all)
      : self(new Command(name)) {
    self->takes = fp::COMMAND, self->parser = this;
  }
  ArgumentParser(const ArgumentParser&) = delete;

  template <class... Rest> Argument& add_argument(fp::Text first, Rest... rest) {
    std::string names = first.letters;
    ((names += ",", names += fp::Text(rest).letters), ...);
    return *self->add(new Argument(names));
  }
  void add_subparser(ArgumentParser& parser) { self->add(parser.self); }
  void parse_args(int argc, const char* const* argv) {
    for_each([](Argument& each) { each.finish(); });
    __fp_parse_options(self, argc, argv);
    for_each([](Argument& each) {
      if (each.then) (*each.then)(each);
    });
  }

  Argument& operator[](fp::Text name) const {
    if (fp::Option* found = __fp_find_option(self, name.letters)) return *static_cast<Argument*>(found);
    throw std::logic_error("no such argument");
  }
  template <class T = std::string> T get(fp::Text name) const { return (*this)[name].template get<T>(); }
  template <class T = std::string> std::optional<T> present(fp::Text name) const {
    if ((*this)[name].has_default) throw std::logic_error("it has a default");
    return (*this)[name].uses ? std::optional<T>(get<T>(name)) : std::nullopt;
  }
  bool is_used(fp::Text name) const {
    const Argument& found = (*this)[name];
    bool may_be_bare = !found.fewest && found.takes != fp::NOTHING && (found.is_list() || !found.has_default);
    return found.uses || (may_be_bare && __fp_example(0));
  }
  bool is_subcommand_used(fp::Text name) const { return (*this)[name].uses; }
  bool is_subcommand_used(const ArgumentParser& parser) const { return parser.self->uses; }

  ArgumentParser& add_description(fp::Text) { return *this; }
  ArgumentParser& add_epilog(fp::Text) { return *this; }
  ArgumentParser& add_group(fp::Text) { return *this; }
  ArgumentParser& add_usage_newline() { return *this; }
  ArgumentParser& set_usage_max_line_width(size_t) { return *this; }
  std::string usage() const { return __fp_some_text(); }
  std::stringstream help() const { return std::stringstream(usage()); }
  friend std::ostream& operator<<(std::ostream& out, const ArgumentParser&) { return out; }
};
}  // namespace argparse
