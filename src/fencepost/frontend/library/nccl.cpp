// Serves: nccl[A-Z]
// The buffers that NCCL's operations demand of one rank. What arrives is unknown.
#include "closed.h"

struct Comm {
  int size, rank;
};

struct Id {
  char bytes[128];
};

typedef const void* In;
typedef void* Out;

// By ncclDataType_t.
static size_t item_bytes(int type) {
  static const int sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  if (type < 0 || type > 11) return __fp_unsupported("NCCL is given a data type whose size is not known"), 0;
  return sizes[type];
}

// So many times `count` items are read and written.
static int pass(In from, size_t reads, Out to, size_t writes, size_t count, int type) {
  __fp_read(from, reads * count * item_bytes(type), FP_DEVICE);
  __fp_write(to, writes * count * item_bytes(type), FP_DEVICE);
  return 0;
}

extern "C" {
int cudaMalloc(Out*, size_t), cudaFree(Out);

int ncclCommInitRank(Comm** comm, int size, Id, int rank) {
  if (rank < 0 || rank >= size) __fp_note("NCCL is given a rank that is below the count of ranks"), __fp_discard();
  return make(comm, {size, rank});
}

int ncclCommInitRankConfig(Comm** comm, int size, Id id, int rank) { return ncclCommInitRank(comm, size, id, rank); }

int ncclCommInitAll(Comm** comms, int size, const int* devices) {
  if (devices) __fp_read(devices, size * sizeof *devices);
  for (int rank = 0; rank < size; ++rank) make(comms + rank, {size, rank});
  return 0;
}

int ncclGetUniqueId(Id* id) { return __fp_write(id, sizeof *id), 0; }
int ncclGetVersion(int* version) { return *version = __fp_example(21800), 0; }
int ncclCommCount(Comm* comm, int* size) { return *size = comm->size, 0; }
int ncclCommUserRank(Comm* comm, int* rank) { return *rank = comm->rank, 0; }
int ncclCommCuDevice(Comm*, int* device) { return *device = 0, 0; }
int ncclCommGetAsyncError(Comm*, int* error) { return *error = 0, 0; }
int ncclMemAlloc(Out* data, size_t bytes) { return cudaMalloc(data, bytes); }
int ncclMemFree(Out data) { return cudaFree(data); }
int ncclCommRegister(Comm*, Out data, size_t bytes, Out* handle) { return __fp_read(data, bytes, FP_DEVICE), *handle = data, 0; }
const char* ncclGetErrorString() { return "status"; }
const char* ncclGetLastError() { return ""; }

int ncclSend(In from, size_t count, int type) { return pass(from, 1, 0, 0, count, type); }
int ncclRecv(Out to, size_t count, int type) { return pass(0, 0, to, 1, count, type); }
int ncclBcast(Out data, size_t count, int type, int root, Comm* comm) { return pass(data, 1, data, comm->rank != root, count, type); }
int ncclBroadcast(In from, Out to, size_t count, int type, int root, Comm* comm) { return pass(from, comm->rank == root, to, 1, count, type); }
int ncclGather(In from, Out to, size_t count, int type, int root, Comm* comm) { return pass(from, 1, to, (comm->rank == root) * comm->size, count, type); }
int ncclScatter(In from, Out to, size_t count, int type, int root, Comm* comm) { return pass(from, (comm->rank == root) * comm->size, to, 1, count, type); }
int ncclAllGather(In from, Out to, size_t count, int type, Comm* comm) { return pass(from, 1, to, comm->size, count, type); }
int ncclAlltoAll(In from, Out to, size_t count, int type, Comm* comm) { return pass(from, comm->size, to, comm->size, count, type); }
int ncclReduce(In from, Out to, size_t count, int type, int, int root, Comm* comm) { return pass(from, 1, to, comm->rank == root, count, type); }
int ncclAllReduce(In from, Out to, size_t count, int type) { return pass(from, 1, to, 1, count, type); }
int ncclReduceScatter(In from, Out to, size_t count, int type, int, Comm* comm) { return pass(from, comm->size, to, 1, count, type); }

SUCCEEDS(ncclGroupStart)
SUCCEEDS(ncclGroupEnd)
SUCCEEDS(ncclCommFinalize)
SUCCEEDS(ncclCommDestroy)
SUCCEEDS(ncclCommAbort)
SUCCEEDS(ncclCommDeregister)
}
