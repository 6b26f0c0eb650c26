#include "runtime/sched/balance.h"

#include <math.h>

#include "runtime/data/gpu.h"
#include "runtime/sched/devices.h"
#include "runtime/sched/room.h"
#include "runtime/sched/workers.h"

// A 27-point matrix and GMRES(30), in doubles, with some to spare.
enum { USUAL_BYTES_FOR_A_ROW = 1024 };

[[nodiscard]] static kry_status measure(bool is_gpu, Strength *own) {
  kry_device_info info;
  size_t room = 0;
  KRY_TRY(survey_own_device(is_gpu, &info));
  if (is_gpu) KRY_TRY(room_find(&room));
  *own = (Strength){info.bandwidth, is_gpu ? (double)room : (double)info.free_bytes / workers_share()->ranks};
  return KRY_OK;
}

kry_status balance_measure(kry_device device, Family *family) {
  const Comm *comm = &family->comm;
  family->strengths = allocate(comm->ranks, sizeof(Strength));
  KRY_TRY(comm_agree(comm, family->strengths ? KRY_OK : out_of_memory()));
  Strength own = {0};
  KRY_TRY(comm_agree(comm, measure(device != KRY_DEVICE_CPU && gpu_is_present(), &own)));
  return comm_all_gather(comm, &own, family->strengths, sizeof own);
}

// The bytes that a rank takes if each may move them for this long.
static double bytes_within(Strength strength, double seconds) {
  return fmin(strength.bandwidth * seconds, strength.bytes);
}

// The shortest time in which all ranks together take the bytes. Infinite if they have no room for them.
static double seconds_for(const Strength *strengths, int ranks, double bytes) {
  double seconds = 0;
  // Each round finds more ranks to be full.
  for (int round = 0; round <= ranks; round++) {
    double left = bytes, bandwidth = 0;
    for (int rank = 0; rank < ranks; rank++) {
      bool is_full = strengths[rank].bandwidth * seconds >= strengths[rank].bytes;
      left -= is_full ? strengths[rank].bytes : 0;
      bandwidth += is_full ? 0 : strengths[rank].bandwidth;
    }
    if (bandwidth == 0) return INFINITY;
    if (left / bandwidth <= seconds) break;
    seconds = left / bandwidth;
  }
  return seconds;
}

// Where a rank's blocks start. Every rank does the same arithmetic, so the shares meet.
static int64_t first_block(const Strength *strengths, int ranks, double seconds, int64_t count, int rank) {
  double before = 0, all = 0;
  for (int other = 0; other < ranks; other++) {
    all += bytes_within(strengths[other], seconds);
    if (other < rank) before = all;
  }
  return rank == ranks || all == 0 ? count * (rank > 0) : min64(llround(before / all * (double)count), count);
}

kry_status balance_share(const Family *family, int64_t count, int64_t rows_in_a_block, int64_t *share) {
  int rank = family->comm.rank, ranks = family->comm.ranks;
  *share = count < 0 ? -1 : count / ranks + (rank < count % ranks);
  if (!family->strengths || count <= 0) return KRY_OK;
  double row_bytes = USUAL_BYTES_FOR_A_ROW;
  KRY_TRY(options_get_real(&family->options, "-kry_balance_row_bytes", &row_bytes));
  if (!(row_bytes >= 1))
    return kry_error(KRY_ERR_ARGUMENT, "-kry_balance_row_bytes needs 1 or more, not %g", row_bytes);
  double seconds = seconds_for(family->strengths, ranks, row_bytes * (double)rows_in_a_block * (double)count);
  *share = first_block(family->strengths, ranks, seconds, count, rank + 1) -
           first_block(family->strengths, ranks, seconds, count, rank);
  return KRY_OK;
}
