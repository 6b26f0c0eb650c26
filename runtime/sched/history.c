#include "runtime/sched/history.h"

#include <math.h>
#include <starpu.h>
#include <stdatomic.h>

enum { MOST_NEW_ENTRIES = 4096 };

static const char symbol[] = "kryloom-1";
static struct starpu_perfmodel model;
static struct starpu_codelet codelet = {.model = &model};
static struct starpu_perfmodel_arch *architectures[2];
static atomic_int new_entries;
static atomic_bool has_changed;

static uint32_t footprint_of(struct starpu_task *task) {
  return *(const uint32_t *)task->cl_arg;
}

void history_load(void) {
  model = (struct starpu_perfmodel){.type = STARPU_HISTORY_BASED, .symbol = symbol, .footprint = footprint_of};
  for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
    int worker = starpu_worker_get_by_type(on_gpu ? STARPU_CUDA_WORKER : STARPU_CPU_WORKER, 0);
    architectures[on_gpu] = starpu_worker_get_perf_archtype(worker, STARPU_NMAX_SCHED_CTXS);
  }
  // This reads the file.
  struct starpu_task task;
  starpu_task_init(&task);
  task.cl = &codelet;
  task.cl_arg = &(uint32_t){0};
  starpu_task_expected_length(&task, architectures[0], 0);
  starpu_task_clean(&task);
}

bool history_has_changed(void) {
  return has_changed;
}

void history_save(void) {
  starpu_save_history_based_model(&model);
}

void history_stop(void) {
  if (model.is_init) starpu_perfmodel_deinit(&model);
  has_changed = false;
}

double history_expect(uint32_t footprint, bool on_gpu) {
  if (!model.is_init) return 0;
  double microseconds = starpu_perfmodel_history_based_expected_perf(&model, architectures[on_gpu], footprint);
  return isnan(microseconds) ? 0 : 1e-6 * microseconds;
}

void history_add(uint32_t footprint, bool on_gpu, double seconds) {
  if (!model.is_init || (history_expect(footprint, on_gpu) == 0 && new_entries++ >= MOST_NEW_ENTRIES)) return;
  struct starpu_task task;
  starpu_task_init(&task);
  task.cl = &codelet;
  task.cl_arg = &footprint;
  // As two, or StarPU would drop it for the first, which has been left out already.
  starpu_perfmodel_update_history_n(&model, &task, architectures[on_gpu], 0, 0, 1e6 * seconds, 2);
  starpu_task_clean(&task);
  has_changed = true;
}
