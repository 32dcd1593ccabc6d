// What a contract may ask of the checker. `models/contracts.py` provides it.
#pragma once
#include <stddef.h>

#ifdef __CUDA__
#define FP_ANYWHERE __attribute__((host, device))
#else
#define FP_ANYWHERE
#endif

// Whose memory a pointer must be.
enum FpSide { FP_OWN, FP_HOST, FP_DEVICE, FP_ANY };

extern "C" {
// The bytes are read. A length of 0 demands nothing of the pointer.
FP_ANYWHERE void __fp_read(const void* from, size_t bytes, FpSide side = FP_OWN);
// The bytes are written, and are unknown afterwards.
FP_ANYWHERE void __fp_write(void* to, size_t bytes, FpSide side = FP_OWN);
// The bytes are copied, from and to any side.
FP_ANYWHERE void __fp_copy(void* to, const void* from, size_t bytes, FpSide to_side, FpSide from_side);
// `slices` times `rows` runs of `run` elements are read or written. Strides are in elements and not negative, counts
// are above 0, and the arithmetic is exact. The gaps count as part of the access.
FP_ANYWHERE void __fp_strided(const void* first, bool writes, FpSide side, size_t element, long long run,
                              long long rows = 1, long long row_stride = 0, long long slices = 1,
                              long long slice_stride = 0);
// An element of this size, a power of 2, is read on the device in one access.
void __fp_aligned(const void* element, size_t bytes);
// Bytes from the pointer to the end of its object.
FP_ANYWHERE size_t __fp_extent(const void* p);
// Bytes from the start of its object to the pointer.
size_t __fp_offset(const void* p);
// An input, named in the witness: one value in lo..hi for the whole run. All arguments are constants.
FP_ANYWHERE long long __fp_input(const char* name, long long lo, long long hi);
// A value in lo..hi that the outside world chooses at each call. `name` ends in "()", and `lo` is a constant.
FP_ANYWHERE long long __fp_choice(const char* name, long long lo, long long hi);
// A value in lo..hi that only a closed library knows. It is an input, and equal keys give equal values.
FP_ANYWHERE long long __fp_secret(const char* name, long long lo, long long hi, const long long* key, size_t key_length);
// A value in lo..hi that the contract does not work out. It ends a replay.
FP_ANYWHERE long long __fp_guess(long long lo, long long hi);
// The kernel or the device's variable with this link name. It forbids `safe` if there is none.
void* __fp_exported(const char* name);
// The most threads that a block of the kernel may have.
int __fp_most_threads(const void* kernel);
// A number that no other kernel has.
long long __fp_kernel_number(const void* kernel);
// As cudaOccupancyMaxPotentialBlockSize.
int __fp_best_block(int* grid, int* block, const void* kernel, size_t shared, int limit);
// The device may use this host memory from here on. With 0 bytes, it may no longer use the range that starts there.
void __fp_pin(void* data, size_t bytes);
// Whether the live object may be used from here on. A use of one that may not is not proved, and a replay allows it.
void __fp_usable(void* data, bool is_usable);
// The contents of all memory that the device can write become unknown.
void __fp_forget_device();
// The blocks that a graph uses must outlive its launches. See `new_graph` in `models/machine.py`.
long __fp_new_graph();
void __fp_add_to_graph(const void* graph);
void __fp_forget_graphs();
void __fp_launch_graph(const void* graph);
// Values of which nothing is known. A replay that depends on one is discarded.
FP_ANYWHERE long long __fp_unknown();
FP_ANYWHERE double __fp_unknown_real();
// Any value. A replay takes the one that is given.
long long __fp_example(long long value);
// Whether the number is known, and not 0. A contract may use that only to be more exact.
int __fp_is_surely(long long number);
// 0 if there is one device. Else it is any number, and 1 in a replay.
int __fp_has_peers();
// Of the MPI job, and of the running process. Both are inputs.
int __fp_rank_count();
int __fp_rank();
// See `Ranks` in `models/machine.py`.
void __fp_offer(long long meeting, const void* data, size_t bytes);
void __fp_accept(long long meeting, long long waits, void* data, size_t bytes);
// Any of 0..end-1, as the other ranks decide. A replay takes the example, and knows nothing if that is negative.
long long __fp_decided(long long end, long long example);
// As MPI_Dims_create gives it, where that is sure. Else it is 0.
int __fp_longest_side(int ranks, int dimensions);
// In the test of a loop over a fixed list: each round is run, however much a summary might spare.
void __fp_each_round();
// Adds a sentence to the report's assumptions.
FP_ANYWHERE void __fp_note(const char* assumption);
// Forbids `safe` where it is reached.
FP_ANYWHERE void __fp_unsupported(const char* reason);
// Forbids `safe` too, but a replay goes on.
void __fp_doubt(const char* reason);
// What follows may not happen, so a replay goes no further. A proof covers it all the same.
void __fp_end_replay(const char* reason);
// Code that is not followed may change all that the pointer or a global leads to. It forbids `safe`, and ends a replay.
void __fp_pass_over(const char* reason, void* data);
// The path is not checked further. It needs a note that says why.
__attribute__((noreturn)) FP_ANYWHERE void __fp_discard();
}

// For the asynchronous form of a copy, with the status of the plain one.
template <class Status>
Status __fp_at_once(Status status) {
  __fp_note("an asynchronous copy has ended before the code after it runs (a missing wait is not found)");
  return status;
}

template <size_t N>
FP_ANYWHERE long long __fp_secret_of(const char* name, long long lo, long long hi, const long long (&key)[N]) {
  return __fp_secret(name, lo, hi, key, N);
}
