// Matrices from CSR arrays and from dense vectors.
#include <stdlib.h>

#include "ops/matrix/arrays.h"
#include "ops/matrix/matrix.h"
#include "runtime/cpu/team.h"

typedef struct {
  Rows rows;
  const int64_t *source_of; // NULL if the values are in the rows' order
  const void *from;
  void *to;
  kry_type type;
} Placing;

static void place(const Placing *placing, int row, const Entry *entry) {
  kry_type type = placing->type;
  const Rows *rows = &placing->rows;
  size_t size = type_size(type);
  for (int64_t at = rows->start[row]; at < rows->start[row + 1]; at++) {
    int64_t source = placing->source_of ? placing->source_of[at] : at;
    if (at > rows->start[row] && rows_column(rows, at) == rows_column(rows, at - 1)) {
      int32_t position = entry[-1].position;
      Value sum = value_load(placing->to, position, type);
      value_store(value_add(DOMAIN_COMPLEX, sum, value_load(placing->from, source, type)), placing->to, position, type);
    } else {
      memcpy((char *)placing->to + entry++->position * size, (const char *)placing->from + source * size, size);
    }
  }
}

// The commonest row is of doubles, in order, and without repeats.
static void place_row(void *argument, int part, int row, int length, const Entry *entries) {
  const Placing *placing = argument;
  int64_t first = placing->rows.start[row];
  if (placing->type != KRY_F64 || placing->source_of || placing->rows.start[row + 1] - first != length) {
    place(placing, row, entries);
    return;
  }
  const double *from = (const double *)placing->from + first;
  double *to = placing->to;
  for (int k = 0; k < length; k++) to[entries[k].position] = from[k];
}

typedef struct {
  const Rows *rows;
  int64_t columns;
  atomic_bool is_unsorted, is_out_of_range;
} Inspection;

static void inspect_part(void *argument, int part, int parts) {
  Inspection *inspection = argument;
  const Rows *rows = inspection->rows;
  bool is_unsorted = false, is_out_of_range = false;
  for (int64_t row = part_start(rows->count, part, parts); row < part_start(rows->count, part + 1, parts); row++) {
    for (int64_t at = rows->start[row], previous = 0; at < rows->start[row + 1]; at++) {
      int64_t column = rows_column(rows, at);
      is_unsorted |= column < previous;
      is_out_of_range |= column < 0 || column >= inspection->columns;
      previous = column;
    }
  }
  if (is_unsorted) inspection->is_unsorted = true;
  if (is_out_of_range) inspection->is_out_of_range = true;
}

[[nodiscard]] static kry_status refuse_column(const char *call, Shape shape, const Rows *rows) {
  int64_t columns = kry_layout_rows(shape.columns), at = 0, row = 0;
  while (rows_column(rows, at) >= 0 && rows_column(rows, at) < columns) at++;
  while (rows->start[row + 1] <= at) row++;
  return kry_error(KRY_ERR_ARGUMENT, "%s: row %lld has column %lld, and there are %lld, counted from %d", call,
                   (long long)kry_layout_first_row(shape.rows) + row + rows->base,
                   (long long)rows_column(rows, at) + rows->base, (long long)columns, rows->base);
}

// Leaves `sorted` empty if the rows are.
[[nodiscard]] static kry_status sort_rows(const char *call, Shape shape, const Rows *rows, Listing *sorted) {
  Inspection inspection = {rows, kry_layout_rows(shape.columns)};
  team_run(team_parts_for(rows->count), inspect_part, &inspection);
  if (inspection.is_out_of_range) return refuse_column(call, shape, rows);
  if (!inspection.is_unsorted) return KRY_OK;
  KRY_TRY(listing_create(rows->count, rows->start[rows->count], sorted));
  memcpy(sorted->start, rows->start, (rows->count + 1) * sizeof(int64_t));
  for (int64_t at = 0; at < rows->start[rows->count]; at++) {
    sorted->column_of[at] = rows_column(rows, at);
    sorted->source_of[at] = at;
  }
  return listing_tidy(sorted);
}

kry_status matrix_from_rows(kry_context ctx, const char *call, Shape shape, kry_type type, Rows rows,
                            const void *values, kry_mat *A) {
  const Comm *comm = comm_for(ctx, shape.rows);
  Listing sorted = {0};
  kry_status status = comm_agree(comm, sort_rows(call, shape, &rows, &sorted));
  Placing placing = {sorted.start ? listing_rows(&sorted) : rows, sorted.source_of, values, NULL, type};
  if (status == KRY_OK) status = matrix_create(ctx, shape, type, &placing.rows, A);
  if (status == KRY_OK) {
    Buffer *buffer = (*A)->values->view.buffer;
    buffer->fresh = false;
    placing.to = buffer->host;
    status = comm_agree(comm, structure_visit((*A)->structure, place_row, &placing));
  }
  listing_free(&sorted);
  return status;
}

// The caller's arrays, on the host.
typedef struct {
  HostArray given_start, column_of, values;
  int64_t *start;
  Rows rows;
} Imported;

[[nodiscard]] static kry_status read_starts(const char *call, kry_layout layout, kry_csr csr, Imported *imported) {
  Rows given = {.column_of = imported->given_start.data, .is_narrow = csr.index_bits == 32, .base = csr.base};
  int64_t rows = kry_layout_local_rows(layout), *start = imported->start = allocate(rows + 1, sizeof *start);
  if (!start) return out_of_memory();
  if (rows_column(&given, 0) != 0) return kry_error(KRY_ERR_ARGUMENT, "%s: row_start[0] is not %d", call, csr.base);
  for (int64_t row = 0; row < rows; row++) {
    start[row + 1] = rows_column(&given, row + 1);
    if (start[row + 1] < start[row])
      return kry_error(KRY_ERR_ARGUMENT, "%s: row_start falls after row %lld", call,
                       (long long)kry_layout_first_row(layout) + row + csr.base);
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status read_arrays(kry_context ctx, const char *call, kry_layout layout, kry_type type,
                                            kry_csr csr, Imported *imported) {
  KRY_TRY(check_csr(call, csr));
  int64_t rows = kry_layout_local_rows(layout);
  kry_type index = index_like(csr);
  KRY_TRY(host_array_read(ctx, call, (UserArray){"row_start", csr.row_start, csr.memory, index, rows + 1},
                          &imported->given_start));
  KRY_TRY(read_starts(call, layout, csr, imported));
  int64_t entries = imported->start[rows];
  KRY_TRY(check_matrix_size(rows, entries, type));
  KRY_TRY(host_array_read(ctx, call, (UserArray){"column_of", csr.column_of, csr.memory, index, entries},
                          &imported->column_of));
  imported->rows = (Rows){rows, imported->start, imported->column_of.data, csr.index_bits == 32, csr.base};
  return host_array_read(ctx, call, (UserArray){"values", csr.values, csr.memory, type, entries}, &imported->values);
}

[[nodiscard]] static kry_status import_csr(kry_context ctx, const char *call, kry_layout rows, kry_layout columns,
                                           kry_type type, const kry_csr *csr, kry_mat *A) {
  KRY_TRY(begin_on(ctx, call, rows));
  Shape shape = {0};
  Imported imported = {0};
  kry_mat made = NULL;
  kry_status status = A ? shape_from_options(ctx, call, rows, columns, type, &shape) : missing(call, "A");
  if (status == KRY_OK) status = csr ? read_arrays(ctx, call, rows, type, *csr, &imported) : missing(call, "csr");
  status = comm_agree(comm_for(ctx, rows), status);
  if (status == KRY_OK && imported.rows.start)
    status = matrix_from_rows(ctx, call, shape, type, imported.rows, imported.values.data, &made);
  if (made) matrix_set_numbering(rows, columns, made);
  free(imported.start);
  free(imported.given_start.copy);
  free(imported.column_of.copy);
  free(imported.values.copy);
  return matrix_hand_over(ctx, status, made, A);
}

kry_status kry_mat_import_csr_sized(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                    const kry_csr *csr, size_t size, kry_mat *A) {
  kry_csr known = {0};
  if (csr) kry_copy_sized(csr, size, &known, sizeof known);
  return import_csr(ctx, "kry_mat_import_csr", rows, columns, type, csr ? &known : NULL, A);
}

kry_status kry_mat_create_csr(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                              const int64_t *row_start, const int64_t *column_of, const void *values, kry_mat *A) {
  kry_csr csr = {(void *)row_start, (void *)column_of, (void *)values, KRY_MEMORY_HOST, 64, 0};
  return import_csr(ctx, __func__, rows, columns, type, &csr, A);
}
