// The test driver. It runs each test over scalar type x device x fusion, on however many ranks it was started with.
#pragma once

#include <complex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include <kryloom.h>

#ifndef assert_int_in_range // cmocka 1
#define assert_int_in_range assert_in_range
#endif

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { MOST_RANKS = 4 };

typedef struct {
  kry_context ctx;
  kry_type type;
  kry_device device;
  bool fuses, is_complex;
  int rank, ranks;
  double epsilon; // of the type
} Variant;

enum {
  F64_ONLY = 1,   // the type makes no difference
  DOUBLES = 2,    // f64 and c64
  FUSED_ONLY = 4, // about the fused plan, or too slow without it
  CPU_ONLY = 8,   // the device makes no difference
  CUDA_ONLY = 16,
  ONE_RANK = 32,
  SEVERAL_RANKS = 64,
  COMPLEX_ONLY = 128,
  LONG = 256, // KRY_TEST_QUICK leaves it out
  REAL_ONLY = 512,
  ONCE = F64_ONLY | CPU_ONLY | FUSED_ONLY, // for each number of ranks
};

typedef struct {
  const char *name;
  void (*run)(const Variant *variant);
  unsigned limits;
} Test;

#define TEST(function, limits) {#function, function, limits}

// Each file of tests has one of these, which ends with {0}.
extern const Test scalar_tests[], vector_tests[], matrix_tests[], file_tests[], recording_tests[], context_tests[],
    failure_tests[], solver_tests[], preconditioner_tests[], setting_tests[], future_tests[], shared_matrix_tests[],
    composition_tests[], plan_tests[], program_tests[], operation_tests[], layout_tests[], scatter_tests[],
    array_tests[], formula_tests[], task_tests[], check_tests[], transfer_tests[], stream_tests[], product_tests[],
    assembly_tests[], edit_tests[], derived_tests[], folding_tests[], loop_tests[], ordering_tests[], sequence_tests[],
    triangular_tests[], gpu_matrix_tests[], honesty_tests[], null_space_tests[], profile_tests[], priority_tests[],
    coarsening_tests[], multigrid_tests[], small_dense_tests[], tall_dense_tests[], column_tests[], recycling_tests[],
    precision_tests[], element_piece_tests[], element_physics_tests[], element_operator_tests[], producer_tests[],
    size_tests[], message_tests[], keeper_tests[], change_tests[];

void check_status(kry_status expected, const char *words, kry_status status, const char *file, int line);
#define OK(call) check_status(KRY_OK, "", call, __FILE__, __LINE__)
// The call must fail so, with these words in its message.
#define REFUSED(status, words, call) check_status(status, words, call, __FILE__, __LINE__)

// Names a step. It is printed if the case fails there, or if the step is slow.
void note_for_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

// A root context on another communicator, with the variant's options.
kry_context init_like(const Variant *variant, MPI_Comm comm);
// The same with one more flag.
kry_context init_with(const Variant *variant, MPI_Comm comm, const char *flag);
// A copy with a root context of its own, on all ranks, that has one more option.
Variant variant_with(const Variant *variant, const char *option, const char *value);
// The path of a file of the public data. Skips the test if KRY_TEST_DATA is not set.
const char *data_path(const char *folder, const char *name);
// A path in a folder of this run's, the same on all ranks.
const char *scratch_path(const char *name);
// Calls fopen, and fails the test if it returns NULL.
FILE *open_file(const char *path, const char *mode);
void skip_because(const char *reason);
// Skips the test in a build without CUDA.
void need_nvrtc(void);
// Whether KRY_TEST_FEW_ITERATIONS asks the longest cases for shorter solves, as racecheck needs.
bool wants_few_iterations(void);
