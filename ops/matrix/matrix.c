// The life of a matrix, and what can be asked without reading its values.
#include "ops/matrix/matrix.h"

#include <stdlib.h>

#include <kryloom/derive.h>
#include <kryloom/locator.h>

kry_mat matrix_new(kry_layout rows, kry_layout columns, kry_type type) {
  kry_mat A = calloc(1, sizeof *A);
  if (!A) return NULL;
  A->references = 1;
  A->maker = pthread_self();
  A->rows = layout_retain(rows);
  A->columns = layout_retain(columns);
  A->type = type;
  matrix_set_numbering(rows, columns, A);
  return A;
}

void matrix_set_numbering(kry_layout rows, kry_layout columns, kry_mat A) {
  kry_layout_destroy(A->row_numbering);
  kry_layout_destroy(A->column_numbering);
  A->row_numbering = layout_retain(rows);
  A->column_numbering = layout_retain(columns);
}

kry_status values_create(kry_context ctx, kry_layout layout, kry_type type, NewEntries entries, kry_vec *values) {
  KRY_TRY(vector_create(ctx, "a matrix", layout, type, 1, entries, values));
  (*values)->view.buffer->holds_matrix = true;
  (*values)->view.buffer->is_watched = true;
  buffer_note_write((*values)->view.buffer);
  return KRY_OK;
}

kry_status matrix_on(kry_context ctx, Structure *structure, kry_type type, kry_mat *A) {
  *A = matrix_new(structure->shape.rows, structure->shape.columns, type);
  if (!*A) return out_of_memory();
  (*A)->structure = structure_retain(structure);
  if (structure->has_pieces) KRY_TRY(partial_sums_create(structure->piece_count, type, 1, &(*A)->partial_sums));
  return values_create(ctx, structure->of_values, type, ZEROED, &(*A)->values);
}

kry_status matrix_create(kry_context ctx, Shape shape, kry_type type, const Rows *rows, kry_mat *A) {
  const Comm *comm = comm_for(ctx, shape.rows);
  Structure *structure = NULL;
  KRY_TRY(structure_create(comm, shape, rows, &structure));
  kry_status status = comm_agree(comm, matrix_on(ctx, structure, type, A));
  structure_release(structure);
  return status;
}

kry_status matrix_hand_over(kry_context ctx, kry_status status, kry_mat made, kry_mat *A) {
  if (status == KRY_OK && A)
    *A = made;
  else
    kry_mat_destroy(made);
  return kry_context_refuse(ctx, status);
}

kry_mat kry_mat_retain(kry_mat A) {
  if (A) A->references++;
  return A;
}

static void free_matrix(kry_mat A) {
  kry_mat_detach(A);
  if (A->shell.destroy) A->shell.destroy(A->shell.data);
  kry_keeper_destroy(A->keeper);
  if (A->stash.data) A->stash.free(A->stash.data);
  gather_free(&A->from_coo);
  gather_free(&A->from_addend);
  buffer_unuse(A->partial_sums);
  kry_vec_destroy(A->values);
  kry_vec_destroy(A->modes);
  structure_release(A->structure);
  matrix_set_numbering(NULL, NULL, A);
  kry_layout_destroy(A->coo_layout);
  kry_layout_destroy(A->rows);
  kry_layout_destroy(A->columns);
  free(A);
}

void kry_mat_destroy(kry_mat A) {
  if (A && --A->references == 0) free_matrix(A);
}

void matrix_release_source(kry_mat source) {
  static thread_local kry_mat unwanted;
  static thread_local bool is_freeing;
  if (!source || --source->references > 0) return;
  source->next_unwanted = unwanted;
  unwanted = source;
  if (is_freeing) return;
  is_freeing = true;
  while (unwanted) {
    kry_mat A = unwanted;
    unwanted = A->next_unwanted;
    free_matrix(A);
  }
  is_freeing = false;
}

void kry_mat_detach(kry_mat B) {
  if (!B) return;
  if (B->recipe.data) B->recipe.free(B->recipe.data);
  B->recipe = (Extra){0};
  gather_free(&B->from_recipe);
}

kry_layout kry_mat_row_layout(kry_mat A) {
  return A ? A->rows : NULL;
}

kry_layout kry_mat_column_layout(kry_mat A) {
  return A ? A->columns : NULL;
}

kry_type kry_mat_type(kry_mat A) {
  return A ? A->type : KRY_F64;
}

kry_vec kry_mat_values(kry_mat A) {
  return A ? A->values : NULL;
}

kry_status kry_mat_get_info_sized(kry_mat A, kry_mat_info *info, size_t size) {
  if (!A || !info) return missing("kry_mat_get_info", A ? "info" : "A");
  const Structure *structure = A->structure;
  kry_mat_info known = {kry_layout_rows(A->rows), kry_layout_rows(A->columns), .block_size = 1, .is_shell = !structure};
  known.is_definite_shell = A->shell.is_definite;
  if (structure) {
    const Buffer *ghost = structure->ghost.pattern;
    known.entries = structure->entries;
    known.ranks_with_gpu_storage = structure->ranks_for_gpus;
    known.pattern_version = structure->id;
    known.local_entries = structure->local_entries;
    known.local_bytes =
        (int64_t)(A->values->view.buffer->bytes + structure->own.pattern->bytes + (ghost ? ghost->bytes : 0));
    known.diagonal_storage = structure->own.storage;
    known.off_diagonal_storage = ghost ? structure->ghost.storage : structure->shape.ghost.storage;
    known.block_size = max64(pattern_of(&structure->own)->block_size, 1);
  }
  kry_copy_sized(&known, sizeof known, info, size);
  return KRY_OK;
}

uint64_t version_of(Buffer *buffer) {
  // A window that could not be launched may hold a write.
  if (windows_launch_writers_of(buffer) != KRY_OK) buffer_note_write(buffer);
  return buffer->version;
}

const char *kry_mat_field_in(kry_mat A, kry_vec v) {
  return A && A->shell_field ? A->shell_field(A->shell.data, v) : NULL;
}

uint64_t kry_mat_version(kry_mat A) {
  if (A && A->shell_version) return A->shell_version(A->shell.data);
  return A && A->values ? version_of(A->values->view.buffer) : 0;
}

kry_status kry_mat_has_changed(kry_context ctx, kry_mat A, uint64_t *version, bool *has_changed) {
  KRY_TRY(kry_context_refuse(ctx, check_operator(ctx, __func__, "A", A)));
  if (!version || !has_changed) return kry_context_refuse(ctx, missing(__func__, version ? "has_changed" : "version"));
  *has_changed = true;
  if (kry_context_is_recording(ctx) || (!A->values && !A->shell_version)) return KRY_OK;
  uint64_t now = (uint64_t)max64((int64_t)kry_mat_version(A), (int64_t)buffers_version_of_failure());
  int differs = now != *version;
  KRY_TRY(comm_all_reduce(comm_for(ctx, A->rows), &differs, 1, MPI_INT, MPI_MAX));
  *has_changed = differs;
  *version = now;
  return KRY_OK;
}

kry_status kry_mat_get_ghosts(kry_mat A, int64_t *count, const int64_t **columns) {
  if (!A || !count || !columns) return null_argument(__func__);
  *count = A->structure ? A->structure->ghost_count : 0;
  *columns = A->structure ? A->structure->ghosts : NULL;
  return KRY_OK;
}

kry_status kry_mat_bind_to_cpu(kry_context ctx, bool is_bound, kry_mat A) {
  KRY_TRY(kry_context_refuse(ctx, check_matrix(ctx, __func__, "A", A)));
  return kry_vec_bind_to_cpu(ctx, is_bound, A->values);
}

bool kry_mat_is_bound_to_cpu(kry_mat A) {
  return kry_vec_is_bound_to_cpu(kry_mat_values(A));
}

kry_status kry_mat_get_offload_mask(kry_context ctx, kry_mat A, kry_offload_mask *mask) {
  KRY_TRY(kry_context_refuse(ctx, check_matrix(ctx, __func__, "A", A)));
  return mask ? kry_vec_get_offload_mask(ctx, A->values, mask) : missing(__func__, "mask");
}
