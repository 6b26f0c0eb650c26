// One tridiagonal system, by Gaussian elimination with partial pivoting: one text for the CPU and the GPU.
#pragma once

#include "runtime/graph/block.h"

// The factors are the three diagonals of U, as columns.
enum { BATCH, LOWER, DIAGONAL, UPPER, RIGHT_SIDE, FACTORS, UNKNOWNS };

typedef struct {
  int count, size, system_stride, row_stride;
} Batch;

// Where a system's equations are, in the vectors and among the factors.
typedef struct {
  long long first, step, first_factor, factor_step;
} Places;

PORTABLE Value entry_at(kry_type type, Block block, long long row, long long column) {
  return value_load(block.data, row + column * block.stride, type);
}

PORTABLE void set_entry(kry_type type, Value value, Block block, long long row, long long column) {
  value_store(value, block.data, row + column * block.stride, type);
}

// a - f b
PORTABLE Value less_multiple(kry_type type, Value a, Value f, Value b) {
  return value_sub(type_domain(type), a, value_mul(type_domain(type), f, b));
}

PORTABLE void eliminate_downwards(kry_type type, const Block *operands, int size, Places places) {
  Block x = operands[UNKNOWNS];
  Value zero = value_real(0);
  Value kept[3] = {entry_at(type, operands[DIAGONAL], places.first, 0),
                   size > 1 ? entry_at(type, operands[UPPER], places.first, 0) : zero, zero};
  for (long long k = 0; k < x.columns; k++)
    set_entry(type, entry_at(type, operands[RIGHT_SIDE], places.first, k), x, places.first, k);
  for (int i = 0; i + 1 < size; i++) {
    long long row = places.first + i * places.step, below = row + places.step;
    Value next[3] = {entry_at(type, operands[LOWER], below, 0), entry_at(type, operands[DIAGONAL], below, 0),
                     i + 2 < size ? entry_at(type, operands[UPPER], below, 0) : zero};
    bool swaps = fabs(next[0].re) + fabs(next[0].im) > fabs(kept[0].re) + fabs(kept[0].im);
    Value pivot[3], other[3];
    for (int j = 0; j < 3; j++) {
      pivot[j] = swaps ? next[j] : kept[j];
      other[j] = swaps ? kept[j] : next[j];
      set_entry(type, pivot[j], operands[FACTORS], places.first_factor + i * places.factor_step, j);
    }
    Value factor = value_div(type_domain(type), other[0], pivot[0]);
    for (int j = 0; j < 2; j++) kept[j] = less_multiple(type, other[j + 1], factor, pivot[j + 1]);
    for (long long k = 0; k < x.columns; k++) {
      Value top = entry_at(type, x, row, k), bottom = entry_at(type, operands[RIGHT_SIDE], below, k);
      set_entry(type, swaps ? bottom : top, x, row, k);
      set_entry(type, swaps ? less_multiple(type, top, factor, bottom) : less_multiple(type, bottom, factor, top), x,
                below, k);
    }
  }
  set_entry(type, kept[0], operands[FACTORS], places.first_factor + (size - 1) * places.factor_step, 0);
}

PORTABLE void substitute_upwards(kry_type type, const Block *operands, int size, Places places) {
  Block x = operands[UNKNOWNS];
  for (long long k = 0; k < x.columns; k++) {
    for (int i = size - 1; i >= 0; i--) {
      long long row = places.first + i * places.step, factor = places.first_factor + i * places.factor_step;
      Value sum = entry_at(type, x, row, k);
      for (int j = 1; j < 3 && i + j < size; j++)
        sum = less_multiple(type, sum, entry_at(type, operands[FACTORS], factor, j),
                            entry_at(type, x, row + j * places.step, k));
      set_entry(type, value_div(type_domain(type), sum, entry_at(type, operands[FACTORS], factor, 0)), x, row, k);
    }
  }
}

// Threads that run in step want their factors side by side.
PORTABLE void solve_system(kry_type type, const Block *operands, int system, bool interleaves_factors) {
  Batch batch = *(const Batch *)operands[BATCH].data;
  Places places = {(long long)system * batch.system_stride, batch.row_stride,
                   interleaves_factors ? system : (long long)system * batch.size,
                   interleaves_factors ? batch.count : 1};
  eliminate_downwards(type, operands, batch.size, places);
  substitute_upwards(type, operands, batch.size, places);
}
