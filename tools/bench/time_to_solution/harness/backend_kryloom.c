// Kryloom, whose options are those of the command.
#include <kryloom.h>

#include "tools/bench/measurement.h"
#include "tools/bench/time_to_solution/harness/backend.h"
#include "tools/bench/time_to_solution/harness/error.h"

const int required_mpi_thread_level = MPI_THREAD_MULTIPLE;

static kry_context ctx;
static kry_mat matrix, preconditioner_matrix;
static kry_vec rhs, solution;
static kry_solver solver;
static int64_t compilations_before_import;

static void check_status(kry_status status) {
  if (status != KRY_OK) EXIT_WITH_ERROR("%s", kry_error_message());
}

const char *start_backend(const char *options, bool uses_gpu) {
  // The -kry_ options take effect only in kry_init, which reads this variable.
  char text[4096];
  snprintf(text, sizeof text, "-kry_device %s %s", uses_gpu ? "cuda" : "cpu", options);
  setenv("KRY_OPTIONS", text, true);
  check_status(kry_init(nullptr, nullptr, MPI_COMM_WORLD, &ctx));
  return "Kryloom";
}

static kry_type get_value_type(const System *system) {
  return system->matrix.is_complex ? KRY_C64 : KRY_F64;
}

static kry_mat import_matrix(const System *system, const CsrMatrix *arrays, kry_layout layout) {
  kry_memory memory = system->is_on_device ? KRY_MEMORY_CUDA : KRY_MEMORY_HOST;
  kry_csr csr = {arrays->row_starts, arrays->columns, arrays->values, memory, .index_bits = 32};
  kry_mat result;
  check_status(kry_mat_import_csr(ctx, layout, layout, get_value_type(system), &csr, &result));
  return result;
}

static kry_vec create_vector(const System *system, double *array, kry_ownership ownership) {
  kry_vec vector;
  check_status(kry_vec_create_with_arrays(ctx, kry_mat_row_layout(matrix), get_value_type(system), 1,
                                          system->is_on_device ? nullptr : array,
                                          system->is_on_device ? array : nullptr, 0, ownership, &vector));
  return vector;
}

void import_system(const System *system) {
  compilations_before_import = kry_count(KRY_COUNT_KERNELS_COMPILED);
  kry_layout layout;
  check_status(kry_layout_create_local(ctx, system->matrix.row_count, &layout));
  check_status(kry_layout_set_block_size(layout, system->block_size));
  matrix = import_matrix(system, &system->matrix, layout);
  preconditioner_matrix =
      system->preconditioner_matrix.values ? import_matrix(system, &system->preconditioner_matrix, layout) : nullptr;
  kry_layout_destroy(layout);
  if (system->block_size == DIMENSION)
    check_status(kry_mat_set_coordinates(ctx, DIMENSION, system->coordinates, matrix));
  rhs = create_vector(system, system->rhs, KRY_COPY);
  solution = create_vector(system, system->solution, KRY_BORROW);
  check_status(kry_context_synchronize(ctx));
}

void set_up_solver(double rtol, int max_iterations) {
  double atol;
  int64_t configured_max_iterations;
  check_status(kry_solver_create(ctx, matrix, &solver));
  if (preconditioner_matrix) check_status(kry_solver_set_matrices(solver, matrix, preconditioner_matrix));
  check_status(kry_solver_set_from_options(solver));
  check_status(kry_solver_get_tolerances(solver, nullptr, &atol, &configured_max_iterations));
  check_status(
      kry_solver_set_tolerances(solver, rtol, atol, max_iterations ? max_iterations : configured_max_iterations));
  check_status(kry_solver_set_up(solver));
  check_status(kry_context_synchronize(ctx));
}

SolveResult solve_system(const System *system) {
  kry_solve_handle handle;
  kry_solve_result result;
  check_status(kry_solve(ctx, solver, rhs, solution, &handle));
  check_status(kry_solve_wait(handle, &result));
  // Read access brings the borrowed array up to date.
  kry_array array;
  kry_stream stream;
  kry_memory memory = system->is_on_device ? KRY_MEMORY_CUDA : KRY_MEMORY_HOST;
  check_status(kry_vec_get_array(ctx, solution, memory, KRY_READ, &array, &stream));
  check_status(kry_vec_restore_array(ctx, solution, &array));
  check_status(kry_context_synchronize(ctx));
  int64_t compilations = kry_count(KRY_COUNT_KERNELS_COMPILED) - compilations_before_import;
  return (SolveResult){result.reason > 0, (int)result.iterations, (int)compilations};
}

void destroy_solver(void) {
  kry_solver_destroy(solver);
  kry_vec_destroy(solution);
  kry_vec_destroy(rhs);
  kry_mat_destroy(preconditioner_matrix);
  kry_mat_destroy(matrix);
  check_status(kry_context_synchronize(ctx));
}

void stop_backend(void) {
  check_status(kry_finalize(ctx));
}
