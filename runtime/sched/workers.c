#include "runtime/sched/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/cpu/team.h"
#include "runtime/cuda/executor.h"
#include "runtime/data/gpu.h"
#include "runtime/data/handle.h"
#include "runtime/sched/devices.h"
#include "runtime/sched/history.h"
#include "runtime/sched/model_folder.h"
#include "runtime/sched/place.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/room.h"

// Spare workers sleep, but let a read go on while other tasks wait for MPI or for the user's code.
enum { SPARE_CPU_WORKERS = 3, MEBIBYTE = 1 << 20 };

static struct {
  bool are_running, owns_starpu;
  Share share;
  ModelFolder models;
} state;

// In StarPU's unit, or 0 for its own limit. Ranks on one GPU must not count on the same memory.
static int64_t gpu_mebibytes(const WorkerRequest *request) {
  const Share *share = &request->share;
  int64_t bytes = share->gpu_users > 1 ? (int64_t)gpu_facts(share->gpu).bytes / 10 * 9 / share->gpu_users : 0;
  if (request->gpu_bytes > 0 && (bytes == 0 || request->gpu_bytes < bytes)) bytes = request->gpu_bytes;
  return bytes / MEBIBYTE;
}

// StarPU takes these from the environment alone. The user's own values win, and ours are there only while it starts.
static int init_with_environment(const WorkerRequest *request, struct starpu_conf *conf, const char *model_folder) {
  char limit[32];
  int64_t mebibytes = gpu_mebibytes(request);
  snprintf(limit, sizeof limit, "%lld", (long long)mebibytes);
  const char *const settings[][2] = {{"STARPU_SILENT", "1"},
                                     {"STARPU_WORKERS_NOBIND", "1"},
                                     {"STARPU_CUDA_PIPELINE", "0"},
                                     {"STARPU_NWORKER_PER_CUDA", "4"},
                                     {"STARPU_CUDA_THREAD_PER_WORKER", "1"},
                                     {"STARPU_PERF_MODEL_DIR", model_folder},
                                     {"STARPU_HOME", model_folder}, // or it would also look in ~/.starpu
                                     {"STARPU_CALIBRATE_MINIMUM", "1"},
                                     {"STARPU_MINIMUM_CLEAN_BUFFERS", "0"},
                                     {mebibytes > 0 ? "STARPU_LIMIT_CUDA_MEM" : NULL, limit},
                                     // Its chunks of 32 MB would not be evicted.
                                     {request->gpu_bytes > 0 ? "STARPU_SUBALLOCATOR" : NULL, "0"}};
  bool is_ours[LENGTH(settings)];
  for (int k = 0; k < LENGTH(settings); k++)
    is_ours[k] = settings[k][0] && !getenv(settings[k][0]) && setenv(settings[k][0], settings[k][1], 0) == 0;
  int result = starpu_init(conf);
  for (int k = 0; k < LENGTH(settings); k++)
    if (is_ours[k]) unsetenv(settings[k][0]);
  return result;
}

[[nodiscard]] static kry_status start_starpu(const WorkerRequest *request, const Cores *cores) {
  bool has_gpu = request->share.gpu != NO_GPU;
  KRY_TRY(model_folder_open(has_gpu, &state.models));

  struct starpu_conf conf;
  starpu_conf_init(&conf);
  starpu_conf_noworker(&conf);
  conf.precedence_over_environment_variables = 1;
  conf.sched_policy_name = NULL;
  conf.sched_policy = &sleeping_policy;
  conf.catch_signals = 0;
  conf.ncpus = (int)min64(team_size() + SPARE_CPU_WORKERS, STARPU_MAXCPUS);
  conf.ncuda = has_gpu;
  conf.use_explicit_workers_cuda_gpuid = has_gpu;
  for (int k = 0; k < STARPU_NMAXWORKERS && has_gpu; k++) conf.workers_cuda_gpuid[k] = request->share.gpu;

  // The workers inherit this thread's cores.
  sched_setaffinity(0, sizeof cores->all, &cores->all);
  int result = init_with_environment(request, &conf, state.models.path);
  sched_setaffinity(0, sizeof request->claim.allowed, &request->claim.allowed);
  if (result == 0 && starpu_cuda_worker_get_count() > 0) history_load();
  model_folder_close(&state.models);
  if (result != 0) return kry_error(KRY_ERR_RUNTIME, "StarPU did not start: %s", strerror(-result));

  return KRY_OK;
}

kry_status workers_start(const WorkerRequest *request) {
  Cores cores = cores_divide(&request->claim.allowed, request->share.cores);
  team_start(&cores, request->threads > 0 ? request->threads : cores.count);
  state.owns_starpu = !starpu_is_initialized();
  if (!state.owns_starpu && request->gpu_bytes > 0)
    return kry_error(KRY_ERR_UNSUPPORTED, "-kry_gpu_memory: the program has started StarPU; set STARPU_LIMIT_CUDA_MEM");
  if (request->gpu_bytes > 0 && getenv("STARPU_LIMIT_CUDA_MEM"))
    return kry_error(KRY_ERR_ARGUMENT, "give -kry_gpu_memory or STARPU_LIMIT_CUDA_MEM, not both");
  if (state.owns_starpu) KRY_TRY(start_starpu(request, &cores));
  if (starpu_cpu_worker_get_count() == 0)
    return kry_error(KRY_ERR_RUNTIME, "StarPU was started without a CPU worker, and Kryloom needs one");

  state.share = request->share;
  state.share.gpu = NO_GPU;
  bool has_gpu = request->claim.device != KRY_DEVICE_CPU && starpu_cuda_worker_get_count() > 0;
  int worker = has_gpu ? starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0) : -1;
  if (worker >= 0 && gpu_start(starpu_worker_get_devid(worker)) == KRY_OK) {
    unsigned memory_node = starpu_worker_get_memory_node(worker);
    state.share.gpu = starpu_worker_get_devid(worker);
    handles_use_gpu(memory_node);
    room_start(memory_node);
    guess_start(&state.share, memory_node);
  }
  state.are_running = true;
  return KRY_OK;
}

static void keep_history(void) {
  if (!history_has_changed() || !model_folder_reopen(&state.models)) return;
  history_save();
  model_folder_close(&state.models);
}

void workers_stop(void) {
  state.are_running = false;
  plan_cache_clear();
  if (state.owns_starpu) {
    starpu_task_wait_for_all();
    policy_wake_for_good();
  }
  buffers_detach();
  cuda_stop();
  fences_stop();
  team_stop();
  placement_stop();
  if (state.owns_starpu) {
    keep_history();
    history_stop();
    starpu_shutdown();
  }
  profile_free();
  surveys_forget();
  gpu_stop();
}

bool workers_are_running(void) {
  return state.are_running;
}

const Share *workers_share(void) {
  return &state.share;
}
