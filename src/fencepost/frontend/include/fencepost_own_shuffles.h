// From sm_70 on, nvcc has no shuffles without a mask, so a program may define its own. Clang's would compete with them.
#define __shfl __shfl_without_mask
#define __shfl_up __shfl_up_without_mask
#define __shfl_down __shfl_down_without_mask
#define __shfl_xor __shfl_xor_without_mask
