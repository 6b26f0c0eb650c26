// Assembly by coordinates: a gather from a vector of values.
#include <stdlib.h>

#include "ops/matrix/edit.h"

static const char creating[] = "kry_mat_create_coo";

typedef struct {
  int64_t count;
  int64_t *row_of, *column_of;
  Link *links;
  kry_layout layout;
  Listing listing;
} Coordinates;

[[nodiscard]] static kry_status read_coordinates(kry_layout rows, kry_layout columns, const int64_t *row_of,
                                                 const int64_t *column_of, unsigned flags, Coordinates *given) {
  if (flags & ~(unsigned)KRY_INDEX_LOCAL)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the only flag is KRY_INDEX_LOCAL", creating);
  KRY_TRY(expand_indices(creating, "row_of", rows, flags, &given->count, row_of, &given->row_of));
  KRY_TRY(expand_indices(creating, "column_of", columns, flags, &given->count, column_of, &given->column_of));
  given->links = allocate(given->count, sizeof(Link));
  return given->links ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status list_coordinates(const Comm *comm, kry_layout rows, Coordinates *given) {
  KRY_TRY(layout_line_up(comm, given->count, rows, &given->layout));
  int64_t count = 0, first = kry_layout_first_row(given->layout);
  for (int64_t k = 0; k < given->count && given->links; k++)
    if (given->row_of[k] >= 0 && given->column_of[k] >= 0)
      given->links[count++] = (Link){given->row_of[k], given->column_of[k], first + k};
  return listing_from_links(comm, rows, count, given->links, &given->listing);
}

kry_status kry_mat_create_coo(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type, int64_t count,
                              const int64_t *row_of, const int64_t *column_of, unsigned flags, kry_mat *A) {
  KRY_TRY(begin_on(ctx, creating, rows));
  const Comm *comm = comm_for(ctx, rows);
  Shape shape = {0};
  Coordinates given = {count};
  kry_mat made = NULL;
  kry_status status = A ? shape_from_options(ctx, creating, rows, columns, type, &shape) : missing(creating, "A");
  if (status == KRY_OK) status = check_matrix_size(kry_layout_local_rows(rows), max64(count, 0), type);
  if (status == KRY_OK) status = read_coordinates(rows, columns, row_of, column_of, flags, &given);
  status = comm_agree(comm, status);
  if (status == KRY_OK) status = list_coordinates(comm, shape.rows, &given);
  free(given.row_of);
  free(given.column_of);
  free(given.links);

  Rows listed = listing_rows(&given.listing);
  if (status == KRY_OK) status = matrix_create(ctx, shape, type, &listed, &made);
  if (status == KRY_OK && made) {
    matrix_set_numbering(rows, columns, made);
    made->coo_layout = layout_retain(given.layout);
    status = gather_into(comm, given.layout, &given.listing, made->structure, &made->from_coo);
  }
  listing_free(&given.listing);
  kry_layout_destroy(given.layout);
  return matrix_hand_over(ctx, status, made, A);
}

kry_layout kry_mat_coo_layout(kry_mat A) {
  return A ? A->coo_layout : NULL;
}

[[nodiscard]] static kry_status check_target(kry_context ctx, const char *call, kry_insert_mode mode, kry_mat A) {
  KRY_TRY(check_editable(ctx, call, A));
  if ((unsigned)mode > KRY_ADD) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown mode", call);
  return A->coo_layout ? KRY_OK : kry_error(KRY_ERR_STATE, "%s: A was not made by %s", call, creating);
}

[[nodiscard]] static kry_status check_values(kry_context ctx, const char *call, kry_vec values, kry_mat A) {
  Call check;
  call_begin(&check, ctx, &(Operation){.name = call});
  if (!call_vector(&check, "values", values, KRY_READ, ROLE_ANY_ROW)) return check.status;
  if (kry_vec_type(values) != A->type)
    call_refuse(&check, "values is %s, but A is %s", kry_type_name(kry_vec_type(values)), kry_type_name(A->type));
  if (kry_vec_column_count(values) != 1 || !kry_layout_equal(kry_vec_layout(values), A->coo_layout))
    call_refuse(&check, "values must be one column on kry_mat_coo_layout");

  return check.status;
}

kry_status kry_mat_set_coo_values(kry_context ctx, kry_insert_mode mode, kry_vec values, kry_mat A) {
  kry_status status = check_target(ctx, __func__, mode, A);
  if (status == KRY_OK) status = check_values(ctx, __func__, values, A);
  kry_vec addend = NULL;
  if (status == KRY_OK)
    status = mode == KRY_INSERT ? gather_apply(ctx, &A->from_coo, values, A->values)
                                : matrix_gather(ctx, &A->from_coo, values, A, &addend);
  if (status == KRY_OK && addend) status = kry_vec_axpy(ctx, kry_real(1), addend, A->values);
  kry_vec_destroy(addend);
  return kry_context_refuse(ctx, status);
}

[[nodiscard]] static kry_status set_from_array(kry_context ctx, const char *call, kry_insert_mode mode,
                                               kry_memory memory, const void *values, kry_vec listed, kry_mat A) {
  bool has_values = kry_layout_local_rows(A->coo_layout) > 0;
  KRY_TRY(has_values ? check_array(call, "values", memory, values, A->type) : check_memory(call, memory));
  // A device array is read where it is, unless it lies under one of the user's vectors.
  bool is_placed =
      has_values && memory == KRY_MEMORY_CUDA && kry_vec_place_array(ctx, memory, (void *)values, 0, listed) == KRY_OK;
  if (!is_placed) KRY_TRY(view_set_values(ctx, call, has_values ? memory : KRY_MEMORY_HOST, values, 0, &listed->view));
  KRY_TRY(kry_mat_set_coo_values(ctx, mode, listed, A));
  return is_placed ? kry_vec_reset_array(ctx, listed) : KRY_OK;
}

kry_status kry_mat_set_coo_array(kry_context ctx, kry_insert_mode mode, kry_memory memory, const void *values,
                                 kry_mat A) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(check_target(ctx, __func__, mode, A));
  kry_vec listed = NULL;
  KRY_TRY(values_create(ctx, A->coo_layout, A->type, WITHOUT_MEMORY, &listed));
  kry_status status = set_from_array(ctx, __func__, mode, memory, values, listed, A);
  kry_vec_destroy(listed);
  return status;
}
