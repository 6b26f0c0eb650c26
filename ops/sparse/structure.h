// All of a matrix but its values, which matrices can share, and which never changes. A rank's rows are two blocks: the
// columns that it owns, and its ghosts, numbered in ascending order. The values of both are one vector.
#pragma once

#include <pthread.h>

#include "ops/sparse/pattern.h"
#include "runtime/comm/comm.h"
#include "runtime/cpu/team.h"

// A rank's rows with global columns, which do not fall within a row, but may repeat.
typedef struct {
  int64_t count;
  const int64_t *start;
  const void *column_of;
  bool is_narrow; // the columns have 32 bits
  int base;       // what they count from
} Rows;

static inline int64_t rows_column(const Rows *rows, int64_t at) {
  return (rows->is_narrow ? ((const int32_t *)rows->column_of)[at] : ((const int64_t *)rows->column_of)[at]) -
         rows->base;
}

typedef struct {
  kry_layout rows, columns;
  Wish own, ghost;
} Shape;

// What is made of a structure when it is first needed.
typedef struct {
  void *data;
  void (*free)(void *);
} Extra;

typedef struct {
  atomic_int references;
  uint64_t id;
  Shape shape;
  kry_layout of_values;
  SparseBlock own, ghost;
  Buffer *sent_rows; // NULL on one rank, where there is no ghost block
  int64_t *ghosts;
  int ghost_count, longest_row, piece_count, ranks_for_gpus;
  int64_t local_entries, entries;
  int32_t *entries_before; // each slice of rows, so that threads can list their parts side by side
  bool has_pieces;         // on any rank: all must record the same nodes
  bool has_diagonal;       // every entry of it, on every rank

  pthread_mutex_t lock;
  Extra transposed, locator;
} Structure;

// Collective.
[[nodiscard]] kry_status structure_create(const Comm *comm, Shape shape, const Rows *rows, Structure **structure);
Structure *structure_retain(Structure *structure);
void structure_release(Structure *structure);

// Fills in the ghosts, the counts and the two blocks' rows, which the caller frees.
[[nodiscard]] kry_status structure_split(const Rows *rows, Structure *structure, LocalRows *own, LocalRows *ghost);

typedef struct {
  int64_t column; // global
  int32_t position;
} Entry;

static inline int structure_parts(const Structure *structure) {
  return team_parts_for_entries(kry_layout_local_rows(structure->shape.rows), structure->local_entries);
}

// Lists a row's entries by ascending column, and returns how many. There is room for the longest row.
int structure_row(const Structure *structure, int row, Entry *entries);

// A row for each of the rank's own columns, and then for each ghost.
[[nodiscard]] static inline kry_status structure_transpose(const Structure *structure, LocalRows *transposed) {
  return blocks_transpose(&structure->own, kry_layout_local_rows(structure->shape.columns), &structure->ghost,
                          structure->ghost_count, transposed);
}

typedef void RowVisitor(void *argument, int part, int row, int length, const Entry *entries);
// Visits every row, on the team.
[[nodiscard]] kry_status structure_visit(const Structure *structure, RowVisitor *visit, void *argument);
