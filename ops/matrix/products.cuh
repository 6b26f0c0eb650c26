// Row products on the GPU: a thread a row, and a warp a slice.
#pragma once

#include "ops/matrix/residual.h"
#include "runtime/cuda/device.cuh"

// The matrix is read once, so it should not push the vectors out of the cache.
template <class Real> DEVICE Real load_streaming(const Real *at) {
  return __ldcs(at);
}
DEVICE Complex<float> load_streaming(const Complex<float> *at) {
  float2 parts = __ldcs((const float2 *)at);
  return {parts.x, parts.y};
}
DEVICE Complex<double> load_streaming(const Complex<double> *at) {
  double2 parts = __ldcs((const double2 *)at);
  return {parts.x, parts.y};
}

template <class Real> DEVICE Real plus(Real a, Real b) {
  return a + b;
}
template <class Real> DEVICE Complex<Real> plus(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}

DEVICE Slice load_slice(const Pattern *pattern, int row) {
  int4 words = __ldg((const int4 *)pattern_slices(pattern) + (unsigned)row / SLICE_ROWS);
  return {words.x, words.y, words.z, words.w};
}

// Hides how a value was computed. Otherwise the compiler computes it again for each load that is under a condition.
template <class T> DEVICE const T *kept(const T *address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}
DEVICE unsigned kept(unsigned word) {
  asm("" : "+r"(word));
  return word;
}

DEVICE unsigned lane_bit(int row) {
  return kept(1U << (unsigned)row % SLICE_ROWS);
}

// A batch's loads are all issued before any is used.
template <class T> constexpr int batch_for = sizeof(T) > 8 ? 4 : 7;

// A residual's sum takes the products away.
template <class T> DEVICE WideSum multiply_add(T a, T b, WideSum wide) {
  wide_subtract(type_of<T>, as_value(a), as_value(b), &wide);
  return wide;
}

// The next three take a slice's own indices and values.
template <class T, class Sum>
DEVICE Sum add_banded(const int2 *bands, int width, const T *values, const T *x, int row, Sum sum) {
  constexpr int batch = batch_for<T>;
  unsigned bit = lane_bit(row);
  values += (unsigned)row % SLICE_ROWS;
  x = kept(x + row);
#pragma unroll 1
  for (int left = width; left > 0; left -= batch, bands += batch, values += batch * SLICE_ROWS) {
    T factors[batch], entries[batch];
    int2 own[batch];
    values = kept(values);
    bands = kept(bands);
#pragma unroll
    for (int k = 0; k < batch; k++) factors[k] = k < left ? load_streaming(values + k * SLICE_ROWS) : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) own[k] = k < left ? __ldg(bands + k) : int2{};
#pragma unroll
    for (int k = 0; k < batch; k++) entries[k] = own[k].y & bit ? x[own[k].x] : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) sum = multiply_add(factors[k], entries[k], sum);
  }
  return sum;
}

// Values above the diagonal will be read again, so they are cached like any others.
template <class T> DEVICE T add_folded(const int4 *folds, int width, const T *values, const T *x, int row, T sum) {
  constexpr int batch = batch_for<T>;
  int lane = (unsigned)row % SLICE_ROWS;
  unsigned bit = lane_bit(row);
  values = kept(values + lane);
  x = kept(x + row);
#pragma unroll 1
  for (int left = width; left > 0; left -= batch, folds += batch) {
    T factors[batch], entries[batch];
    folds = kept(folds);
#pragma unroll
    for (int k = 0; k < batch; k++) {
      int4 words = k < left ? __ldg(folds + k) : int4{};
      Fold fold = {words.x, (unsigned)words.y, words.z, words.w};
      factors[k] = k < left ? values[fold_place(fold, lane)] : T{};
      entries[k] = fold.present & bit ? x[fold.offset] : T{};
    }
#pragma unroll
    for (int k = 0; k < batch; k++) sum = multiply_add(factors[k], entries[k], sum);
  }
  return sum;
}

template <class T> DEVICE T add_listed(const int *indices, const T *values, const T *x, int row, T sum) {
  constexpr int batch = batch_for<T>;
  Quarter quarter = quarter_at(indices, row);
  indices += QUARTER_WORDS + quarter.first;
  values += quarter.first;
  x = kept(x);
#pragma unroll 1
  for (int left = quarter.width; left > 0;
       left -= batch, indices += batch * QUARTER_ROWS, values += batch * QUARTER_ROWS) {
    T factors[batch], entries[batch];
    int columns[batch];
    values = kept(values);
    indices = kept(indices);
#pragma unroll
    for (int k = 0; k < batch; k++) columns[k] = k < left ? __ldcs(indices + k * QUARTER_ROWS) : -1;
#pragma unroll
    for (int k = 0; k < batch; k++) factors[k] = k < left ? load_streaming(values + k * QUARTER_ROWS) : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) entries[k] = columns[k] >= 0 ? x[columns[k]] : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) sum = multiply_add(factors[k], entries[k], sum);
  }
  return sum;
}

template <class Offset, class T>
DEVICE T add_jagged(const int2 *bands, int width, const T *values, const T *x, int row, T sum) {
  constexpr int batch = batch_for<T>;
  unsigned bit = lane_bit(row), lanes_before = kept(bit - 1);
  const Offset *offset_of = kept((const Offset *)(bands + width));
  values = kept(values);
  x = kept(x + row);
#pragma unroll 1
  for (int left = width; left > 0; left -= batch, bands += batch) {
    T factors[batch], entries[batch];
    int2 own[batch];
    int offsets[batch];
    bands = kept(bands);
#pragma unroll
    for (int k = 0; k < batch; k++) own[k] = k < left ? __ldg(bands + k) : int2{};
#pragma unroll
    for (int k = 0; k < batch; k++) {
      int place = own[k].x + __popc(own[k].y & lanes_before);
      offsets[k] = own[k].y & bit ? __ldcs(offset_of + place) : 0;
      factors[k] = own[k].y & bit ? load_streaming(values + place) : T{};
    }
#pragma unroll
    for (int k = 0; k < batch; k++) entries[k] = own[k].y & bit ? x[offsets[k]] : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) sum = multiply_add(factors[k], entries[k], sum);
  }
  return sum;
}

template <class T> DEVICE const T *values_of_slice(const T *values, Slice slice) {
  return values + (long long)slice.first_group * SLICE_ROWS;
}

template <bool IsFolded, class T>
DEVICE T add_sliced(const Pattern *pattern, const T *values, const T *x, int row, T sum) {
  Slice slice = load_slice(pattern, row);
  const int *indices = pattern_words(pattern, 2LL * slice.first_index);
  values = values_of_slice(values, slice);
  if (slice.form == BANDED && IsFolded)
    return add_folded((const int4 *)folds_of(pattern, slice), slice.width, values, x, row, sum);
  if (slice.form == BANDED) return add_banded((const int2 *)indices, slice.width, values, x, row, sum);
  if (slice.form == JAGGED) return add_jagged<int>((const int2 *)indices, slice.width, values, x, row, sum);
  if (slice.form == JAGGED_NEAR) return add_jagged<short>((const int2 *)indices, slice.width, values, x, row, sum);
  return add_listed(indices, values, x, row, sum);
}

template <class T> DEVICE T add_entries(Cursor cursor, const T *values, const T *x, T sum) {
  while (cursor_next(&cursor)) sum = multiply_add(values[cursor.position], x[cursor.column], sum);
  return sum;
}

template <int Size, class T>
DEVICE T add_blocked(const Pattern *pattern, const T *values, const T *x, int row, T before) {
  constexpr int in_flight = sizeof(T) > 8 ? 4 : 9, batch = Size < in_flight ? in_flight / Size : 1;
  Slice slice = load_slice(pattern, row);
  int block_row = (unsigned)row / Size - (unsigned)row / SLICE_ROWS * SLICE_ROWS / Size, blocks = slice.width / Size;
  const int *indices = pattern_words(pattern, 2LL * slice.first_index) + block_row;
  const T *own_values = values_of_slice(values, slice) + (unsigned)row % SLICE_ROWS;
  constexpr int block_rows = (SLICE_ROWS + 2 * Size - 2) / Size;
  x = kept(x);
  T sum = before;
#pragma unroll 1
  for (int left = blocks; left > 0;
       left -= batch, indices += batch * block_rows, own_values += batch * Size * SLICE_ROWS) {
    T factors[batch * Size], entries[batch * Size];
    int columns[batch];
    indices = kept(indices);
    own_values = kept(own_values);
#pragma unroll
    for (int k = 0; k < batch * Size; k++)
      factors[k] = k / Size < left ? load_streaming(own_values + k * SLICE_ROWS) : T{};
#pragma unroll
    for (int k = 0; k < batch; k++) columns[k] = k < left ? __ldg(indices + k * block_rows) : -1;
#pragma unroll
    for (int k = 0; k < batch * Size; k++)
      entries[k] = columns[k / Size] >= 0 ? (x + columns[k / Size])[k % Size] : T{};
#pragma unroll
    for (int k = 0; k < batch * Size; k++) sum = multiply_add(factors[k], entries[k], sum);
  }
  // A block's missing entry may have met an Inf.
  return value_is_finite(as_value(sum)) ? sum : add_entries(cursor_begin(pattern, row), values, x, before);
}

enum { BYTES_FOR_A_LANE = 64, LONGEST_SUM_ALONE = 32 };

// One for all types, since a kernel's shared memory is limited.
DEVICE void *room_for_terms() {
  __shared__ Complex<double> room[most_warps][BYTES_FOR_A_LANE * 32 / sizeof(Complex<double>)];
  return room[threadIdx.x / 32];
}

// The whole warp calls this. Each lane adds the terms from `low` to `high`, with the others' help if they are many.
template <class T> DEVICE T add_terms(unsigned warp, const T *terms, int low, int high, T sum) {
  int lane = threadIdx.x % 32;
  bool is_long = high - low > LONGEST_SUM_ALONE;
#pragma unroll 4
  for (int at = is_long ? high : low; at < high; at++) sum = plus(sum, terms[at]);
  for (unsigned waiting = __ballot_sync(warp, is_long); waiting; waiting &= waiting - 1) {
    int owner = __ffs(waiting) - 1, end = __shfl_sync(warp, high, owner);
    T share{};
    for (int at = __shfl_sync(warp, low, owner) + lane; at < end; at += 32) share = plus(share, terms[at]);
    share = warp_sum(warp, share);
    if (lane == owner) sum = plus(sum, share);
  }
  return sum;
}

// The whole warp calls this, and multiplies the compressed entries from `begin` to `end` side by side, whichever rows
// they are in. Each lane then adds those of its own, from `own_begin` to `own_end`.
template <class T>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the nested loops are unrolled
DEVICE T add_span(unsigned warp, const Pattern *pattern, const T *values, const T *x, int begin, int end, int own_begin,
                  int own_end, T sum) {
  constexpr int batch = sizeof(T) > 8 ? 4 : 8, chunk = 32 * batch;
  int lane = threadIdx.x % 32, positions_place = __ldg(&pattern->positions_place);
  const int *column_of = pattern_words(pattern, __ldg(&pattern->columns_place)) + lane;
  const int *position_of = pattern_words(pattern, positions_place) + lane;
  values = kept(values + __ldg(&pattern->first_value));
  x = kept(x);
  T *terms = (T *)room_for_terms();
#pragma unroll 1
  for (int first = begin; first < end; first += chunk) {
    int columns[batch];
    T factors[batch];
    int left = end - first - lane;
    const int *own_columns = kept(column_of + first);
#pragma unroll
    for (int k = 0; k < batch; k++) columns[k] = 32 * k < left ? __ldcs(own_columns + 32 * k) : -1;
    if (positions_place == 0) {
      const T *own_values = kept(values + first + lane);
#pragma unroll
      for (int k = 0; k < batch; k++) factors[k] = 32 * k < left ? load_streaming(own_values + 32 * k) : T{};
    } else {
#pragma unroll
      for (int k = 0; k < batch; k++) factors[k] = 32 * k < left ? values[__ldcs(position_of + first + 32 * k)] : T{};
    }
#pragma unroll
    for (int k = 0; k < batch; k++) factors[k] = multiply(factors[k], columns[k] >= 0 ? x[columns[k]] : T{});
#pragma unroll
    for (int k = 0; k < batch; k++) terms[32 * k + lane] = factors[k];
    __syncwarp(warp);
    sum = add_terms(warp, terms, max(own_begin - first, 0), min(own_end - first, chunk), sum);
    __syncwarp(warp);
  }
  return sum;
}

template <class T>
DEVICE T add_partial_sums(const Pattern *pattern, const T *partial_sums, int pieces, int row, T sum) {
  partial_sums += first_partial_sum(pattern, row);
#pragma unroll 8
  for (int piece = 0; piece < pieces; piece++) sum = plus(sum, partial_sums[piece * SLICE_ROWS]);
  return sum;
}

// For a pattern without slices, whose starts come first and can be loaded without waiting for their place.
template <class T>
DEVICE T add_compressed(const Pattern *pattern, const T *values, const T *x, const T *partial_sums, int row, T sum) {
  const int *starts = (const int *)(pattern + 1);
  int own_begin = __ldg(starts + row), own_end = __ldg(starts + row + 1);
  bool is_whole_warp = (row | (SLICE_ROWS - 1)) < __ldg(&pattern->rows);
  int first = row / SLICE_ROWS * SLICE_ROWS;
  // All ones wherever it is used. Given that as a constant, the compiler also has the other path wait for all 32 lanes,
  // and those past the last row never come if they have a reduction to go to.
  unsigned warp = ~0U >> max(first + SLICE_ROWS - __ldg(&pattern->rows), 0);
  int begin = is_whole_warp ? __shfl_sync(warp, own_begin, 0) : starts[first];
  int end = is_whole_warp ? __shfl_sync(warp, own_end, SLICE_ROWS - 1) : starts[pattern->rows];
  int pieces = pieces_for(pattern, end - begin);
  if (pieces > 0) return add_partial_sums(pattern, partial_sums, pieces, row, sum);
  if (is_whole_warp) return add_span(warp, pattern, values, x, begin, end, own_begin, own_end, sum);
  return add_entries(cursor_begin(pattern, row), values, x, sum);
}

template <int Kind, class T>
DEVICE T add_block(Block pattern_block, const T *values, const T *x, const T *partial_sums, int row, T sum) {
  const Pattern *pattern = (const Pattern *)pattern_block.data;
  int pieces = Kind == HYBRID ? pieces_around(pattern, row) : 0;
  if constexpr (Kind == 1 || Kind == HYBRID || Kind == FOLDED)
    sum = add_sliced<Kind == FOLDED>(pattern, values, x, row, sum);
  if constexpr (Kind > 1 && Kind <= MAX_BLOCK_SIZE) sum = add_blocked<Kind>(pattern, values, x, row, sum);
  if constexpr (Kind == COMPRESSED) sum = add_compressed(pattern, values, x, partial_sums, row, sum);
  return pieces > 0 ? add_partial_sums(pattern, partial_sums, pieces, row, sum) : sum;
}

// What generated kernels call. The threads of a warp have consecutive rows, from a multiple of 32.
template <int OwnKind, int GhostKind> struct Product {
  template <class T>
  DEVICE T of_row(int row, int column, Block x, Block values, Block own, Block ghosts, Block ghost,
                  Block partial_sums) {
    const T *factors = column_of<T>(values, 0), *sums = column_of<T>(partial_sums, column);
    T sum = add_block<OwnKind>(own, factors, column_of<const T>(x, column), sums, row, T{});
    return add_block<GhostKind>(ghost, factors, column_of<const T>(ghosts, column), sums, row, sum);
  }
};

DEVICE bool slice_needs_ghosts(int row, Block x, Block values, Block own, Block ghosts, Block ghost,
                               Block partial_sums) {
  return ghost.data != own.data && slice_has_entries((const Pattern *)ghost.data, row & ~(SLICE_ROWS - 1));
}

template <class T, class... Blocks> DEVICE T residual_of_row(int row, int column, Blocks... blocks) {
  const Block inputs[] = {blocks...};
  const Pattern *own = (const Pattern *)inputs[OWN_PATTERN].data;
  Slice slice = own->block_size == 1 && own->starts_place == 0 ? load_slice(own, row) : Slice{};
  if (slice.form != BANDED) return number<T>(residual_row(type_of<T>, inputs, row, column));
  WideSum wide =
      add_banded((const int2 *)pattern_words(own, 2LL * slice.first_index), slice.width,
                 values_of_slice(column_of<const T>(inputs[PRODUCT_VALUES], 0), slice),
                 column_of<const T>(inputs[PRODUCT_X], column), row, residual_begin(type_of<T>, inputs, row, column));
  return number<T>(residual_end(type_of<T>, inputs, row, column, wide));
}
