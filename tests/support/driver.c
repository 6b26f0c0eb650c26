// usage: suite [PART_OF_A_NAME...]
//
// The skipped cases and the counts go to a file in KRY_TEST_SCRATCH, since mpirun mixes the ranks' output. On several
// ranks the first failure ends the run: the others may be waiting for the rank that failed.
#include "tests/support/meshes.h"

#include <float.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CASES = 1024, SECONDS_FOR_A_CASE = 300, SECONDS_OF_A_SLOW_STEP = 5 };

typedef struct {
  const Test *test;
  Variant variant;
  char name[160], note[128];
  double noted_at;
  bool has_passed, was_skipped;
} Case;

static const Test *const files[] = {scalar_tests,
                                    vector_tests,
                                    matrix_tests,
                                    file_tests,
                                    recording_tests,
                                    context_tests,
                                    failure_tests,
                                    solver_tests,
                                    preconditioner_tests,
                                    coarsening_tests,
                                    multigrid_tests,
                                    setting_tests,
                                    future_tests,
                                    plan_tests,
                                    composition_tests,
                                    shared_matrix_tests,
                                    operation_tests,
                                    layout_tests,
                                    scatter_tests,
                                    array_tests,
                                    formula_tests,
                                    task_tests,
                                    check_tests,
                                    transfer_tests,
                                    stream_tests,
                                    product_tests,
                                    assembly_tests,
                                    edit_tests,
                                    derived_tests,
                                    folding_tests,
                                    loop_tests,
                                    ordering_tests,
                                    sequence_tests,
                                    triangular_tests,
                                    gpu_matrix_tests,
                                    honesty_tests,
                                    null_space_tests,
                                    profile_tests,
                                    priority_tests,
                                    small_dense_tests,
                                    tall_dense_tests,
                                    column_tests,
                                    recycling_tests,
                                    precision_tests,
                                    element_piece_tests,
                                    element_physics_tests,
                                    element_operator_tests,
                                    producer_tests,
                                    size_tests,
                                    message_tests,
                                    keeper_tests,
                                    change_tests,
                                    program_tests};
static Case *current;
static int passed, failed;
static FILE *report; // on rank 0

void check_status(kry_status expected, const char *words, kry_status status, const char *file, int line) {
  if (status == expected && (status == KRY_OK || strstr(kry_error_message(), words))) return;
  print_error("expected status %d '%s', and got %d '%s'\n", expected, words, status, status ? kry_error_message() : "");
  _fail(file, line);
}

// Under a tool a case has no time limit, and this shows that it still moves.
static void say_if_step_was_slow(void) {
  double seconds = MPI_Wtime() - current->noted_at;
  if (current->note[0] && seconds >= SECONDS_OF_A_SLOW_STEP)
    printf("SLOW %s: %s took %.0f s\n", current->name, current->note, seconds);
}

void note_for_failure(const char *format, ...) {
  say_if_step_was_slow();
  current->noted_at = MPI_Wtime();
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(current->note, sizeof current->note, format, arguments);
  va_end(arguments);
}

void skip_because(const char *reason) {
  if (report) fprintf(report, "skipped %s: %s\n", current->name, reason);
  current->was_skipped = true;
  skip();
}

const char *data_path(const char *folder, const char *name) {
  static char path[PATH_MAX];
  const char *base = getenv("KRY_TEST_DATA");
  if (!base) skip_because("--data was not given");
  snprintf(path, sizeof path, "%s/%s/%s", base, folder, name);
  return path;
}

const char *scratch_path(const char *name) {
  static char path[PATH_MAX];
  const char *base = getenv("KRY_TEST_SCRATCH");
  snprintf(path, sizeof path, "%s/kryloom-test-%s", base ? base : "/tmp", name);
  return path;
}

FILE *open_file(const char *path, const char *mode) {
  FILE *file = fopen(path, mode);
  if (!file) fail_msg("cannot open %s with mode %s", path, mode);
  return file;
}

bool wants_few_iterations(void) {
  return getenv("KRY_TEST_FEW_ITERATIONS");
}

void need_nvrtc(void) {
  if (!KRY_HAVE_CUDA) skip_because("this build has no CUDA");
}

static kry_status init(kry_device device, bool fuses, MPI_Comm comm, const char *option, const char *value,
                       kry_context *ctx) {
  char *words[] = {"suite",        "-kry_device", (char *)kry_device_name(device), "-kry_fuse", fuses ? "on" : "off",
                   (char *)option, (char *)value};
  char **argv = words;
  int argc = LENGTH(words) - !option - !value;
  return kry_init(&argc, &argv, comm, ctx);
}

kry_context init_with(const Variant *variant, MPI_Comm comm, const char *flag) {
  kry_context ctx = NULL;
  OK(init(variant->device, variant->fuses, comm, flag, NULL, &ctx));
  return ctx;
}

Variant variant_with(const Variant *variant, const char *option, const char *value) {
  Variant made = *variant;
  OK(init(variant->device, variant->fuses, MPI_COMM_WORLD, option, value, &made.ctx));
  return made;
}

kry_context init_like(const Variant *variant, MPI_Comm comm) {
  return init_with(variant, comm, NULL);
}

// The note tells a slow case from one that hangs. The signal may have interrupted printf.
static void say_where_time_ran_out(int number) {
  const char *const parts[] = {"FAILED ", current->name, ", which ran out of time ", current->note, "\n"};
  for (int k = 0; k < LENGTH(parts); k++)
    if (write(STDOUT_FILENO, parts[k], strlen(parts[k])) < 0) break;
  _exit(128 + number);
}

static void run_case(void **state) {
  current = *state;
  if (!current->variant.ctx) skip_because("there is no GPU");
  signal(SIGALRM, say_where_time_ran_out);
  if (!getenv("KRY_TEST_LAUNCHES_BLOCK")) alarm(SECONDS_FOR_A_CASE); // such a tool is far slower
  current->test->run(&current->variant);
  OK(kry_context_synchronize(current->variant.ctx));
  say_if_step_was_slow();
  current->has_passed = true;
}

static int count_case(void **state) {
  const Case *done = *state;
  destroy_meshes();
  destroy_objects();
  passed += done->has_passed;
  if (done->has_passed || done->was_skipped) return 0;
  failed++;
  printf("FAILED %s, on rank %d %s\n", done->name, done->variant.rank, done->note);
  fflush(stdout);
  return 0;
}

// cmocka prints why a case failed only after its teardown.
static int stop_after_failure(void **state) {
  if (failed > 0 && ((const Case *)*state)->variant.ranks > 1) MPI_Abort(MPI_COMM_WORLD, 1);
  return 0;
}

static bool applies(unsigned limits, const Variant *variant) {
  unsigned unmet = (variant->type != KRY_F64 ? F64_ONLY : 0) | (variant->epsilon > DBL_EPSILON ? DOUBLES : 0) |
                   (variant->fuses ? 0 : FUSED_ONLY) | (variant->device == KRY_DEVICE_CPU ? CUDA_ONLY : CPU_ONLY) |
                   (variant->ranks > 1 ? ONE_RANK : SEVERAL_RANKS) | (variant->is_complex ? REAL_ONLY : COMPLEX_ONLY);
  return !(limits & unmet);
}

// KRY_TEST_QUICK keeps f64, and the other types only when fused; c32 stands for those on several ranks.
static bool is_spared(unsigned limits, const Variant *variant) {
  if (!getenv("KRY_TEST_QUICK")) return false;
  if (limits & LONG) return true;
  if (variant->type == KRY_F64) return false;
  return !variant->fuses || (variant->ranks > 1 && variant->type != KRY_C32);
}

// KRY_TEST_SHARE=K/N keeps one of N shares of the cases, so that N processes can run them side by side.
static bool is_in_share(void) {
  static long seen;
  const char *share = getenv("KRY_TEST_SHARE"), *slash = share ? strchr(share, '/') : NULL;
  long shares = slash ? strtol(slash + 1, NULL, 10) : 0;
  return shares <= 0 || seen++ % shares == strtol(share, NULL, 10) % shares;
}

static bool is_named(const char *name, char *const *parts) {
  for (char *const *part = parts; *part; part++)
    if (strstr(name, *part)) return true;
  return !parts[0];
}

static int add_cases(const Test *test, Variant variant, char *const *parts, Case *cases) {
  int count = 0;
  for (variant.type = KRY_F32; variant.type <= KRY_C64; variant.type++) {
    variant.is_complex = kry_type_real(variant.type) != variant.type;
    variant.epsilon = kry_type_real(variant.type) == KRY_F32 ? FLT_EPSILON : DBL_EPSILON;
    Case *next = &cases[count];
    *next = (Case){.test = test, .variant = variant};
    snprintf(next->name, sizeof next->name, "%s/%s/%s/fuse-%s/ranks-%d", test->name, kry_type_name(variant.type),
             kry_device_name(variant.device), variant.fuses ? "on" : "off", variant.ranks);
    bool is_wanted = applies(test->limits, &variant) && !is_spared(test->limits, &variant);
    count += is_wanted && is_named(next->name, parts) && is_in_share();
  }
  return count;
}

static void run_group(Variant variant, char *const *parts) {
  static Case cases[MAX_CASES];
  static struct CMUnitTest units[MAX_CASES];
  int count = 0;
  for (int file = 0; file < LENGTH(files); file++)
    for (const Test *test = files[file]; test->name; test++) count += add_cases(test, variant, parts, cases + count);
  if (count == 0) return;

  kry_status status = init(variant.device, variant.fuses, MPI_COMM_WORLD, NULL, NULL, &variant.ctx);
  if (status != KRY_OK && (status != KRY_ERR_DEVICE || getenv("KRY_TEST_NEEDS_GPU"))) {
    printf("FAILED kry_init: %s\n", kry_error_message());
    failed++;
    return;
  }
  for (int k = 0; k < count; k++) {
    cases[k].variant.ctx = variant.ctx;
    units[k] = (struct CMUnitTest){cases[k].name, run_case, stop_after_failure, count_case, &cases[k]};
  }
  _cmocka_run_group_tests("kryloom", units, count, NULL, NULL);
  if (failed > 0 && variant.ranks > 1) MPI_Abort(MPI_COMM_WORLD, 1);
  if (variant.ctx && kry_finalize(variant.ctx) != KRY_OK) failed++;
}

int main(int argc, char **argv) {
  // With less than MPI_THREAD_MULTIPLE, calls that communicate finish on this thread.
  int level;
  MPI_Init_thread(&argc, &argv, getenv("KRY_TEST_FUNNELLED") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &level);
  // MPICH turns buffering off, which mixes the ranks' lines.
  static char line[BUFSIZ];
  setvbuf(stdout, line, _IOLBF, sizeof line);
  setvbuf(stdout, NULL, _IOLBF, 0);
  Variant variant = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &variant.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &variant.ranks);
  if (variant.ranks > MOST_RANKS) {
    printf("FAILED: the tests are written for at most %d ranks\n", MOST_RANKS);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  report = variant.rank == 0 ? fopen(scratch_path("report"), "w") : NULL;
  for (int group = 0; group < 4; group++) {
    variant.device = group < 2 ? KRY_DEVICE_CPU : KRY_DEVICE_CUDA;
    variant.fuses = group % 2 == 0;
    run_group(variant, argv + 1);
  }
  if (report) {
    fprintf(report, "counts: %d %d\n", passed, failed);
    fclose(report);
  }
  MPI_Finalize();
  return failed > 0;
}
