// AmgX on one GPU. The options are a configuration string of version 2, whose outer solver has the scope "main".
#include <amgx_c.h>
#include <mpi.h>

#include "tools/bench/time_to_solution/harness/backend.h"
#include "tools/bench/time_to_solution/harness/error.h"

#define CHECK_AMGX(call) check_amgx(call, #call)

enum { MAX_ITERATIONS = 10000 };

const int required_mpi_thread_level = MPI_THREAD_FUNNELED;

static const char *option_text;
static AMGX_config_handle resource_config, solver_config;
static AMGX_resources_handle resources;
static AMGX_matrix_handle matrix;
static AMGX_vector_handle rhs, solution;
static AMGX_solver_handle solver;

static void check_amgx(AMGX_RC code, const char *call) {
  if (code == AMGX_RC_OK) return;
  char message[256];
  AMGX_get_error_string(code, message, sizeof message);
  EXIT_WITH_ERROR("%s: %s", call, message);
}

static void print_to_stderr(const char *text, int length) {
  fprintf(stderr, "%.*s", length, text);
}

const char *start_backend(const char *options, bool uses_gpu) {
  static char library[64];
  char *version, *build_date, *build_time;
  if (!uses_gpu) EXIT_WITH_ERROR("%s", "the AmgX backend needs --gpu");
  option_text = options;
  CHECK_AMGX(AMGX_register_print_callback(print_to_stderr));
  CHECK_AMGX(AMGX_initialize());
  CHECK_AMGX(AMGX_config_create(&resource_config, options));
  CHECK_AMGX(AMGX_resources_create_simple(&resources, resource_config));
  CHECK_AMGX(AMGX_get_build_info_strings(&version, &build_date, &build_time));
  snprintf(library, sizeof library, "AmgX %s", version);
  return library;
}

// AmgX accepts arrays in host or GPU memory.
void import_system(const System *system) {
  const CsrMatrix *csr = &system->matrix;
  if (csr->is_complex) EXIT_WITH_ERROR("%s", "the AmgX backend does not support complex matrices");
  CHECK_AMGX(AMGX_matrix_create(&matrix, resources, AMGX_mode_dDDI));
  CHECK_AMGX(AMGX_vector_create(&rhs, resources, AMGX_mode_dDDI));
  CHECK_AMGX(AMGX_vector_create(&solution, resources, AMGX_mode_dDDI));
  CHECK_AMGX(AMGX_matrix_upload_all(matrix, csr->row_count, csr->entry_count, 1, 1, csr->row_starts, csr->columns,
                                    csr->values, nullptr));
  CHECK_AMGX(AMGX_vector_upload(rhs, csr->row_count, 1, system->rhs));
  CHECK_AMGX(AMGX_vector_set_zero(solution, csr->row_count, 1));
}

void set_up_solver(double rtol, int max_iterations) {
  char text[4096];
  snprintf(text, sizeof text,
           "%s, main:tolerance=%.17g, main:max_iters=%d, main:monitor_residual=1, main:convergence=RELATIVE_INI_CORE, "
           "main:norm=L2",
           option_text, rtol, max_iterations ? max_iterations : MAX_ITERATIONS);
  CHECK_AMGX(AMGX_config_create(&solver_config, text));
  CHECK_AMGX(AMGX_solver_create(&solver, resources, AMGX_mode_dDDI, solver_config));
  CHECK_AMGX(AMGX_solver_setup(solver, matrix));
}

SolveResult solve_system(const System *system) {
  AMGX_SOLVE_STATUS status;
  int iteration_count;
  CHECK_AMGX(AMGX_vector_set_zero(solution, system->matrix.row_count, 1));
  CHECK_AMGX(AMGX_solver_solve_with_0_initial_guess(solver, rhs, solution));
  CHECK_AMGX(AMGX_solver_get_status(solver, &status));
  CHECK_AMGX(AMGX_solver_get_iterations_number(solver, &iteration_count));
  CHECK_AMGX(AMGX_vector_download(solution, system->solution));
  return (SolveResult){status == AMGX_SOLVE_SUCCESS, iteration_count};
}

void destroy_solver(void) {
  CHECK_AMGX(AMGX_solver_destroy(solver));
  CHECK_AMGX(AMGX_config_destroy(solver_config));
  CHECK_AMGX(AMGX_vector_destroy(solution));
  CHECK_AMGX(AMGX_vector_destroy(rhs));
  CHECK_AMGX(AMGX_matrix_destroy(matrix));
}

void stop_backend(void) {
  CHECK_AMGX(AMGX_resources_destroy(resources));
  CHECK_AMGX(AMGX_config_destroy(resource_config));
  CHECK_AMGX(AMGX_finalize());
}
