"""Each kind of finding: what it is, an example, and the usual repair."""

from typing import NamedTuple


class Kind(NamedTuple):
    summary: str
    example: str
    repair: str


KINDS = {
    "out-of-bounds": Kind(
        "A read, write, copy or fill leaves its object, in any memory space.",
        "out[blockIdx.x * 256 + threadIdx.x] = 0;  // in a grid that is rounded up",
        "Test the index before the access, or allocate for the whole grid. A GPU reports only an access that reaches "
        "an unmapped page, so most of these pass silently, or fail on some runs.",
    ),
    "integer-overflow": Kind(
        "A signed overflow, an unsigned wrap or a narrowing reaches an address, a size, a loop's bound or a launch.",
        "float* row = data + token * pitch;  // int * int, past 2^31 values",
        "Widen one operand before the operation: (int64_t)token * pitch. Widening the result is too late. If the wrap "
        "is meant, write it as a mask or a modulus.",
    ),
    "use-after-free": Kind(
        "A block is used after it is freed, or a variable after its scope.",
        "view = data + 4; cudaFree(data); cudaMalloc(&data, larger); kernel<<<1, 1>>>(view);",
        "Take the pointer again after the buffer moves, or keep its owner alive until the last use.",
    ),
    "double-free": Kind(
        "A block is freed twice.",
        "for (int i = 0; i < slots; ++i) cudaFree(slot[i]);  // two slots hold one pointer",
        "Give each block one owner, and set a pointer to null when it is freed.",
    ),
    "misaligned": Kind(
        "An address lacks the alignment of its type.",
        "float4 v = *(float4*)(data + row * width);  // width is no multiple of 4",
        "Pad each row to the width of the vector, or take a scalar path for other widths.",
    ),
    "invalid-launch": Kind(
        "A grid, block or shared size passes a limit of the device, or is empty although no input is 0.",
        "kernel<<<dim3(1, rows), 256>>>();  // the grid's y size ends at 65535",
        "Cap the size and loop inside the kernel. Such a launch does not run, and only cudaGetLastError says so.",
    ),
    "wrong-space": Kind(
        "Memory is used on the wrong side, goes to the wrong free, or is written although it is read-only.",
        "kernel<<<1, 1>>>((float*)malloc(bytes));",
        "Allocate on the side that uses the memory, or copy it there.",
    ),
    "null-pointer": Kind(
        "An access goes through null.",
        "out[i] += bias[i];  // bias is optional",
        "Test the pointer on every path. An allocation of 0 bytes also gives null.",
    ),
    "assertion": Kind(
        "A kernel fails an assert, or traps.",
        "assert(index < rows);",
        "Refuse the input on the host: a failed assertion ends the whole CUDA context.",
    ),
    "empty-input": Kind(
        "An input of 0 gives an empty grid or a division by 0. Reported with --enable empty-input.",
        "kernel<<<(n + 255) / 256, 256>>>();  // n is 0",
        "Return early when there is nothing to do.",
    ),
    "rejection": Kind(
        "The host throws, asserts, aborts or exits with an error. Reported with --enable rejection.",
        "assert(stride[0] == size[1] * stride[1]);  // also refuses a dense view with one channel",
        "If the input is valid, accept it. If not, state that with --assume.",
    ),
    "unknown": Kind(
        "A place is neither proved nor refuted. It is not a finding, and it forbids `safe`.",
        "out[i] = table[index[i]];  // nothing bounds index",
        "The reason says what would settle it: an --assume, a source file, or a longer --timeout.",
    ),
}
