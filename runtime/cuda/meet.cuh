// How the blocks of a loop's kernel wait for each other. Each posts its sums in letters that bear the meeting's number,
// and collects those of all blocks in one order. So all get the same totals, for one trip to memory and back.
#pragma once

#include "runtime/cuda/device.cuh"

// A letter is written and read whole, so its number vouches for its value without a fence.
DEVICE void post(Letter *place, Letter letter) {
  asm volatile("{ .reg .b128 both; mov.b128 both, {%1, %2}; st.relaxed.gpu.global.b128 [%0], both; }"
               :
               : "l"(place), "l"(__double_as_longlong(letter.value)), "l"(letter.meeting)
               : "memory");
}

DEVICE Letter peek(const Letter *place) {
  long long bits, meeting;
  asm volatile("{ .reg .b128 both; ld.relaxed.gpu.global.b128 both, [%2]; mov.b128 {%0, %1}, both; }"
               : "=l"(bits), "=l"(meeting)
               : "l"(place)
               : "memory");
  return {__longlong_as_double(bits), meeting};
}

// A whole warp calls this.
DEVICE double collect(const Letter *letters, long long meeting) {
  constexpr int most = MOST_LOOP_BLOCKS / 32;
  const int lane = threadIdx.x % 32;
  for (;;) {
    Letter seen[most];
#pragma unroll
    for (int k = 0; k < most; k++)
      seen[k] = 32 * k + lane < gridDim.x ? peek(letters + 32 * k + lane) : Letter{0, meeting};
    bool has_all = true;
    double sum = 0;
#pragma unroll
    for (int k = 0; k < most; k++) {
      has_all &= seen[k].meeting == meeting;
      sum += seen[k].value;
    }
    if (__all_sync(~0U, has_all)) return warp_sum(~0U, sum);
  }
}

DEVICE double *sums_of_warps(int sum) {
  __shared__ double sums[MOST_LOOP_SUMS][most_warps];
  return sums[sum];
}

DEVICE void release() {
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

// The lighter fence does not wait for the block's own stores.
DEVICE void acquire() {
#if __CUDACC_VER_MAJOR__ >= 13 && __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.gpu;" ::: "memory");
#else
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

// Leaves the totals in `sums`. After a meeting that `settles`, each block sees the rows that the others have written.
// Two sets of letters take turns: no block is more than one meeting ahead of another.
template <int N> DEVICE void meet(double (&own_sums)[N], bool settles, Mail *mail, long long *meetings, double *sums) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
  const long long meeting = ++*meetings;
#pragma unroll
  for (int k = 0; k < N; k++) {
    double sum = warp_sum(~0U, own_sums[k]);
    if (lane == 0) sums_of_warps(k)[warp] = sum;
  }
  __syncthreads();
#pragma unroll 1
  for (int k = warp; k < N; k += warps) {
    double sum = warp_sum(~0U, lane < warps ? sums_of_warps(k)[lane] : 0);
    if (gridDim.x > 1) {
      Letter *letters = mail->letters[meeting & 1][k];
      if (settles && k == 0) release();
      if (lane == 0) post(letters + blockIdx.x, {sum, meeting});
      sum = collect(letters, meeting);
      if (settles && k == 0) acquire();
    }
    if (lane == 0) sums[k] = sum;
  }
  __syncthreads();
}

// It always settles. The blocks' arrivals add up to the counter's top bit, which so turns over with the last.
DEVICE void meet_without_sums(Mail *mail) {
  constexpr unsigned top_bit = 1U << 31;
  __syncthreads();
  if (threadIdx.x == 0 && gridDim.x > 1) {
    unsigned share = blockIdx.x == 0 ? top_bit - (gridDim.x - 1) : 1, before, now;
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(&mail->arrivals), "r"(share) : "memory");
    do {
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(&mail->arrivals) : "memory");
    } while (((before ^ now) & top_bit) == 0);
  }
  __syncthreads();
}

enum { NEWS_OF_CANCELLATION = 1, NEWS_OF_FAULT = 2 };

// Blocks that looked for themselves could disagree, so one looks, and tells the others with a sum.
DEVICE double look_for_news(const Work &work, unsigned turn) {
  if (first_row() > 0 || turn % NOTICE_PERIOD_ON_GPU != 0) return 0;
  if (work.control->fault) return NEWS_OF_FAULT;
  return control_is_cancelled(work.control, turn) ? NEWS_OF_CANCELLATION : 0;
}

DEVICE void hear_news(double news, Control *control) {
  if (news == NEWS_OF_CANCELLATION) control->is_cancelled = true;
  if (news == NEWS_OF_FAULT) control->fault = true;
}
