// A root context's communicator. On one rank it never calls MPI, which need not even be initialised.
#pragma once

#include <mpi.h>

#include <kryloom/types.h>

#include "runtime/data/layout.h"

enum { HALO_TAG = 1, OUTPUT_TAG, SUM_TAG, UNUSED_TAG };

typedef struct {
  uint64_t id;
  int rank, ranks;
  MPI_Comm tasks;    // for tasks, in the order of the calls that made them
  MPI_Comm setup;    // for calls that communicate on the caller's thread, while tasks are in flight
  bool is_funnelled; // workers may not call MPI, so the caller does it for them
  MPI_Datatype extreme_type;
  MPI_Op keep_extreme;
  int *halo_count;    // made so far, and so the same on all ranks; NULL on one rank
  struct Desk *desks; // the board, with one for each rank; NULL if there is none
} Comm;

typedef struct {
  double *values;      // NULL for none
  int extremes, count; // the first `extremes` of the values are pairs
} Sums;

// Collective. Initialises MPI if a launcher started the process and nobody has yet.
[[nodiscard]] kry_status comm_create(int *argc, char ***argv, MPI_Comm parent, Comm *comm);
void comm_destroy(Comm *comm);

// For work that is one rank's own.
const Comm *comm_alone(void);

[[nodiscard]] kry_status mpi_status(int code);
// False also after an error.
bool mpi_have_ended(int count, MPI_Request *requests);
bool mpi_have_ended_with_statuses(int count, MPI_Request *requests, MPI_Status *statuses);
// Waits without holding on to the core, which other threads or ranks may need.
[[nodiscard]] kry_status mpi_wait(int count, MPI_Request *requests);
[[nodiscard]] kry_status mpi_wait_with_statuses(int count, MPI_Request *requests, MPI_Status *statuses);

// Collective, on the caller's thread.
[[nodiscard]] kry_status comm_agree(const Comm *comm, kry_status status);
[[nodiscard]] kry_status comm_all_reduce(const Comm *comm, void *values, int count, MPI_Datatype type,
                                         MPI_Op operation);
[[nodiscard]] kry_status comm_all_gather(const Comm *comm, const void *mine, void *all, int bytes);
[[nodiscard]] kry_status comm_all_to_all(const Comm *comm, const int *sent, int *received);

// Sends each rank its `counts[rank]` items, which lie in rank order. Gives what arrives, in rank order too, in memory
// that the caller frees.
[[nodiscard]] kry_status comm_deliver(const Comm *comm, const void *items, const int *counts, size_t item_size,
                                      void **received, int *received_count);

// The ranks that the launcher has started on this node.
typedef struct {
  int count, own;
  void *items; // one from each, which the caller frees; NULL if some are outside the communicator
} Neighbours;

// Collective.
[[nodiscard]] kry_status comm_gather_on_node(const Comm *comm, const void *item, int bytes, Neighbours *neighbours);

// Collective. A layout with this many rows here, whose work runs where that of `placed_like` does, unless
// that is NULL.
[[nodiscard]] kry_status layout_line_up(const Comm *comm, int64_t local_rows, kry_layout placed_like,
                                        kry_layout *layout);
