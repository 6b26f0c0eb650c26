// The operands of a product of two matrices: one text for the CPU and the GPU.
//
// The left factor is read as it is stored, in its two blocks. The right one and the result are plain CSR: a CsrHeader,
// where each row starts and the last ends, and the columns. The left factor's columns are rows of the right one: first
// its own, and then its ghosts.
#pragma once

#include "ops/sparse/cursor.h"

// Without a ghost block, that is the own one again.
enum { LEFT_OWN, LEFT_GHOST, RIGHT_PATTERN, RESULT_PATTERN, LEFT_VALUES, RIGHT_VALUES, RESULT_VALUES };

typedef struct {
  int rows, columns;
  int own_rows; // of the right factor: those before the ghosts'
} CsrHeader;

typedef struct {
  CsrHeader size;
  const int *start, *column_of;
} Csr;

PORTABLE Csr csr_of(const void *pattern) {
  const CsrHeader *header = (const CsrHeader *)pattern;
  const int *start = (const int *)(header + 1);
  Csr csr = {*header, start, start + header->rows + 1};
  return csr;
}

typedef struct {
  const Pattern *own, *ghost; // the second is NULL if there is none
} LeftFactor;

PORTABLE LeftFactor left_factor(const void *own, const void *ghost) {
  LeftFactor left = {(const Pattern *)own, ghost == own ? 0 : (const Pattern *)ghost};
  return left;
}

// Goes through a row of the left factor.
typedef struct {
  Cursor cursor;
  const Pattern *ghost; // until it is reached
  int first_row;        // of the right factor, for the present block
} Walk;

PORTABLE Walk walk_begin(LeftFactor left, int row) {
  Walk walk = {cursor_begin(left.own, row), left.ghost, 0};
  return walk;
}

// The row of the right factor that the next entry multiplies, or -1.
PORTABLE int walk_next(Walk *walk, const Csr *right) {
  while (!cursor_next(&walk->cursor)) {
    if (!walk->ghost) return -1;
    walk->cursor = cursor_begin(walk->ghost, walk->cursor.row);
    walk->ghost = 0;
    walk->first_row = right->size.own_rows;
  }
  return walk->first_row + walk->cursor.column;
}

PORTABLE Value walk_value(kry_type type, bool conjugates, const Walk *walk, const void *values) {
  Value entry = value_load(values, walk->cursor.position, type);
  return conjugates ? value_conj(type_domain(type), entry) : entry;
}

PORTABLE void add_term(kry_type type, Value factor, const void *right_values, int at, void *sums, int to) {
  Domain domain = type_domain(type);
  Value term = value_mul(domain, factor, value_load(right_values, at, type));
  value_store(value_add(domain, value_load(sums, to, type), term), sums, to, type);
}
