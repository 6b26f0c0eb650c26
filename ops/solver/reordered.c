#include "ops/solver/reordered.h"

#include "ops/solver/mirror.h"

[[nodiscard]] static kry_status create(kry_context ctx, kry_mat A, kry_mat P, unsigned order, Reordered *made) {
  KRY_TRY(kry_ordering_create(ctx, A, order, &made->ordering));
  KRY_TRY(kry_mat_reorder(ctx, made->ordering, A, &made->A));
  if (P != A) return kry_mat_reorder(ctx, made->ordering, P, &made->P);
  made->P = kry_mat_retain(made->A);
  return KRY_OK;
}

kry_status reordered_create(kry_context ctx, kry_mat A, kry_mat P, unsigned order, Reordered *reordered) {
  *reordered = (Reordered){.pattern_versions = {pattern_version(A), pattern_version(P)},
                           .versions = {kry_mat_version(A), kry_mat_version(P)}};
  kry_status status = create(ctx, A, P, order, reordered);
  if (status != KRY_OK) reordered_clear(reordered);
  return status;
}

void reordered_clear(Reordered *reordered) {
  kry_ordering_destroy(reordered->ordering);
  kry_mat_destroy(reordered->A);
  kry_mat_destroy(reordered->P);
  *reordered = (Reordered){0};
}

bool reordered_has_patterns_of(const Reordered *reordered, kry_mat A, kry_mat P) {
  return reordered->pattern_versions[0] == pattern_version(A) && reordered->pattern_versions[1] == pattern_version(P);
}

kry_status reordered_refresh(kry_context ctx, kry_mat A, kry_mat P, Reordered *reordered) {
  const kry_mat given[] = {A, P}, copies[] = {reordered->A, reordered->P};
  for (int k = 0; k < (P == A ? 1 : 2); k++) {
    bool has_changed = false;
    KRY_TRY(kry_mat_has_changed(ctx, given[k], &reordered->versions[k], &has_changed));
    if (has_changed) KRY_TRY(kry_mat_refresh(ctx, copies[k]));
  }
  return KRY_OK;
}
