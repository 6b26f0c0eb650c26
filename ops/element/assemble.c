// An element matrix with entries. Running an operator on the unit vector of one node gives a column of every element's
// matrix. Those are the values of a matrix by coordinates, followed by the ones of the fixed rows.
#include <stdlib.h>

#include "ops/element/matrix.h"

// Of one element.
static int64_t active_entries(kry_elements elements, FieldUse use) {
  int64_t count = 0;
  for (int f = 0; f < field_count_of(elements); f++)
    if (is_active_as(elements, f, use))
      count += (int64_t)shape_of(elements)->fields[f].nodes * shape_of(elements)->fields[f].components;
  return count;
}

static int64_t column_length(kry_elements elements) {
  return shape_of(elements)->elements * active_entries(elements, FIELD_WRITTEN);
}

static double count_values(const ElementMatrix *matrix) {
  double count = 0;
  for (int64_t row = 0; matrix->mask && row < kry_layout_local_rows(matrix->layout); row++)
    count += matrix->is_fixed[row];
  for (const SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++)
    count += (double)column_length(term->elements) * (double)active_entries(term->elements, FIELD_READ);
  return count;
}

// The global rows of a side's entries, element by element, and -1 for those that are fixed. The caller frees them.
static int64_t *list_rows(const SumTerm *term, FieldUse use) {
  kry_elements elements = term->elements;
  int64_t size = active_entries(elements, use), *rows = allocate(shape_of(elements)->elements * size, sizeof *rows);
  for (int64_t f = 0, first = 0; rows && f < field_count_of(elements); f++) {
    if (!is_active_as(elements, (int)f, use)) continue;
    kry_restriction restriction = elements->fields[f].restriction;
    const int *left = term->constraints.indices[f] ? term->constraints.indices[f]->host : NULL;
    int64_t own = (int64_t)restriction->shape.nodes * restriction->shape.components;
    for (int64_t k = 0; k < restriction_entries(restriction); k++)
      rows[k / own * size + first + k % own] = left && left[k] == NO_NODE_ROW ? -1 : restriction_row(restriction, k);
    first += own;
  }
  return rows;
}

typedef struct {
  int64_t count, *row_of, *column_of;
} Coordinates;

[[nodiscard]] static kry_status list_term(const SumTerm *term, Coordinates *list) {
  int64_t *rows = list_rows(term, FIELD_WRITTEN), *columns = list_rows(term, FIELD_READ);
  int64_t height = active_entries(term->elements, FIELD_WRITTEN), width = active_entries(term->elements, FIELD_READ);
  for (int64_t j = 0; rows && columns && j < width; j++) {
    for (int64_t element = 0; element < shape_of(term->elements)->elements; element++) {
      for (int64_t i = 0; i < height; i++, list->count++) {
        list->row_of[list->count] = rows[element * height + i];
        list->column_of[list->count] = columns[element * width + j];
      }
    }
  }
  kry_status status = rows && columns ? KRY_OK : out_of_memory();
  free(rows);
  free(columns);
  return status;
}

[[nodiscard]] static kry_status list_all(const ElementMatrix *matrix, Coordinates *list) {
  enum { BYTES_FOR_A_VALUE = 64 };
  double count = count_values(matrix);
  if (count > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED,
                     "kry_mat_create_assembled: a rank's elements have %.0f values, and the limit is %d", count,
                     MAX_LOCAL_ROWS);
  if (count * BYTES_FOR_A_VALUE > (double)physical_memory())
    return kry_error(
        KRY_ERR_MEMORY,
        "kry_mat_create_assembled: a rank's elements have %.3g values, which need about %.3g GB to assemble", count,
        1e-9 * count * BYTES_FOR_A_VALUE);
  list->row_of = allocate((size_t)count, sizeof(int64_t));
  list->column_of = allocate((size_t)count, sizeof(int64_t));
  if (!list->row_of || !list->column_of) return out_of_memory();
  for (int t = 0; t < matrix->count; t++) KRY_TRY(list_term(&matrix->terms[t], list));
  for (int64_t row = 0; matrix->mask && row < kry_layout_local_rows(matrix->layout); row++) {
    if (!matrix->is_fixed[row]) continue;
    list->row_of[list->count] = list->column_of[list->count] = kry_layout_first_row(matrix->layout) + row;
    list->count++;
  }
  return KRY_OK;
}

// Its columns start at that value.
[[nodiscard]] static kry_status create_probe(kry_context ctx, int64_t first, SumTerm *term) {
  KernelShape shape = *shape_of(term->elements);
  for (KernelField *field = shape.fields; field < shape.fields + shape.function->field_count; field++) {
    if (field->use != FIELD_WRITTEN) continue;
    field->adds = false;
    field->strides = (kry_strides){1, field->nodes, active_entries(term->elements, FIELD_WRITTEN)};
    field->offset = first;
    field->step = max64(column_length(term->elements), 1);
    first += (int64_t)field->nodes * field->components;
  }
  return probe_create(ctx, shape, false, &term->at_nodes);
}

[[nodiscard]] static kry_status fill_term(kry_context ctx, const ElementMatrix *matrix, int64_t first, SumTerm *term,
                                          kry_vec values) {
  kry_status status =
      term->at_nodes.kernel ? KRY_OK : comm_agree(comm_for(ctx, matrix->layout), create_probe(ctx, first, term));
  if (status != KRY_OK) probe_free(&term->at_nodes);
  FieldData data[MAX_FIELDS] = {0};
  if (status == KRY_OK) status = read_passive_fields(ctx, term->elements, data);
  for (int64_t unit = 0; status == KRY_OK && unit < term->at_nodes.count; unit++)
    status = probe_run(ctx, &term->at_nodes, unit, values->view, data);
  free_ghosts(data);
  return status;
}

[[nodiscard]] static kry_status fill(kry_context ctx, ElementMatrix *matrix, kry_mat assembled) {
  kry_vec values = NULL;
  KRY_TRY(values_create(ctx, kry_mat_coo_layout(assembled), matrix->type, WITHOUT_MEMORY, &values));
  kry_status status = kry_vec_set(ctx, kry_real(1), values);
  int64_t first = 0;
  for (SumTerm *term = matrix->terms; term < matrix->terms + matrix->count && status == KRY_OK; term++) {
    status = fill_term(ctx, matrix, first, term, values);
    first += column_length(term->elements) * active_entries(term->elements, FIELD_READ);
  }
  if (status == KRY_OK) status = kry_mat_set_coo_values(ctx, KRY_INSERT, values, assembled);
  kry_vec_destroy(values);
  return status;
}

kry_status kry_mat_create_assembled(kry_context ctx, kry_mat A, kry_mat *assembled) {
  ElementMatrix *matrix = NULL;
  kry_status refusal = assembled ? as_element_matrix(ctx, __func__, A, &matrix) : missing(__func__, "assembled");
  if (refusal != KRY_OK) return kry_context_refuse(ctx, refusal);
  Coordinates list = {0};
  kry_mat made = NULL;
  kry_status status = comm_agree(comm_for(ctx, A->rows), list_all(matrix, &list));
  if (status == KRY_OK)
    status = kry_mat_create_coo(ctx, A->rows, A->columns, A->type, list.count, list.row_of, list.column_of, 0, &made);
  free(list.row_of);
  free(list.column_of);
  if (status == KRY_OK) status = fill(ctx, matrix, made);
  if (status == KRY_OK && made) made->assembled_from = matrix->serial;
  return matrix_hand_over(ctx, status, made, assembled);
}

[[nodiscard]] static kry_status reassemble(kry_context ctx, const char *call, kry_mat A, kry_mat assembled) {
  ElementMatrix *matrix = NULL;
  KRY_TRY(as_element_matrix(ctx, call, A, &matrix));
  KRY_TRY(check_matrix(ctx, call, "assembled", assembled));
  if (assembled->assembled_from == matrix->serial && kry_mat_coo_layout(assembled)) return fill(ctx, matrix, assembled);
  return kry_error(KRY_ERR_ARGUMENT, "%s: assembled was not made of A by kry_mat_create_assembled", call);
}

kry_status kry_mat_reassemble(kry_context ctx, kry_mat A, kry_mat assembled) {
  return kry_context_refuse(ctx, reassemble(ctx, __func__, A, assembled));
}
