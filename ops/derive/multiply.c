// Products of matrices. The right factor's rows that a rank needs are gathered into plain CSR, multiplied there, and
// gathered into the result's storage. In P^T A P a rank multiplies its own rows of A P by its own rows of P, so A P
// stays where it is and never becomes a matrix; the last gather sums what the ranks have found.
#include <stdlib.h>

#include "ops/derive/recipe.h"
#include "ops/derive/stage.h"

typedef enum { PLAIN, BY_TRANSPOSE, BY_ADJOINT } Projection;

typedef struct {
  kry_layout of_right;
  Gather to_right;
  Stage product, projection; // the second may be empty
} Multiplication;

static void multiplication_free(void *data) {
  Multiplication *multiplication = data;
  if (!multiplication) return;
  kry_layout_destroy(multiplication->of_right);
  gather_free(&multiplication->to_right);
  stage_free(&multiplication->product);
  stage_free(&multiplication->projection);
  free(multiplication);
}

[[nodiscard]] static kry_status compute(kry_context ctx, const Recipe *recipe, kry_vec *result) {
  const Multiplication *multiplication = recipe->state.data;
  kry_mat A = recipe->sources[0].matrix, B = recipe->sources[1].matrix;
  bool projects = multiplication->projection.of_result;
  kry_vec right = NULL, half = NULL;
  kry_status status = values_create(ctx, multiplication->of_right, A->type, WITHOUT_MEMORY, &right);
  if (status == KRY_OK) status = gather_apply(ctx, &multiplication->to_right, B->values, right);
  if (status == KRY_OK)
    status = stage_compute(ctx, &multiplication->product, A->values, right, projects ? &half : result);
  kry_vec_destroy(right);
  if (status == KRY_OK && projects) status = stage_compute(ctx, &multiplication->projection, B->values, half, result);
  kry_vec_destroy(half);
  return status;
}

[[nodiscard]] static kry_status gather_right(const Comm *comm, const Structure *A, const Structure *B,
                                             Numbering *numbering, Multiplication *made) {
  Listing fetched = {0}, right = {0};
  kry_status status = comm->ranks > 1 ? listing_fetch(comm, B, A->ghost_count, A->ghosts, &fetched) : KRY_OK;
  if (status == KRY_OK) status = listing_followed_by(B, &fetched, &right);
  if (status == KRY_OK)
    status = csr_of_listing(&right, kry_layout_local_rows(B->shape.rows), B->shape.columns, numbering,
                            &made->product.patterns[RIGHT_PATTERN]);
  status = comm_agree(comm, status);
  int64_t entries = status == KRY_OK && right.start ? listing_entries(&right) : 0;
  if (status == KRY_OK) status = layout_line_up(comm, entries, A->shape.rows, &made->of_right);
  if (status == KRY_OK)
    status = gather_create(comm, B->of_values, entries, entries, NULL, right.source_of, &made->to_right);
  listing_free(&fetched);
  listing_free(&right);
  return status;
}

[[nodiscard]] static kry_status find_result(const Comm *comm, kry_layout placed_like, Stage *stage) {
  KRY_TRY(comm_agree(comm, stage_find_pattern(stage)));
  Csr result = csr_of(stage->patterns[RESULT_PATTERN]->host);
  return layout_line_up(comm, result.start[result.size.rows], placed_like, &stage->of_result);
}

[[nodiscard]] static kry_status set_factors_of_projection(const Structure *P, const Stage *product, Stage *projection) {
  LocalRows rows = {0};
  SparseBlock transposed = {0};
  kry_status status = structure_transpose(P, &rows);
  if (status == KRY_OK) status = pattern_create(&rows, (Wish){KRY_STORAGE_CSR}, &(Room){0}, &transposed);
  local_rows_free(&rows);
  projection->patterns[LEFT_OWN] = transposed.pattern;
  projection->patterns[LEFT_GHOST] = buffer_use(transposed.pattern);
  projection->patterns[RIGHT_PATTERN] = buffer_use(product->patterns[RESULT_PATTERN]);
  return status;
}

static const Stage *last_stage(const Multiplication *multiplication) {
  return multiplication->projection.of_result ? &multiplication->projection : &multiplication->product;
}

[[nodiscard]] static kry_status set_up(const Comm *comm, const Structure *A, const Structure *B, Projection projection,
                                       Numbering *numbering, Multiplication *made, Listing *result) {
  made->product.patterns[LEFT_OWN] = buffer_use(A->own.pattern);
  made->product.patterns[LEFT_GHOST] = buffer_use(A->ghost.pattern ? A->ghost.pattern : A->own.pattern);
  made->projection.conjugates = projection == BY_ADJOINT;
  KRY_TRY(gather_right(comm, A, B, numbering, made));
  KRY_TRY(find_result(comm, A->shape.rows, &made->product));
  if (projection != PLAIN) {
    KRY_TRY(comm_agree(comm, set_factors_of_projection(B, &made->product, &made->projection)));
    KRY_TRY(find_result(comm, A->shape.rows, &made->projection));
  }
  const Stage *last = last_stage(made);
  KRY_TRY(comm_agree(comm, listing_of_csr(csr_of(last->patterns[RESULT_PATTERN]->host), numbering,
                                          kry_layout_first_row(last->of_result), result)));
  return projection == PLAIN ? KRY_OK : listing_send_home(comm, B->shape.columns, B->ghosts, result);
}

[[nodiscard]] static kry_status multiply(kry_context ctx, Source left, Source right, Projection projection,
                                         kry_mat *C) {
  kry_mat A = left.matrix, B = right.matrix;
  const Comm *comm = comm_for(ctx, A->rows);
  Multiplication *multiplication = calloc(1, sizeof *multiplication);
  Recipe recipe = {{left, right}, .compute = compute, .state = {multiplication, multiplication_free}};
  Numbering numbering = {0};
  Listing result = {0};
  kry_status status = comm_agree(comm, multiplication ? KRY_OK : out_of_memory());
  if (status == KRY_OK && multiplication)
    status = set_up(comm, A->structure, B->structure, projection, &numbering, multiplication, &result);
  if (status == KRY_OK && multiplication)
    status = derive(ctx, comm, shape_like(ctx, A, projection == PLAIN ? A->rows : B->columns, B->columns), &result,
                    last_stage(multiplication)->of_result, recipe, C);
  else
    multiplication_free(multiplication);
  free(numbering.foreign);
  listing_free(&result);
  return status;
}

[[nodiscard]] static kry_status check_meeting(const char *call, kry_mat A, Axis axis, const char *name, kry_mat B) {
  kry_layout layout = axis == ALONG_ROWS ? A->rows : A->columns;
  const char *extent = axis == ALONG_ROWS ? "rows" : "columns";
  if (A->type != B->type)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s is %s, but A is %s", call, name, kry_type_name(B->type),
                     kry_type_name(A->type));
  if (kry_layout_rows(layout) != kry_layout_rows(B->rows))
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s has %lld rows, but A has %lld %s", call, name,
                     (long long)kry_layout_rows(B->rows), (long long)kry_layout_rows(layout), extent);
  if (kry_layout_equal(layout, B->rows)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: the rows of %s are not divided over the ranks as the %s of A are", call, name,
                   extent);
}

[[nodiscard]] static kry_status begin_product(kry_context ctx, const char *call, kry_mat A, Axis axis, const char *name,
                                              kry_mat B, kry_mat *C) {
  KRY_TRY(begin_deriving(ctx, call, A, C));
  kry_status status = check_matrix(ctx, call, name, B);
  return comm_agree(comm_for(ctx, A->rows), status == KRY_OK ? check_meeting(call, A, axis, name, B) : status);
}

static Source intermediate(kry_mat A) {
  return (Source){A, A->structure->id, true};
}

kry_status kry_mat_multiply(kry_context ctx, kry_mat A, kry_mat B, kry_mat *C) {
  kry_mat made = NULL;
  kry_status status = begin_product(ctx, __func__, A, ALONG_COLUMNS, "B", B, C);
  if (status == KRY_OK) status = multiply(ctx, source_of(A), source_of(B), PLAIN, &made);
  return matrix_hand_over(ctx, status, made, C);
}

kry_status kry_mat_transpose_multiply(kry_context ctx, kry_mat A, kry_mat B, kry_mat *C) {
  kry_mat transposed = NULL, made = NULL;
  kry_status status = begin_product(ctx, __func__, A, ALONG_ROWS, "B", B, C);
  if (status == KRY_OK) status = kry_mat_transpose(ctx, A, &transposed);
  if (status == KRY_OK) status = multiply(ctx, intermediate(transposed), source_of(B), PLAIN, &made);
  kry_mat_destroy(transposed);
  return matrix_hand_over(ctx, status, made, C);
}

[[nodiscard]] static kry_status project(kry_context ctx, const char *call, kry_mat A, kry_mat P, Projection projection,
                                        kry_mat *C) {
  kry_mat made = NULL;
  kry_status status = begin_product(ctx, call, A, ALONG_COLUMNS, "P", P, C);
  if (status == KRY_OK) status = check_meeting(call, A, ALONG_ROWS, "P", P);
  if (status == KRY_OK) status = multiply(ctx, source_of(A), source_of(P), projection, &made);
  return matrix_hand_over(ctx, status, made, C);
}

kry_status kry_mat_ptap(kry_context ctx, kry_mat A, kry_mat P, kry_mat *C) {
  return project(ctx, __func__, A, P, BY_TRANSPOSE, C);
}

kry_status kry_mat_galerkin(kry_context ctx, kry_mat A, kry_mat P, kry_mat *C) {
  return project(ctx, __func__, A, P, BY_ADJOINT, C);
}
