#include "ops/element/matrix.h"

#include <stdlib.h>

#include "ops/element/fixed.h"

static const char call_name[] = "kry_mat_create_elements";

enum { MAX_TERMS_OF_A_SUM = 1024 };

static void destroy(void *data) {
  ElementMatrix *matrix = data;
  for (SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++) {
    constraints_free(&term->constraints);
    probe_free(&term->at_points);
    probe_free(&term->at_nodes);
    for (int k = 0; k < term->product_count; k++) kernel_release(term->products[k]);
    free(term->products);
    kry_elements_destroy(term->elements);
  }
  kry_vec_destroy(matrix->mask);
  free(matrix->is_fixed);
  free(matrix);
}

static const char *field_in(void *data, kry_vec v) {
  const ElementMatrix *matrix = data;
  for (const SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++)
    for (int f = 0; f < field_count_of(term->elements); f++)
      if (kry_vec_shares_entries(v, term->elements->fields[f].vector))
        return shape_of(term->elements)->function->fields[f].name;
  return NULL;
}

kry_status check_not_a_field(const char *call, const char *name, ElementMatrix *matrix, kry_vec v) {
  const char *field = field_in(matrix, v);
  return field ? kry_error(KRY_ERR_ARGUMENT, "%s: %s is the vector of the field '%s'", call, name, field) : KRY_OK;
}

[[nodiscard]] static kry_status multiply_column(kry_context ctx, ElementMatrix *matrix, bool is_transposed, kry_vec x,
                                                kry_vec y) {
  for (SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++) {
    kry_elements elements = term->elements;
    Application application = {is_transposed ? elements->transposed : elements->kernel, &term->constraints,
                               term > matrix->terms};
    KRY_TRY(elements_apply(ctx, elements, application, x, y));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status multiply_columns(kry_context ctx, ElementMatrix *matrix, bool is_transposed, kry_vec x,
                                                 kry_vec y) {
  KRY_TRY(check_not_a_field("kry_mat_mult", "y", matrix, y));
  if (kry_vec_column_count(x) == 1) return multiply_column(ctx, matrix, is_transposed, x, y);
  struct kry_vec_s from = *x, to = *y;
  Buffer *input = NULL, *output = NULL;
  kry_status status = settle_input(ctx, &to.view, &from.view, &input);
  if (status == KRY_OK) status = settle_output(&to.view, &output);
  // Written column by column, it would keep the mark of an earlier failure.
  if (status == KRY_OK && view_is_whole(&to.view)) status = kry_vec_discard(ctx, &to);
  struct kry_vec_s own_x = from, own_y = to;
  own_x.view.constant[COLUMNS] = own_y.view.constant[COLUMNS] = 1;
  for (int column = 0; column < kry_vec_column_count(x) && status == KRY_OK; column++) {
    status = multiply_column(ctx, matrix, is_transposed, &own_x, &own_y);
    own_x.view.constant[FIRST_COLUMN]++;
    own_y.view.constant[FIRST_COLUMN]++;
  }
  if (status == KRY_OK && output) status = copy_view(ctx, NULL, to.view, y->view);
  buffer_unuse(input);
  buffer_unuse(output);
  return status;
}

[[nodiscard]] static kry_status multiply(kry_context ctx, void *matrix, kry_vec x, kry_vec y) {
  return multiply_columns(ctx, matrix, false, x, y);
}

[[nodiscard]] static kry_status multiply_transposed(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  ElementMatrix *matrix = data;
  for (SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++) {
    if (term->has_transpose) continue;
    KRY_TRY(elements_prepare_transpose(ctx, "kry_mat_mult_transpose", term->elements));
    if (matrix->mask) KRY_TRY(comm_agree(comm_for(ctx, matrix->layout), fix_summations(matrix, FIELD_READ, term)));
    term->has_transpose = true;
  }
  return multiply_columns(ctx, matrix, true, x, y);
}

// Versions only grow, so the greatest changes with any.
static uint64_t version(void *data) {
  const ElementMatrix *matrix = data;
  int64_t latest = 0;
  for (const SumTerm *term = matrix->terms; term < matrix->terms + matrix->count; term++) {
    latest = max64(latest, (int64_t)version_of(pointwise_context(shape_of(term->elements)->function).buffer));
    for (const OperatorField *field = term->elements->fields; field < term->elements->fields + MAX_FIELDS; field++) {
      Buffer *buffer = field->vector ? field->vector->view.buffer : NULL;
      // The user's own arrays can change unseen.
      if (buffer && buffer_storage(buffer) != buffer) buffer_note_write(buffer);
      if (buffer) latest = max64(latest, (int64_t)version_of(buffer));
    }
  }
  return latest;
}

// The function's word holds if each active input comes back the way that it went.
static bool is_definite(kry_elements elements) {
  const KernelShape *shape = shape_of(elements);
  int output = shape->function->input_count;
  for (int input = 0; input < shape->function->input_count; input++) {
    const KernelField *in = &shape->fields[input], *out = &shape->fields[output];
    if (!in->is_active) continue;
    if (output == field_count_of(elements) || in->basis != out->basis || in->evaluation != out->evaluation ||
        elements->fields[input].restriction != elements->fields[output].restriction)
      return false;
    output++;
  }
  return shape->function->is_definite && output == field_count_of(elements);
}

[[nodiscard]] static kry_status check_term(int number, kry_elements term, kry_elements first, bool has_fixed_rows) {
  if (!term) return missing(call_name, "a term");
  const char *fault = NULL;
  if (!term->rows || !term->columns)
    fault = "needs an active input and an active output";
  else if (term->type != first->type || !kry_layout_equal(term->rows, first->rows) ||
           !kry_layout_equal(term->columns, first->columns))
    fault = "has another type or layout than the first";
  else if (has_fixed_rows && !kry_layout_equal(term->rows, term->columns))
    fault = "must have one layout on both sides, since rows are fixed";
  for (int f = 0; f < field_count_of(term); f++) {
    const KernelField *field = &shape_of(term)->fields[f];
    if (field->use == FIELD_WRITTEN && !field->is_active) fault = "has a passive output";
    if (has_fixed_rows && field->is_active && !term->fields[f].restriction->local_indices)
      fault = "has an active field that is strided, and rows are fixed";
  }
  return fault ? kry_error(KRY_ERR_ARGUMENT, "%s: term %d %s", call_name, number, fault) : KRY_OK;
}

[[nodiscard]] static kry_status check_terms(int count, const kry_elements *terms, bool has_fixed_rows,
                                            const kry_mat *A) {
  if (!terms || !A) return null_argument(call_name);
  if (count < 1 || count > MAX_TERMS_OF_A_SUM)
    return kry_error(KRY_ERR_ARGUMENT, "%s: there must be 1 to %d terms", call_name, MAX_TERMS_OF_A_SUM);
  for (int t = 0; t < count; t++) KRY_TRY(check_term(t, terms[t], terms[0], has_fixed_rows));
  return KRY_OK;
}

// The shell frees the sum, once it is made.
[[nodiscard]] static kry_status create_shell(kry_context ctx, int count, const kry_elements *terms, kry_mat *A) {
  ElementMatrix *matrix = calloc(1, sizeof *matrix + count * sizeof(SumTerm));
  kry_mat_shell shell = {matrix, multiply, multiply_transposed, element_diagonal, .is_definite = true};
  for (int t = 0; matrix && t < count; t++) {
    matrix->terms[matrix->count++].elements = elements_retain(terms[t]);
    shell.is_definite &= is_definite(terms[t]);
  }
  kry_status status = comm_agree(comm_for(ctx, terms[0]->rows), matrix ? KRY_OK : out_of_memory());
  if (status == KRY_OK)
    status = kry_mat_create_shell(ctx, terms[0]->rows, terms[0]->columns, terms[0]->type, &shell, A);
  if (status != KRY_OK || !matrix) {
    if (matrix) destroy(matrix);
    return status;
  }
  static _Atomic uint64_t last_serial;
  matrix->serial = ++last_serial;
  matrix->layout = terms[0]->rows;
  matrix->type = terms[0]->type;
  (*A)->shell.destroy = destroy; // at once, since its nodes keep what they need
  (*A)->shell_version = version;
  (*A)->shell_field = field_in;
  return KRY_OK;
}

kry_status kry_mat_create_elements(kry_context ctx, int count, const kry_elements *terms, int64_t fixed_count,
                                   const int64_t *fixed, kry_mat *A) {
  kry_layout layout = terms && count > 0 && terms[0] ? terms[0]->rows : NULL;
  KRY_TRY(context_check_not_recording(ctx, call_name));
  KRY_TRY(begin_on(ctx, call_name, layout));
  const Comm *comm = comm_for(ctx, layout);
  int has_fixed_rows = fixed_count != 0;
  KRY_TRY(comm_all_reduce(comm, &has_fixed_rows, 1, MPI_INT, MPI_MAX));
  bool lacks_rows = fixed_count < 0 || (fixed_count > 0 && !fixed);
  KRY_TRY(comm_agree(comm, lacks_rows
                               ? kry_error(KRY_ERR_ARGUMENT, "%s: fixed is NULL, or its count is negative", call_name)
                               : check_terms(count, terms, has_fixed_rows, A)));
  kry_mat made = NULL;
  kry_status status = layout ? create_shell(ctx, count, terms, &made) : null_argument(call_name);
  if (status == KRY_OK && made && has_fixed_rows) status = fix_rows(ctx, fixed_count, fixed, made->shell.data);
  return matrix_hand_over(ctx, status, made, A);
}

kry_status as_element_matrix(kry_context ctx, const char *call, kry_mat A, ElementMatrix **matrix) {
  KRY_TRY(check_operator(ctx, call, "A", A));
  *matrix = A->shell.data;
  return A->shell.mult == multiply ? KRY_OK
                                   : kry_error(KRY_ERR_ARGUMENT, "%s: A was not made by kry_mat_create_elements", call);
}
