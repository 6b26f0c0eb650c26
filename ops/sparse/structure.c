#include "ops/sparse/structure.h"

#include <stdlib.h>

#include "ops/sparse/cursor.h"
#include "runtime/comm/halo.h"
#include "runtime/core/common.h"
#include "runtime/cpu/team.h"

[[nodiscard]] static kry_status create_blocks(const Rows *rows, Structure *structure, Room *room) {
  LocalRows own = {0}, ghost = {0};
  kry_status status = structure_split(rows, structure, &own, &ghost);
  if (status == KRY_OK) status = pattern_create(&own, structure->shape.own, room, &structure->own);
  if (status == KRY_OK && structure->shape.rows->ranks > 1)
    status = pattern_create(&ghost, structure->shape.ghost, room, &structure->ghost);
  structure->piece_count = room->pieces;
  local_rows_free(&own);
  local_rows_free(&ghost);
  return status;
}

[[nodiscard]] static kry_status join_ranks(const Comm *comm, Structure *structure, int64_t values) {
  int64_t totals[] = {structure->local_entries, structure->piece_count, !structure->has_diagonal,
                      structure->shape.own.is_for_gpu};
  KRY_TRY(comm_all_reduce(comm, totals, LENGTH(totals), MPI_INT64_T, MPI_SUM));
  structure->entries = totals[0];
  structure->has_pieces = totals[1] > 0;
  structure->has_diagonal = totals[2] == 0;
  structure->ranks_for_gpus = (int)totals[3];
  KRY_TRY(layout_line_up(comm, values, structure->shape.rows, &structure->of_values));
  if (comm->ranks == 1) return KRY_OK;
  return halo_create(comm, structure->shape.columns, structure->ghosts, structure->ghost_count, &structure->sent_rows);
}

kry_status structure_create(const Comm *comm, Shape shape, const Rows *rows, Structure **structure) {
  static _Atomic uint64_t last_id;
  Structure *made = malloc(sizeof *made);
  Room room = {0};
  if (made) {
    *made = (Structure){1, ++last_id, shape, .lock = PTHREAD_MUTEX_INITIALIZER};
    layout_retain(shape.rows);
    layout_retain(shape.columns);
  }
  kry_status status = comm_agree(comm, made ? create_blocks(rows, made, &room) : out_of_memory());
  if (status == KRY_OK && made) status = join_ranks(comm, made, room.values);
  if (status == KRY_OK)
    *structure = made;
  else
    structure_release(made);
  return status;
}

Structure *structure_retain(Structure *structure) {
  structure->references++;
  return structure;
}

void structure_release(Structure *structure) {
  if (!structure || --structure->references > 0) return;
  if (structure->transposed.data) structure->transposed.free(structure->transposed.data);
  if (structure->locator.data) structure->locator.free(structure->locator.data);
  kry_layout_destroy(structure->shape.rows);
  kry_layout_destroy(structure->shape.columns);
  kry_layout_destroy(structure->of_values);
  buffer_unuse(structure->own.pattern);
  buffer_unuse(structure->ghost.pattern);
  buffer_unuse(structure->sent_rows);
  free(structure->ghosts);
  free(structure->entries_before);
  free(structure);
}

// What a cursor would find, without asking for each entry how the row is stored.
static int list_block_row(const Pattern *pattern, int row, int64_t first_column, Entry *entries) {
  Cursor cursor = cursor_begin(pattern, row);
  int count = 0;
  if (cursor.slice.form == LISTED && cursor.block_size == 1) {
    const int *indices = pattern_words(pattern, 2LL * cursor.slice.first_index), *columns = indices + QUARTER_WORDS;
    Quarter quarter = quarter_at(indices, row);
    for (int at = quarter.first; count < quarter.width && columns[at] >= 0; at += QUARTER_ROWS)
      entries[count++] = (Entry){first_column + columns[at], cursor.slice.first_group * SLICE_ROWS + at};
    cursor.group = cursor.slice.width;
  }
  if (cursor.slice.form == BANDED) {
    const Band *bands = bands_of(pattern, cursor.slice);
    int lane = row % SLICE_ROWS;
    for (; cursor.group < cursor.slice.width; cursor.group++)
      if (bands[cursor.group].present >> lane & 1)
        entries[count++] = (Entry){first_column + row + bands[cursor.group].offset,
                                   (cursor.slice.first_group + cursor.group) * SLICE_ROWS + lane};
  }
  if (cursor.group == cursor.slice.width && cursor.at == cursor.end) return count;
  while (cursor_next(&cursor)) entries[count++] = (Entry){first_column + cursor.column, cursor.position};
  return count;
}

int structure_row(const Structure *structure, int row, Entry *entries) {
  kry_layout columns = structure->shape.columns;
  int64_t first_own = columns->first_row[columns->rank];
  int count = 0;
  Cursor ghost = {0};
  if (structure->ghost.pattern) ghost = cursor_begin(pattern_of(&structure->ghost), row);
  bool has_ghost = cursor_next(&ghost);
  for (; has_ghost && structure->ghosts[ghost.column] < first_own; has_ghost = cursor_next(&ghost))
    entries[count++] = (Entry){structure->ghosts[ghost.column], ghost.position};
  count += list_block_row(pattern_of(&structure->own), row, first_own, entries + count);
  for (; has_ghost; has_ghost = cursor_next(&ghost))
    entries[count++] = (Entry){structure->ghosts[ghost.column], ghost.position};
  return count;
}

typedef struct {
  const Structure *structure;
  RowVisitor *visit;
  void *argument;
  Entry *entries;
  size_t spacing;
} Tour;

static void visit_part(void *argument, int part, int parts) {
  const Tour *tour = argument;
  Entry *entries = tour->entries + part * tour->spacing;
  int64_t rows = kry_layout_local_rows(tour->structure->shape.rows), end = part_start(rows, part + 1, parts);
  for (int row = (int)part_start(rows, part, parts); row < end; row++)
    tour->visit(tour->argument, part, row, structure_row(tour->structure, row, entries), entries);
}

kry_status structure_visit(const Structure *structure, RowVisitor *visit, void *argument) {
  enum { ENTRIES_APART = 8 }; // so that no two threads share a cache line
  int parts = structure_parts(structure);
  size_t spacing = (size_t)structure->longest_row + ENTRIES_APART;
  Tour tour = {structure, visit, argument, allocate(parts * spacing, sizeof(Entry)), spacing};
  if (!tour.entries) return out_of_memory();
  team_run(parts, visit_part, &tour);
  free(tour.entries);
  return KRY_OK;
}
