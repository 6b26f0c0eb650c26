// A folded matrix: a shell that multiplies with another's values, and a pattern that spares it those below the
// diagonal.
#include <stdlib.h>
#include <string.h>

#include <kryloom/derive.h>

#include "ops/matrix/fold_rows.h"
#include "ops/matrix/launches.h"
#include "ops/matrix/mult.h"
#include "ops/sparse/folds.h"

typedef struct {
  kry_mat A;
  uint64_t structure_id;
  Buffer *mirrored; // NULL if A's storage does not fold
  SparseBlock own;  // each slice with the list that suits its values
} Folded;

static inline void choose_lists(const Block *operands, int entry_words, int64_t first, int64_t end) {
  const Pattern *mirrored = operands[FOLD_MIRRORED].data;
  Slice *chosen = (Slice *)((Pattern *)operands[FOLD_CHOSEN].data + 1);
  for (int64_t number = first / SLICE_ROWS; number * SLICE_ROWS < end; number++) {
    Slice slice = pattern_slices(mirrored)[number];
    bool stays = true;
    for (int lane = 0; lane < SLICE_ROWS && stays && slice.form == BANDED; lane++)
      stays = lane_is_mirrored(mirrored, slice, lane, operands[FOLD_VALUES].data, entry_words);
    if (!stays) chosen[number] = with_own_values(slice);
  }
}

// Flattened, so that the commonest size is a constant in its loop.
__attribute__((flatten)) static void choose_part(void *argument, int part, int parts) {
  const Block *operands = argument;
  int rows = ((const Pattern *)operands[FOLD_MIRRORED].data)->rows;
  int64_t first = part_start(rows, part, parts), end = part_start(rows, part + 1, parts);
  int entry_words = type_size(operands[FOLD_VALUES].type) / (int)sizeof(unsigned);
  if (first == end) return;
  if (entry_words == 2)
    choose_lists(operands, 2, first, end);
  else
    choose_lists(operands, entry_words, first, end);
}

[[nodiscard]] static kry_status choose_on_cpu(const OpaqueCall *call) {
  const Block *operands = call->operands;
  memcpy(operands[FOLD_CHOSEN].data, operands[FOLD_MIRRORED].data, operands[FOLD_CHOSEN].rows * sizeof(int32_t));
  team_run(team_parts_for(((const Pattern *)operands[FOLD_MIRRORED].data)->rows), choose_part, (void *)operands);
  return KRY_OK;
}

[[nodiscard]] static kry_status refresh(kry_context ctx, const char *name, void *data) {
  static const Operation choosing = {
      .name = "kry_mat_fold", .kind = NODE_OPAQUE, .on_cpu = choose_on_cpu, .library = IF_CUDA(launch_fold)};
  const Folded *folded = data;
  KRY_TRY(check_source(ctx, name, folded->A, folded->structure_id));
  if (!folded->mirrored) return KRY_OK;
  Call call;
  call_begin(&call, ctx, &choosing);
  call_view(&call, "B", view_whole(folded->mirrored), KRY_READ, ROLE_OTHER);
  call_view(&call, "B", view_whole(folded->own.pattern), KRY_WRITE, ROLE_OTHER);
  call_view(&call, "A", folded->A->values->view, KRY_READ, ROLE_ANY_ROW);
  return call_submit(&call);
}

[[nodiscard]] static kry_status multiply(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  const Folded *folded = data;
  bool has_its_pattern = folded->A->structure->id == folded->structure_id;
  bool folds = folded->mirrored && has_its_pattern && kry_vec_column_count(x) == 1;
  return multiply_with_block(ctx, folded->A, folds ? &folded->own : NULL, x, y);
}

[[nodiscard]] static kry_status multiply_transpose(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  return kry_mat_mult_transpose(ctx, ((const Folded *)data)->A, x, y);
}

static uint64_t version(void *data) {
  return kry_mat_version(((const Folded *)data)->A);
}

static void destroy(void *data) {
  Folded *folded = data;
  buffer_unuse(folded->mirrored);
  buffer_unuse(folded->own.pattern);
  kry_mat_destroy(folded->A);
  free(folded);
}

[[nodiscard]] static kry_status create(kry_mat A, bool folds, kry_mat *B) {
  *B = matrix_new(A->rows, A->columns, A->type);
  Folded *folded = *B ? malloc(sizeof *folded) : NULL;
  if (!folded) return out_of_memory();
  const SparseBlock *own = &A->structure->own;
  *folded = (Folded){kry_mat_retain(A), A->structure->id, .own = {NULL, own->storage, FOLDED, own->is_uneven}};
  (*B)->shell =
      (kry_mat_shell){.data = folded, .mult = multiply, .mult_transpose = multiply_transpose, .destroy = destroy};
  (*B)->shell_version = version;
  (*B)->shell_refresh = refresh;
  return folds ? folds_create(own, &folded->mirrored, &folded->own.pattern) : KRY_OK;
}

kry_status kry_mat_fold(kry_context ctx, kry_mat A, kry_mat *B) {
  KRY_TRY(kry_context_refuse(ctx, begin_with(ctx, __func__, "A", A)));
  const Comm *comm = comm_for(ctx, A->rows);
  kry_status status = comm_agree(comm, B ? check_equal_layouts(__func__, A) : missing(__func__, "the result"));
  // All ranks must record the same nodes.
  int folds = can_fold(&A->structure->own);
  if (status == KRY_OK) status = comm_all_reduce(comm, &folds, 1, MPI_INT, MPI_MIN);
  kry_mat made = NULL;
  if (status == KRY_OK) status = comm_agree(comm, create(A, folds, &made));
  if (status == KRY_OK) status = refresh(ctx, __func__, made->shell.data);
  return matrix_hand_over(ctx, status, made, B);
}
