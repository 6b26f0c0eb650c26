#include "tools/command/options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64, MEANING_COLUMN = 30 };

static const Option options[] = {
    {"-gallery", "NAME:M", "poisson7, poisson27, anisotropic, elasticity or bp1 to bp6 on an M^3 grid", FOR_MATRICES},
    {"-degree", "P", "of the elements of bp1 to bp6 (2)", FOR_MATRICES},
    {"-rhs", "ones|Aones|random:K|FILE", "b: all ones (the default), A times that, K random columns, or a file's",
     FOR_SOLVE},
    {"-o", "FILE", "write the solution", FOR_SOLVE},
    {"-spy", "FILE.svg", "draw the pattern, for info", FOR_INFO},
    {"-in_type", "f32|f64|c32|c64", "what a PETSc file holds; needed for c32, which looks like f64", FOR_MATRICES},
    {"-out_format", "mtx|petsc", "by default mtx for a name that ends in .mtx or .mm, else petsc", FOR_WRITING},
    {"-out_index_bits", "32|64", "of a PETSc file; by default 32 where they are enough", FOR_WRITING},
    {"-out_symmetry", NULL, "convert a symmetric or Hermitian matrix to one triangle, in mtx", FOR_CONVERT},
    {"-plot", "FILE.svg", "draw the convergence", FOR_SOLVE},
    {"-options_file", "FILE", "more of the library's options; KRY_OPTIONS may hold some too", FOR_SOLVE},
    {"-ksp_type", "METHOD", "by default, what suits the matrix", FOR_SOLVE},
    {"-pc_type", "PRECONDITIONER", "the same", FOR_SOLVE},
    {"-ksp_rtol", "X", "relative tolerance, by default on the true residual (1e-5)", FOR_SOLVE},
    {"-ksp_atol", "X", "absolute tolerance (0)", FOR_SOLVE},
    {"-ksp_divtol", "X", "give up when the residual has grown by this (1e10)", FOR_SOLVE},
    {"-ksp_max_it", "N", "most iterations (10000)", FOR_SOLVE},
    {"-ksp_norm_type", "NORM", "unpreconditioned (the default), preconditioned, natural or none", FOR_SOLVE},
    {"-ksp_pc_side", "right|left", "for the kinds of GMRES and BiCGStab", FOR_SOLVE},
    {"-ksp_gmres_restart", "N", "size of GMRES's basis (30)", FOR_SOLVE},
    {"-ksp_gmres_cgs_refinement_type", "refine_always|refine_never", "Gram-Schmidt twice (the default), or once",
     FOR_SOLVE},
    {"-ksp_gmres_basis_precision", "same|single", "in which it is stored", FOR_SOLVE},
    {"-ksp_recycle", "K", "vectors that gcrodr and bgcrodr keep (a third of the restart)", FOR_SOLVE},
    {"-ksp_deflation_tol", "X", "a block leaves out a residual that others span but for this share", FOR_SOLVE},
    {"-ksp_fold", "auto|on|off", "read a symmetric matrix's pairs of values once; auto is for large ones", FOR_SOLVE},
    {"-ksp_precision", "same|single|double|mixed", "of the iterations; mixed is single until that stalls", FOR_SOLVE},
    {"-pc_precision", "same|single|double", "of the preconditioner alone", FOR_SOLVE},
    {"-ksp_hpddm_type", "METHOD", "what -ksp_type hpddm stands for (gmres)", FOR_SOLVE},
    {"-ksp_hpddm_recycle", "K", "-ksp_recycle", FOR_SOLVE},
    {"-ksp_hpddm_deflation_tol", "X", "-ksp_deflation_tol", FOR_SOLVE},
    {"-ksp_hpddm_precision", "single|double", "-ksp_precision", FOR_SOLVE},
    {"-ksp_richardson_scale", "X", "of each step (1)", FOR_SOLVE},
    {"-ksp_chebyshev_eigenvalues", "MIN,MAX", "by default they are estimated", FOR_SOLVE},
    {"-ksp_chebyshev_esteig", "A,B,C,D", "bounds A min + B max and C min + D max (0,0.1,0,1.1)", FOR_SOLVE},
    {"-ksp_chebyshev_esteig_steps", "N", "of the estimate (10)", FOR_SOLVE},
    {"-pc_factor_levels", "K", "of fill, for ilu and icc (0)", FOR_SOLVE},
    {"-pc_factor_shift_type", "TYPE", "none (ilu's default), nonzero or positive_definite (icc's)", FOR_SOLVE},
    {"-pc_factor_shift_amount", "X", "the first shift that is tried, relative to the diagonal (1e-3)", FOR_SOLVE},
    {"-pc_sor_omega", "X", "between 0 and 2 (1)", FOR_SOLVE},
    {"-pc_pbjacobi_block_size", "N", "up to 32 (1)", FOR_SOLVE},
    {"-pc_asm_overlap", "N", "layers of rows (1)", FOR_SOLVE},
    {"-pc_asm_type", "restrict|basic", "basic keeps a symmetry", FOR_SOLVE},
    {"-pc_poly_degree", "N", "of the polynomial (3)", FOR_SOLVE},
    {"-pc_gamg_type", "agg", "the only kind", FOR_SOLVE},
    {"-pc_gamg_threshold", "X", "links up to this strength are weak", FOR_SOLVE},
    {"-pc_gamg_relative_threshold", "X", "and those below this share of their node's strongest", FOR_SOLVE},
    {"-pc_gamg_coarse_eq_limit", "N", "most rows on the coarsest level (200)", FOR_SOLVE},
    {"-pc_gamg_process_eq_limit", "N", "fewest rows on a rank of a coarse level (2000)", FOR_SOLVE},
    {"-pc_mg_levels", "N", "most levels (25)", FOR_SOLVE},
    {"-pc_mg_cycle_type", "v|w", "of multigrid (v)", FOR_SOLVE},
    {"-mg_levels_ksp_type", "chebyshev|richardson", "the smoother; richardson is l1-Jacobi", FOR_SOLVE},
    {"-mg_levels_ksp_max_it", "N", "its steps, before and after (2)", FOR_SOLVE},
    {"-coordinates", "FILE", "of the nodes, a row each: gives gamg the rigid-body modes", FOR_SOLVE},
    {"-near_null_space", "FILE", "or the modes themselves, a column each", FOR_SOLVE},
    {"-ksp_monitor", NULL, "print the residual norm of each iteration, when the solve has ended", FOR_SOLVE},
    {"-ksp_monitor_true_residual", NULL, "and the true one", FOR_SOLVE},
    {"-ksp_converged_reason", NULL, "print why the solve ended", FOR_SOLVE},
    {"-ksp_view", NULL, "print the solver's settings", FOR_SOLVE},
    {"-mat_block_size", "N", "rows for each node, in a file's matrix (1)", FOR_MATRICES},
    {"-mat_storage_format", "FORMAT", "auto (the default), csr, sell, ell, hyb or bsr", FOR_MATRICES},
    {"-mat_cusparse_storage_format", "FORMAT", "the same", FOR_MATRICES},
    {"-mat_cusparse_mult_storage_format", "FORMAT", "the same", FOR_MATRICES},
    {"-mat_cusparse_mult_diag_storage_format", "FORMAT", "the same, for a rank's own columns", FOR_MATRICES},
    {"-mat_cusparse_mult_offdiag_storage_format", "FORMAT", "the same, for the other ranks' columns", FOR_MATRICES},
    {"-mat_ordering_type", "natural|rcm", "renumber each rank's rows for the solve", FOR_SOLVE},
    {"-mat_partitioning_type", "current|metis", "divide the rows anew over the ranks for the solve", FOR_SOLVE},
    {"-kry_device", "auto|cpu|cuda[:N]", "where to run; the ranks take a list such as cuda,cpu in turn", FOR_ALL},
    {"-kry_threads", "N", "threads on each rank; by default, one on each of its cores", FOR_ALL},
    {"-kry_balance", NULL, "give each rank rows by its device's speed and free memory", FOR_SOLVE},
    {"-kry_balance_row_bytes", "N", "the memory that a row needs; by default it is measured", FOR_SOLVE},
    {"-kry_gpu_memory", "MB", "the most that a rank keeps on its GPU", FOR_MATRICES},
    {"-kry_fuse", "on|off", "off runs one task for each call", FOR_MATRICES},
    {"-kry_overlap", "on|off", "off waits for each message at once", FOR_MATRICES},
    {"-kry_shared_memory", "on|off", "off sends all messages through MPI, also within a node", FOR_MATRICES},
    {"-kry_cuda_graphs", "on|off", "off has the host launch each kernel, for tools that cannot follow a graph",
     FOR_MATRICES},
    {"-kry_loop_rows", "N", "the most rows for which a GPU runs a whole loop as one kernel", FOR_SOLVE},
    {"-kry_check", NULL, "look for unwritten data, and for ranks that disagree", FOR_MATRICES},
    {"-kry_type", "f32|f64|c32|c64", "type of the entries; by default f64, or c64 for a complex file", FOR_MATRICES},
    {"-repeat", "N", "solve N times from zero, and give the median time", FOR_SOLVE},
    {"-log_view", NULL, "print a profile; -log_view :FILE saves it, as JSON for a .json", FOR_MATRICES},
    {"-kry_trace", "FILE.json", "save a timeline of all ranks, for Perfetto", FOR_MATRICES},
    {"-kry_dot", "FILE", "save the planned graph, for Graphviz", FOR_SOLVE},
    {"-json", NULL, "print one JSON object; anything else goes to standard error", FOR_ALL},
    {NULL, NULL, NULL, 0},
};

static void print_names(const char *title, const char *(*name)(int)) {
  printf("%s:", title);
  for (int number = 0; name(number); number++) printf(" %s", name(number));
  printf("\n");
}

void print_help(void) {
  printf("usage: kryloom solve [FILE | -gallery NAME:M] [options]   solve A x = b (by default poisson7:32)\n"
         "       kryloom info FILE [-json] [-spy FILE.svg]          describe a matrix\n"
         "       kryloom convert IN OUT [options]                   write a matrix or vector in another form\n"
         "       kryloom devices [-json]                            list the cores and GPUs, with their bandwidth\n"
         "       kryloom -help | -version\n\n"
         "Files are Matrix Market or PETSc binary, plain or gzipped. Run under mpirun for several ranks.\n\n");
  for (const Option *option = options; option->name; option++) {
    int width = printf("  %s %s", option->name, option->value ? option->value : "");
    if (width >= MEANING_COLUMN) printf("\n");
    printf("%*s%s\n", width < MEANING_COLUMN ? MEANING_COLUMN - width : MEANING_COLUMN, "", option->meaning);
  }
  print_names("\nMethods", kry_method_name);
  print_names("Preconditioners", kry_pc_type_name);
  print_names("Resources, for -kry_device", kry_resource_name);
  printf("A nested solver's options start with -sub_ for bjacobi and asm, -ksp_ for ksp, and -poly_ for poly.\n");
  printf("\nExit status: 0 converged; 1 did not, or the preconditioner failed; 2 bad input or usage.\n");
}

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

// How many letters must be added, dropped or changed.
static size_t edit_distance(const char *typed, const char *name) {
  size_t length = strlen(name), row[LONGEST_NAME + 1];
  for (size_t j = 0; j <= length; j++) row[j] = j;
  for (; *typed; typed++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= length; j++) {
      size_t changed = diagonal + (tolower((unsigned char)*typed) != name[j - 1]);
      diagonal = row[j];
      row[j] = smaller(changed, smaller(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

// A name that was typed without its prefix, as -rtol, is nearer than any spelling.
static size_t distance(const char *typed, const char *name) {
  const char *ending = strchr(name, '_');
  return ending && strcmp(ending + 1, typed + strspn(typed, "-")) == 0 ? 0 : edit_distance(typed, name);
}

// The rest of a name after one prefix, or NULL.
static const char *after_prefix(const char *name) {
  static const char *const prefixes[] = {"sub_", "ksp_", "poly_"};
  for (size_t k = 0; k < sizeof prefixes / sizeof *prefixes; k++)
    if (strncmp(name, prefixes[k], strlen(prefixes[k])) == 0) return name + strlen(prefixes[k]);
  return NULL;
}

static bool may_nest(const char *name) {
  return strncmp(name, "ksp_", 4) == 0 || strncmp(name, "pc_", 3) == 0 || strncmp(name, "mg_", 3) == 0;
}

// Keeps as many of the prefixes as bring it nearest.
[[nodiscard]] static kry_status refuse_option(const char *typed) {
  const char *nearest = NULL;
  size_t least = SIZE_MAX, prefix_length = 0;
  for (const char *name = typed + 1; name; name = after_prefix(name)) {
    for (const Option *option = options; option->name; option++) {
      size_t apart = distance(name, option->name + 1);
      if (apart >= least || (name > typed + 1 && !may_nest(option->name + 1))) continue;
      least = apart;
      nearest = option->name + 1;
      prefix_length = name - typed;
    }
  }
  return kry_error(KRY_ERR_ARGUMENT, "unknown option %s; did you mean %.*s%s?", typed, (int)prefix_length, typed,
                   nearest);
}

kry_status find_option(const char *typed, const Option **option) {
  const char *name = typed + 1;
  do {
    for (*option = options; (*option)->name; ++*option)
      if (strcmp(name, (*option)->name + 1) == 0 && (may_nest(name) || name == typed + 1)) return KRY_OK;
    name = after_prefix(name);
  } while (name);
  return refuse_option(typed);
}
