// The pattern of a product. Each thread collects its rows' columns, and then they are put end to end.
#include <stdlib.h>
#include <string.h>

#include "ops/derive/stage.h"

typedef struct {
  alignas(64) int32_t *columns;
  int count, capacity;
  int32_t *last_seen;  // for each column, 1 + the last row that had it
  int32_t *right_rows; // that the last row of the left factor has met
  int right_count, right_capacity;
} Finds;

typedef struct {
  LeftFactor left;
  Csr right, result;
  int32_t *length_of;
  int64_t most_entries;
  _Atomic int64_t entries; // so far, or a few less
  atomic_bool lacks_memory;
  Finds finds[MAX_THREADS];
} Search;

static int by_value(const void *left, const void *right) {
  return *(const int32_t *)left - *(const int32_t *)right;
}

// They come in ascending runs, which mostly ascend too.
static void sort_columns(int32_t *columns, int count) {
  enum { LONGEST_FOR_INSERTION = 256 };
  if (count > LONGEST_FOR_INSERTION) {
    qsort(columns, count, sizeof *columns, by_value);
    return;
  }
  for (int k = 1, place; k < count; k++) {
    int32_t moved = columns[k];
    for (place = k; place > 0 && columns[place - 1] > moved; place--) columns[place] = columns[place - 1];
    columns[place] = moved;
  }
}

typedef struct {
  int64_t terms;
  bool is_like_the_last; // as the rows of a block are
} LeftRow;

static bool read_left_row(const Search *search, int row, Finds *finds, LeftRow *read) {
  Walk walk = walk_begin(search->left, row);
  int count = 0;
  *read = (LeftRow){0, true};
  for (int right_row; (right_row = walk_next(&walk, &search->right)) >= 0; count++) {
    if (count == finds->right_capacity &&
        !reserve(&finds->right_rows, &finds->right_capacity, count + 1L, sizeof(int32_t)))
      return false;
    read->is_like_the_last =
        read->is_like_the_last && count < finds->right_count && finds->right_rows[count] == right_row;
    read->terms += search->right.start[right_row + 1] - search->right.start[right_row];
    finds->right_rows[count] = right_row;
  }
  read->is_like_the_last &= count > 0 && count == finds->right_count;
  finds->right_count = count;
  return true;
}

// Without a branch, which could not be predicted. So it writes one column more than it finds.
static int collect_columns(Csr right, const Finds *finds, int32_t stamp, int32_t *columns) {
  int32_t *last_seen = finds->last_seen;
  int count = 0;
  for (const int32_t *row = finds->right_rows; row < finds->right_rows + finds->right_count; row++) {
    for (int at = right.start[*row], end = right.start[*row + 1]; at < end; at++) {
      int32_t column = columns[count] = right.column_of[at];
      count += last_seen[column] != stamp;
      last_seen[column] = stamp;
    }
  }
  sort_columns(columns, count);
  return count;
}

static bool search_row(const Search *search, int row, Finds *finds) {
  LeftRow read;
  if (!read_left_row(search, row, finds, &read)) return false;
  int64_t room = finds->count + min64(read.terms, search->right.size.columns) + 1;
  if (room > finds->capacity && !reserve(&finds->columns, &finds->capacity, room, sizeof(int32_t))) return false;
  int32_t *columns = finds->columns + finds->count;
  int length =
      read.is_like_the_last ? search->length_of[row - 1] : collect_columns(search->right, finds, row + 1, columns);
  if (read.is_like_the_last) memcpy(columns, columns - length, length * sizeof *columns);
  search->length_of[row] = length;
  finds->count += length;
  return true;
}

static void search_part(void *argument, int part, int parts) {
  enum { TOLD_AT_ONCE = 1 << 16 };
  Search *search = argument;
  Finds *finds = &search->finds[part];
  int rows = search->left.own->rows, end = (int)part_start(rows, part + 1, parts), told = 0;
  bool has_room = (finds->last_seen = allocate(search->right.size.columns, sizeof(int32_t))) != NULL;
  for (int row = (int)part_start(rows, part, parts); row < end && has_room; row++) {
    has_room = search_row(search, row, finds);
    if (finds->count - told < TOLD_AT_ONCE) continue;
    search->entries += finds->count - told;
    if (search->entries > search->most_entries) return;
    told = finds->count;
  }
  search->entries += finds->count - told;
  if (!has_room) search->lacks_memory = true;
}

static void join_part(void *argument, int part, int parts) {
  const Search *search = argument;
  int32_t *start = (int32_t *)search->result.start, at = 0;
  for (int earlier = 0; earlier < part; earlier++) at += search->finds[earlier].count;
  const Finds *finds = &search->finds[part];
  if (finds->count > 0)
    memcpy((int32_t *)search->result.column_of + at, finds->columns, finds->count * sizeof(int32_t));
  int rows = search->result.size.rows, end = (int)part_start(rows, part + 1, parts);
  for (int row = (int)part_start(rows, part, parts); row < end; row++) start[row + 1] = at += search->length_of[row];
}

static int right_length(const Search *search, int row) {
  return search->right.start[row + 1] - search->right.start[row];
}

// A row of the product is as long as the longest that it meets, which shows a hopeless one without a search.
[[nodiscard]] static kry_status check_least_entries(const Search *search) {
  int64_t longest = 0, entries = 0;
  for (int row = 0; row < search->right.size.rows; row++) longest = max64(longest, right_length(search, row));
  if (longest * search->left.own->rows <= search->most_entries) return KRY_OK;
  for (int row = 0; row < search->left.own->rows; row++) {
    Walk walk = walk_begin(search->left, row);
    longest = 0;
    for (int met; (met = walk_next(&walk, &search->right)) >= 0;) longest = max64(longest, right_length(search, met));
    entries += longest;
  }
  return check_listed_entries("a product", entries);
}

[[nodiscard]] static kry_status search_rows(Search *search, int parts, Buffer **pattern) {
  int rows = search->left.own->rows;
  if (!search->length_of) return out_of_memory();
  KRY_TRY(check_least_entries(search));
  team_run(parts, search_part, search);
  KRY_TRY(check_listed_entries("a product", search->entries));
  if (search->lacks_memory) return out_of_memory();
  KRY_TRY(csr_create((CsrHeader){rows, search->right.size.columns, rows}, search->entries, pattern));
  search->result = csr_of((*pattern)->host);
  team_run(parts, join_part, search);
  return KRY_OK;
}

kry_status stage_find_pattern(Stage *stage) {
  Buffer **patterns = stage->patterns;
  Search search = {left_factor(patterns[LEFT_OWN]->host, patterns[LEFT_GHOST]->host),
                   csr_of(patterns[RIGHT_PATTERN]->host), .most_entries = most_listed_entries()};
  search.length_of = allocate(search.left.own->rows, sizeof(int32_t));
  int parts = team_parts_for_entries(search.left.own->rows, patterns[LEFT_OWN]->matrix_entries);
  kry_status status = search_rows(&search, parts, &patterns[RESULT_PATTERN]);
  for (const Finds *finds = search.finds; finds < search.finds + parts; finds++) {
    free(finds->columns);
    free(finds->last_seen);
    free(finds->right_rows);
  }
  free(search.length_of);
  return status;
}
