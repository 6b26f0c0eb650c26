#include "runtime/comm/board_sum.h"

#include <string.h>

#include "runtime/comm/board.h"
#include "runtime/core/extremes.h"

bool board_sum_suits(const Comm *comm, Sums sums) {
  return comm->desks && sums.count <= BOARD_VALUES;
}

// This overwrites the round before the last. All ranks have read that, or they would not have posted the last.
void board_sum_start(const Comm *comm, Sums sums) {
  Desk *own = &comm->desks[comm->rank];
  own->round++;
  PostedSums *posted = &own->sums[own->round % 2];
  posted->count = sums.count;
  memcpy(posted->values, sums.values, sums.count * sizeof(double));
  atomic_store_explicit(&posted->round, own->round, memory_order_release);
}

// It looks at every rank, so that the cache misses overlap.
static bool all_have_posted(const Comm *comm, unsigned round) {
  int count = 0;
  for (int rank = 0; rank < comm->ranks; rank++)
    count += atomic_load_explicit(&comm->desks[rank].sums[round % 2].round, memory_order_acquire) == round;
  return count == comm->ranks;
}

kry_status board_sum_end(const Comm *comm, Sums sums) {
  unsigned round = comm->desks[comm->rank].round;
  for (int64_t turn = 1; !all_have_posted(comm, round); turn++) board_idle(comm, turn);
  memset(sums.values, 0, sums.count * sizeof(double));
  for (int rank = 0; rank < comm->ranks; rank++) {
    const PostedSums *posted = &comm->desks[rank].sums[round % 2];
    if (posted->count != sums.count) return board_mismatch(rank);
    sums_add(sums.values, posted->values, sums.extremes, sums.count);
  }
  return KRY_OK;
}
