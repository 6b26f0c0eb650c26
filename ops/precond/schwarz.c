// Additive Schwarz, with a subdomain on each rank. Block Jacobi is the same without overlap.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/precond/nested.h"

enum { MAX_OVERLAP = 100 };

typedef enum { RESTRICTED, BASIC } Kind;

static const char *const kinds[] = {"restrict", "basic", NULL};

typedef struct {
  int64_t overlap;
  int kind;
  kry_mat matrix; // private
  kry_solver solver;
  // With overlap: into the subdomain, and from the rank's own rows in it.
  kry_scatter gather, own_rows;
  kry_vec r, z;
} Schwarz;

typedef struct {
  int64_t count, *rows; // ascending
} Subdomain;

static int by_value(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

// Adds the other ranks' columns in which `band` has entries.
[[nodiscard]] static kry_status add_neighbours(kry_mat band, Subdomain *subdomain) {
  int64_t count = 0, distinct = 0;
  const int64_t *ghosts = NULL;
  KRY_TRY(kry_mat_get_ghosts(band, &count, &ghosts));
  int64_t *rows = realloc(subdomain->rows, (subdomain->count + count + 1) * sizeof *rows);
  if (!rows) return out_of_memory();
  for (int64_t k = 0; k < count; k++) rows[subdomain->count + k] = ghosts[k];
  qsort(rows, subdomain->count + count, sizeof *rows, by_value);
  for (int64_t k = 0; k < subdomain->count + count; k++)
    if (distinct == 0 || rows[k] != rows[distinct - 1]) rows[distinct++] = rows[k];
  *subdomain = (Subdomain){distinct, rows};
  return KRY_OK;
}

[[nodiscard]] static kry_status find_subdomain(const Source *source, int64_t overlap, const Subdomain *own,
                                               Subdomain *subdomain) {
  kry_status status = agree_on(source->ctx, source->P, add_neighbours(source->P, subdomain));
  for (int64_t layer = 1; layer < overlap && status == KRY_OK; layer++) {
    kry_mat band = NULL;
    status = kry_mat_submatrix(source->ctx, source->P, subdomain->count, subdomain->rows, own->count, own->rows, &band);
    if (status == KRY_OK) status = agree_on(source->ctx, source->P, add_neighbours(band, subdomain));
    kry_mat_destroy(band);
  }
  return status;
}

[[nodiscard]] static kry_status create_objects(const Source *source, const Subdomain *subdomain, Subdomain *own,
                                               Schwarz *pc) {
  kry_context ctx = source->ctx;
  kry_layout whole = kry_mat_row_layout(source->P);
  KRY_TRY(kry_mat_private_submatrix(ctx, source->P, subdomain->count, subdomain->rows, subdomain->count,
                                    subdomain->rows, &pc->matrix));
  kry_layout part = kry_mat_row_layout(pc->matrix);
  KRY_TRY(kry_scatter_create(ctx, whole, part, subdomain->count, subdomain->rows, NULL, &pc->gather));
  int64_t below = 0;
  while (below < subdomain->count && subdomain->rows[below] < kry_layout_first_row(whole)) below++;
  for (int64_t k = 0; k < own->count; k++) own->rows[k] = below + k;
  return kry_scatter_create(ctx, part, whole, own->count, own->rows, NULL, &pc->own_rows);
}

static Subdomain own_rows(kry_layout layout) {
  Subdomain own = {kry_layout_local_rows(layout)};
  own.rows = calloc(own.count + 1, sizeof *own.rows);
  for (int64_t k = 0; own.rows && k < own.count; k++) own.rows[k] = kry_layout_first_row(layout) + k;
  return own;
}

[[nodiscard]] static kry_status build_overlap(const Source *source, Schwarz *pc) {
  Subdomain own = own_rows(kry_mat_row_layout(source->P)), subdomain = own_rows(kry_mat_row_layout(source->P));
  kry_status status = agree_on(source->ctx, source->P, own.rows && subdomain.rows ? KRY_OK : out_of_memory());
  if (status == KRY_OK && own.rows && subdomain.rows) {
    status = find_subdomain(source, pc->overlap, &own, &subdomain);
    if (status == KRY_OK) status = create_objects(source, &subdomain, &own, pc);
  }
  free(own.rows);
  free(subdomain.rows);
  return status;
}

// Those two modes have the ranks compare every condition.
[[nodiscard]] static kry_status check_iterating(const Source *source, kry_solver solver) {
  bool fuses = true, checks = false;
  KRY_TRY(kry_options_get_bool(source->ctx, "-kry_fuse", &fuses));
  KRY_TRY(kry_options_get_bool(source->ctx, "-kry_check", &checks));
  if ((fuses && !checks) || kry_layout_ranks(kry_mat_row_layout(source->P)) == 1) return KRY_OK;
  if (strcmp(kry_solver_type(solver), "preonly") == 0 && strcmp(kry_solver_pc_type(solver), "gamg") != 0) return KRY_OK;
  return kry_error(KRY_ERR_UNSUPPORTED, "on several ranks, with -kry_fuse off or -kry_check, subdomains can only be "
                                        "solved by preonly, and not with gamg");
}

[[nodiscard]] static kry_status build(const Source *source, Schwarz *pc) {
  if (pc->overlap > 0 && kry_layout_ranks(kry_mat_row_layout(source->P)) > 1)
    KRY_TRY(build_overlap(source, pc));
  else
    KRY_TRY(kry_mat_local_block(source->ctx, source->P, KRY_BLOCK_DIAGONAL, &pc->matrix));
  KRY_TRY(nested_create(source, pc->matrix, "sub_", &pc->solver));
  KRY_TRY(kry_solver_set_type(pc->solver, "preonly"));
  KRY_TRY(kry_solver_set_pc_type(pc->solver, "ilu"));
  kry_status status = nested_set_up(source->ctx, pc->solver);
  if (status != KRY_ERR_PRECONDITIONER) return status == KRY_OK ? check_iterating(source, pc->solver) : status;
  return kry_error(status, "in the subdomain of rank %d, by its own numbers: %s", kry_context_rank(source->ctx),
                   kry_error_message());
}

[[nodiscard]] static kry_status build_bjacobi(const Source *source, void *data) {
  return build(source, data);
}

[[nodiscard]] static kry_status build_asm(const Source *source, void *data) {
  Schwarz *pc = data;
  pc->overlap = 1;
  KRY_TRY(read_count(source, "-pc_asm_overlap", 0, MAX_OVERLAP, &pc->overlap));
  KRY_TRY(kry_options_get_choice(source->ctx, kry_prefixed(source->prefix, "-pc_asm_type").text, kinds, &pc->kind));
  return build(source, pc);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  const Schwarz *pc = data;
  KRY_TRY(kry_mat_refresh(ctx, pc->matrix));
  return kry_solver_refresh(ctx, pc->solver);
}

[[nodiscard]] static kry_status solve_own_rows(kry_context ctx, const Schwarz *pc, kry_vec r, kry_vec z) {
  kry_vec local_r = NULL, local_z = NULL;
  kry_status status = kry_vec_local_view(ctx, r, KRY_READ, &local_r);
  if (status == KRY_OK) status = kry_vec_local_view(ctx, z, KRY_READ_WRITE, &local_z);
  if (status == KRY_OK) status = kry_solve(ctx, pc->solver, local_r, local_z, NULL);
  kry_vec_destroy(local_r);
  kry_vec_destroy(local_z);
  return status;
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  Schwarz *pc = data;
  if (!pc->gather) return solve_own_rows(ctx, pc, r, z);
  KRY_TRY(fit_work_on(ctx, kry_mat_row_layout(pc->matrix), kry_vec_type(r), kry_vec_column_count(r), &pc->r));
  KRY_TRY(fit_work(ctx, pc->r, kry_vec_column_count(r), &pc->z));
  KRY_TRY(kry_scatter_apply(ctx, pc->gather, KRY_FORWARD, KRY_INSERT, r, pc->r));
  KRY_TRY(kry_solve(ctx, pc->solver, pc->r, pc->z, NULL));
  if (pc->kind == RESTRICTED) return kry_scatter_apply(ctx, pc->own_rows, KRY_FORWARD, KRY_INSERT, pc->z, z);
  KRY_TRY(kry_vec_set(ctx, kry_real(0), z));
  return kry_scatter_apply(ctx, pc->gather, KRY_REVERSE, KRY_ADD, pc->z, z);
}

static void destroy(void *data) {
  Schwarz *pc = data;
  kry_solver_destroy(pc->solver);
  kry_scatter_destroy(pc->gather);
  kry_scatter_destroy(pc->own_rows);
  kry_vec_destroy(pc->r);
  kry_vec_destroy(pc->z);
  kry_mat_destroy(pc->matrix);
}

[[nodiscard]] static kry_status view(kry_context ctx, void *data) {
  const Schwarz *pc = data;
  printf("  a subdomain on each rank, overlap=%lld%s%s\n", (long long)pc->overlap, pc->overlap ? ", type " : "",
         pc->overlap ? kinds[pc->kind] : "");
  return kry_solver_view(pc->solver);
}

const PcType pc_bjacobi = {"bjacobi", sizeof(Schwarz), build_bjacobi, refresh, apply, destroy, view};
const PcType pc_asm = {"asm", sizeof(Schwarz), build_asm, refresh, apply, destroy, view};
