// The kinds of preconditioner. Like the solvers, they are written on the public API alone.
#pragma once

#include <kryloom.h>

// What one is built from. Its context is not recording.
typedef struct {
  kry_context ctx;
  const char *prefix;
  kry_mat P;
  bool is_a_guess; // nobody asked for this type, so it should give up on a matrix that does not suit it
} Source;

typedef struct {
  const char *name;
  size_t size; // of its data, which starts as zeros
  // Any may be NULL but `apply`. `destroy` also follows a build that failed.
  kry_status (*build)(const Source *source, void *data);
  kry_status (*refresh)(kry_context ctx, kry_mat P, void *data); // it does not wait
  kry_status (*apply)(kry_context ctx, void *data, kry_vec r, kry_vec z);
  void (*destroy)(void *data);
  kry_status (*view)(kry_context ctx, void *data);
  bool is_local;     // it is applied to views of the rank's rows
  bool is_symmetric; // it is its own transpose
} PcType;

extern const PcType pc_jacobi, pc_pbjacobi, pc_sor, pc_ilu, pc_icc, pc_lu, pc_bjacobi, pc_asm, pc_poly, pc_ksp, pc_gamg;

// Collective, and wait. The second gives jacobi or none.
[[nodiscard]] kry_status choose_type(kry_context ctx, kry_mat P, const char **name);
[[nodiscard]] kry_status choose_simple_type(kry_context ctx, kry_mat P, const char **name);
// Collective, and waits. The first row whose diagonal is zero, or -1.
[[nodiscard]] kry_status find_zero_diagonal(kry_context ctx, kry_mat P, int64_t *row);
// kry_context_agree, unless the matrix is private.
[[nodiscard]] kry_status agree_on(kry_context ctx, kry_mat P, kry_status status);
// An option of the source's, which must lie in a range.
[[nodiscard]] kry_status read_count(const Source *source, const char *name, int64_t least, int64_t most,
                                    int64_t *value);

// Makes a work vector like `like`, but of that many columns, unless it is one. It starts as NULL.
[[nodiscard]] kry_status fit_work(kry_context ctx, kry_vec like, int64_t columns, kry_vec *work);
[[nodiscard]] kry_status fit_work_on(kry_context ctx, kry_layout layout, kry_type type, int64_t columns, kry_vec *work);

double bytes_of_host_memory(void);

[[nodiscard]] static inline kry_status out_of_memory(void) {
  kry_error(KRY_ERR_MEMORY, "out of host memory");
  return KRY_ERR_MEMORY;
}
