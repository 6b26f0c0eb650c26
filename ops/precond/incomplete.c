// Incomplete LU and Cholesky factors of a rank's diagonal block. The second is the first, of the upper triangle and its
// mirror image.
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/precond/fill.h"

enum { MAX_LEVELS = 1000, MAX_SHIFTS = 40 };

typedef enum { SHIFT_NONE, SHIFT_NONZERO, SHIFT_POSITIVE_DEFINITE } ShiftType;

static const char *const shift_types[] = {"none", "nonzero", "positive_definite", NULL};

typedef struct {
  Factors factors; // its work vector takes the pivots
  int64_t levels;
  int shift_type;
  double first_shift;
  kry_vec weights; // what shifts and pivots are relative to
  kry_scalar shift, least, is_sound;
} Incomplete;

[[nodiscard]] static kry_status read_options(const Source *source, Incomplete *pc) {
  kry_option_name amount = kry_prefixed(source->prefix, "-pc_factor_shift_amount");
  pc->first_shift = 1e-3;
  KRY_TRY(read_count(source, "-pc_factor_levels", 0, MAX_LEVELS, &pc->levels));
  KRY_TRY(kry_options_get_choice(source->ctx, kry_prefixed(source->prefix, "-pc_factor_shift_type").text, shift_types,
                                 &pc->shift_type));
  KRY_TRY(kry_options_get_real(source->ctx, amount.text, &pc->first_shift));
  return pc->first_shift > 0 ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "%s must be above 0", amount.text);
}

// The matrix is copied into the larger pattern only if there is one.
[[nodiscard]] static kry_status add_fill(kry_context ctx, int levels, Factors *factors) {
  HostPattern pattern = {0}, filled = {0};
  kry_layout layout = kry_mat_row_layout(factors->block);
  kry_type type = kry_mat_type(factors->block);
  kry_status status = host_pattern_of(ctx, factors->block, &pattern);
  if (status == KRY_OK) status = fill_by_levels(&pattern, levels, &filled);
  if (status == KRY_OK && filled.start[filled.rows] > pattern.start[pattern.rows]) {
    void *zeros = calloc(filled.start[filled.rows], kry_type_size(type));
    status =
        zeros ? kry_mat_create_csr(ctx, layout, layout, type, filled.start, filled.column_of, zeros, &factors->filled)
              : out_of_memory();
    if (status == KRY_OK) status = kry_mat_copy(ctx, factors->block, factors->filled);
    free(zeros);
  }
  host_pattern_free(&pattern);
  host_pattern_free(&filled);
  return status;
}

// The moduli of the diagonal, or where that is zero their greatest, or 1.
[[nodiscard]] static kry_status find_weights(kry_context ctx, const Incomplete *pc) {
  kry_formula formula = NULL;
  KRY_TRY(kry_mat_get_diagonal(ctx, factors_matrix(&pc->factors), pc->weights));
  KRY_TRY(kry_vec_norm_infinity(ctx, pc->weights, pc->least));
  KRY_TRY(kry_formula_create("w = w ? abs(w) : most ? most : 1", &formula));
  kry_status status = kry_formula_apply(
      ctx, formula, 2, (kry_binding[]){kry_bind_vec("w", pc->weights), kry_bind_scalar("most", pc->least)});
  kry_formula_destroy(formula);
  return status;
}

static double least_pivot(const Incomplete *pc) {
  return kry_type_real(kry_vec_type(pc->weights)) == KRY_F32 ? FLT_EPSILON : DBL_EPSILON;
}

// Leaves the pivots, as they are judged, in the work vector.
[[nodiscard]] static kry_status factor(kry_context ctx, const Incomplete *pc) {
  const Factors *factors = &pc->factors;
  KRY_TRY(factors_refresh_triangles(ctx, factors));
  KRY_TRY(kry_vec_axpby(ctx, pc->shift, pc->weights, kry_real(0), factors->work));
  KRY_TRY(kry_triangle_factor(ctx, factors->work, factors->L, factors->U, factors->work));
  KRY_TRY(kry_vec_pointwise_divide(ctx, factors->work, pc->weights, factors->work));
  return pc->shift_type == SHIFT_POSITIVE_DEFINITE ? KRY_OK : kry_vec_abs(ctx, factors->work);
}

// Ranks need different numbers of tries, which a recording of the caller's does not allow. There the shift stays.
[[nodiscard]] static kry_status factor_with_shifts(kry_context ctx, const Incomplete *pc) {
  KRY_TRY(find_weights(ctx, pc));
  if (pc->shift_type == SHIFT_NONE || kry_context_is_recording(ctx)) return factor(ctx, pc);
  KRY_TRY(kry_scalar_copy(ctx, kry_real(0), pc->shift));
  // Outside the loop, so that it overwrites the marks of an earlier failure.
  KRY_TRY(factor(ctx, pc));
  kry_loop_begin(ctx, MAX_SHIFTS);
  kry_vec_min(ctx, pc->factors.work, pc->least, kry_no_scalar());
  kry_scalar_less(ctx, kry_real(least_pivot(pc)), pc->least, pc->is_sound);
  kry_loop_break_if(ctx, pc->is_sound);
  kry_scalar_add(ctx, pc->shift, pc->shift, pc->shift);
  kry_scalar_max(ctx, pc->shift, kry_real(pc->first_shift), pc->shift);
  // The recording keeps the first error, and kry_loop_end returns it.
  (void)factor(ctx, pc);
  return kry_loop_end(ctx);
}

[[nodiscard]] static kry_status check_pivots(const Source *source, const char *name, const Incomplete *pc) {
  kry_layout layout = kry_vec_layout(pc->weights);
  int64_t rows = kry_layout_rows(layout), row = 0;
  kry_vec real_parts = NULL;
  double *pivots = calloc(rows + 1, sizeof *pivots);
  kry_status status = pivots ? kry_vec_create(source->ctx, layout, KRY_F64, 1, &real_parts) : out_of_memory();
  if (status == KRY_OK) status = kry_vec_convert(source->ctx, pc->factors.work, real_parts);
  if (status == KRY_OK) status = kry_vec_get_values(source->ctx, real_parts, pivots);
  while (status == KRY_OK && row < rows && pivots[row] > least_pivot(pc) && pivots[row] <= DBL_MAX) row++;
  kry_vec_destroy(real_parts);
  free(pivots);
  if (status != KRY_OK || row == rows) return status;
  return kry_error(KRY_ERR_PRECONDITIONER, "%s: the pivot is zero or not finite in row %lld (counting from 0)%s", name,
                   (long long)row + kry_layout_first_row(kry_mat_row_layout(source->P)),
                   pc->shift_type == SHIFT_NONE ? "; -pc_factor_shift_type nonzero may help" : "");
}

[[nodiscard]] static kry_status build(const Source *source, const char *name, unsigned lower, Incomplete *pc) {
  kry_context ctx = source->ctx;
  KRY_TRY(read_options(source, pc));
  KRY_TRY(factors_begin(source, &pc->factors));
  KRY_TRY(add_fill(ctx, (int)pc->levels, &pc->factors));
  KRY_TRY(factors_make_triangles(ctx, lower | KRY_TRIANGLE_UNIT, &pc->factors));
  KRY_TRY(kry_vec_duplicate(ctx, pc->factors.work, &pc->weights));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &pc->shift));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &pc->least));
  KRY_TRY(kry_scalar_create(ctx, KRY_BOOL, &pc->is_sound));
  KRY_TRY(kry_scalar_copy(ctx, kry_real(0), pc->shift));
  KRY_TRY(factor_with_shifts(ctx, pc));
  return check_pivots(source, name, pc);
}

[[nodiscard]] static kry_status build_ilu(const Source *source, void *data) {
  return build(source, "ilu", KRY_TRIANGLE_LOWER, data);
}

[[nodiscard]] static kry_status build_icc(const Source *source, void *data) {
  ((Incomplete *)data)->shift_type = SHIFT_POSITIVE_DEFINITE;
  return build(source, "icc", KRY_TRIANGLE_UPPER | KRY_TRIANGLE_ADJOINT, data);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  const Incomplete *pc = data;
  KRY_TRY(factors_refresh_matrices(ctx, &pc->factors));
  return factor_with_shifts(ctx, pc);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  return factors_solve(ctx, &((Incomplete *)data)->factors, NULL, r, z);
}

static void destroy(void *data) {
  Incomplete *pc = data;
  factors_free(&pc->factors);
  kry_vec_destroy(pc->weights);
  kry_scalar_destroy(pc->shift);
  kry_scalar_destroy(pc->least);
  kry_scalar_destroy(pc->is_sound);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *data) {
  const Incomplete *pc = data;
  kry_mat_info info;
  double shift = 0;
  KRY_TRY(kry_mat_get_info(factors_matrix(&pc->factors), &info));
  KRY_TRY(kry_scalar_get_real(ctx, pc->shift, &shift));
  printf("  levels=%lld, shift type %s; on rank 0: entries=%lld, shift=%g\n", (long long)pc->levels,
         shift_types[pc->shift_type], (long long)info.entries, shift);
  return KRY_OK;
}

const PcType pc_ilu = {"ilu", sizeof(Incomplete), build_ilu, refresh, apply, destroy, view, .is_local = true};
const PcType pc_icc = {"icc", sizeof(Incomplete), build_icc, refresh, apply, destroy, view, .is_local = true};
