// A direct solve with a rank's diagonal block. KLU, of SuiteSparse, orders, pivots and factors on the host. The solves,
// and the factors of new values with the same pivots, run on the device.
#include <complex.h>
#include <klu.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/precond/factors.h"

enum { BYTES_FOR_AN_ENTRY = 100 }; // of the factors, while they are copied

static_assert(sizeof(SuiteSparse_long) == sizeof(int64_t), "KLU takes the patterns as they are");

// What KLU makes of the block, in double precision.
typedef struct {
  bool is_complex;
  HostPattern columns;
  double *values;
  klu_l_common common;
  klu_l_symbolic *symbolic;
  klu_l_numeric *numeric;
} Klu;

// The entries of L and then of U, of the block with its rows scaled.
typedef struct {
  int64_t *start[2], *row_of, *column_of;
  double *real, *imaginary, *row_scale;
  int64_t *rows, *columns;
  double complex *values;
} Entries;

[[nodiscard]] static kry_status export_columns(kry_context ctx, kry_mat block, Klu *klu) {
  kry_mat transposed = NULL, wide = NULL;
  kry_status status = kry_mat_transpose(ctx, block, &transposed);
  if (status == KRY_OK) status = kry_mat_convert(ctx, transposed, klu->is_complex ? KRY_C64 : KRY_F64, &wide);
  if (status == KRY_OK) status = host_pattern_of(ctx, wide, &klu->columns);
  if (status == KRY_OK)
    klu->values = calloc(klu->columns.start[klu->columns.rows] + 1, (klu->is_complex ? 2 : 1) * sizeof(double));
  if (status == KRY_OK)
    status = klu->values ? kry_mat_export_csr(ctx, wide, &(kry_csr){.values = klu->values, .index_bits = 64})
                         : out_of_memory();
  kry_mat_destroy(transposed);
  kry_mat_destroy(wide);
  return status;
}

[[nodiscard]] static kry_status factor(int64_t first_row, Klu *klu) {
  const HostPattern *columns = &klu->columns;
  klu_l_defaults(&klu->common);
  klu->common.btf = false; // so that there are just two factors
  klu->symbolic = klu_l_analyze(columns->rows, columns->start, columns->column_of, &klu->common);
  if (!klu->symbolic) return out_of_memory();
  KRY_TRY(check_factor_size("lu", klu->symbolic->lnz + klu->symbolic->unz, BYTES_FOR_AN_ENTRY));
  klu->numeric = (klu->is_complex ? klu_zl_factor : klu_l_factor)(columns->start, columns->column_of, klu->values,
                                                                  klu->symbolic, &klu->common);
  if (klu->common.status == KLU_SINGULAR)
    return kry_error(KRY_ERR_PRECONDITIONER,
                     "lu: the matrix is singular; there is no pivot for column or row %lld (counting from 0)",
                     (long long)first_row + klu->common.singular_col);
  return klu->numeric ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status extract(Klu *klu, Entries *e) {
  int64_t n = klu->columns.rows, in_L = klu->numeric->lnz, count = in_L + klu->numeric->unz;
  *e = (Entries){{calloc(n + 1, sizeof(int64_t)), calloc(n + 1, sizeof(int64_t))},
                 calloc(count, sizeof(int64_t)),
                 calloc(count, sizeof(int64_t)),
                 calloc(count, sizeof(double)),
                 calloc(count, sizeof(double)),
                 calloc(n, sizeof(double)),
                 calloc(n, sizeof(int64_t)),
                 calloc(n, sizeof(int64_t)),
                 calloc(count, sizeof(double complex))};
  if (!e->start[0] || !e->start[1] || !e->row_of || !e->column_of || !e->real || !e->imaginary || !e->row_scale ||
      !e->rows || !e->columns || !e->values)
    return out_of_memory();
  if (klu->is_complex)
    klu_zl_extract(klu->numeric, klu->symbolic, e->start[0], e->row_of, e->real, e->imaginary, e->start[1],
                   e->row_of + in_L, e->real + in_L, e->imaginary + in_L, NULL, NULL, NULL, NULL, e->rows, e->columns,
                   e->row_scale, NULL, &klu->common);
  else
    klu_l_extract(klu->numeric, klu->symbolic, e->start[0], e->row_of, e->real, e->start[1], e->row_of + in_L,
                  e->real + in_L, NULL, NULL, NULL, e->rows, e->columns, e->row_scale, NULL, &klu->common);

  // Undoes the scaling, and drops L's diagonal.
  for (int64_t column = 0; column < 2 * n; column++) {
    bool is_upper = column >= n;
    const int64_t *start = e->start[is_upper] + column % n;
    for (int64_t at = start[0] + is_upper * in_L; at < start[1] + is_upper * in_L; at++) {
      double scale = e->row_scale[e->row_of[at]] / (is_upper ? 1 : e->row_scale[column]);
      e->column_of[at] = !is_upper && e->row_of[at] == column ? -1 : column % n;
      e->values[at] = scale * CMPLX(e->real[at], e->imaginary[at]);
    }
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status store(kry_context ctx, int64_t count, const Entries *entries, Factors *factors) {
  kry_layout layout = kry_mat_row_layout(factors->block);
  kry_type type = kry_mat_type(factors->block);
  kry_vec wide = NULL, values = NULL;
  KRY_TRY(factors_renumber(ctx, entries->rows, entries->columns, factors));
  KRY_TRY(
      kry_mat_create_coo(ctx, layout, layout, type, count, entries->row_of, entries->column_of, 0, &factors->filled));
  KRY_TRY(kry_mat_copy(ctx, factors->renumbered, factors->filled)); // finds the way for later values
  kry_status status = kry_vec_create(ctx, kry_mat_coo_layout(factors->filled), KRY_C64, 1, &wide);
  if (status == KRY_OK) status = kry_vec_create(ctx, kry_mat_coo_layout(factors->filled), type, 1, &values);
  if (status == KRY_OK && count > 0) status = kry_vec_set_values(ctx, entries->values, wide);
  if (status == KRY_OK) status = kry_vec_convert(ctx, wide, values);
  if (status == KRY_OK) status = kry_mat_set_coo_values(ctx, KRY_INSERT, values, factors->filled);
  kry_vec_destroy(wide);
  kry_vec_destroy(values);
  KRY_TRY(status);
  return factors_make_triangles(ctx, KRY_TRIANGLE_LOWER | KRY_TRIANGLE_UNIT, factors);
}

[[nodiscard]] static kry_status build(const Source *source, void *data) {
  Factors *factors = data;
  KRY_TRY(factors_begin(source, factors));
  Klu klu = {kry_type_real(kry_mat_type(source->P)) != kry_mat_type(source->P)};
  Entries e = {0};
  kry_status status = export_columns(source->ctx, factors->block, &klu);
  if (status == KRY_OK && klu.columns.rows > 0)
    status = factor(kry_layout_first_row(kry_mat_row_layout(source->P)), &klu);
  if (status == KRY_OK && klu.numeric) status = extract(&klu, &e);
  int64_t count = klu.numeric ? klu.numeric->lnz + klu.numeric->unz : 0;
  (klu.is_complex ? klu_zl_free_numeric : klu_l_free_numeric)(&klu.numeric, &klu.common);
  klu_l_free_symbolic(&klu.symbolic, &klu.common);
  host_pattern_free(&klu.columns);
  free(klu.values);
  if (status == KRY_OK) status = store(source->ctx, count, &e, factors);
  void *const arrays[] = {e.start[0],  e.start[1],  e.row_of, e.column_of, e.real,
                          e.imaginary, e.row_scale, e.rows,   e.columns,   e.values};
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) free(arrays[k]);
  return status;
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  const Factors *factors = data;
  KRY_TRY(factors_refresh_matrices(ctx, factors));
  KRY_TRY(factors_refresh_triangles(ctx, factors));
  KRY_TRY(kry_vec_set(ctx, kry_real(0), factors->work));
  return kry_triangle_factor(ctx, factors->work, factors->L, factors->U, factors->work);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *factors, kry_vec r, kry_vec z) {
  return factors_solve(ctx, factors, NULL, r, z);
}

static void destroy(void *factors) {
  factors_free(factors);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *factors) {
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(factors_matrix(factors), &info));
  printf("  factored by KLU, on the CPU; on rank 0: entries=%lld\n", (long long)info.entries);
  return KRY_OK;
}

const PcType pc_lu = {"lu", sizeof(Factors), build, refresh, apply, destroy, view, .is_local = true};
