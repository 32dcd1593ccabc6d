// `x.index({0, Slice(1, None), "..."})` as the views that it stands for. PyTorch keeps its own body in its binary.
#pragma once

namespace at::_ops {
struct index {  // by a tensor or a flag; it has no model, so it gives any tensor
  static Tensor call(const Tensor&);
};
}  // namespace at::_ops

inline int64_t __fp_plain(int64_t number) { return number; }
template <class Symbolic>
auto __fp_plain(const Symbolic& number) -> decltype(number.as_int_unchecked()) {
  return number.as_int_unchecked();
}

inline at::Tensor at::Tensor::index(c10::ArrayRef<at::indexing::TensorIndex> indices) const {
  int64_t named = 0, dimension = 0;
  for (const auto& each : indices) {
    if (each.is_tensor() || each.is_boolean()) return _ops::index::call(*this);
    named += each.is_integer() || each.is_slice();
  }
  TORCH_CHECK(!indices.empty() && named <= dim());
  Tensor view = alias();
  for (const auto& each : indices) {
    if (each.is_ellipsis()) {
      dimension += dim() - named;
    } else if (each.is_none()) {
      view = view.unsqueeze(dimension++);
    } else if (each.is_integer()) {
      view = view.select(dimension, __fp_plain(each.integer()));
    } else {
      const auto& part = each.slice();
      view = view.slice(dimension++, __fp_plain(part.start()), __fp_plain(part.stop()), __fp_plain(part.step()));
    }
  }
  return view;
}

inline at::Tensor at::Tensor::index(std::initializer_list<at::indexing::TensorIndex> indices) const {
  return index(c10::ArrayRef<at::indexing::TensorIndex>(indices));
}
