// Root contexts. The first starts the workers, and the last stops them.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/comm/board.h"
#include "runtime/core/common.h"
#include "runtime/cpu/cores.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/check.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/mpi_end.h"
#include "runtime/sched/place.h"
#include "runtime/sched/reports.h"
#include "runtime/sched/resources.h"
#include "runtime/sched/workers.h"

static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;
static int root_count;

// The ranks take the list's items in turn.
[[nodiscard]] static kry_status read_device(const Options *options, int rank, Claim *claim) {
  const char *list = "auto";
  KRY_TRY(options_get_string(options, "-kry_device", &list));
  int count = 1;
  for (const char *at = list; *at; at++) count += *at == ',';
  const char *item = list;
  for (int k = 0; k < count; k++, item += strcspn(item, ",") + 1) {
    Claim parsed = *claim;
    if (!parse_device(item, &parsed.device, &parsed.named_gpu))
      return kry_error(
          KRY_ERR_ARGUMENT,
          "-kry_device needs auto, cpu, cuda, cuda:N, a resource such as /cpu/self, or a list of them, not '%s'", list);
    if (k == rank % count) *claim = parsed;
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status read_gpu_memory(const Options *options, int64_t *bytes) {
  const double least = 2, most = 1e9;
  double megabytes = NAN;
  KRY_TRY(options_get_real(options, "-kry_gpu_memory", &megabytes));
  if (megabytes < least || megabytes > most)
    return kry_error(KRY_ERR_ARGUMENT, "-kry_gpu_memory needs %g to %g MB, not %g", least, most, megabytes);
  *bytes = isnan(megabytes) ? 0 : (int64_t)(1e6 * megabytes);
  return KRY_OK;
}

typedef struct {
  bool balances, shares_memory;
  int64_t pinned_memory_min;
} RootSettings;

[[nodiscard]] static kry_status read_launching(Options *options, GpuLaunching *launching) {
  *launching = (GpuLaunching){.loop_rows = 500000, .uses_graphs = true};
  KRY_TRY(options_get_bool(options, "-kry_cuda_graphs", &launching->uses_graphs));
  KRY_TRY(options_get_int(options, "-kry_loop_rows", &launching->loop_rows));
  return launching->loop_rows < 0 ? kry_error(KRY_ERR_ARGUMENT, "-kry_loop_rows is negative") : KRY_OK;
}

[[nodiscard]] static kry_status read_options(Family *family, int argc, char **argv, RootSettings *root,
                                             WorkerRequest *request) {
  KRY_TRY(options_gather(&family->options, argc, argv));
  KRY_TRY(read_device(&family->options, family->comm.rank, &request->claim));
  KRY_TRY(read_gpu_memory(&family->options, &request->gpu_bytes));
  KRY_TRY(options_get_bool(&family->options, "-kry_balance", &root->balances));
  KRY_TRY(options_get_bool(&family->options, "-kry_shared_memory", &root->shares_memory));
  KRY_TRY(reports_read_options(family));
  family->fuses = family->overlaps = true;
  KRY_TRY(options_get_bool(&family->options, "-kry_fuse", &family->fuses));
  KRY_TRY(options_get_bool(&family->options, "-kry_overlap", &family->overlaps));
  KRY_TRY(options_get_bool(&family->options, "-kry_check", &family->checks));
  KRY_TRY(options_get_bool(&family->options, "-kry_forbid_transfers", &family->forbids_transfers));
  KRY_TRY(read_launching(&family->options, &family->launching));
  KRY_TRY(options_get_int(&family->options, "-vec_pinned_memory_min", &root->pinned_memory_min));
  if (root->pinned_memory_min < 0) return kry_error(KRY_ERR_ARGUMENT, "-vec_pinned_memory_min is negative");

  int64_t threads = INT64_MIN;
  KRY_TRY(options_get_int(&family->options, "-kry_threads", &threads));
  if (threads == INT64_MIN) return KRY_OK;
  if (threads < 1 || threads > MAX_THREADS)
    return kry_error(KRY_ERR_ARGUMENT, "-kry_threads needs 1 to %d, not %lld", MAX_THREADS, (long long)threads);
  request->threads = (int)threads;
  return KRY_OK;
}

[[nodiscard]] static kry_status join_workers(const WorkerRequest *request) {
  pthread_mutex_lock(&roots_lock);
  kry_status status = root_count == 0 ? workers_start(request) : KRY_OK;
  root_count += status == KRY_OK;
  pthread_mutex_unlock(&roots_lock);
  return status;
}

static void leave_workers(void) {
  pthread_mutex_lock(&roots_lock);
  if (--root_count == 0) workers_stop();
  pthread_mutex_unlock(&roots_lock);
}

[[nodiscard]] static kry_status check_gpu(kry_device device) {
  if (device != KRY_DEVICE_CUDA || gpu_is_present()) return KRY_OK;
  return kry_error(KRY_ERR_DEVICE, "-kry_device cuda: %s",
                   KRY_HAVE_CUDA ? "no usable GPU was found, or an earlier kry_init has left it out"
                                 : "this build of Kryloom has no CUDA");
}

// Which messages are sent depends on these.
[[nodiscard]] static kry_status check_ranks_are_alike(const Family *family, const RootSettings *root) {
  static const char *const names[] = {"-kry_fuse", "-kry_overlap", "-kry_check", "-kry_balance",   "-kry_shared_memory",
                                      "-log_view", "-kry_trace",   "-kry_dot",   "-log_view :FILE"};
  const Reports *reports = &family->reports;
  int on[] = {family->fuses,          family->overlaps,     family->checks,
              root->balances,         root->shares_memory,  reports->log != NULL,
              reports->trace != NULL, reports->dot != NULL, reports->log && *reports->log};
  KRY_TRY(comm_all_reduce(&family->comm, on, LENGTH(on), MPI_INT, MPI_SUM));
  for (int k = 0; k < LENGTH(on); k++)
    if (on[k] % family->comm.ranks != 0) return kry_error(KRY_ERR_ARGUMENT, "%s differs between ranks", names[k]);
  return KRY_OK;
}

[[nodiscard]] static kry_status start_family(Family *family, int argc, char **argv, kry_context *ctx) {
  RootSettings root = {.shares_memory = true, .pinned_memory_min = INT64_MAX};
  WorkerRequest request = {0};
  sched_getaffinity(0, sizeof request.claim.allowed, &request.claim.allowed);
  KRY_TRY(comm_agree(&family->comm, read_options(family, argc, argv, &root, &request)));
  KRY_TRY(check_ranks_are_alike(family, &root));
  KRY_TRY(mpi_end_wait_for(&family->comm, &family->mpi_end_key));
  KRY_TRY(reports_check_paths(family));
  if (root.shares_memory) KRY_TRY(board_open(&family->comm));
  KRY_TRY(share_out(&family->comm, &request.claim, &request.share));

  kry_device device = request.claim.device;
  kry_context made = NULL;
  kry_status status = join_workers(&request);
  bool has_joined = status == KRY_OK;
  if (status == KRY_OK) status = check_gpu(device);
  if (status == KRY_OK) status = context_new(family, device, &made);
  status = comm_agree(&family->comm, status);
  if (status == KRY_OK && root.balances && family->comm.ranks > 1) status = balance_measure(device, family);
  if (status == KRY_OK && made) {
    if (device == KRY_DEVICE_AUTO) placement_start();
    reports_start(family);
    made->is_root = true;
    made->pinned_memory_min = root.pinned_memory_min;
    *ctx = made;
    return KRY_OK;
  }
  kry_context_destroy(made);
  if (has_joined) leave_workers();
  return status;
}

static void free_family(Family *family) {
  mpi_end_forget(&family->mpi_end_key);
  board_close(&family->comm);
  comm_destroy(&family->comm);
  options_free(&family->options);
  free(family->strengths);
  free(family);
}

kry_status kry_init(int *argc, char ***argv, MPI_Comm comm, kry_context *ctx) {
  if (!ctx) return null_argument(__func__);
  Family *family = calloc(1, sizeof *family);
  if (!family) return out_of_memory();
  family->mpi_end_key = MPI_KEYVAL_INVALID;
  kry_status status = comm_create(argc, argv, comm, &family->comm);
  if (status != KRY_OK) {
    free(family);
    return status;
  }
  status = start_family(family, argc && argv ? *argc : 0, argv ? *argv : NULL, ctx);
  if (status != KRY_OK) free_family(family);
  return status;
}

kry_status kry_finalize(kry_context ctx) {
  KRY_TRY(context_check(ctx, __func__));
  if (!ctx->is_root) return kry_error(KRY_ERR_ARGUMENT, "%s: the context did not come from kry_init", __func__);
  Family *family = ctx->family;
  const Failure *found = failure_capture(family->is_out_of_step ? KRY_OK : check_collective(ctx, __func__), NULL);
  holds_forget_family(family);
  if (!found) found = family->unreported;

  const Failure *unseen = context_flush(ctx) == KRY_OK ? queue_wait(ctx->queue) : NULL;
  if (!found && !family->has_told_of_failure) found = unseen;

  kry_status status = contexts_end(ctx);
  dispatch_drain(&family->comm);
  Fence ends;
  fence_at_ends(&ends);
  if (fence_wait(&ends) != KRY_OK) status = KRY_ERR_DEVICE;
  kry_status written = reports_finish(family);
  if (status == KRY_OK) status = written;
  leave_workers();
  free_family(family);
  return found ? failure_raise(found) : status;
}
