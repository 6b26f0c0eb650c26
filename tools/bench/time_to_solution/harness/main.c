// Times one solver from CSR arrays in memory to a solution, recomputes the residual, and prints one line of JSON.
//
//   PROGRAM [OPTION...] SYSTEM.petsc
//
//   --options TEXT        selects the solver
//   --rtol R              the tolerance that the solver is given
//   --warm-up FILE        a small system that is solved before the timers start
//   --timeout SECONDS     limits import, set-up and first solve together; then the exit status is 124
//   --later-solves N      further solves of the same system, after a first one that converged
//   --gpu                 solves on the GPU
//   --device-arrays       the arrays start in GPU memory, and the solution ends there
//   --coordinates, --fields, --preconditioner, --gradient    give the solver these auxiliary inputs
#include <getopt.h>
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <sys/time.h>

#include "tools/bench/measurement.h"
#include "tools/bench/time_to_solution/harness/backend.h"
#include "tools/bench/time_to_solution/harness/error.h"
#include "tools/bench/time_to_solution/harness/gpu.h"
#include "tools/bench/time_to_solution/harness/residual.h"

enum { EXIT_TIMEOUT = 124, WARM_UP_ITERATIONS = 40, POOL_BYTES_PER_ENTRY = 192, MIN_POOL_BYTES = 1 << 30 };
enum { PHASE_IMPORT, PHASE_SET_UP, PHASE_FIRST_SOLVE, PHASE_COUNT };

typedef struct {
  const char *path, *warm_up_path, *options;
  double rtol, timeout;
  int later_solve_count;
  unsigned inputs;
  bool uses_gpu, has_device_arrays;
} Arguments;

// A system in host memory, and as the backend receives it.
typedef struct {
  System host, input;
} Workload;

typedef struct {
  double seconds[PHASE_COUNT], later_solve_seconds;
  SolveResult result;
  Residuals residuals; // the largest of the first and the last solve
  int64_t host_bytes, gpu_bytes;
} Measurement;

static double parse_number(const char *option, const char *text) {
  char *end;
  double number = strtod(text, &end);
  if (end == text || *end || !(number >= 0)) EXIT_WITH_ERROR("%s needs a non-negative number, not '%s'", option, text);
  return number;
}

static Arguments parse_arguments(int argc, char **argv) {
  static const struct option options[] = {{"options", required_argument, nullptr, 'o'},
                                          {"rtol", required_argument, nullptr, 'r'},
                                          {"warm-up", required_argument, nullptr, 'w'},
                                          {"timeout", required_argument, nullptr, 't'},
                                          {"later-solves", required_argument, nullptr, 'l'},
                                          {"gpu", no_argument, nullptr, 'g'},
                                          {"device-arrays", no_argument, nullptr, 'd'},
                                          {"coordinates", no_argument, nullptr, INPUT_COORDINATES},
                                          {"fields", no_argument, nullptr, INPUT_FIELDS},
                                          {"preconditioner", no_argument, nullptr, INPUT_PRECONDITIONER},
                                          {"gradient", no_argument, nullptr, INPUT_GRADIENT},
                                          {}};
  Arguments arguments = {.options = "", .rtol = 1e-6};
  for (int key; (key = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
    switch (key) {
    case 'o':
      arguments.options = optarg;
      break;
    case 'r':
      arguments.rtol = parse_number("--rtol", optarg);
      break;
    case 'w':
      arguments.warm_up_path = optarg;
      break;
    case 't':
      arguments.timeout = parse_number("--timeout", optarg);
      break;
    case 'l':
      arguments.later_solve_count = (int)parse_number("--later-solves", optarg);
      break;
    case 'g':
      arguments.uses_gpu = true;
      break;
    case 'd':
      arguments.has_device_arrays = true;
      break;
    case '?':
      exit(1);
    default:
      arguments.inputs |= key;
    }
  }
  if (optind != argc - 1) EXIT_WITH_ERROR("usage: %s [OPTION...] SYSTEM.petsc", argv[0]);
  arguments.path = argv[optind];
  return arguments;
}

static Workload load_workload(const Arguments *arguments, const char *path) {
  System system = load_system(path, arguments->inputs);
  return (Workload){system, arguments->has_device_arrays ? upload_system(&system) : system};
}

static void free_workload(Workload *workload) {
  if (workload->input.is_on_device) free_uploaded_system(&workload->input);
  free_system(&workload->host);
}

static void exit_on_timeout(int signal_number) {
  _Exit(EXIT_TIMEOUT);
}

// 0 cancels the timeout.
static void set_timeout(double seconds) {
  signal(SIGALRM, exit_on_timeout);
  struct itimerval timer = {.it_value = {(time_t)seconds, (suseconds_t)(1e6 * (seconds - floor(seconds)))}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

static double get_synchronized_time(const Arguments *arguments) {
  if (arguments->uses_gpu) synchronize_gpu();
  MPI_Barrier(MPI_COMM_WORLD);
  return seconds_on(CLOCK_MONOTONIC);
}

// Loads the library's code and starts its threads.
static void warm_up(const Arguments *arguments) {
  Workload workload = load_workload(arguments, arguments->warm_up_path);
  import_system(&workload.input);
  set_up_solver(arguments->rtol, WARM_UP_ITERATIONS);
  solve_system(&workload.input);
  destroy_solver();
  free_workload(&workload);
}

static double get_larger_or_nan(double a, double b) {
  return a > b || isnan(a) ? a : b;
}

static void check_solution(const Workload *workload, Residuals *largest) {
  if (workload->input.is_on_device) download_solution(&workload->input, &workload->host);
  Residuals residuals = compute_residuals(&workload->host);
  largest->plain = get_larger_or_nan(largest->plain, residuals.plain);
  largest->equilibrated = get_larger_or_nan(largest->equilibrated, residuals.equilibrated);
}

static void measure_first_solve(const Arguments *arguments, const System *system, Measurement *measurement) {
  int64_t initial_host_bytes = read_status_bytes("VmRSS:");
  int64_t initial_gpu_bytes = arguments->uses_gpu ? measure_gpu_memory() : 0;
  set_timeout(arguments->timeout);
  for (int phase = 0; phase < PHASE_COUNT; phase++) {
    double start_time = get_synchronized_time(arguments);
    if (phase == PHASE_IMPORT) import_system(system);
    if (phase == PHASE_SET_UP) set_up_solver(arguments->rtol, 0);
    if (phase == PHASE_FIRST_SOLVE) measurement->result = solve_system(system);
    measurement->seconds[phase] = get_synchronized_time(arguments) - start_time;
    int64_t gpu_bytes = arguments->uses_gpu ? measure_gpu_memory() - initial_gpu_bytes : 0;
    if (gpu_bytes > measurement->gpu_bytes) measurement->gpu_bytes = gpu_bytes;
  }
  set_timeout(0);
  int64_t host_bytes = read_status_bytes("VmHWM:") - initial_host_bytes;
  MPI_Allreduce(&host_bytes, &measurement->host_bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
}

static void measure_later_solves(const Arguments *arguments, const System *system, Measurement *measurement) {
  double *seconds = must_allocate(arguments->later_solve_count, sizeof *seconds);
  for (int k = 0; k < arguments->later_solve_count; k++) {
    double start_time = get_synchronized_time(arguments);
    SolveResult result = solve_system(system);
    seconds[k] = get_synchronized_time(arguments) - start_time;
    if (!result.converged || (result.iteration_count == 0 && measurement->result.iteration_count > 0))
      EXIT_WITH_ERROR("later solve %d failed or did no work: %d iterations", k + 1, result.iteration_count);
  }
  measurement->later_solve_seconds = median(arguments->later_solve_count, seconds);
  free(seconds);
}

// JSON has no infinity or NaN, so they are null.
static void print_number(const char *key, double value) {
  if (isfinite(value))
    printf(", \"%s\": %.9g", key, value);
  else
    printf(", \"%s\": null", key);
}

static void print_measurement(const char *library, const System *system, const Measurement *measurement) {
  printf("{\"library\": \"%s\", \"rows\": %d, \"converged\": %s, \"iterations\": %d", library,
         system->matrix.global_row_count, measurement->result.converged ? "true" : "false",
         measurement->result.iteration_count);
  print_number("compiled_kernels", measurement->result.compiled_kernel_count);
  print_number("import_seconds", measurement->seconds[PHASE_IMPORT]);
  print_number("setup_seconds", measurement->seconds[PHASE_SET_UP]);
  print_number("first_solve_seconds", measurement->seconds[PHASE_FIRST_SOLVE]);
  print_number("later_solve_seconds", measurement->later_solve_seconds);
  print_number("residual", measurement->residuals.plain);
  print_number("equilibrated_residual", measurement->residuals.equilibrated);
  printf(", \"host_bytes\": %lld, \"gpu_bytes\": %lld}\n", (long long)measurement->host_bytes,
         (long long)measurement->gpu_bytes);
  fflush(stdout);
}

int main(int argc, char **argv) {
  Arguments arguments = parse_arguments(argc, argv);
  int rank;
  MPI_Init_thread(nullptr, nullptr, required_mpi_thread_level, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *library = start_backend(arguments.options, arguments.uses_gpu);
  Workload workload = load_workload(&arguments, arguments.path);
  if (arguments.warm_up_path) warm_up(&arguments);
  if (arguments.uses_gpu)
    reserve_gpu_pool(MIN_POOL_BYTES + ((size_t)POOL_BYTES_PER_ENTRY * workload.host.matrix.entry_count));

  Measurement measurement = {.later_solve_seconds = NAN};
  measure_first_solve(&arguments, &workload.input, &measurement);
  check_solution(&workload, &measurement.residuals);
  if (measurement.result.converged && arguments.later_solve_count > 0) {
    measure_later_solves(&arguments, &workload.input, &measurement);
    check_solution(&workload, &measurement.residuals);
  }
  if (rank == 0) print_measurement(library, &workload.host, &measurement);

  destroy_solver();
  free_workload(&workload);
  stop_backend();
  MPI_Finalize();
  return 0;
}
