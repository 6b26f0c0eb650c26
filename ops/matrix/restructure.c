// Moving a matrix onto a new structure, with more entries or another storage.
#include <stdlib.h>

#include "ops/matrix/matrix.h"

typedef struct {
  Structure *structure;
  kry_vec values;
  Gather move, from_coo, from_recipe;
  Buffer *partial_sums;
} Successor;

[[nodiscard]] static kry_status prepare(kry_context ctx, kry_mat A, const Listing *listing, Successor *next) {
  KRY_TRY(gather_into(comm_alone(), A->structure->of_values, listing, next->structure, &next->move));
  KRY_TRY(gather_compose(&A->from_coo, &next->move, &next->from_coo));
  KRY_TRY(gather_compose(&A->from_recipe, &next->move, &next->from_recipe));
  if (next->structure->has_pieces)
    KRY_TRY(partial_sums_create(next->structure->piece_count, A->type, 1, &next->partial_sums));
  KRY_TRY(values_create(ctx, next->structure->of_values, A->type, ZEROED, &next->values));
  next->values->view.buffer->is_bound_to_cpu = kry_mat_is_bound_to_cpu(A);
  return A->structure->local_entries > 0 ? gather_apply(ctx, &next->move, A->values, next->values) : KRY_OK;
}

// Leaves the old parts in `next`. The handle of the values stays, since the user may have borrowed it.
static void succeed(Successor *next, kry_mat A) {
  Successor former = {A->structure, next->values, next->move, A->from_coo, A->from_recipe, A->partial_sums};
  View former_values = A->values->view;
  former_values.buffer->is_retired = true;
  A->values->view = next->values->view;
  former.values->view = former_values;
  A->structure = next->structure;
  A->from_coo = next->from_coo;
  A->from_recipe = next->from_recipe;
  A->partial_sums = next->partial_sums;
  A->addend_id = 0;
  gather_free(&A->from_addend);
  *next = former;
}

// The listing's sources are the old values.
[[nodiscard]] static kry_status restructure(kry_context ctx, const char *call, Shape shape, const Listing *listing,
                                            kry_mat A) {
  const Comm *comm = comm_for(ctx, A->rows);
  KRY_TRY(comm_agree(comm, check_not_held(call, "A", A->values->view.buffer, true)));
  Successor next = {0};
  Rows rows = listing_rows(listing);
  KRY_TRY(structure_create(comm, shape, &rows, &next.structure));
  kry_status status = comm_agree(comm, prepare(ctx, A, listing, &next));
  if (status == KRY_OK && next.values) succeed(&next, A);
  gather_free(&next.move);
  gather_free(&next.from_coo);
  gather_free(&next.from_recipe);
  buffer_unuse(next.partial_sums);
  kry_vec_destroy(next.values);
  structure_release(next.structure);
  return status;
}

[[nodiscard]] static kry_status find_lack(kry_context ctx, const char *call, const Listing *listing, kry_mat A,
                                          bool *lacks) {
  int32_t *positions = NULL;
  kry_status status = listing_locate(listing, A->structure, &positions, lacks);
  if (status == KRY_OK && *lacks && (ctx->recording || (A->flags & KRY_MAT_NO_NEW_ENTRIES))) {
    int64_t at = 0, row = 0;
    while (positions[at] >= 0) at++;
    while (listing->start[row + 1] <= at) row++;
    status = kry_error(KRY_ERR_STATE, "%s: the pattern lacks row %lld, column %lld, and %s", call,
                       (long long)kry_layout_first_row(A->rows) + row, (long long)listing->column_of[at],
                       ctx->recording ? "cannot grow in a recording" : "KRY_MAT_NO_NEW_ENTRIES is set");
  }
  free(positions);
  return status;
}

kry_status matrix_cover(kry_context ctx, const char *call, const Listing *listing, kry_mat A) {
  const Comm *comm = comm_for(ctx, A->rows);
  bool lacks = false;
  KRY_TRY(comm_agree(comm, find_lack(ctx, call, listing, A, &lacks)));
  KRY_TRY(comm_all_reduce(comm, &lacks, 1, MPI_C_BOOL, MPI_LOR));
  if (!lacks) return KRY_OK;

  Listing own = {0}, both = {0};
  kry_status status = listing_of(A->structure, &own);
  if (status == KRY_OK)
    status = listing_merge(&own, &(Listing){listing->rows, listing->start, listing->column_of}, &both);
  listing_free(&own);
  status = comm_agree(comm, status);
  if (status == KRY_OK) status = restructure(ctx, call, A->structure->shape, &both, A);
  listing_free(&both);
  return status;
}

kry_status kry_mat_set_storage(kry_context ctx, kry_storage diagonal, kry_storage off_diagonal, kry_mat A) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(begin_with(ctx, __func__, "A", A));
  Shape shape = shape_like(ctx, A, A->rows, A->columns);
  shape.own.storage = diagonal;
  shape.ghost.storage = off_diagonal;
  Listing own = {0};
  bool are_known = (unsigned)diagonal <= KRY_STORAGE_BSR && (unsigned)off_diagonal <= KRY_STORAGE_BSR;
  kry_status status =
      comm_agree(comm_for(ctx, A->rows), are_known ? listing_of(A->structure, &own)
                                                   : kry_error(KRY_ERR_ARGUMENT, "%s: unknown storage", __func__));
  if (status == KRY_OK) status = restructure(ctx, __func__, shape, &own, A);
  listing_free(&own);
  return status;
}
