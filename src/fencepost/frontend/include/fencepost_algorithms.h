// Plain kernels that stand for the device-wide algorithms of CUB and Thrust. They use the caller's iterators and functors.
#pragma once
#include <cuda/std/functional>
#include <cuda/std/iterator>
#include <cuda/std/type_traits>

#include "../library/contract.h"

namespace __fp {
using Long = long long;
template <class It>
using Item = ::cuda::std::remove_cv_t<typename ::cuda::std::iterator_traits<It>::value_type>;

// CUB's running total has the type that the operator gives, so a sum of bytes is an int. Thrust's mostly has not.
template <class Op, class In, class Start = Item<In>>
using Total = ::cuda::std::__accumulator_t<Op, Item<In>, Start>;

struct Plus {
  template <class A, class B> FP_ANYWHERE auto operator()(const A& a, const B& b) const { return a + b; }
};
struct Less {
  template <class A> __device__ bool operator()(const A& a, const A& b) const { return a < b; }
};
struct Greater {
  template <class A> __device__ bool operator()(const A& a, const A& b) const { return b < a; }
};
struct Same {
  template <class A> __device__ A operator()(const A& a) const { return a; }
};
struct First {
  template <class A, class B> __device__ A operator()(const A& a, const B&) const { return a; }
};
struct Unordered {
  template <class A> __device__ bool operator()(const A&, const A&) const { return false; }
};

template <class F>
__global__ void each_kernel(Long n, F f) {
  const Long i = blockIdx.x * 256ll + threadIdx.x;
  if (i < n) f(i);
}

// A kernel that calls an algorithm runs it in its own thread.
template <class F>
FP_ANYWHERE cudaError_t each(Long n, F f) {
#ifdef __CUDA_ARCH__
  (void)&each_kernel<F>;  // for the host's launch
  for (Long i = 0; i < n; ++i) f(i);
#else
  if (n > 1ll << 38) __fp_unsupported("an algorithm runs over more than 2^38 items");
  else if (n > 0) each_kernel<<<(n + 255) / 256, 256>>>(n, f);
#endif
  return cudaSuccess;
}

template <class F>
__global__ void alone_kernel(F f) { f(); }

// In a launch of one thread, whose sums and counts the host's code can then rely on.
template <class F>
FP_ANYWHERE cudaError_t alone(F f) {
#ifdef __CUDA_ARCH__
  (void)&alone_kernel<F>;
  f();
#else
  alone_kernel<<<1, 1>>>(f);
#endif
  return cudaSuccess;
}

// What one thread of the device works out, which lies in least..most.
template <class Work>
FP_ANYWHERE Long counted(Long most, Work work, Long least = 0) {
  Long found, *cell = &found;
#ifndef __CUDA_ARCH__
  cudaMalloc(&cell, sizeof found);
#endif
  alone([=] __device__() mutable { *cell = work(); });
#ifndef __CUDA_ARCH__
  cudaMemcpy(&found, cell, sizeof found, cudaMemcpyDeviceToHost);
  cudaFree(cell);
#endif
  if (most < 0) return __fp_unsupported("an algorithm is given a range that ends before it starts"), 0;
  if (found < least || found > most) __fp_discard();  // it cannot be; this tells the prover so
  return found;
}

template <class It>
__device__ Item<It> at(It& first, Long i) { return first[i]; }

// A functor may take its items by reference.
template <class F, class... Items>
__device__ auto apply(F& f, Items... items) { return f(items...); }

template <class It, class Same>
__device__ bool starts_run(It& first, Long i, Same& same) {
  return !i || !__fp::apply(same, __fp::at(first, i - 1), __fp::at(first, i));
}

// Gives how many are kept.
template <class In, class Out, class Keep>
__device__ Long compact(In& in, Out& out, Long n, Keep keep) {
  Long kept = 0;
  for (Long i = 0; i < n; ++i)
    if (keep(i)) out[kept++] = __fp::at(in, i);
  return kept;
}

// What the size of CUB's temporary storage may depend on. A name stands for the algorithms that share their kernels.
struct Need {
  enum {
    REDUCE, SCAN, SELECT, SORT, SORT_HALVES, MERGE, PARTITION, RUNS, BEST, SEGMENTS, SORT_SEGMENTS, SORT_SEGMENTS_BY_BITS,
    HISTOGRAM, HISTOGRAM_BY_EDGES
  } algorithm;
  Long items, item_bytes, other_bytes = 0, bits = 0;
};

// CUB's two calls: the first asks for the size, and the second may use all that it is told of.
inline bool is_query(void* storage, size_t& bytes, const Need& need) {
  if (storage) return __fp_write(storage, bytes, FP_DEVICE), false;
  const Long key[] = {need.algorithm, need.items, need.item_bytes, need.other_bytes, need.bits};
  __fp_note("the temporary storage of CUB has at most 4 GiB");
  bytes = __fp_secret_of("cub_temp_storage", 1, 1ll << 32, key);
  return true;
}

template <class In, class Out, class Op, class Map, class T>
cudaError_t fold(In in, Out out, Long n, Op op, Map map, T start) {
  return alone([=] __device__() mutable {
    ::cuda::std::decay_t<decltype(op(start, map(::cuda::std::declval<Item<In>>())))> total = start;
    for (Long i = 0; i < n; ++i) total = op(total, map(Item<In>(in[i])));
    *out = total;
  });
}

template <class In, class Out, class Op, class T>
FP_ANYWHERE cudaError_t scan(In in, Out out, Long n, Op op, T total, bool inclusive) {
  return alone([=] __device__() mutable {
    for (Long i = 0; i < n; ++i) {
      const T before = total;
      total = op(total, Item<In>(in[i]));
      out[i] = inclusive ? total : before;
    }
  });
}

template <class T, class In, class Out, class Op>
FP_ANYWHERE cudaError_t scan(In in, Out out, Long n, Op op, ::cuda::std::false_type) {
  return alone([=] __device__() mutable {
    if (n <= 0) return;
    T total = Item<In>(in[0]);
    out[0] = total;
    for (Long i = 1; i < n; ++i) out[i] = total = op(total, Item<In>(in[i]));
  });
}

// A sum of integers may start from 0, so that one loop writes every place.
template <class T, class In, class Out, class Op>
FP_ANYWHERE cudaError_t scan(In in, Out out, Long n, Op op, ::cuda::std::true_type) {
  return __fp::scan(in, out, n, op, T(), true);
}

// With no first value. The running total has the type T.
template <class T, class In, class Out, class Op>
FP_ANYWHERE cudaError_t scan(In in, Out out, Long n, Op op) {
  using namespace ::cuda::std;
  constexpr bool adds = is_same<Op, Plus>::value || is_base_of<plus<>, Op>::value || is_base_of<plus<T>, Op>::value;
  return __fp::scan<T>(in, out, n, op, integral_constant<bool, adds && is_integral<T>::value && is_integral<Item<In>>::value>());
}

// Each place gets some item of the input, which errs toward more orders.
template <class In, class Out, class Order = Unordered>
FP_ANYWHERE cudaError_t permute(In in, Out out, Long n, Order order = {}) {
  return each(n, [=] __device__(Long i) mutable {
    Item<In> mine = in[i];
    out[i] = mine;
    Item<In> other = in[__fp_guess(0, n - 1)];
    order(mine, other);
    out[i] = other;
  });
}

template <class In, class Out, class Count, class Keep>
cudaError_t select(In in, Out out, Count count, Long n, Keep keep) {
  return alone([=] __device__() mutable { *count = __fp::compact(in, out, n, keep); });
}

// `value` gives the item at an index.
template <class Keys, class KeysOut, class Value, class Out, class Count, class Op>
cudaError_t fold_runs(Keys keys, KeysOut keys_out, Value value, Out out, Count count, Long n, Op op) {
  return alone([=] __device__() mutable {
    Long done = 0;
    if (n > 0) {
      auto key = __fp::at(keys, 0);
      auto total = value(0);
      for (Long i = 1; i < n; ++i) {
        if (__fp::at(keys, i - 1) == __fp::at(keys, i)) total = __fp::apply(op, total, value(i));
        else keys_out[done] = key, out[done] = total, ++done, key = __fp::at(keys, i), total = value(i);
      }
      keys_out[done] = key, out[done] = total, ++done;
    }
    *count = done;
  });
}

template <class Begins, class Ends>
struct Segments {
  Long count;
  Begins begins;
  Ends ends;
  Long items;  // in which all must lie, where the algorithm is told

  template <class F>
  cudaError_t each(F f) const {
    return __fp::each(count, [=, own = *this] __device__(Long s) mutable { f(s, Long(own.begins[s]), Long(own.ends[s])); });
  }
};

template <class Begins, class Ends>
Segments<Begins, Ends> segments(Long count, Begins begins, Ends ends, Long items = 0) { return {count, begins, ends, items}; }

template <class In, class Out, class Parts, class Op, class T>
cudaError_t fold_segments(In in, Out out, Parts parts, Op op, T start) {
  return parts.each([=] __device__(Long s, Long begin, Long end) mutable {
    Total<Op, In, T> total = start;
    for (Long i = begin; i < end; ++i) total = op(total, Item<In>(in[i]));
    out[s] = total;
  });
}

template <class T, class Parts>
cudaError_t permute_segments(const T* in, T* out, Parts parts) {
  return parts.each([=, items = parts.items] __device__(Long, Long begin, Long end) {
    for (Long i = begin; i < end; ++i) out[i] = in[i];
    if (begin < end && end > items) __fp_unsupported("a segment may end after the items that CUB is told of");
    for (Long i = begin; i < end; ++i) out[i] = in[__fp_guess(0, end - begin - 1) + begin];
  });
}

// The result may end in either half, so the caller must look at the selector.
template <class Halves, class Parts>
cudaError_t permute_halves(Halves& b, Parts parts) {
  __fp::permute_segments(b.Current(), b.Alternate(), parts), __fp::permute_segments(b.Alternate(), b.Current(), parts);
  b.selector = __fp_choice("cub::DoubleBuffer::flip()", 0, 1) ? 1 - b.selector : b.selector;
  return cudaSuccess;
}

template <class In, class Order>
__device__ Long first_least(In in, Long n, Order& order) {
  Long best = 0;
  for (Long i = 0; i < n; ++i)
    if (order(Item<In>(in[i]), Item<In>(in[best]))) best = i;
  return best;
}
}  // namespace __fp

#define FENCEPOST_NEED(...) __fp::Need{__fp::Need::__VA_ARGS__}
#define FENCEPOST_CUB(name, need, work, ...)                                                            \
  static cudaError_t name(void* storage, size_t& bytes, __VA_ARGS__, cudaStream_t = 0, bool = false) { \
    return __fp::is_query(storage, bytes, FENCEPOST_NEED need) ? cudaSuccess : (work);                 \
  }

// The arguments after `order` start with a comma.
#define FENCEPOST_PARTS __fp::segments(count, begins, ends, n)
#define FENCEPOST_SEGMENTS __fp::Long n, __fp::Long count, Begins begins, Ends ends
#define FENCEPOST_SEGMENTED_SORTS(need, name, order, ...)                                                                    \
  template <class K, class Begins, class Ends>                                                                               \
  FENCEPOST_CUB(name##Keys##order, (need, n, sizeof(K), 0, count), __fp::permute_segments(in, out, FENCEPOST_PARTS),         \
                const K* in, K* out, FENCEPOST_SEGMENTS __VA_ARGS__)                                                         \
  template <class K, class Begins, class Ends>                                                                               \
  FENCEPOST_CUB(name##Keys##order, (need, n, sizeof(K), 0, -count), __fp::permute_halves(keys, FENCEPOST_PARTS),             \
                DoubleBuffer<K>& keys, FENCEPOST_SEGMENTS __VA_ARGS__)                                                       \
  template <class K, class V, class Begins, class Ends>                                                                      \
  FENCEPOST_CUB(name##Pairs##order, (need, n, sizeof(K), sizeof(V), count),                                                  \
                (__fp::permute_segments(in, out, FENCEPOST_PARTS), __fp::permute_segments(from, to, FENCEPOST_PARTS)),       \
                const K* in, K* out, const V* from, V* to, FENCEPOST_SEGMENTS __VA_ARGS__)                                   \
  template <class K, class V, class Begins, class Ends>                                                                      \
  FENCEPOST_CUB(name##Pairs##order, (need, n, sizeof(K), sizeof(V), -count),                                                 \
                (__fp::permute_halves(keys, FENCEPOST_PARTS), __fp::permute_halves(values, FENCEPOST_PARTS)),                \
                DoubleBuffer<K>& keys, DoubleBuffer<V>& values, FENCEPOST_SEGMENTS __VA_ARGS__)
