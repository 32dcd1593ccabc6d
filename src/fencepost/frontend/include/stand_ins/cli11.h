// Stands for CLI11.
#pragma once
#include <fstream>

#include <stand_ins/options.h>

#define CLI11_PARSE(app, ...) (app).parse(__VA_ARGS__);

namespace CLI {
namespace fp = __fp_options;
struct Error : fp::Error {
  using fp::Error::Error;
  int get_exit_code() const { return __fp_unknown(); }
};
struct ParseError : Error { using Error::Error; };
struct Success : ParseError {};
struct CallForHelp : Success {};
struct CallForAllHelp : Success {};
struct CallForVersion : Success {};
struct RequiredError : ParseError { using ParseError::ParseError; };
struct ValidationError : ParseError { ValidationError(fp::Text, fp::Text = "") {} };
struct OptionNotFound : Error {};

struct Validator {
  fp::Long lo = -fp::LARGEST - 1, hi = fp::LARGEST;
  fp::Choice* choices = nullptr;
  bool is_opaque = false;
  constexpr Validator() {}
  constexpr Validator(fp::Long lo) : lo(lo) {}
  Validator description(fp::Text) const { return *this; }
};
struct Range : Validator {
  template <class T> explicit Range(T most) : Range(T(), most) {}
  template <class T> Range(T least, T most, fp::Text = "") {
    if constexpr (std::is_floating_point<T>::value) {
      if (!(-1e18 < least && most < 1e18)) is_opaque = true;
      else lo = std::ceil(least), hi = std::floor(most);
    } else {
      lo = least, hi = most > 0 && (fp::Long)most < 0 ? fp::LARGEST : (fp::Long)most;
    }
  }
};
struct Transformer : Validator {
  template <class... Any> Transformer(const Any&...) { is_opaque = true; }
};
using CheckedTransformer = Transformer;
using AsSizeValue = Transformer;
struct IsMember : Validator {
  template <class T> IsMember(std::initializer_list<T> all) { allow(all); }
  template <class T> IsMember(const std::vector<T>& all) { allow(all); }
  template <class T> IsMember(const std::set<T>& all) { allow(all); }
  template <class T, class Filter> IsMember(std::initializer_list<T>, Filter) { is_opaque = true; }
  template <class... Any> IsMember(const Any&...) { is_opaque = true; }
  template <class All> void allow(const All& all) {
    fp::Option holder("", fp::DASHED);
    for (auto at = all.begin(); __fp_each_round(), at != all.end(); ++at) holder.allow(*at);
    choices = holder.choices;
  }
};
constexpr Validator PositiveNumber(1), NonNegativeNumber(0), ExistingFile, ExistingDirectory, ExistingPath, NonexistentPath;
constexpr struct Filter {} ignore_case, ignore_underscore;

struct Bound {
  virtual void read(const fp::Option&) {}
  virtual void set(fp::Long) {}
  virtual void set(double) {}
  virtual void set(const char*) {}
};

template <class T> struct BoundTo : Bound {
  T& to;
  BoundTo(T& to) : to(to) {}
  void read(const fp::Option& option) override {
    if constexpr (std::is_arithmetic<T>::value && !std::is_same<T, bool>::value) {
      if (option.takes == fp::NOTHING) {  // `--verbose=7` sets any number
        if (option.uses) to = __fp_example(option.uses);
        return;
      }
    }
    fp::replace(option, to);
  }
  void set(fp::Long number) override { set_number(number); }
  void set(double number) override { set_number(number); }
  void set(const char* text) override {
    if constexpr (fp::IsVector<T>::value) __fp_unsupported("the default of a list is given as text");
    else fp::convert(text, to, 8);
  }
  template <class Number> void set_number(Number number) {
    if constexpr (std::is_arithmetic<T>::value || std::is_enum<T>::value) to = (T)number;
    else set(std::to_string(number).c_str());
  }
};

class Option : public fp::Option {
  friend class App;
  struct Tie {
    Tie* next;
    const fp::Option* other;
    bool is_needed;
  };
  Tie* ties = nullptr;
  Bound* bound;
  Option(fp::Text names, Bound* bound) : fp::Option(names, fp::DASHED), bound(bound) {}
  Option* tie(const fp::Option* other, bool is_needed) { return ties = new Tie{ties, other, is_needed}, this; }

 public:
  Option* required(bool value = true) { return is_required = value, this; }
  Option* mandatory(bool value = true) { return required(value); }
  Option* check(const Validator& rule, fp::Text = "") {
    bool is_range = rule.lo > -fp::LARGEST - 1 || rule.hi < fp::LARGEST;
    if (rule.is_opaque || (choices && rule.choices) || (is_range && kind == fp::TEXT)) kind = fp::OPAQUE;
    narrow(rule.lo, rule.hi);
    if (rule.choices) choices = rule.choices;
    return this;
  }
  Option* transform(const Validator& rule, fp::Text = "") { return check(rule); }
  Option* needs(const Option* other) { return tie(other, true); }
  Option* excludes(const Option* other) { return tie(other, false); }
  Option* expected(int count) { return count < 0 ? expected(-count, -1) : expected(count, count); }
  Option* expected(int from, int to) {
    if (!from || (!is_list() && (from != 1 || to != 1))) __fp_unsupported("this count of an option's values is not followed");
    return least = from, most = to < 0 ? fp::MANY : to, this;
  }
  template <class T> Option* default_val(const T& value) {
    if constexpr (std::is_floating_point<T>::value) bound->set((double)value);
    else if constexpr (std::is_integral<T>::value || std::is_enum<T>::value) bound->set((fp::Long)value);
    else bound->set(fp::Text(value).letters);
    return this;
  }
  Option* take_last() { return most = fp::MANY, this; }
  Option* default_str(fp::Text) { return this; }
  Option* capture_default_str() { return this; }
  Option* always_capture_default(bool = true) { return this; }
  Option* description(fp::Text) { return this; }
  Option* group(fp::Text) { return this; }
  Option* type_name(fp::Text) { return this; }
  Option* option_text(fp::Text) { return this; }
  Option* envname(fp::Text) { return this; }
  Option* configurable(bool = true) { return this; }
  Option* ignore_case(bool = true) { return this; }
  Option* delimiter(char) { return this; }
  size_t count() const { return uses; }
  bool empty() const { return !uses; }
  explicit operator bool() const { return uses; }
};

class App {
  struct Node : Option {
    Node(fp::Text names, App* app) : Option(names, nullptr), app(app) {}
    App* app;
  };
  struct Looks {
    Looks* column_width(size_t) { return this; }
    Looks* label(fp::Text, fp::Text) { return this; }
    Looks* always_capture_default(bool = true) { return this; }
  };
  Node* self;
  std::function<void()>* then = nullptr;
  size_t fewest_commands = 0, most_commands = fp::MANY;
  App(Node* self) : self(self) { self->app = this; }

  void settle() {
    size_t commands = 0;
    self->for_each<Option>([&](Option& option) {
      for (Option::Tie* tie = option.ties; tie; tie = tie->next)
        fp::demand(!option.uses | (tie->other->uses > 0) == tie->is_needed);
      if (option.takes != fp::COMMAND) return option.bound->read(option);
      commands += option.uses > 0;
      static_cast<Node&>(option).app->settle();
    });
    fp::demand(!self->uses | (fewest_commands <= commands & commands <= most_commands));
  }
  void call_back() {
    self->for_each<Option>([](Option& option) {
      if (option.takes == fp::COMMAND) static_cast<Node&>(option).app->call_back();
    });
    if (then && self->uses) (*then)();
  }
  Option* unparsed() { return new Option("", new Bound); }

 public:
  explicit App(fp::Text = "", fp::Text = "") : self(new Node("", this)) {}
  App(const App&) = delete;

  template <class T> Option* add_option(fp::Text names, T& to, fp::Text = "", bool = false) {
    Option* option = self->add(new Option(names, new BoundTo<T>(to)));
    fp::describe<T>(*option, fp::SEVERAL);
    return option;
  }
  Option* add_flag(fp::Text names, const char* = "") { return self->add(new Option(names, new Bound))->take_last(); }
  template <class T, class = typename std::enable_if<std::is_integral<T>::value>::type>
  Option* add_flag(fp::Text names, T& to, fp::Text = "") {
    Option* option = add_option(names, to)->take_last();
    option->takes = std::is_same<T, bool>::value ? fp::TRUTH : fp::NOTHING;
    return option;
  }
  App* add_subcommand(fp::Text name, fp::Text = "") {
    Node* node = self->add(new Node(name, nullptr));
    node->takes = fp::COMMAND, node->most = fp::MANY;
    return new App(node);
  }
  App* require_subcommand() { return require_subcommand(1, 0); }
  App* require_subcommand(int count) { return require_subcommand(count < 0 ? 0 : count, std::abs(count)); }
  App* require_subcommand(size_t least, size_t most) {
    return fewest_commands = least, most_commands = most ? most : fp::MANY, this;
  }
  App* callback(std::function<void()> function) { return then = new std::function<void()>(function), this; }
  App* required(bool value = true) { return self->required(value), this; }

  void parse(int argc, const char* const* argv) {
    __fp_parse_options(self, argc, argv);
    self->uses = 1;
    settle();
    call_back();
  }
  void parse(const std::string&, bool = false) { parse(0, nullptr); }
  int exit(const Error&, std::ostream& = std::cout, std::ostream& = std::cerr) const { return __fp_unknown(); }

  Option* get_option(fp::Text name) const {
    if (fp::Option* found = __fp_find_option(self, name.letters)) return static_cast<Option*>(found);
    throw OptionNotFound();
  }
  Option* operator[](fp::Text name) const { return get_option(name); }
  App* get_subcommand(fp::Text name) const { return static_cast<Node*>(get_option(name))->app; }
  size_t count(fp::Text name) const { return get_option(name)->uses; }
  size_t count() const { return self->uses; }
  bool parsed() const { return self->uses; }
  explicit operator bool() const { return parsed(); }
  bool got_subcommand(const App* command) const { return command->parsed(); }
  bool got_subcommand(fp::Text name) const { return count(name); }

  template <class... Any> std::string help(const Any&...) const { return __fp_some_text(); }
  template <class... Any> std::string config_to_str(const Any&...) const { return __fp_some_text(); }
  Option* set_version_flag(fp::Text, fp::Text = "", fp::Text = "") { return unparsed(); }
  Option* set_help_flag(fp::Text = "", fp::Text = "") { return unparsed(); }
  Option* set_help_all_flag(fp::Text = "", fp::Text = "") { return unparsed(); }
  void set_config(fp::Text, fp::Text = "", fp::Text = "") {}
  char** ensure_utf8(char** argv) { return argv; }
  App* description(fp::Text) { return this; }
  App* name(fp::Text) { return this; }
  App* footer(fp::Text) { return this; }
  App* usage(fp::Text) { return this; }
  App* group(fp::Text) { return this; }
  App* fallthrough(bool = true) { return this; }
  App* allow_extras(bool = true) { return this; }
  App* ignore_case(bool = true) { return this; }
  Looks* get_formatter() { return new Looks; }
  Looks* option_defaults() { return new Looks; }
};

namespace enums {
template <class T, class = typename std::enable_if<std::is_enum<T>::value>::type>
std::ostream& operator<<(std::ostream& out, const T&) { return out; }
}  // namespace enums
}  // namespace CLI
