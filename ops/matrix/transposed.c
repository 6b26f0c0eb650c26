// A^T x without a second copy of the values: each block gets a CSR of its transpose, which says where they are. The
// ghost block's product belongs to other ranks, and is added to their rows.
#include <stdlib.h>

#include "ops/matrix/mult.h"
#include "ops/scatter/route.h"

enum { OWN, GHOST, BLOCKS };

typedef struct {
  SparseBlock blocks[BLOCKS];
  int64_t piece_counts[BLOCKS], all_pieces[BLOCKS];
  kry_layout of_ghosts;
  Route to_owners;
} Transposed;

static void transposed_free(void *data) {
  Transposed *transposed = data;
  if (!transposed) return;
  for (int k = 0; k < BLOCKS; k++) buffer_unuse(transposed->blocks[k].pattern);
  kry_layout_destroy(transposed->of_ghosts);
  route_free(&transposed->to_owners);
  free(transposed);
}

[[nodiscard]] static kry_status transpose_block(const SparseBlock *block, int64_t column_count, int k,
                                                Transposed *transposed) {
  LocalRows columns = {0};
  Room room = {0};
  kry_status status = blocks_transpose(block, column_count, NULL, 0, &columns);
  if (status == KRY_OK) status = pattern_create(&columns, (Wish){KRY_STORAGE_CSR}, &room, &transposed->blocks[k]);
  transposed->all_pieces[k] = transposed->piece_counts[k] = room.pieces;
  local_rows_free(&columns);
  return status;
}

[[nodiscard]] static kry_status set_up(kry_context ctx, const Structure *structure, Transposed *transposed) {
  static const char call[] = "kry_mat_mult_transpose";
  kry_layout columns = structure->shape.columns;
  const Comm *comm = comm_for(ctx, columns);
  kry_status status =
      transposed ? transpose_block(&structure->own, kry_layout_local_rows(columns), OWN, transposed) : out_of_memory();
  if (status == KRY_OK && comm->ranks > 1)
    status = transpose_block(&structure->ghost, structure->ghost_count, GHOST, transposed);
  KRY_TRY(comm_agree(comm, status));
  if (comm->ranks == 1 || !transposed) return status;
  KRY_TRY(comm_all_reduce(comm, transposed->all_pieces, BLOCKS, MPI_INT64_T, MPI_SUM));
  KRY_TRY(layout_line_up(comm, structure->ghost_count, structure->shape.rows, &transposed->of_ghosts));
  return route_create(ctx, call, structure->ghost_count, (Side){"the ghosts", transposed->of_ghosts},
                      (Side){"the columns", columns, structure->ghosts}, &transposed->to_owners);
}

[[nodiscard]] static kry_status find_transposed(kry_context ctx, Structure *structure, const Transposed **transposed) {
  kry_status status = KRY_OK;
  pthread_mutex_lock(&structure->lock);
  if (!structure->transposed.data) {
    Transposed *made = calloc(1, sizeof *made);
    status = set_up(ctx, structure, made);
    if (status == KRY_OK)
      structure->transposed = (Extra){made, transposed_free};
    else
      transposed_free(made);
  }
  *transposed = structure->transposed.data;
  pthread_mutex_unlock(&structure->lock);
  return status;
}

[[nodiscard]] static kry_status multiply_block(kry_context ctx, kry_mat A, const Transposed *transposed, int k, View x,
                                               View y) {
  Factor factor = {&transposed->blocks[k], NULL, A->values, (int)transposed->piece_counts[k],
                   transposed->all_pieces[k] > 0};
  return factor_multiply(ctx, &factor, x, NULL, y);
}

kry_status multiply_transposed(kry_context ctx, kry_mat A, View x, View y) {
  const Transposed *transposed = NULL;
  KRY_TRY(find_transposed(ctx, A->structure, &transposed));
  if (!transposed) return out_of_memory();
  if (!transposed->of_ghosts) return multiply_block(ctx, A, transposed, OWN, x, y);

  Buffer *for_others = NULL;
  KRY_TRY(buffer_create_vector(transposed->of_ghosts, A->type, x.constant[COLUMNS], &for_others));
  kry_status status = multiply_block(ctx, A, transposed, GHOST, x, view_whole(for_others));
  if (status == KRY_OK) status = multiply_block(ctx, A, transposed, OWN, x, y);
  if (status == KRY_OK)
    status = route_follow(ctx, &multiplying, &transposed->to_owners, KRY_ADD, view_whole(for_others), y);
  buffer_unuse(for_others);
  return status;
}
