// Kryloom's use of host memory, on one rank. It takes a solver's options, and exits with 77 where it cannot run.
//
//   memory fail [-every N]   fails each allocation of a solve in turn, or each N-th
//   memory flat              makes a million calls and 10,000 solves
//   memory destroy_vector    destroys a borrowed vector that has a pending write, while every allocation fails
//   memory destroy_context   destroys a context that has a pending call, while every allocation fails
#include <kryloom.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/faults/allocator.h"

enum { CANNOT_RUN = 77, MOST_ROWS = 4096 };

typedef struct {
  kry_mat A;
  kry_vec b, x;
  kry_solver solver;
} System;

static kry_status create(kry_context ctx, System *system) {
  const char *gallery = "poisson7";
  int64_t side = 5, columns = 1;
  KRY_TRY(kry_options_get_string(ctx, "-gallery", &gallery));
  KRY_TRY(kry_options_get_int(ctx, "-side", &side));
  KRY_TRY(kry_options_get_int(ctx, "-columns", &columns));
  KRY_TRY(kry_mat_create_gallery(ctx, gallery, side, KRY_F64, &system->A));
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(system->A), KRY_F64, columns, &system->b));
  KRY_TRY(kry_vec_duplicate(ctx, system->b, &system->x));
  KRY_TRY(kry_vec_random(ctx, kry_int(1), system->b));
  KRY_TRY(kry_solver_create(ctx, system->A, &system->solver));
  KRY_TRY(kry_solver_set_tolerances(system->solver, 1e-10, 0, 1000));
  return kry_solver_set_from_options(system->solver);
}

static void destroy(const System *system) {
  kry_solver_destroy(system->solver);
  kry_vec_destroy(system->x);
  kry_vec_destroy(system->b);
  kry_mat_destroy(system->A);
}

static kry_status solve(kry_context ctx, const System *system, double *x) {
  kry_solve_handle handle;
  kry_solve_result result;
  KRY_TRY(kry_solve(ctx, system->solver, system->b, system->x, &handle));
  KRY_TRY(kry_solve_wait(handle, &result));
  if (result.reason <= 0) return kry_error(KRY_ERR_STATE, "it ended with %s", kry_reason_name(result.reason));
  return kry_vec_get_values(ctx, system->x, x);
}

static kry_status create_and_solve(kry_context ctx, double *x) {
  System system = {0};
  kry_status status = create(ctx, &system);
  if (status == KRY_OK) status = solve(ctx, &system, x);
  destroy(&system);
  return status;
}

static bool agrees(const double *x, const double *expected) {
  for (int k = 0; k < MOST_ROWS; k++)
    if (!(fabs(x[k] - expected[k]) <= 1e-7 * (1 + fabs(expected[k])))) return false;
  return true;
}

typedef struct {
  int argc;
  char **argv;
  double expected[MOST_ROWS];
} Trial;

// Returns what is wrong, or NULL. After the failure the same context must solve.
static const char *run_with_failure(Trial *trial, int64_t number) {
  static double x[MOST_ROWS];
  kry_context ctx = NULL;
  allocator_fail(number);
  kry_status status = kry_init(&trial->argc, &trial->argv, MPI_COMM_WORLD, &ctx);
  if (status == KRY_OK) status = create_and_solve(ctx, number > 0 ? x : trial->expected);
  if (ctx && status == KRY_OK) kry_context_synchronize(ctx);
  allocator_fail(0);
  if (status != KRY_OK && (status != KRY_ERR_MEMORY || number == 0)) return "the error is not that memory ran out";
  if (status == KRY_OK && number > 0 && !agrees(x, trial->expected)) return "the solution is wrong";
  if (!ctx && kry_init(&trial->argc, &trial->argv, MPI_COMM_WORLD, &ctx) != KRY_OK) return "it cannot start again";
  kry_context_synchronize(ctx);
  if (create_and_solve(ctx, x) != KRY_OK || !agrees(x, trial->expected)) return "the next solve fails";
  return kry_finalize(ctx) == KRY_OK ? NULL : "it does not end well";
}

static int fail_each(Trial *trial, int64_t every) {
  enum { BYTES_OF_A_MESSAGE = 1100 }; // those of late failures are kept for good, up to a bound
  const char *fault = run_with_failure(trial, 0);
  int64_t number = 1, faults = fault != NULL;
  if (fault) printf("without a failure: %s: %s\n", fault, kry_error_message());
  for (bool has_failed = !fault; has_failed; number += every) {
    int64_t count = allocator_live_count(), bytes = allocator_live_bytes();
    fault = run_with_failure(trial, number);
    int64_t kept = allocator_live_count() - count, kept_bytes = allocator_live_bytes() - bytes;
    bool are_messages = kept_bytes > kept * (BYTES_OF_A_MESSAGE - 100) && kept_bytes < kept * BYTES_OF_A_MESSAGE;
    if (fault || (kept > 0 && !are_messages))
      printf("allocation %lld, at %#llx: %s (%lld bytes kept): %s\n", (long long)number,
             (unsigned long long)allocator_failed_at(), fault ? fault : "a leak", (long long)kept_bytes,
             kry_error_message());
    faults += fault || (kept > 0 && !are_messages);
    has_failed = allocator_failed_at() != 0 && !fault;
  }
  printf("%lld allocations, %lld faults\n", (long long)number, (long long)faults);
  return faults > 0;
}

// Each call has another literal, and a new temporary now and then.
static kry_status work(kry_context ctx, const System *system, int calls, int solves) {
  static double x[MOST_ROWS];
  for (int k = 0; k < calls; k++) {
    kry_vec temporary = NULL;
    if (k % 10 == 0) KRY_TRY(kry_vec_duplicate(ctx, system->x, &temporary));
    KRY_TRY(kry_vec_axpy(ctx, kry_real(1.0 / (k + 1)), system->b, temporary ? temporary : system->x));
    kry_vec_destroy(temporary);
  }
  for (int k = 0; k < solves; k++) KRY_TRY(solve(ctx, system, x));
  return kry_context_synchronize(ctx);
}

// Without the free pages that malloc keeps. Their number depends on how far the caller ever got ahead of the workers.
static long resident_kilobytes(void) {
  malloc_trim(0);
  char line[128] = "";
  FILE *file = fopen("/proc/self/status", "r");
  while (file && fgets(line, sizeof line, file) && strncmp(line, "VmRSS:", 6) != 0) continue;
  if (file) fclose(file);
  return strtol(line + 6, NULL, 10);
}

static kry_status stay_flat(Trial *trial) {
  kry_context ctx;
  System system = {0};
  KRY_TRY(kry_init(&trial->argc, &trial->argv, MPI_COMM_WORLD, &ctx));
  KRY_TRY(create(ctx, &system));
  KRY_TRY(work(ctx, &system, 1000000, 100));
  long long bytes = allocator_live_bytes(), resident = resident_kilobytes();
  KRY_TRY(work(ctx, &system, 1000000, 10000));
  printf("Kryloom's grew by %lld KB, and the process by %lld KB\n", (allocator_live_bytes() - bytes) / 1024,
         resident_kilobytes() - resident);
  destroy(&system);
  return kry_finalize(ctx);
}

static kry_status expect_memory_error(kry_context ctx) {
  kry_status status = kry_context_synchronize(ctx);
  if (status == KRY_ERR_MEMORY) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "kry_context_synchronize returned %d, expected KRY_ERR_MEMORY", status);
}

// The array belongs to the caller after kry_vec_destroy, so the pending kry_vec_set must not write it later.
static kry_status test_destroy_borrowed_vector(kry_context ctx, kry_layout layout) {
  static double array[MOST_ROWS];
  kry_vec x, view;
  KRY_TRY(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, array, NULL, 0, KRY_BORROW, &x));
  // Without another user, x would be a temporary, which the planner never stores.
  KRY_TRY(kry_vec_columns_view(ctx, x, kry_int(0), kry_int(1), &view));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), x));
  allocator_set_exhausted(true);
  kry_vec_destroy(x);
  allocator_set_exhausted(false);
  array[0] = 2;
  kry_status status = expect_memory_error(ctx);
  kry_vec_destroy(view);
  if (array[0] != 2) return kry_error(KRY_ERR_STATE, "array[0] was set to %g after kry_vec_destroy", array[0]);
  KRY_TRY(status);
  // The array can be borrowed again.
  KRY_TRY(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, array, NULL, 0, KRY_BORROW, &x));
  kry_vec_destroy(x);
  return KRY_OK;
}

static kry_status test_destroy_context(kry_context ctx, kry_layout layout) {
  kry_context child;
  kry_vec x;
  KRY_TRY(kry_context_create(ctx, &child));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &x));
  KRY_TRY(kry_vec_set(child, kry_real(1), x));
  allocator_set_exhausted(true);
  kry_context_destroy(child);
  allocator_set_exhausted(false);
  kry_vec_destroy(x);
  return expect_memory_error(ctx);
}

static kry_status run_test(Trial *trial, kry_status (*test)(kry_context, kry_layout)) {
  kry_context ctx;
  kry_layout layout;
  KRY_TRY(kry_init(&trial->argc, &trial->argv, MPI_COMM_WORLD, &ctx));
  KRY_TRY(kry_layout_create(ctx, MOST_ROWS, &layout));
  KRY_TRY(test(ctx, layout));
  kry_layout_destroy(layout);
  return kry_finalize(ctx);
}

static kry_status run_mode(Trial *trial, const char *mode) {
  if (strcmp(mode, "destroy_vector") == 0) return run_test(trial, test_destroy_borrowed_vector);
  if (strcmp(mode, "destroy_context") == 0) return run_test(trial, test_destroy_context);
  return stay_flat(trial);
}

int main(int argc, char **argv) {
  static Trial trial;
  trial.argc = argc;
  trial.argv = argv;
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc < 2 || !allocator_start()) return CANNOT_RUN;
  if (strcmp(argv[1], "fail") == 0)
    return fail_each(&trial, argc > 3 && strcmp(argv[2], "-every") == 0 ? strtol(argv[3], NULL, 10) : 1);
  if (run_mode(&trial, argv[1]) == KRY_OK) return 0;
  puts(kry_error_message());
  return 1;
}
