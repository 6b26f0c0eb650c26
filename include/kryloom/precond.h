// Preconditioners, which a user's own method can apply too. docs/solvers.md lists them, with their options.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_pc_s *kry_pc;

// Collective. Builds one for a square matrix, with the settings that the context's options give; a NULL type picks what
// suits it. It waits for the values, also when a recording is open. KRY_ERR_PRECONDITIONER says that this matrix does
// not allow it, on any rank.
KRY_API kry_status kry_pc_create(kry_context ctx, const char *type, kry_mat P, kry_pc *pc);
// The same, from the options with a prefix such as "sub_".
KRY_API kry_status kry_pc_create_prefixed(kry_context ctx, const char *prefix, const char *type, kry_mat P, kry_pc *pc);

// The user's own. Each function makes Kryloom calls on `ctx`, which may be recording. r and z share no entries,
// and have as many columns as the solve.
typedef struct {
  void *data;
  kry_status (*apply)(kry_context ctx, void *data, kry_vec r, kry_vec z);
  // The rest may be NULL.
  kry_status (*apply_transpose)(kry_context ctx, void *data, kry_vec r, kry_vec z);
  kry_status (*refresh)(kry_context ctx, void *data); // before each solve that does not reuse it
  void (*destroy)(void *data);                        // as for a shell matrix: not before its tasks have run
} kry_pc_shell;

KRY_API kry_status kry_pc_create_shell_sized(const kry_pc_shell *shell, size_t size, kry_pc *pc);
static inline kry_status kry_pc_create_shell(const kry_pc_shell *shell, kry_pc *pc) {
  return kry_pc_create_shell_sized(shell, sizeof *shell, pc);
}

// Takes another reference, which one more kry_pc_destroy gives up. Returns pc.
KRY_API kry_pc kry_pc_retain(kry_pc pc);
KRY_API void kry_pc_destroy(kry_pc pc);

KRY_API const char *kry_pc_type(kry_pc pc);
// Whether it computes in single precision, by its matrix or -pc_precision. False for a shell.
KRY_API bool kry_pc_is_single(kry_pc pc);
// Why gamg, which a NULL type had picked, gave way to jacobi; or NULL.
KRY_API const char *kry_pc_fallback_reason(kry_pc pc);
// The names of the types, from 0, and then NULL.
KRY_API const char *kry_pc_type_name(int number);
// The name of the preconditioner that `type` selects for P, without building it. Collective if `type` is NULL.
KRY_API kry_status kry_pc_select(kry_context ctx, const char *type, kry_mat P, const char **name);
// Prints the settings, on rank 0.
KRY_API kry_status kry_pc_view(kry_context ctx, kry_pc pc);

// Collective. Takes the values of P if they may be new, redoing only numbers; a new pattern builds it again. It does
// not wait, so it checks nothing: Jacobi drops a row whose diagonal has become zero, and a zero pivot gives Inf or NaN.
KRY_API kry_status kry_pc_refresh(kry_context ctx, kry_pc pc);
// Collective. z = M^-1 r, for any number of columns, and in either precision. r may be z.
KRY_API kry_status kry_pc_apply(kry_context ctx, kry_pc pc, kry_vec r, kry_vec z);
// Collective. Builds a preconditioner of P^T, which is then refreshed with this one. It waits for the values.
// Call it before recording a graph that refreshes, if the transpose is used outside that graph.
KRY_API kry_status kry_pc_set_up_transpose(kry_context ctx, kry_pc pc);
// The same as kry_pc_apply by that, which it builds if need be.
KRY_API kry_status kry_pc_apply_transpose(kry_context ctx, kry_pc pc, kry_vec r, kry_vec z);

// Collective, and can be recorded. Estimates the least and the greatest eigenvalue of M^-1 A, from inside, into the 2 x
// 1 KRY_F64 `extremes`. It takes up to `steps` (1 to 1000) of conjugate gradients, so both should be Hermitian.
KRY_API kry_status kry_pc_estimate_spectrum(kry_context ctx, kry_pc pc, kry_mat A, int64_t steps, kry_scalar extremes);

#ifdef __cplusplus
}
#endif
