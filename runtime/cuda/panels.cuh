// Reductions with a panel. A block takes the rows that it took in the group's main pass, so it sees what it wrote
// there.
#pragma once

#include "runtime/cuda/reduce.cuh"

enum { PANEL_TILE = 8, KEPT_BYTES = 64 };

// Adds one row of a tile of the panel's columns.
template <class T>
DEVICE void add_tile(Reduction reduction, Block panel, int first, int columns, int row, T factor, double *sums) {
  constexpr int parts = Parts<T>::count, tile = PANEL_TILE / parts;
  T entries[tile];
#pragma unroll
  for (int j = 0; j < tile; j++) entries[j] = first + j < columns ? panel_entry<T>(panel, first + j, row) : T{};
#pragma unroll
  for (int j = 0; j < tile; j++) add_row(reduction, entries[j], factor, 0, row, sums + j * parts);
}

// One for all types, since a kernel's shared memory is limited.
DEVICE void *room_for_rows() {
  __shared__ Complex<double> room[KEPT_BYTES / sizeof(Complex<double>) * BLOCK_THREADS];
  return room;
}

// A thread has registers for the sums of one tile. So that y is read once, it keeps some of its rows in shared memory,
// takes them through every tile, and adds to what the block has published.
template <class T>
DEVICE void wide_panel_dot(Reduction reduction, Block panel, int columns, const T *y, const Work &work, int first_sum) {
  constexpr int parts = Parts<T>::count, tile = PANEL_TILE / parts, kept = KEPT_BYTES / sizeof(T);
  auto factors = (T(*)[BLOCK_THREADS])room_for_rows();
  __shared__ double totals[PANEL_TILE];
  unsigned block_row = blockIdx.x * BLOCK_THREADS, step = row_step(), rows = work.rows;
  for (unsigned done = 0; done == 0 || block_row + done < rows; done += kept * step) {
    unsigned start = first_row() + done;
#pragma unroll
    for (int k = 0; k < kept; k++)
      if (start + k * step < rows) factors[k][threadIdx.x] = y[start + k * step];
    for (int first = 0; first < columns; first += tile) {
      int count = min(tile, columns - first) * parts;
      double *published = work.partials + (long long)(first_sum + first * parts + threadIdx.x) * gridDim.x + blockIdx.x;
      double before = done > 0 && threadIdx.x < count ? *published : 0, sums[PANEL_TILE] = {};
      int k = 0;
      // One row of floats is too few bytes in flight.
#pragma unroll 1
      for (; sizeof(T) == 4 && k < kept && start + (k + 1) * step < rows; k += 2) {
        add_tile(reduction, panel, first, columns, start + k * step, factors[k][threadIdx.x], sums);
        add_tile(reduction, panel, first, columns, start + (k + 1) * step, factors[k + 1][threadIdx.x], sums);
      }
#pragma unroll 1
      for (; k < kept && start + k * step < rows; k++)
        add_tile(reduction, panel, first, columns, start + k * step, factors[k][threadIdx.x], sums);
      block_sums(sums, count, totals, 1);
      if (threadIdx.x < count) *published = before + totals[threadIdx.x];
    }
  }
}

template <class T>
DEVICE void panel_dot(Reduction reduction, Block panel, int columns, const T *y, const Work &work, int first_sum) {
  if (columns * Parts<T>::count > PANEL_TILE) return wide_panel_dot(reduction, panel, columns, y, work, first_sum);
  double sums[PANEL_TILE] = {};
  for (int row = first_row(); row < work.rows; row += row_step())
    add_tile(reduction, panel, 0, columns, row, y[row], sums);
  publish(sums, columns * Parts<T>::count, work, first_sum);
}

// A warp adds the product of 8 x 4 and 4 x 8 doubles. Lane 4 i + r has entry (i, r) of the first and (r, i) of the
// second, and the sums (i, 2 r) and (i, 2 r + 1).
DEVICE void add_fragment(double left, double right, double (&sums)[2]) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sums[0]), "+d"(sums[1])
               : "d"(left), "d"(right));
#else
  int lane = threadIdx.x % 32;
  for (int r = 0; r < 4; r++)
    for (int k = 0; k < 2; k++)
      sums[k] =
          fma(__shfl_sync(~0U, left, lane / 4 * 4 + r), __shfl_sync(~0U, right, (lane % 4 * 2 + k) * 4 + r), sums[k]);
#endif
}

// A tile of V^H Y has 16 rows, and 16 doubles in each: those of a complex one are 8 real parts, then 8 imaginary ones.
enum { GRAM_TILE = 16, FRAGMENT = 8 };

template <class T>
DEVICE void add_gram_rows(Block V, int first_v, Block Y, int first_y, int row, int rows, double (&sums)[2][2][2]) {
  constexpr int parts = Parts<T>::count, steps = 2;
  int column = threadIdx.x % 32 / 4;
  T left[steps][2], right[steps][2 / parts];
#pragma unroll
  for (int step = 0; step < steps; step++) {
    int own = row + 4 * step + threadIdx.x % 4;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      int v = first_v + half * FRAGMENT + column, y = first_y + half * FRAGMENT + column;
      left[step][half] = own < rows && v < V.columns ? panel_entry<T>(V, v, own) : T{};
      if (half < 2 / parts) right[step][half] = own < rows && y < Y.columns ? column_of<T>(Y, y)[own] : T{};
    }
  }
#pragma unroll
  for (int step = 0; step < steps; step++) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      Value v = as_value(left[step][half]), y = as_value(right[step][0]);
      add_fragment(v.re, y.re, sums[half][0]);
      add_fragment(v.re, parts == 1 ? as_value(right[step][2 / parts - 1]).re : y.im, sums[half][1]);
      if (parts == 1) continue;
      add_fragment(v.im, y.im, sums[half][0]);
      add_fragment(-v.im, y.re, sums[half][1]);
    }
  }
}

// The warps take different tiles of the same rows, so that Y is in the cache; where tiles are few they share the rows.
template <class T> DEVICE void gram(Block V, int columns, Block Y, const Work &work, int first_sum) {
  constexpr int parts = Parts<T>::count, warps = BLOCK_THREADS / 32, tile_columns = GRAM_TILE / parts;
  static_assert(GRAM_TILE * GRAM_TILE == BLOCK_THREADS, "a thread publishes one sum of each tile");
  auto *of_warp = (double (*)[GRAM_TILE][GRAM_TILE])room_for_rows();
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  int down = (columns + GRAM_TILE - 1) / GRAM_TILE, tiles = down * (int)((Y.columns + tile_columns - 1) / tile_columns);
  for (int done = 0, side = warps; done < tiles; done += side) {
    while (side > tiles - done) side /= 2;
    int tile = done + warp % side, share = 32 * side;
    double sums[2][2][2] = {};
    __syncthreads();
    for (unsigned first = blockIdx.x * BLOCK_THREADS + warp / side * share; first < work.rows; first += row_step()) {
#pragma unroll 1
      for (int row = first; row - first < share && row < work.rows; row += FRAGMENT)
        add_gram_rows<T>(V, tile % down * GRAM_TILE, Y, tile / down * tile_columns, row, work.rows, sums);
    }
#pragma unroll
    for (int k = 0; k < 8; k++)
      of_warp[warp][k / 4 * FRAGMENT + lane / 4][k / 2 % 2 * FRAGMENT + lane % 4 * 2 + k % 2] =
          sums[k / 4][k / 2 % 2][k % 2];
    __syncthreads();

    int i = threadIdx.x / GRAM_TILE, j = threadIdx.x % GRAM_TILE;
    for (tile = done; tile < done + side; tile++) {
      double sum = 0;
      for (int other = tile - done; other < warps; other += side) sum += of_warp[other][i][j];
      long long v = tile % down * GRAM_TILE + i, y = tile / down * tile_columns + j % tile_columns;
      if (v < columns && y < Y.columns)
        work.partials[(first_sum + (y * columns + v) * parts + j / tile_columns) * gridDim.x + blockIdx.x] = sum;
    }
  }
  __syncthreads();
}

// `columns` are those of one panel.
template <class T>
DEVICE void reduce_panels(Reduction reduction, Block V, int columns, Block Y, const Work &work, int first_sum) {
  if (reduction == REDUCE_GRAM) return gram<T>(V, columns, Y, work, first_sum);
#pragma unroll 1
  for (int column = blockIdx.y; column < Y.columns; column += gridDim.y)
    panel_dot(reduction, block_among(V, Y.columns, column), columns, column_of<const T>(Y, column), work,
              first_sum + column * columns * Parts<T>::count);
}
