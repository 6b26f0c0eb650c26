// The values that have been set in a matrix since it was last assembled.
#pragma once

#include "ops/matrix/matrix.h"

typedef struct {
  int64_t column;
  double re, im;
  bool replaces; // what the entry was; otherwise it adds
} Change;

typedef struct {
  Change *changes;
  int count, capacity;
} ChangedRow;

typedef struct {
  int64_t row;
  Change change;
} ForeignChange;

typedef struct {
  int64_t row_count;
  ChangedRow *rows;
  ForeignChange *foreign;
  int foreign_count, foreign_capacity;
} Stash;

// Makes it if there is none.
[[nodiscard]] kry_status stash_of(kry_mat A, Stash **stash);
void stash_drop(kry_mat A);

[[nodiscard]] kry_status changed_row_add(Change change, ChangedRow *row);
// Leaves one change for each column, in their order.
[[nodiscard]] kry_status changed_row_merge(ChangedRow *row);
