// Reductions in kernels. Sums are formed in a fixed order, without floating-point atomics.
#pragma once

#include "runtime/cuda/device.cuh"

template <class Real> DEVICE void add_dot(Real x, Real y, double *sums) {
  sums[0] = fma((double)x, (double)y, sums[0]);
}
template <class Real> DEVICE void add_dot(Complex<Real> x, Complex<Real> y, double *sums) {
  add_dot(x.re, y.re, sums);
  add_dot(x.im, y.im, sums);
  add_dot(x.re, y.im, sums + 1);
  add_dot(-x.im, y.re, sums + 1);
}

// The squares of floats are always in range.
DEVICE void add_squares(float x, double *sums) {
  add_dot(x, x, sums + SQUARES_MIDDLE);
}

DEVICE void add_squares(double x, double *sums) {
  squares_add(sums, x);
}

template <class Real> DEVICE void add_squares(Complex<Real> x, double *sums) {
  add_squares(x.re, sums);
  add_squares(x.im, sums);
}

// 1 + first + row, by an addition: converting an integer is too slow to keep up with floats.
DEVICE double place_of(double first, int row) {
  constexpr int exponent_of_2_to_52 = 0x43300000;
  return __hiloint2double(exponent_of_2_to_52, row) + (first + 1 - 0x1p52);
}

// Adds one row. A thread's rows ascend, and `first` is the global index of row 0.
template <class T> DEVICE void add_row(Reduction reduction, T x, T y, double first, int row, double *sums) {
  if (reduction == REDUCE_DOT || reduction == REDUCE_PANEL_DOT) add_dot(x, y, sums);
  if (reduction == REDUCE_TDOT || reduction == REDUCE_PANEL_TDOT) add_dot(term_on_row(TERM_CONJ, x, x, x), y, sums);
  if (reduction == REDUCE_NORM) add_squares(x, sums);
  if (reduction == REDUCE_NORM_1) sums[0] += entry_modulus(type_of<T>, as_value(x));
  if (reduction == REDUCE_SUM) sums[0] += as_value(x).re;
  if (reduction == REDUCE_SUM && Parts<T>::count == 2) sums[1] += as_value(x).im;
  if (!reduction_is_extreme(reduction)) return;
  double key = extreme_key(reduction, type_of<T>, as_value(x));
  double best = sums[EXTREME_KEY];
  bool wins = (!(key <= best) & (best == best)) | (sums[EXTREME_PLACE] == 0);
  sums[EXTREME_KEY] = wins ? key : best;
  sums[EXTREME_PLACE] = reduction == REDUCE_NORM_INF ? 1 : wins ? place_of(first, row) : sums[EXTREME_PLACE];
}

// Sums each of the N values over the block, and writes the first `count` totals `spacing` apart.
template <int N> DEVICE void block_sums(double (&values)[N], int count, double *totals, int spacing) {
  constexpr int warps = BLOCK_THREADS / 32;
  __shared__ double of_warp[N][warps];
#pragma unroll
  for (int k = 0; k < N; k++) {
    values[k] = warp_sum(~0U, values[k]);
    if (threadIdx.x % 32 == 0) of_warp[k][threadIdx.x / 32] = values[k];
  }
  __syncthreads();
  if (threadIdx.x < count) {
    const double *w = of_warp[threadIdx.x];
    static_assert(warps == 8, "the sum below is written out");
    totals[threadIdx.x * spacing] = ((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7]));
  }
  __syncthreads();
}

template <int N> DEVICE void publish(double (&values)[N], int count, const Work &work, int first_sum) {
  block_sums(values, count, work.partials + (long long)first_sum * gridDim.x + blockIdx.x, gridDim.x);
}

// The second of two launches goes on from what its block published in the first.
template <int N> DEVICE void resume_sums(const Work &work, double (&sums)[N]) {
  if (work.is_interior || threadIdx.x > 0) return;
#pragma unroll
  for (int k = 0; k < N; k++) sums[k] = __ldcg(work.partials + (long long)k * gridDim.x + blockIdx.x);
}

// Finds the block's best pair, and writes its two doubles `spacing` apart.
DEVICE void block_extreme(double *pair, double *best, int spacing) {
  constexpr int warps = BLOCK_THREADS / 32;
  __shared__ double of_warp[warps][EXTREME_SUMS];
  for (int lanes = 16; lanes > 0; lanes /= 2)
    extreme_add(pair, __shfl_xor_sync(~0U, pair[EXTREME_KEY], lanes), __shfl_xor_sync(~0U, pair[EXTREME_PLACE], lanes));
  for (int k = 0; k < EXTREME_SUMS && threadIdx.x % 32 == 0; k++) of_warp[threadIdx.x / 32][k] = pair[k];
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < warps; warp++) extremes_add(pair, of_warp[warp], EXTREME_SUMS);
    best[0] = pair[EXTREME_KEY];
    best[spacing] = pair[EXTREME_PLACE];
  }
  __syncthreads();
}

template <int N> DEVICE void publish_extremes(double (&pairs)[N], const Work &work, int first_sum) {
#pragma unroll
  for (int k = 0; k + EXTREME_SUMS <= N; k += EXTREME_SUMS)
    block_extreme(pairs + k, work.partials + (long long)(first_sum + k) * gridDim.x + blockIdx.x, gridDim.x);
}

DEVICE unsigned last_arrival() {
  return gridDim.x * gridDim.y - 1;
}

// True in the one block that arrives after all the others, which then sees what they have published.
DEVICE bool is_last_block(const Work &work) {
  __shared__ bool is_last;
  __syncthreads();
  if (last_arrival() == 0) return true;
  if (threadIdx.x == 0) {
    unsigned before;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(work.arrived), "r"(last_arrival())
                 : "memory");
    is_last = before == last_arrival();
  }
  __syncthreads();
  return is_last;
}

// For a kernel whose end needs only that every block has read its scalars. True in one thread, once all have called
// this. The answer is not waited for until it is used.
DEVICE bool is_last_to_start(const Work &work) {
  __syncthreads();
  unsigned before = ~0U;
  if (threadIdx.x == 0)
    asm volatile("atom.release.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(work.arrived), "r"(last_arrival())
                 : "memory");
  return before == last_arrival();
}

// In the last block: adds up what all the blocks have published, N sums at a time.
template <int N> DEVICE void gather(const Work &work, int first_sum, int count, double *sums) {
  for (int done = 0; done < count; done += N) {
    const double *partials = work.partials + (long long)(first_sum + done) * gridDim.x;
    double values[N] = {};
#pragma unroll 5
    for (int block = threadIdx.x; block < gridDim.x; block += BLOCK_THREADS)
#pragma unroll
      for (int k = 0; k < N; k++)
        if (done + k < count) values[k] += __ldcg(partials + k * gridDim.x + block);
    block_sums(values, min(N, count - done), sums + first_sum + done, 1);
  }
}

// The same for many sums, of which each warp takes its own.
DEVICE void gather_by_warps(const Work &work, int first_sum, int count, double *sums) {
  constexpr int batch = 8;
  for (int done = threadIdx.x / 32 * batch; done < count; done += BLOCK_THREADS / 32 * batch) {
    const double *partials = work.partials + (long long)(first_sum + done) * gridDim.x;
    double values[batch] = {};
#pragma unroll 2
    for (int block = threadIdx.x % 32; block < gridDim.x; block += 32)
#pragma unroll
      for (int k = 0; k < batch; k++)
        if (done + k < count) values[k] += __ldcg(partials + k * gridDim.x + block);
#pragma unroll
    for (int k = 0; k < batch; k++) {
      values[k] = warp_sum(~0U, values[k]);
      if (threadIdx.x % 32 == 0 && done + k < count) sums[first_sum + done + k] = values[k];
    }
  }
  __syncthreads();
}

// The same for the pairs, which are the first `count` doubles.
DEVICE void gather_extremes(const Work &work, int count, double *sums) {
  for (int k = 0; k < count; k += EXTREME_SUMS) {
    const double *keys = work.partials + (long long)k * gridDim.x;
    double pair[EXTREME_SUMS] = {};
    for (int block = threadIdx.x; block < gridDim.x; block += BLOCK_THREADS)
      extreme_add(pair, __ldcg(keys + block), __ldcg(keys + gridDim.x + block));
    block_extreme(pair, sums + k, 1);
  }
}
