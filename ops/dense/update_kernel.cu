// Updates of several columns by a panel: a thread takes a row, and keeps a tile of it in registers.
#include "ops/dense/kernels.h"

#include "ops/dense/update.h"
#include "runtime/cuda/device.cuh"
#include "runtime/cuda/library.h"

namespace {

enum { DEPTH = BLOCK_THREADS / UPDATE_TILE };

template <class T> using Weights = T[DEPTH][UPDATE_TILE];

// A thread brings one. Those past the ends are 0.
template <class T> DEVICE void load_weights(Block all, int rows, int first_row, int first_column, Weights<T> &weights) {
  int i = threadIdx.x % DEPTH, j = threadIdx.x / DEPTH;
  bool exists = first_row + i < rows && first_column + j < all.columns;
  __syncthreads();
  weights[i][j] = exists ? column_of<T>(all, first_column + j)[first_row + i] : T{};
  __syncthreads();
}

// Only an entry that is not finite needs the test for a zero weight.
template <class T> DEVICE void add_entry(T entry, const T *weights, T (&sums)[UPDATE_TILE]) {
  if (value_is_finite(as_value(entry))) {
#pragma unroll
    for (int j = 0; j < UPDATE_TILE; j++) sums[j] = multiply_add(weights[j], entry, sums[j]);
  } else {
#pragma unroll
    for (int j = 0; j < UPDATE_TILE; j++) sums[j] = term_on_row(TERM_ADD_SCALED, weights[j], entry, sums[j]);
  }
}

template <class T>
DEVICE void add_panel(Block panel, int first, int count, int row, const Weights<T> &weights, T (&sums)[UPDATE_TILE]) {
  constexpr int batch = 8 / Parts<T>::count;
#pragma unroll 1
  for (int done = 0; done < count; done += batch) {
    T entries[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) entries[i] = done + i < count ? panel_entry<T>(panel, first + done + i, row) : T{};
#pragma unroll
    for (int i = 0; i < batch; i++) add_entry(entries[i], weights[done + i], sums);
  }
}

// A literal is taken by value: in a CUDA graph, compute-sanitizer refuses a load through an argument's address.
template <Update Kind> DEVICE Value factor_of(const NodeCall &call, const Block *blocks, int column) {
  const BoundOperand &factor = call.operands[UPDATE_FACTOR];
  return Kind != UPDATE_SOLVE && !factor.whole.data ? factor.literal : update_factor(Kind, blocks, column);
}

template <class T, Update Kind>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the nested loops are unrolled
__global__ void __launch_bounds__(BLOCK_THREADS, 2 / Parts<T>::count) update(const __grid_constant__ NodeCall call) {
  static_assert((int)DEPTH == (int)UPDATE_TILE, "the weights hold a tile's own triangle");
  __shared__ Weights<T> weights;
  __shared__ T factors[UPDATE_TILE];
  if (!is_running(call.work.control->off, call.depth)) return;
  bool fits = true;
  Block blocks[UPDATE_OPERANDS];
#pragma unroll
  for (int k = 0; k < UPDATE_OPERANDS; k++) blocks[k] = operand_block(&call.operands[k], &fits);
  Block H = blocks[UPDATE_WEIGHTS], Y = blocks[UPDATE_RESULT];
  int depth = panel_columns(blocks[UPDATE_PANEL], false, H, &fits), row = first_row();
  note_fault(fits, call.work, 0);
  if (!fits) return;

  for (int first = 0; first < Y.columns; first += UPDATE_TILE) {
    int count = min((int)UPDATE_TILE, (int)Y.columns - first), end = Kind == UPDATE_SOLVE ? first : depth;
    T sums[UPDATE_TILE] = {}, entries[UPDATE_TILE] = {};
    for (int done = 0; done < end; done += DEPTH) {
      load_weights<T>(H, end, done, first, weights);
      if (row < Y.rows) add_panel<T>(blocks[UPDATE_PANEL], done, min((int)DEPTH, end - done), row, weights, sums);
    }
    __syncthreads();
    if (threadIdx.x < count) factors[threadIdx.x] = number<T>(factor_of<Kind>(call, blocks, first + threadIdx.x));
    if (Kind == UPDATE_SOLVE) load_weights<T>(H, depth, first, first, weights);
    __syncthreads();
    if (row >= Y.rows) continue;
#pragma unroll
    for (int j = 0; j < UPDATE_TILE; j++)
      if (Kind != UPDATE_SET && j < count) entries[j] = column_of<T>(Y, first + j)[row];
#pragma unroll
    for (int j = 0; j < UPDATE_TILE; j++) {
      if (j >= count) break;
      T entry = Kind == UPDATE_ADD ? term_on_row(TERM_ADD_SCALED, factors[j], sums[j], entries[j]) : sums[j];
      if (Kind == UPDATE_SOLVE) {
        entry = term_on_row(TERM_SCALE, factors[j], term_on_row(TERM_SUB, entries[j], sums[j], T{}), T{});
#pragma unroll
        for (int later = j + 1; later < UPDATE_TILE; later++)
          sums[later] = term_on_row(TERM_ADD_SCALED, weights[j][later], entry, sums[later]);
      }
      column_of<T>(Y, first + j)[row] = entry;
    }
  }
}

template <class T> void launch(const LibraryCall *call) {
  constexpr decltype(&update<T, UPDATE_ADD>) kernels[] = {update<T, UPDATE_ADD>, update<T, UPDATE_SET>,
                                                          update<T, UPDATE_SOLVE>};
  long long blocks = call->node.operands[UPDATE_RESULT].whole.rows / BLOCK_THREADS + 1;
  kernels[call->node.variant]<<<blocks, BLOCK_THREADS, 0, call->stream>>>(call->node);
}

} // namespace

kry_status launch_update(LibraryCall *call) {
  constexpr decltype(&launch<float>) by_type[] = {launch<float>, launch<double>, launch<Complex<float>>,
                                                  launch<Complex<double>>};
  by_type[call->node.operands[UPDATE_RESULT].whole.type](call);
  return cuda_status(cudaGetLastError());
}
