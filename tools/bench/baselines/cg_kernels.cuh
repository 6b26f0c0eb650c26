// The kernels of the GPU baseline. An iteration is three passes: product, residual and direction.
#pragma once

#include <cooperative_groups.h>

#include <cstddef>

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared.
#define FOR_EACH_INDEX(i, count)                                                                                       \
  for (int i = (int)((blockIdx.x * blockDim.x) + threadIdx.x); (i) < (count); (i) += (int)(gridDim.x * blockDim.x))
// NOLINTEND(bugprone-macro-parentheses)

constexpr int WARP_SIZE = 32, MAX_BLOCKS = 2048, PERSISTENT_BLOCK_SIZE = 1024, LOADS_IN_FLIGHT = 7;
enum Scalar { RZ, RR, ALPHA, BETA, SCALAR_COUNT };
enum Sum { SUM_PQ, SUM_RR, SUM_RZ, SUM_COUNT };

// Slices of 32 rows, stored column by column. In a banded slice one offset, column - row, serves all 32 entries.
struct SlicedMatrix {
  int *starts, *columns, *offsets;
  double *values;
};

struct State {
  int row_count;
  double *x, *r, *p, *q, *inverse_diagonal, *scalars, *partial_sums;
  unsigned *arrival_count;
  SlicedMatrix matrix;
};

template <bool IsBanded> __device__ double multiply_row(const State &state, int i) {
  const SlicedMatrix &matrix = state.matrix;
  double sum = 0;
  int end = __ldg(matrix.starts + (i / WARP_SIZE) + 1);
  for (int first = __ldg(matrix.starts + (i / WARP_SIZE)); first < end; first += LOADS_IN_FLIGHT) {
    double values[LOADS_IN_FLIGHT];
    int columns[LOADS_IN_FLIGHT];
#pragma unroll
    for (int u = 0; u < LOADS_IN_FLIGHT; u++) { // All loads are issued before the first is used.
      int k = min(first + u, end - 1);
      size_t index = ((size_t)k * WARP_SIZE) + (i % WARP_SIZE);
      columns[u] =
          IsBanded ? min(max(i + __ldg(matrix.offsets + k), 0), state.row_count - 1) : __ldcs(matrix.columns + index);
      values[u] = first + u < end ? __ldcs(matrix.values + index) : 0;
    }
#pragma unroll
    for (int u = 0; u < LOADS_IN_FLIGHT; u++) sum += values[u] * state.p[columns[u]];
  }
  return sum;
}

__device__ inline double sum_over_warp(double value) {
  for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

// Every thread receives the sum.
__device__ inline double sum_over_block(double value) {
  __shared__ double warp_sums[WARP_SIZE];
  unsigned lane = threadIdx.x % WARP_SIZE;
  value = sum_over_warp(value);
  __syncthreads();
  if (lane == 0) warp_sums[threadIdx.x / WARP_SIZE] = value;
  __syncthreads();
  return sum_over_warp(lane < blockDim.x / WARP_SIZE ? warp_sums[lane] : 0);
}

__device__ inline void store_partial_sum(const State &state, Sum sum, double value) {
  value = sum_over_block(value);
  if (threadIdx.x == 0) state.partial_sums[(sum * MAX_BLOCKS) + blockIdx.x] = value;
}

__device__ inline double add_partial_sums(const State &state, Sum sum) {
  double value = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
    value += __ldcg(&state.partial_sums[(sum * MAX_BLOCKS) + block]);
  return sum_over_block(value);
}

// Returns true in the block that arrives last.
__device__ inline bool register_arrival(const State &state) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(state.arrival_count, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  return is_last;
}

__device__ inline double2 &get_pair(double *vector, int i) {
  return reinterpret_cast<double2 *>(vector)[i];
}

// q = A p, and p . q
template <bool IsBanded> __device__ void run_product_pass(const State &state) {
  double pq = 0;
  FOR_EACH_INDEX(i, state.row_count) pq += state.p[i] * (state.q[i] = multiply_row<IsBanded>(state, i));
  store_partial_sum(state, SUM_PQ, pq);
}

// r -= alpha q, and r . r and r . D^-1 r
__device__ inline void run_residual_pass(const State &state, double alpha) {
  double rr = 0, rz = 0;
  FOR_EACH_INDEX(i, state.row_count / 2) {
    double2 r = get_pair(state.r, i), q = get_pair(state.q, i), scale = get_pair(state.inverse_diagonal, i);
    r.x -= alpha * q.x;
    r.y -= alpha * q.y;
    get_pair(state.r, i) = r;
    rr += (r.x * r.x) + (r.y * r.y);
    rz += (r.x * r.x * scale.x) + (r.y * r.y * scale.y);
  }
  store_partial_sum(state, SUM_RR, rr);
  store_partial_sum(state, SUM_RZ, rz);
}

// x += alpha p, and p = D^-1 r + beta p
__device__ inline void run_direction_pass(const State &state, double alpha, double beta) {
  FOR_EACH_INDEX(i, state.row_count / 2) {
    double2 p = get_pair(state.p, i), x = get_pair(state.x, i), r = get_pair(state.r, i);
    double2 scale = get_pair(state.inverse_diagonal, i);
    get_pair(state.x, i) = {x.x + (alpha * p.x), x.y + (alpha * p.y)};
    get_pair(state.p, i) = {(scale.x * r.x) + (beta * p.x), (scale.y * r.y) + (beta * p.y)};
  }
}

static __global__ void reset_vectors(State state, double rz) {
  FOR_EACH_INDEX(i, state.row_count) {
    state.x[i] = 0;
    state.r[i] = 1;
    state.p[i] = state.inverse_diagonal[i];
    if (i == 0) state.scalars[RZ] = rz;
  }
}

template <bool IsBanded> static __global__ void compute_product(State state) {
  run_product_pass<IsBanded>(state);
  if (!register_arrival(state)) return;
  double pq = add_partial_sums(state, SUM_PQ);
  if (threadIdx.x == 0) state.scalars[ALPHA] = state.scalars[RZ] / pq;
}

static __global__ void update_residual(State state) {
  run_residual_pass(state, state.scalars[ALPHA]);
  if (!register_arrival(state)) return;
  double rr = add_partial_sums(state, SUM_RR), rz = add_partial_sums(state, SUM_RZ);
  if (threadIdx.x != 0) return;
  state.scalars[RR] = rr;
  state.scalars[BETA] = rz / state.scalars[RZ];
  state.scalars[RZ] = rz;
}

static __global__ void update_direction(State state) {
  run_direction_pass(state, state.scalars[ALPHA], state.scalars[BETA]);
}

// The whole loop in one cooperative launch.
static __global__ void __launch_bounds__(PERSISTENT_BLOCK_SIZE) iterate_persistently(State state, int iteration_count) {
  auto grid = cooperative_groups::this_grid();
  double rz = state.scalars[RZ], rr = 0;
  for (int iteration = 0; iteration < iteration_count; iteration++) {
    run_product_pass<true>(state);
    grid.sync();
    double alpha = rz / add_partial_sums(state, SUM_PQ);
    run_residual_pass(state, alpha);
    grid.sync();
    rr = add_partial_sums(state, SUM_RR);
    double next_rz = add_partial_sums(state, SUM_RZ);
    run_direction_pass(state, alpha, next_rz / rz);
    rz = next_rz;
    grid.sync();
  }
  if (blockIdx.x != 0 || threadIdx.x != 0) return;
  state.scalars[RZ] = rz;
  state.scalars[RR] = rr;
}
