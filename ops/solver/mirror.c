#include "ops/solver/mirror.h"

uint64_t pattern_version(kry_mat A) {
  kry_mat_info info = {0};
  kry_mat_get_info(A, &info);
  return info.pattern_version;
}

[[nodiscard]] static kry_status multiply(kry_context ctx, void *A, kry_vec x, kry_vec y) {
  return kry_mat_mult_transpose(ctx, A, x, y);
}

[[nodiscard]] static kry_status multiply_adjoint(kry_context ctx, void *A, kry_vec x, kry_vec y) {
  return kry_mat_mult_adjoint(ctx, A, x, y);
}

[[nodiscard]] static kry_status create(kry_context ctx, MirrorKind kind, kry_mat A, kry_mat *made) {
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(A, &info));
  if (kind >= MIRROR_SINGLE) {
    if (info.is_shell)
      return kry_error(KRY_ERR_UNSUPPORTED, "a shell matrix cannot be given another precision (-ksp_precision)");
    return kry_mat_convert(
        ctx, A, kry_type_in(kry_mat_type(A), kind == MIRROR_SINGLE ? KRY_PRECISION_SINGLE : KRY_PRECISION_DOUBLE),
        made);
  }
  if (kind == MIRROR_FOLDED) return kry_mat_fold(ctx, A, made);
  if (info.is_shell) {
    kry_mat_shell shell = {A, kind == MIRROR_TRANSPOSE ? multiply : multiply_adjoint};
    return kry_mat_create_shell(ctx, kry_mat_column_layout(A), kry_mat_row_layout(A), kry_mat_type(A), &shell, made);
  }
  return kind == MIRROR_TRANSPOSE ? kry_mat_transpose(ctx, A, made) : kry_mat_adjoint(ctx, A, made);
}

void mirror_clear(Mirror *mirror) {
  kry_mat_destroy(mirror->matrix);
  *mirror = (Mirror){0};
}

kry_status mirror_update(kry_context ctx, kry_context aside, MirrorKind kind, kry_mat source, Mirror *mirror) {
  if (mirror->pattern_version != pattern_version(source)) mirror_clear(mirror);
  if (!mirror->matrix) {
    *mirror = (Mirror){NULL, kry_mat_version(source), pattern_version(source)};
    KRY_TRY(create(aside, kind, source, &mirror->matrix));
  }
  bool has_changed = false;
  KRY_TRY(kry_mat_has_changed(ctx, source, &mirror->version, &has_changed));
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(source, &info));
  if (!has_changed || info.is_shell) return KRY_OK;
  return kind >= MIRROR_SINGLE ? kry_mat_copy(ctx, source, mirror->matrix) : kry_mat_refresh(ctx, mirror->matrix);
}
