// An entry of the matrix has level 0, and one that two others make has the sum of theirs plus 1.
#include "ops/precond/fill.h"

#include <stdlib.h>

enum { ABSENT = -1 };
enum { BYTES_FOR_AN_ENTRY = 48 }; // of the factors, until they are a matrix
enum { ENTRIES_BETWEEN_CHECKS = 1 << 20 };

static const char name[] = "-pc_factor_levels";

typedef struct {
  HostPattern *filled;
  int64_t capacity;
  int *level_at;        // for each entry so far
  int64_t *upper_start; // for each row so far: its first entry after the diagonal
  // The row in hand is a list in the order of its columns. next[rows] is its first, and `rows` its end.
  int64_t *next;
  int *level_of;
} Filling;

// `before` is in the list, and less than `column`.
static void note(const Filling *filling, int64_t before, int64_t column, int level) {
  if (filling->level_of[column] != ABSENT) {
    if (level < filling->level_of[column]) filling->level_of[column] = level;
    return;
  }
  while (filling->next[before] < column) before = filling->next[before];
  filling->next[column] = filling->next[before];
  filling->next[before] = column;
  filling->level_of[column] = level;
}

static void list_row(const Filling *filling, const HostPattern *pattern, int levels, int64_t row) {
  const HostPattern *filled = filling->filled;
  int64_t head = pattern->rows;
  filling->next[head] = head;
  for (int64_t at = pattern->start[row + 1] - 1; at >= pattern->start[row]; at--)
    note(filling, head, pattern->column_of[at], 0);
  note(filling, head, row, 0);
  for (int64_t above = filling->next[head]; above < row; above = filling->next[above]) {
    int64_t before = above;
    for (int64_t at = filling->upper_start[above]; at < filled->start[above + 1]; at++) {
      int level = filling->level_of[above] + filling->level_at[at] + 1;
      if (level > levels) continue;
      note(filling, before, filled->column_of[at], level);
      before = filled->column_of[at];
    }
  }
}

[[nodiscard]] static kry_status grow(Filling *filling) {
  filling->capacity *= 2;
  int64_t *columns = realloc(filling->filled->column_of, filling->capacity * sizeof *columns);
  if (columns) filling->filled->column_of = columns;
  int *levels = realloc(filling->level_at, filling->capacity * sizeof *levels);
  if (levels) filling->level_at = levels;
  return columns && levels ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status store_row(Filling *filling, int64_t row) {
  HostPattern *filled = filling->filled;
  int64_t at = filled->start[row];
  for (int64_t column = filling->next[filled->rows]; column < filled->rows; column = filling->next[column], at++) {
    if ((at + 1) % ENTRIES_BETWEEN_CHECKS == 0) KRY_TRY(check_factor_size(name, (double)at + 1, BYTES_FOR_AN_ENTRY));
    if (at == filling->capacity) KRY_TRY(grow(filling));
    filled->column_of[at] = column;
    filling->level_at[at] = filling->level_of[column];
    filling->level_of[column] = ABSENT;
    if (column == row) filling->upper_start[row] = at + 1;
  }
  filled->start[row + 1] = at;
  return KRY_OK;
}

// A row gets the upper part of each row above that it meets, which shows hopeless factors before they are listed.
[[nodiscard]] static kry_status check_least_entries(const HostPattern *pattern) {
  int64_t *upper_length = calloc(pattern->rows + 1, sizeof *upper_length), entries = 0;
  if (!upper_length) return out_of_memory();
  for (int64_t row = 0; row < pattern->rows; row++) {
    int64_t longest = 0;
    for (int64_t at = pattern->start[row]; at < pattern->start[row + 1]; at++) {
      int64_t column = pattern->column_of[at];
      if (column < row && upper_length[column] > longest) longest = upper_length[column];
      upper_length[row] += column > row;
    }
    entries += longest;
  }
  free(upper_length);
  return check_factor_size(name, (double)entries, BYTES_FOR_AN_ENTRY);
}

kry_status fill_by_levels(const HostPattern *pattern, int levels, HostPattern *filled) {
  *filled = (HostPattern){0};
  if (levels > 0) KRY_TRY(check_least_entries(pattern));
  int64_t rows = pattern->rows;
  *filled = (HostPattern){rows, calloc(rows + 1, sizeof(int64_t))};
  Filling filling = {filled,
                     pattern->start[rows] / 2 + 1,
                     NULL,
                     calloc(rows + 1, sizeof(int64_t)),
                     calloc(rows + 1, sizeof(int64_t)),
                     calloc(rows + 1, sizeof(int))};
  kry_status status =
      filled->start && filling.upper_start && filling.next && filling.level_of ? grow(&filling) : out_of_memory();
  for (int64_t row = 0; row < rows && status == KRY_OK; row++) filling.level_of[row] = ABSENT;
  for (int64_t row = 0; row < rows && status == KRY_OK; row++) {
    list_row(&filling, pattern, levels, row);
    status = store_row(&filling, row);
  }
  free(filling.level_at);
  free(filling.upper_start);
  free(filling.next);
  free(filling.level_of);
  return status;
}
