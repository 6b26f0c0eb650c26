// The command `kryloom`.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/command/convert.h"
#include "tools/command/devices.h"
#include "tools/command/progress.h"
#include "tools/command/solve.h"

enum { EXIT_CONVERGED = 0, EXIT_NOT_CONVERGED = 1, EXIT_BAD_INPUT = 2 };
enum { ROWS_WORTH_STARTING_A_GPU = 30000 };

// Before MPI has started, only the launcher can tell.
static bool is_first_rank(void) {
  const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
  return !rank || strcmp(rank, "0") == 0;
}

static int refuse(bool speaks) {
  progress_stop();
  if (speaks) fprintf(stderr, "kryloom: %s\n", kry_error_message());
  return EXIT_BAD_INPUT;
}

// With -json, standard output is kept for the object, and whatever else is printed there goes to standard error.
static FILE *open_report(bool as_json) {
  int descriptor = as_json ? dup(STDOUT_FILENO) : -1;
  FILE *report = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
  if (!report) return stdout;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return report;
}

[[nodiscard]] static kry_status describe_matrix(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                                Outcome *outcome) {
  kry_mat A = NULL;
  progress_say("reading the matrix");
  KRY_TRY(problem_load_matrix(ctx, arguments, problem, &A));
  kry_status status = kry_mat_get_info(A, &outcome->matrix);
  if (status == KRY_OK) status = kry_mat_get_facts(ctx, A, &outcome->facts);
  if (status == KRY_OK && arguments->spy) status = kry_mat_save_spy(ctx, A, problem->name, arguments->spy);
  kry_mat_destroy(A);
  return status;
}

static const struct {
  kry_status (*run)(kry_context ctx, const Arguments *arguments, const Problem *problem, Outcome *outcome);
  void (*report)(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome);
} jobs[] = {
    [JOB_SOLVE] = {run_solve, report_solve},
    [JOB_INFO] = {describe_matrix, report_info},
    [JOB_CONVERT] = {run_conversion, report_conversion},
};

[[nodiscard]] static kry_status work_and_report(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                                FILE *report, Outcome *outcome) {
  if (arguments->job == JOB_DEVICES) return list_devices(ctx, arguments->as_json, report);
  KRY_TRY(jobs[arguments->job].run(ctx, arguments, problem, outcome));
  if (arguments->as_json && arguments->log) KRY_TRY(kry_profile_get_json(ctx, &outcome->profile));
  progress_stop();
  if (kry_context_rank(ctx) == 0) jobs[arguments->job].report(report, arguments->as_json, problem, outcome);
  return KRY_OK;
}

static int do_job(kry_context ctx, const Arguments *arguments, const Problem *problem) {
  FILE *report = open_report(arguments->as_json);
  Outcome outcome = {0};
  kry_status status = work_and_report(ctx, arguments, problem, report, &outcome);
  free(outcome.columns);
  if (fflush(report) != 0) status = kry_error(KRY_ERR_FILE, "the report cannot be written to standard output");
  if (report != stdout) fclose(report);
  if (status != KRY_OK) return refuse(kry_context_rank(ctx) == 0);
  return arguments->job != JOB_SOLVE || outcome.result.reason > 0 ? EXIT_CONVERGED : EXIT_NOT_CONVERGED;
}

// Starting CUDA takes longer than one small solve.
static bool is_too_small_for_gpu(const Arguments *arguments, const Problem *problem) {
  bool may_be_named_elsewhere = arguments->options_file || getenv("KRY_OPTIONS");
  if (strcmp(arguments->device, "auto") != 0 || may_be_named_elsewhere || arguments->job == JOB_DEVICES) return false;
  return arguments->job != JOB_SOLVE || (problem->rows < ROWS_WORTH_STARTING_A_GPU && !arguments->repeats);
}

int main(int argc, char **argv) {
  Arguments arguments;
  Problem problem = {0};
  kry_status status = parse_arguments(argc, argv, &arguments);
  if (status == KRY_OK && arguments.job < JOB_SOLVE) {
    if (arguments.job == JOB_HELP && is_first_rank()) print_help();
    if (arguments.job == JOB_VERSION && is_first_rank()) printf("kryloom %s\n", kry_version());
    return EXIT_SUCCESS;
  }
  if (status == KRY_OK) status = problem_inspect(&arguments, is_first_rank(), &problem);
  char *refusal = status == KRY_OK ? NULL : strdup(kry_error_message());

  if (status != KRY_OK) arguments.count = 1;
  if (status != KRY_OK || is_too_small_for_gpu(&arguments, &problem)) add_option(&arguments, "-kry_device", "cpu");

  // Also after a refusal: a file may be missing on one node alone, and all ranks must hear of it.
  progress_start(is_first_rank());
  progress_say("starting");
  char **words = arguments.words;
  kry_context ctx = NULL;
  kry_status started = kry_init(&arguments.count, &words, MPI_COMM_WORLD, &ctx);
  if (refusal) kry_error(status, "%s", refusal);
  free(refusal);
  if (started != KRY_OK) return refuse(is_first_rank());

  bool speaks = kry_context_rank(ctx) == 0;
  int exit_status = kry_context_agree(ctx, status) == KRY_OK ? do_job(ctx, &arguments, &problem) : refuse(speaks);
  // This writes the profile, the timeline and the graph.
  return kry_finalize(ctx) == KRY_OK || exit_status == EXIT_BAD_INPUT ? exit_status : refuse(speaks);
}
