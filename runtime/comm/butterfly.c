#include "runtime/comm/butterfly.h"

#include <math.h>

#include "runtime/core/common.h"
#include "runtime/core/extremes.h"

// Past these, MPI's own is likely to win: it may split the values up, or have the network add them.
enum { MOST_RANKS = 128, MOST_VALUES = 256 };

bool butterfly_suits(const Comm *comm, Sums sums) {
  return comm->ranks <= MOST_RANKS && sums.count <= MOST_VALUES;
}

// Either may be NULL.
[[nodiscard]] static kry_status swap(const Comm *comm, int partner, int count, const double *sent, double *received) {
  MPI_Request requests[2];
  int started = 0;
  if (sent)
    KRY_TRY(mpi_status(MPI_Isend(sent, count, MPI_DOUBLE, partner, SUM_TAG, comm->tasks, &requests[started++])));
  if (received)
    KRY_TRY(mpi_status(MPI_Irecv(received, count, MPI_DOUBLE, partner, SUM_TAG, comm->tasks, &requests[started++])));
  return mpi_wait(started, requests);
}

[[nodiscard]] static kry_status add_from(const Comm *comm, int partner, bool sends, Sums sums) {
  double others[MOST_VALUES];
  KRY_TRY(swap(comm, partner, sums.count, sends ? sums.values : NULL, others));
  sums_add(sums.values, others, sums.extremes, sums.count);
  // Of two NaNs, each partner would keep its own.
  for (int k = sums.extremes; k < sums.count; k++)
    if (isnan(sums.values[k])) sums.values[k] = NAN;
  return KRY_OK;
}

// A power of two of the ranks swap. Each of the rest has one of those stand in for it.
kry_status butterfly_sum(const Comm *comm, Sums sums) {
  int swapping = 1;
  while (2 * swapping <= comm->ranks) swapping *= 2;
  if (comm->rank >= swapping) {
    KRY_TRY(swap(comm, comm->rank - swapping, sums.count, sums.values, NULL));
    return swap(comm, comm->rank - swapping, sums.count, NULL, sums.values);
  }

  int outsider = comm->rank + swapping;
  if (outsider < comm->ranks) KRY_TRY(add_from(comm, outsider, false, sums));
  for (int distance = 1; distance < swapping; distance *= 2) KRY_TRY(add_from(comm, comm->rank ^ distance, true, sums));
  return outsider < comm->ranks ? swap(comm, outsider, sums.count, sums.values, NULL) : KRY_OK;
}
