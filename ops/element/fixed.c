#include "ops/element/fixed.h"

#include <stdlib.h>

#include <kryloom/formula.h>

static const char call_name[] = "kry_mat_create_elements";

void constraints_free(Constraints *constraints) {
  for (int f = 0; f < MAX_FIELDS; f++) {
    buffer_unuse(constraints->indices[f]);
    gather_free(&constraints->summations[f]);
  }
}

// The first summation of all gives the fixed rows their input.
kry_status fix_summations(const ElementMatrix *matrix, FieldUse use, SumTerm *term) {
  bool takes_input = term == matrix->terms;
  for (int f = 0; f < field_count_of(term->elements); f++) {
    if (!is_active_as(term->elements, f, use)) continue;
    Summation *summation = &term->constraints.summations[f];
    gather_free(summation);
    KRY_TRY(summation_create_fixed(&term->elements->fields[f].restriction->summation, matrix->is_fixed, takes_input,
                                   summation));
    takes_input = false;
  }
  return KRY_OK;
}

// The objects of moving some entries, which its user destroys.
typedef struct {
  kry_layout layout;
  kry_scatter scatter;
  kry_vec listed;
  kry_coo coo;
} Move;

static void move_free(const Move *move) {
  kry_vec_destroy(move->listed);
  kry_scatter_destroy(move->scatter);
  kry_coo_destroy(move->coo);
  kry_layout_destroy(move->layout);
}

// Whether each of the rank's entries is not 0, in memory that the caller frees.
[[nodiscard]] static kry_status read_flags(kry_context ctx, kry_vec v, bool **flags) {
  int64_t rows = kry_layout_local_rows(kry_vec_layout(v));
  void *values = allocate(rows, type_size(kry_vec_type(v)));
  *flags = allocate(rows, sizeof(bool));
  kry_status status = values && *flags ? kry_vec_get_values(ctx, v, values) : out_of_memory();
  for (int64_t row = 0; status == KRY_OK && *flags && row < rows; row++)
    (*flags)[row] = value_load(values, row, kry_vec_type(v)).re != 0;
  free(values);
  return status;
}

[[nodiscard]] static kry_status create_mask(kry_context ctx, int64_t count, const int64_t *rows, Move *move,
                                            ElementMatrix *matrix) {
  const Comm *comm = comm_for(ctx, matrix->layout);
  KRY_TRY(comm_agree(comm, check_indices(call_name, "fixed", count, rows, kry_layout_rows(matrix->layout))));
  KRY_TRY(kry_coo_create(ctx, matrix->layout, count, rows, 0, &move->coo));
  KRY_TRY(comm_agree(comm, kry_vec_create(ctx, kry_coo_layout(move->coo), matrix->type, 1, &move->listed)));
  KRY_TRY(comm_agree(comm, values_create(ctx, matrix->layout, matrix->type, ZEROED, &matrix->mask)));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), move->listed));
  KRY_TRY(kry_vec_assemble(ctx, move->coo, KRY_INSERT, move->listed, matrix->mask));
  return comm_agree(comm, read_flags(ctx, matrix->mask, &matrix->is_fixed));
}

[[nodiscard]] static kry_status fetch_ghost_flags(kry_context ctx, const ElementMatrix *matrix,
                                                  kry_restriction restriction, Move *move, bool **flags) {
  const Comm *comm = comm_for(ctx, matrix->layout);
  KRY_TRY(comm_agree(comm, kry_layout_create_private(ctx, restriction->ghost_count, &move->layout)));
  KRY_TRY(kry_scatter_create(ctx, matrix->layout, move->layout, restriction->ghost_count, restriction->ghosts, NULL,
                             &move->scatter));
  KRY_TRY(comm_agree(comm, kry_vec_create(ctx, move->layout, matrix->type, 1, &move->listed)));
  KRY_TRY(kry_scatter_apply(ctx, move->scatter, KRY_FORWARD, KRY_INSERT, matrix->mask, move->listed));
  return comm_agree(comm, read_flags(ctx, move->listed, flags));
}

[[nodiscard]] static kry_status fix_indices(kry_context ctx, const ElementMatrix *matrix, kry_restriction restriction,
                                            Buffer **indices) {
  Move move = {0};
  bool *of_ghost = NULL;
  kry_status status = restriction->sent_rows ? fetch_ghost_flags(ctx, matrix, restriction, &move, &of_ghost) : KRY_OK;
  if (status == KRY_OK)
    status =
        comm_agree(comm_for(ctx, matrix->layout), buffer_create_indices(restriction_entries(restriction), indices));
  const int *all = restriction->local_indices->host;
  for (int64_t k = 0; status == KRY_OK && k < restriction_entries(restriction); k++) {
    bool is_fixed = all[k] >= 0 ? matrix->is_fixed[all[k]] : all[k] == NO_NODE_ROW || (of_ghost && of_ghost[~all[k]]);
    ((int *)(*indices)->host)[k] = is_fixed ? NO_NODE_ROW : all[k];
  }
  move_free(&move);
  free(of_ghost);
  return status;
}

[[nodiscard]] static kry_status fix_term(kry_context ctx, const ElementMatrix *matrix, SumTerm *term) {
  const OperatorField *fields = term->elements->fields;
  Buffer **indices = term->constraints.indices;
  for (int f = 0; f < field_count_of(term->elements); f++) {
    if (!shape_of(term->elements)->fields[f].is_active) continue;
    for (int other = 0; other < f && !indices[f]; other++)
      if (fields[other].restriction == fields[f].restriction) indices[f] = buffer_use(indices[other]);
    if (!indices[f]) KRY_TRY(fix_indices(ctx, matrix, fields[f].restriction, &indices[f]));
  }
  return comm_agree(comm_for(ctx, matrix->layout), fix_summations(matrix, FIELD_WRITTEN, term));
}

kry_status fix_rows(kry_context ctx, int64_t count, const int64_t *rows, ElementMatrix *matrix) {
  Move move = {0};
  kry_status status = create_mask(ctx, count, rows, &move, matrix);
  move_free(&move);
  for (int t = 0; t < matrix->count && status == KRY_OK; t++) status = fix_term(ctx, matrix, &matrix->terms[t]);
  return status;
}

// y = the fixed rows of x, and the others of `rest`, which may be NULL for 0.
[[nodiscard]] static kry_status merge(kry_context ctx, const ElementMatrix *matrix, kry_vec x, kry_vec rest,
                                      kry_vec y) {
  kry_formula formula = NULL;
  KRY_TRY(kry_formula_create(rest ? "y = mask ? x : rest" : "y = mask ? x : 0", &formula));
  const kry_binding bindings[] = {kry_bind_vec("mask", matrix->mask), kry_bind_vec("x", x), kry_bind_vec("y", y),
                                  kry_bind_vec("rest", rest)};
  kry_status status = kry_formula_apply(ctx, formula, rest ? 4 : 3, bindings);
  kry_formula_destroy(formula);
  return status;
}

[[nodiscard]] static kry_status lift(kry_context ctx, const char *call, kry_mat A, kry_vec values, kry_vec b,
                                     kry_vec *fixed, kry_vec *product) {
  ElementMatrix *matrix = NULL;
  KRY_TRY(as_element_matrix(ctx, call, A, &matrix));
  KRY_TRY(check_column(ctx, call, A, ALONG_COLUMNS, "values", values, KRY_READ));
  KRY_TRY(check_column(ctx, call, A, ALONG_ROWS, "b", b, KRY_READ_WRITE));
  if (!matrix->mask) return KRY_OK;
  KRY_TRY(temporary_like(ctx, b, fixed));
  KRY_TRY(temporary_like(ctx, b, product));
  KRY_TRY(merge(ctx, matrix, values, NULL, *fixed));
  for (const SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++)
    KRY_TRY(elements_apply(ctx, term->elements, (Application){term->elements->kernel, NULL, term > matrix->terms},
                           *fixed, *product));
  KRY_TRY(kry_vec_aypx(ctx, kry_real(-1), b, *product));
  return merge(ctx, matrix, *fixed, *product, b);
}

kry_status kry_mat_lift(kry_context ctx, kry_mat A, kry_vec values, kry_vec b) {
  kry_vec fixed = NULL, product = NULL;
  kry_status status = lift(ctx, __func__, A, values, b, &fixed, &product);
  kry_vec_destroy(fixed);
  kry_vec_destroy(product);
  return kry_context_refuse(ctx, status);
}
