// Stands in for custom autograd functions. `apply` runs `forward`, and on a path of its own `backward` after it.
// A file that needs more of autograd is compiled again with PyTorch's own, whose `apply` gives `unknown`.
#pragma once
#include <string.h>

// As in library/contract.h, whose other names would clash with those of users.
extern "C" {
C10_HOST_DEVICE long long __fp_input(const char* name, long long lo, long long hi);
long long __fp_example(long long value);
void __fp_each_round();
C10_HOST_DEVICE void __fp_note(const char* assumption);
C10_HOST_DEVICE void __fp_unsupported(const char* reason);
void __fp_doubt(const char* reason);
__attribute__((noreturn)) C10_HOST_DEVICE void __fp_discard();
}

// Code in PyTorch's own namespaces is not followed.
namespace __fp_autograd {
using Variable = at::Tensor;
using variable_list = std::vector<at::Tensor>;
using tensor_list = std::vector<at::Tensor>;

struct __fp_integers : std::vector<int64_t> {
  std::vector<int64_t> vec() const { return *this; }
  template <class T>
  operator c10::List<T>() const { return c10::List<T>(at::IntArrayRef(*this)); }
};

// In place of an IValue. It does not refuse to be read as another kind.
class __fp_saved {
  int64_t whole = 0;
  double real = 0;
  at::Tensor tensor;
  __fp_integers list;

 public:
  template <class T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
  void operator=(T value) { whole = static_cast<int64_t>(value); }
  void operator=(double value) { real = value; }
  void operator=(const c10::SymInt& value) { whole = value.as_int_unchecked(); }
  void operator=(const at::Tensor& value) { tensor = value; }
  void operator=(at::IntArrayRef value) { static_cast<std::vector<int64_t>&>(list) = value.vec(); }
  int64_t toInt() const { return whole; }
  bool toBool() const { return whole; }
  double toDouble() const { return real; }
  c10::SymInt toSymInt() const { return whole; }
  at::ScalarType toScalarType() const { return static_cast<at::ScalarType>(whole); }
  at::Tensor toTensor() const { return tensor; }
  __fp_integers toIntList() const { return list; }
  std::vector<int64_t> toIntVector() const { return list; }
};

class __fp_saved_data {
  static constexpr int most = 24;
  const char* keys[most];
  __fp_saved* values[most];
  int count = 0;

 public:
  __fp_saved& operator[](const char* key) {
    for (int n = 0; __fp_each_round(), n < count; n++)
      if (!strcmp(keys[n], key)) return *values[n];
    if (count == most) {
      __fp_unsupported("an autograd function saves more than 24 values");
      __fp_discard();
    }
    keys[count] = key;
    return *(values[count++] = new __fp_saved);
  }
};

inline bool __fp_can_have_gradient(const at::Tensor& tensor) {
  return tensor.defined() && (tensor.is_floating_point() || tensor.is_complex());
}

struct AutogradContext {
  __fp_saved_data saved_data;
  void save_for_backward(variable_list tensors) { __fp_tensors = std::move(tensors); }
  variable_list get_saved_variables() const { return __fp_tensors; }
  void mark_dirty(const variable_list&) {}
  void mark_non_differentiable(const variable_list& outputs) { __fp_constants = outputs; }
  void set_materialize_grads(bool value) { __fp_has_all_gradients = value; }
  bool needs_input_grad(size_t input) const { return __fp_needed >> input % 64 & 1; }

  bool __fp_is_differentiable(const at::Tensor& output) const {
    for (size_t n = 0; __fp_each_round(), n < __fp_constants.size(); n++)
      if (__fp_constants[n].is_same(output)) return false;
    return __fp_can_have_gradient(output);
  }

  variable_list __fp_tensors, __fp_constants;
  bool __fp_has_all_gradients = true;
  unsigned long long __fp_needed = __fp_example(-1);
};

inline bool any_variable_requires_grad(const variable_list& variables) {
  bool can = false;
  for (size_t n = 0; __fp_each_round(), n < variables.size(); n++) can |= __fp_can_have_gradient(variables[n]);
  return can && __fp_example(1);
}

template <class T>
struct Function {
  template <class... Args>
  static auto apply(Args&&... args) {
    AutogradContext context;
    auto result = T::forward(&context, std::forward<Args>(args)...);
    if (__fp_input("backward", 0, 1)) __fp_backward(context, variable_list{result});
    return result;
  }

 private:
  [[noreturn]] static void __fp_backward(AutogradContext& context, variable_list gradients) {
    __fp_note("`backward` gets gradients that are contiguous, or one number broadcast as `sum()` gives it");
    if (!context.__fp_has_all_gradients) __fp_doubt("`backward` is not checked with undefined gradients");
    bool is_reached = false;
    for (size_t n = 0; __fp_each_round(), n < gradients.size(); n++) {
      const at::Tensor output = gradients[n];
      const bool is_differentiable = context.__fp_is_differentiable(output);
      is_reached |= is_differentiable;
      if (!output.defined()) continue;
      if (!is_differentiable)
        gradients[n] = at::zeros(output.sizes(), output.options());
      else if (__fp_input("broadcast_gradient", 0, 1))
        gradients[n] = at::empty({}, output.options()).expand(output.sizes());
      else
        gradients[n] = at::empty(output.sizes(), output.options());
    }
    if (is_reached) T::backward(&context, gradients);
    __fp_discard();
  }
};
}  // namespace __fp_autograd

namespace torch::autograd {
using __fp_autograd::any_variable_requires_grad, __fp_autograd::AutogradContext, __fp_autograd::Function;
using __fp_autograd::tensor_list, __fp_autograd::Variable, __fp_autograd::variable_list;
}  // namespace torch::autograd
