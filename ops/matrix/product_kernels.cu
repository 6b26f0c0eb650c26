// The products that are not generated: of several columns, of pieces, and those that run before anything is compiled.
#include "ops/matrix/launches.h"

#include "ops/call/launch.cuh"
#include "ops/matrix/products.cuh"

namespace {

template <class T> constexpr int tile_for = 16 / Parts<T>::count;

// Some columns of x, which a thread takes through each entry of its row.
template <class T, int Width, bool IsFull> struct Tile {
  const T *x;
  long long stride;
  int columns;
  T sums[Width];

  __device__ __forceinline__ void add(T factor, int row_of_x) {
    T entries[Width];
    const T *at = x + row_of_x;
#pragma unroll
    for (int j = 0; j < Width; j++, at += stride) entries[j] = IsFull || j < columns ? *at : T{};
#pragma unroll
    for (int j = 0; j < Width; j++) sums[j] = multiply_add(factor, entries[j], sums[j]);
  }
};

// The row's column in a group of a listed or banded slice; negative for none.
template <int Form> DEVICE int column_in(const int *indices, int row, int group) {
  if (Form == LISTED) return __ldcs(indices + group * QUARTER_ROWS);
  int2 band = __ldg((const int2 *)indices + group);
  return band.y & lane_bit(row) ? row + band.x : -1;
}

// Entries are loaded a batch before they are used. Jagged slices are left to the cursor.
template <int Form, class T, int Width, bool IsFull>
DEVICE void add_groups_to(const int *indices, int width, const T *values, int row, Tile<T, Width, IsFull> &tile) {
  constexpr int batch = 3;
  T factors[batch] = {};
  int columns[batch] = {-1, -1, -1};
  constexpr int group_rows = Form == LISTED ? QUARTER_ROWS : SLICE_ROWS;
#pragma unroll 1
  for (int next = 0; next < width + batch; next += batch) {
#pragma unroll
    for (int k = 0; k < batch; k++) {
      T factor = factors[k];
      int column = columns[k];
      columns[k] = next + k < width ? column_in<Form>(indices, row, next + k) : -1;
      factors[k] = next + k < width ? load_streaming(values + (next + k) * group_rows) : T{};
      if (column >= 0) tile.add(factor, column);
    }
  }
}

template <class T, int Width, bool IsFull>
DEVICE void add_block_to(const Pattern *pattern, const Block *inputs, Block x, int row, int first_column,
                         Tile<T, Width, IsFull> &tile) {
  const T *values = column_of<T>(inputs[PRODUCT_VALUES], 0);
  tile.x = column_of<T>(x, first_column);
  tile.stride = x.stride;
  Slice slice = pattern->block_size == 1 ? load_slice(pattern, row) : Slice{};
  const int *indices = pattern_words(pattern, 2LL * slice.first_index);
  bool is_in_groups = pattern->block_size == 1 && slice.form < JAGGED;
  const T *sliced = values_of_slice(values, slice);
  if (slice.form == BANDED) add_groups_to<BANDED>(indices, slice.width, sliced + (unsigned)row % SLICE_ROWS, row, tile);
  if (slice.form == LISTED && is_in_groups) {
    Quarter quarter = quarter_at(indices, row);
    add_groups_to<LISTED>(indices + QUARTER_WORDS + quarter.first, quarter.width, sliced + quarter.first, row, tile);
  }
  if (is_in_groups && pattern->starts_place == 0) return;

  Cursor cursor = cursor_begin(pattern, row);
  int pieces = pieces_around(pattern, row);
  if (is_in_groups) cursor.slice.width = 0;
  if (pieces > 0) cursor.at = cursor.end;
  while (cursor_next(&cursor)) tile.add(values[cursor.position], cursor.column);
  if (pieces == 0) return;
  tile.x = column_of<T>(inputs[PARTIAL_SUMS], first_column) + first_partial_sum(pattern, row);
  tile.stride = inputs[PARTIAL_SUMS].stride;
  for (int piece = 0; piece < pieces; piece++)
#pragma unroll
    for (int j = 0; j < Width; j++)
      if (j < tile.columns) tile.sums[j] = plus(tile.sums[j], tile.x[j * tile.stride + piece * SLICE_ROWS]);
}

template <class T, int Width, bool IsFull>
__global__ void __launch_bounds__(BLOCK_THREADS, 2) multiply_columns(const __grid_constant__ FixedCall call) {
  const Block *inputs = call.blocks, y = inputs[PRODUCT_INPUTS];
  int row = first_row();
  if (!is_running(call) || row >= y.rows) return;
  for (int first = 0; first < y.columns; first += Width) {
    Tile<T, Width, IsFull> tile = {nullptr, 0, min(Width, (int)y.columns - first), {}};
#pragma unroll 1
    for (int block = 0; block < (ghost_pattern(inputs) ? 2 : 1); block++)
      add_block_to((const Pattern *)inputs[block ? GHOST_PATTERN : OWN_PATTERN].data, inputs,
                   inputs[block ? PRODUCT_GHOSTS : PRODUCT_X], row, first, tile);
#pragma unroll
    for (int j = 0; j < Width; j++)
      if (j < tile.columns) column_of<T>(y, first + j)[row] = tile.sums[j];
  }
}

// A warp a piece.
template <class T>
__global__ void __launch_bounds__(BLOCK_THREADS, 4) multiply_pieces(const __grid_constant__ FixedCall call) {
  const Block *inputs = call.blocks, sums = inputs[PARTIAL_SUMS];
  if (!is_running(call) || first_row() >= sums.rows) return;
  Piece piece = find_piece((const Pattern *)inputs[OWN_PATTERN].data, (const Pattern *)inputs[GHOST_PATTERN].data,
                           first_row() / SLICE_ROWS);
  const int *starts = pattern_words(piece.pattern, piece.pattern->starts_place);
  int row = piece.first_row + threadIdx.x % SLICE_ROWS, rows = piece.pattern->rows;
  int own_begin = starts[min(row, rows)], own_end = min(starts[min(row + 1, rows)], piece.end_entry);
  for (int column = 0; column < sums.columns; column++)
    column_of<T>(sums, column)[first_row()] =
        add_span(~0U, piece.pattern, column_of<const T>(inputs[PRODUCT_VALUES], 0),
                 column_of<const T>(inputs[piece.is_ghost ? PRODUCT_GHOSTS : PRODUCT_X], column), piece.first_entry,
                 piece.end_entry, own_begin, own_end, T{});
}

template <class T> __global__ void residual(const __grid_constant__ FixedCall call) {
  Block r = call.blocks[PRODUCT_INPUTS];
  for (int column = 0; column < r.columns && first_row() < r.rows; column++)
    column_of<T>(r, column)[first_row()] = number<T>(residual_row(type_of<T>, call.blocks, first_row(), column));
}

} // namespace

kry_status launch_columns(LibraryCall *call) {
  constexpr int narrow = 4;
  const BoundOperand &y = call->node.operands[PRODUCT_INPUTS];
  int columns = (int)y.constant[3];
  bool is_narrow = columns <= narrow;
  return launch_typed(call, y.whole.rows, [=](auto zero) {
    using T = decltype(zero);
    if (is_narrow) return multiply_columns<T, narrow, false>;
    return columns % tile_for<T> == 0 ? multiply_columns<T, tile_for<T>, true>
                                      : multiply_columns<T, tile_for<T>, false>;
  });
}

kry_status launch_pieces(LibraryCall *call) {
  return launch_typed(call, call->node.operands[PARTIAL_SUMS].whole.rows,
                      [](auto zero) { return multiply_pieces<decltype(zero)>; });
}

// cuSPARSE has no product of this accuracy.
kry_status launch_residual(LibraryCall *call) {
  return launch_typed(call, call->node.work.rows, [](auto zero) { return residual<decltype(zero)>; });
}
