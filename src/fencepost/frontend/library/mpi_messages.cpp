// Serves: fp_MPI_
// The buffers that MPI's messages demand. What arrives is unknown, but for what rank 0 broadcasts.
#include "mpi_records.h"

// A buffer, as MPI is told of one.
struct Items {
  const void* data;
  long long count;
  MPI_Datatype type;

  char* first() const { return (char*)data + type->first; }
  bool is_dense() const { return __fp_is_surely(type->size == type->span & type->size == type->extent); }
  long long bytes() const { return is_dense() ? count * type->size : (count > 0 & type->size > 0) * (type->span + (count - 1) * type->extent); }
  Items times(long long n) const { return {data, count * n, type}; }
  bool is_given() const { return data != MPI_IN_PLACE; }

  // `happens` is 0 or 1. As a factor, it keeps the ranks on one path.
  void touch(bool writes, long long happens) const {
    __fp_note("MPI takes host and device memory alike, and a receive may fill all the room that it is told of");
    need(type), need(count >= 0 | !happens);
    if (writes) __fp_write(first(), happens * bytes(), FP_ANY);
    else __fp_read(first(), happens * bytes(), FP_ANY);
  }
  // A rank that does not use a buffer need not give its type.
  void read(long long happens = 1) const { if (is_given() && (type || happens)) touch(false, happens); }
  void write(long long happens = 1) const { if (is_given() && (type || happens)) touch(true, happens); }
};

// One buffer for each rank.
struct Parts {
  const void* data;
  const int *counts, *places;
  MPI_Datatype type;

  void touch(bool writes, MPI_Comm comm) const {
    if (data == MPI_IN_PLACE) return;
    for (int n = 0, size = size_of(comm); n < size; ++n)
      Items{(const char*)data + places[n] * type->extent, counts[n], type}.touch(writes, 1);
  }
};

static long long meetings;  // calls that all of the world's ranks make, in the same order

// If the call `waits` for rank 0, that has passed its tests of the inputs.
static void meet(MPI_Comm comm, bool waits) {
  need(comm);
  if (comm == MPI_COMM_WORLD) __fp_offer(++meetings, 0, 0), __fp_accept(meetings, waits, 0, 0);
}

static bool is_root(int root, MPI_Comm comm) { return need(comm), need(root >= 0 & root < size_of(comm)), rank_in(comm) == root; }

// Whether there is one.
static bool is_peer(int rank, MPI_Comm comm, bool may_be_any = false) {
  need(comm), need(rank >= 0 & rank < size_of(comm) | rank == MPI_PROC_NULL | may_be_any & rank == MPI_ANY_SOURCE);
  return rank != MPI_PROC_NULL;
}

// A rank that is alone gets what it has given.
static void exchange(Items given, Items got, long long happens, MPI_Comm comm) {
  if (!given.is_given() && __fp_is_surely(size_of(comm) == 1)) return got.read(happens);
  got.write(happens);
  if (given.is_given() && got.is_given() && __fp_is_surely(size_of(comm) == 1) &&
      __fp_is_surely(happens & given.type == got.type & given.count == got.count) && got.is_dense())
    __fp_copy(got.first(), given.first(), got.bytes(), FP_ANY, FP_ANY);
}

static void tell(MPI_Status* status, int source, int tag, long long most, MPI_Comm comm) {
  if (!status) return;
  status->MPI_SOURCE = source == MPI_ANY_SOURCE ? below(size_of(comm)) : source;
  status->MPI_TAG = tag == MPI_ANY_TAG | source == MPI_PROC_NULL ? below(1ll << 31) - (source == MPI_PROC_NULL) : tag;
  status->fp_bytes = below(most + 1);
}

static int start(MPI_Request* request) { return *request = (MPI_Request)&fp_MPI_in_place, 0; }

static int complete(int count, MPI_Request* requests, MPI_Status* statuses) {
  need(count >= 0), __fp_write(requests, count * sizeof *requests);
  if (statuses) __fp_write(statuses, count * sizeof *statuses);
  return 0;
}

static int reduce(const void* from, void* to, int count, MPI_Datatype type, long long gets, MPI_Comm comm) {
  Items{from, count, type}.read();
  return exchange({from, count, type}, {to, count, type}, gets, comm), 0;
}

static int broadcast(Items items, int root, MPI_Comm comm, bool blocks) {
  const bool gives = is_root(root, comm), is_shared = blocks && comm == MPI_COMM_WORLD;
  items.read(size_of(comm) > 1);
  const long long whole = items.is_dense() && !__fp_is_surely(size_of(comm) == 1) ? items.bytes() : 0;
  if (is_shared) __fp_offer(++meetings, items.first(), whole);
  items.write(!gives);
  if (is_shared) __fp_accept(meetings, root == 0 & items.bytes() > 0, items.first(), whole);
  return 0;
}

typedef const void* In;
typedef MPI_Datatype Type;

extern "C" {
int MPI_Send(In from, int count, Type type, int peer, int, MPI_Comm comm) { return Items{from, count, type}.read(is_peer(peer, comm)), 0; }
int MPI_Ssend(In from, int count, Type type, int peer, int tag, MPI_Comm comm) { return MPI_Send(from, count, type, peer, tag, comm); }
int MPI_Rsend(In from, int count, Type type, int peer, int tag, MPI_Comm comm) { return MPI_Send(from, count, type, peer, tag, comm); }

int MPI_Isend(In from, int count, Type type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return MPI_Send(from, count, type, peer, tag, comm), start(request);
}

int MPI_Issend(In from, int count, Type type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return MPI_Isend(from, count, type, peer, tag, comm, request);
}

int MPI_Recv(void* to, int count, Type type, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  const bool happens = is_peer(peer, comm, true);
  Items{to, count, type}.write(happens);
  if (status) tell(status, peer, tag, happens * count * type->size, comm);
  return 0;
}

int MPI_Irecv(void* to, int count, Type type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return MPI_Recv(to, count, type, peer, tag, comm, 0), start(request);
}

int MPI_Sendrecv(In from, int sent, Type sent_type, int target, int sent_tag, void* to, int count, Type type, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return MPI_Send(from, sent, sent_type, target, sent_tag, comm), MPI_Recv(to, count, type, source, tag, comm, status);
}

int MPI_Sendrecv_replace(void* data, int count, Type type, int target, int sent_tag, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return MPI_Sendrecv(data, count, type, target, sent_tag, data, count, type, source, tag, comm, status);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status* status) { return tell(status, source, tag, is_peer(source, comm, true) * (1ll << 60), comm), 0; }
int MPI_Iprobe(int source, int tag, MPI_Comm comm, int* found, MPI_Status* status) { return *found = below(2), MPI_Probe(source, tag, comm, status); }

int MPI_Get_count(const MPI_Status* status, Type type, int* count) {
  __fp_note("a message of MPI holds a whole number of the items that it is counted in, and fewer than 2^31");
  return *count = type->size ? (unsigned long long)status->fp_bytes / type->size % (1ll << 31) : 0, 0;
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) { return complete(1, request, status), MPI_Request_free(request); }
int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) { return complete(count, requests, statuses); }
int MPI_Test(MPI_Request* request, int* is_done, MPI_Status* status) { return MPI_Testall(1, request, is_done, status); }
int MPI_Request_free(MPI_Request* request) { return *request = MPI_REQUEST_NULL, 0; }

int MPI_Testall(int count, MPI_Request* requests, int* is_done, MPI_Status* statuses) {
  return *is_done = below(2, 1), complete(count, requests, statuses);
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  complete(count, requests, 0), __fp_write(status, status ? sizeof *status : 0);
  const int found = below(count + 1ll);
  return *index = found == count ? MPI_UNDEFINED : found, 0;
}

int MPI_Barrier(MPI_Comm comm) { return meet(comm, true), 0; }
int MPI_Ibarrier(MPI_Comm, MPI_Request* request) { return start(request); }
int MPI_Bcast(void* data, int count, Type type, int root, MPI_Comm comm) { return broadcast({data, count, type}, root, comm, true); }

int MPI_Ibcast(void* data, int count, Type type, int root, MPI_Comm comm, MPI_Request* request) {
  return broadcast({data, count, type}, root, comm, false), start(request);
}

int MPI_Reduce(In from, void* to, int count, Type type, MPI_Op, int root, MPI_Comm comm) { return reduce(from, to, count, type, is_root(root, comm), comm); }
int MPI_Allreduce(In from, void* to, int count, Type type, MPI_Op, MPI_Comm comm) { return meet(comm, count > 0), reduce(from, to, count, type, 1, comm); }
int MPI_Scan(In from, void* to, int count, Type type, MPI_Op, MPI_Comm comm) { return need(comm), reduce(from, to, count, type, 1, comm); }

// Rank 0 gets nothing.
int MPI_Exscan(In from, void* to, int count, Type type, MPI_Op, MPI_Comm comm) {
  return need(comm), Items{from == MPI_IN_PLACE ? to : from, count, type}.read(), Items{to, count, type}.write(rank_in(comm) > 0), 0;
}

int MPI_Ireduce(In from, void* to, int count, Type type, MPI_Op op, int root, MPI_Comm comm, MPI_Request* request) {
  return MPI_Reduce(from, to, count, type, op, root, comm), start(request);
}

int MPI_Iallreduce(In from, void* to, int count, Type type, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  return MPI_Scan(from, to, count, type, op, comm), start(request);
}

int MPI_Reduce_scatter_block(In from, void* to, int count, Type type, MPI_Op, MPI_Comm comm) {
  need(comm), Items{from == MPI_IN_PLACE ? to : from, count, type}.times(size_of(comm)).read();
  return Items{to, count, type}.write(), 0;
}

int MPI_Scatter(In from, int sent, Type sent_type, void* to, int count, Type type, int root, MPI_Comm comm) {
  const bool gives = is_root(root, comm);
  meet(comm, root == 0 & count > 0), Items{from, sent, sent_type}.times(size_of(comm)).read(gives);
  return exchange({from, sent, sent_type}, {to, count, type}, 1, comm), 0;
}

int MPI_Gather(In from, int sent, Type sent_type, void* to, int count, Type type, int root, MPI_Comm comm) {
  const bool gets = is_root(root, comm);
  Items{from, sent, sent_type}.read();
  return exchange({from, sent, sent_type}, Items{to, count, type}.times(size_of(comm)), gets, comm), 0;
}

int MPI_Allgather(In from, int sent, Type sent_type, void* to, int count, Type type, MPI_Comm comm) {
  meet(comm, count > 0), Items{from, sent, sent_type}.read();
  return exchange({from, sent, sent_type}, Items{to, count, type}.times(size_of(comm)), 1, comm), 0;
}

int MPI_Alltoall(In from, int sent, Type sent_type, void* to, int count, Type type, MPI_Comm comm) {
  meet(comm, count > 0), Items{from, sent, sent_type}.times(size_of(comm)).read();
  return exchange({from, sent, sent_type}, Items{to, count, type}.times(size_of(comm)), 1, comm), 0;
}

int MPI_Scatterv(In from, const int* counts, const int* places, Type sent_type, void* to, int count, Type type, int root, MPI_Comm comm) {
  if (is_root(root, comm)) Parts{from, counts, places, sent_type}.touch(false, comm);
  return Items{to, count, type}.write(), 0;
}

int MPI_Gatherv(In from, int sent, Type sent_type, void* to, const int* counts, const int* places, Type type, int root, MPI_Comm comm) {
  Items{from, sent, sent_type}.read();
  if (is_root(root, comm)) Parts{to, counts, places, type}.touch(true, comm);
  return 0;
}

int MPI_Allgatherv(In from, int sent, Type sent_type, void* to, const int* counts, const int* places, Type type, MPI_Comm comm) {
  return need(comm), Items{from, sent, sent_type}.read(), Parts{to, counts, places, type}.touch(true, comm), 0;
}

int MPI_Alltoallv(In from, const int* sent, const int* sent_places, Type sent_type, void* to, const int* counts, const int* places, Type type, MPI_Comm comm) {
  return need(comm), Parts{from, sent, sent_places, sent_type}.touch(false, comm), Parts{to, counts, places, type}.touch(true, comm), 0;
}
}
