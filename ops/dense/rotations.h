// Givens rotations, as routines like those of algebra.h.
#pragma once

#include "runtime/graph/block.h"

typedef struct {
  Value cosine, sine;
} Rotation;

PORTABLE Rotation rotation_at(Block rotations, long long number, long long column) {
  Rotation rotation = {block_get(rotations, 2 * number, column), block_get(rotations, 2 * number + 1, column)};
  return rotation;
}

PORTABLE void rotate_pair(Domain domain, Rotation rotation, Value *a, Value *b) {
  Value first = value_add(domain, value_mul(domain, rotation.cosine, *a), value_mul(domain, rotation.sine, *b));
  *b = value_sub(domain, value_mul(domain, rotation.cosine, *b),
                 value_mul(domain, value_conj(domain, rotation.sine), *a));
  *a = first;
}

// Clears the entries of a column under `row`, one for each pair in a column of rotations.
PORTABLE void find_rotations(Block column, long long row, Block rotations) {
  Domain domain = type_domain(column.type);
  Value a = block_get(column, row, 0);
  for (long long i = 0; i < rotations.rows / 2; i++) {
    Value b = block_get(column, row + 1 + i, 0), size_a = value_abs(domain, a);
    Value size = value_real(hypotenuse(size_a.re, value_abs(domain, b).re));
    Value phase = size_a.re == 0 ? value_real(1) : value_div(domain, a, size_a);
    Value sine = size.re == 0 ? size : value_mul(domain, phase, value_div(domain, value_conj(domain, b), size));
    block_set(value_real(size.re == 0 ? 1 : size_a.re / size.re), rotations, 2 * i, 0);
    block_set(sine, rotations, 2 * i + 1, 0);
    block_set(value_real(0), column, row + 1 + i, 0);
    a = value_mul(domain, phase, size);
  }
  block_set(a, column, row, 0);
}

// Applies the columns of rotations from `first` to `end`. The entry that each begins with stays in a register.
PORTABLE void rotate_column(Block rotations, long long first, long long end, Block column) {
  Domain domain = type_domain(column.type);
  Value a = block_get(column, first, 0);
  for (long long j = first; j < end; j++) {
    Value next = block_get(column, j + 1, 0);
    rotate_pair(domain, rotation_at(rotations, 0, j), &a, &next);
    for (long long i = 1; i < rotations.rows / 2; i++) {
      Value b = block_get(column, j + 1 + i, 0);
      rotate_pair(domain, rotation_at(rotations, i, j), &a, &b);
      block_set(b, column, j + 1 + i, 0);
    }
    block_set(a, column, j, 0);
    a = next;
  }
  block_set(a, column, end, 0);
}

PORTABLE bool have_one_shape(Block a, Block b) {
  return a.rows == b.rows && a.columns == b.columns;
}

PORTABLE bool givens_fits(const Block *operands) {
  return operands[0].rows == 2 * operands[0].columns && have_one_shape(operands[0], operands[1]);
}

PORTABLE bool dense_givens(const Block *operands, Crew crew) {
  Block band = operands[0], rotations = operands[1];
  if (!givens_fits(operands)) return false;
  for (int j = 0; j < band.columns; j++) {
    if (crew.member == 0) find_rotations(block_column(band, j), j, block_column(rotations, j));
    crew_meet(crew);
    for (int later = j + 1 + crew.member; later < band.columns; later += crew.size)
      rotate_column(rotations, j, j + 1, block_column(band, later));
    crew_meet(crew);
  }
  return true;
}

PORTABLE bool givens_each_fits(const Block *operands) {
  return operands[0].rows == 2 && have_one_shape(operands[0], operands[1]);
}

PORTABLE bool dense_givens_each(const Block *operands, Crew crew) {
  if (!givens_each_fits(operands)) return false;
  for (int j = crew.member; j < operands->columns; j += crew.size)
    find_rotations(block_column(operands[0], j), 0, block_column(operands[1], j));
  return true;
}

PORTABLE bool rotate_fits(const Block *operands) {
  Block rotations = operands[0];
  return rotations.rows > 0 && rotations.rows % 2 == 0 && operands[1].rows >= rotations.columns + rotations.rows / 2;
}

PORTABLE bool dense_rotate(const Block *operands, Crew crew) {
  if (!rotate_fits(operands)) return false;
  for (int j = crew.member; j < operands[1].columns; j += crew.size)
    rotate_column(operands[0], 0, operands->columns, block_column(operands[1], j));
  return true;
}

PORTABLE bool rotate_each_fits(const Block *operands) {
  Block rotations = operands[0], columns = operands[1];
  return rotations.rows == 2 && columns.columns > 0 && rotations.columns % columns.columns == 0 &&
         columns.rows > rotations.columns / columns.columns;
}

PORTABLE bool dense_rotate_each(const Block *operands, Crew crew) {
  if (!rotate_each_fits(operands)) return false;
  for (int j = crew.member; j < operands[1].columns; j += crew.size) {
    Block own = block_among(operands[0], operands[1].columns, j);
    rotate_column(own, 0, own.columns, block_column(operands[1], j));
  }
  return true;
}
