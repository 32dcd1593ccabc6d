// NVTX 3 has the interface of the header that CUDA 12.9 has dropped.
#include <nvtx3/nvToolsExtCudaRt.h>
