// What the contracts of MPI share. One process is checked, whose rank and the count of ranks are inputs.
#pragma once
#include <stdlib.h>

#include "../include/stand_ins/mpi_api.h"
#include "contract.h"

enum { MOST_DIMENSIONS = 4 };

struct fp_MPI_comm {
  int size, rank;  // the world's are not stored
  int dimensions, sides[MOST_DIMENSIONS], wraps[MOST_DIMENSIONS];
};

// In bytes.
struct fp_MPI_type {
  long long size;          // of its data
  long long first, span;   // where that lies, gaps included
  long long lower, extent; // the next item is `extent` further on
  long long align;         // 0 if the bounds were given, and are not those of the data
};

// An invalid argument ends the job.
static inline void need(bool holds) {
  if (!holds) abort();
}

static inline int size_of(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? __fp_rank_count() : comm->size; }
static inline int rank_in(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? __fp_rank() : comm->rank; }

static inline long long below(long long end, long long example = -1) { return __fp_decided(end, example); }

template <class Record>
static int give(const Record** handle, const Record& record) {
  Record* made = (Record*)malloc(sizeof record);
  return *made = record, *handle = made, 0;
}
