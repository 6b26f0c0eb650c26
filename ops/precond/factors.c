#include "ops/precond/factors.h"

#include <stdlib.h>

kry_status host_pattern_of(kry_context ctx, kry_mat private_matrix, HostPattern *pattern) {
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(private_matrix, &info));
  *pattern =
      (HostPattern){info.rows, calloc(info.rows + 1, sizeof(int64_t)), calloc(info.entries + 1, sizeof(int64_t))};
  if (!pattern->start || !pattern->column_of) return out_of_memory();
  return kry_mat_export_csr(ctx, private_matrix,
                            &(kry_csr){pattern->start, pattern->column_of, NULL, KRY_MEMORY_HOST, 64, 0});
}

void host_pattern_free(HostPattern *pattern) {
  free(pattern->start);
  free(pattern->column_of);
  *pattern = (HostPattern){0};
}

kry_status check_factor_size(const char *name, double entries, int bytes_for_an_entry) {
  const int most_entries = INT32_MAX - (1 << 22);
  if (entries > most_entries)
    return kry_error(KRY_ERR_PRECONDITIONER, "%s: the factors would have %.2g entries on a rank, and the limit is %d",
                     name, entries, most_entries);
  double memory = bytes_of_host_memory();
  if (entries * bytes_for_an_entry <= memory) return KRY_OK;
  return kry_error(KRY_ERR_PRECONDITIONER,
                   "%s: factors of %.2g entries need about %.3g GB, and this machine has %.3g GB", name, entries,
                   1e-9 * entries * bytes_for_an_entry, 1e-9 * memory);
}

kry_status factors_begin(const Source *source, Factors *factors) {
  factors->is_copy = kry_layout_ranks(kry_mat_row_layout(source->P)) > 1;
  if (factors->is_copy)
    KRY_TRY(kry_mat_local_block(source->ctx, source->P, KRY_BLOCK_DIAGONAL, &factors->block));
  else
    factors->block = kry_mat_retain(source->P);
  return kry_vec_create(source->ctx, kry_mat_row_layout(factors->block), kry_mat_type(source->P), 1, &factors->work);
}

kry_status factors_renumber(kry_context ctx, const int64_t *rows, const int64_t *columns, Factors *factors) {
  kry_layout layout = kry_mat_row_layout(factors->block);
  int64_t count = kry_layout_rows(layout);
  KRY_TRY(kry_mat_private_submatrix(ctx, factors->block, count, rows, count, columns, &factors->renumbered));
  KRY_TRY(kry_scatter_create(ctx, layout, layout, count, rows, NULL, &factors->into_order));
  return kry_scatter_create(ctx, layout, layout, count, NULL, columns, &factors->out_of_order);
}

static kry_mat before_filling(const Factors *factors) {
  return factors->renumbered ? factors->renumbered : factors->block;
}

kry_mat factors_matrix(const Factors *factors) {
  return factors->filled ? factors->filled : before_filling(factors);
}

kry_status factors_make_triangles(kry_context ctx, unsigned lower, Factors *factors) {
  KRY_TRY(kry_triangle_create(ctx, factors_matrix(factors), lower, &factors->L));
  return kry_triangle_create(ctx, factors_matrix(factors), KRY_TRIANGLE_UPPER, &factors->U);
}

kry_status factors_refresh_matrices(kry_context ctx, const Factors *factors) {
  if (factors->is_copy) KRY_TRY(kry_mat_refresh(ctx, factors->block));
  if (factors->renumbered) KRY_TRY(kry_mat_refresh(ctx, factors->renumbered));
  return factors->filled ? kry_mat_copy(ctx, before_filling(factors), factors->filled) : KRY_OK;
}

kry_status factors_refresh_triangles(kry_context ctx, const Factors *factors) {
  KRY_TRY(kry_triangle_refresh(ctx, factors->L));
  return kry_triangle_refresh(ctx, factors->U);
}

kry_status factors_solve(kry_context ctx, Factors *factors, kry_vec middle, kry_vec r, kry_vec z) {
  kry_vec v = factors->into_order ? factors->work : z;
  if (kry_vec_column_count(v) != kry_vec_column_count(z)) {
    KRY_TRY(fit_work(ctx, v, kry_vec_column_count(z), &factors->ordered));
    v = factors->ordered;
  }
  if (factors->into_order) KRY_TRY(kry_scatter_apply(ctx, factors->into_order, KRY_FORWARD, KRY_INSERT, r, v));
  KRY_TRY(kry_triangle_solve(ctx, factors->L, factors->into_order ? v : r, v));
  if (middle) KRY_TRY(kry_vec_pointwise_multiply(ctx, middle, v, v));
  KRY_TRY(kry_triangle_solve(ctx, factors->U, v, v));
  return factors->into_order ? kry_scatter_apply(ctx, factors->out_of_order, KRY_FORWARD, KRY_INSERT, v, z) : KRY_OK;
}

void factors_free(Factors *factors) {
  kry_triangle_destroy(factors->L);
  kry_triangle_destroy(factors->U);
  kry_scatter_destroy(factors->into_order);
  kry_scatter_destroy(factors->out_of_order);
  kry_vec_destroy(factors->work);
  kry_vec_destroy(factors->ordered);
  kry_mat_destroy(factors->filled);
  kry_mat_destroy(factors->renumbered);
  kry_mat_destroy(factors->block);
}
