// Turns the groups and the simple loops of a plan into binaries, from the disk cache or by NVRTC, on several threads.
#include <sched.h>
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/cuda/executor.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/program.h"
#include "runtime/data/gpu.h"

enum { MAX_COMPILER_THREADS = 16 };

typedef struct {
  const Plan *plan;
  Program *program;
  atomic_int next_step;
  atomic_bool has_compiled;
  _Atomic(const Failure *) failure;
} Build;

static void *compile_steps(void *argument) {
  Build *build = argument;
  for (int s; (s = build->next_step++) < build->plan->step_count && !build->failure;) {
    const Step *step = &build->plan->steps[s];
    bool is_loop = step->kind == STEP_LOOP_BEGIN && loop_rows_slot(build->plan, step) != NO_SLOT;
    if (step->kind != STEP_GROUP && !is_loop) continue;
    Kernel *kernel = &build->program->kernels[s];
    Text source = {0};
    kry_status status = (is_loop ? generate_loop : generate_group)(build->plan, step, &kernel->signature, &source);
    bool is_new = false;
    if (status == KRY_OK) status = compile_source(&source, build->program->capability, false, &kernel->binary, &is_new);
    if (is_new) build->has_compiled = true;
    if (status != KRY_OK) build->failure = failure_capture(status, NULL);
    text_free(&source);
  }
  return NULL;
}

[[nodiscard]] static kry_status build_program(const Plan *plan, Program *program) {
  cpu_set_t cpus;
  int cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  int wanted = (int)min64(min64(cores, MAX_COMPILER_THREADS), plan->step_count) - 1, started = 0;
  Build build = {.plan = plan, .program = program};
  pthread_t threads[MAX_COMPILER_THREADS];
  while (started < wanted && pthread_create(&threads[started], NULL, compile_steps, &build) == 0) started++;
  compile_steps(&build);
  while (started > 0) pthread_join(threads[--started], NULL);
  if (build.has_compiled) kernel_cache_trim();
  return failure_raise(build.failure);
}

static void program_free(void *device_code) {
  Program *program = device_code;
  (void)fence_wait(&program->last_use);
  gpu_enter();
  captures_pause();
  for (int g = 0; g < CACHED_GRAPHS; g++) bound_graph_clear(&program->graphs[g]);
  for (Kernel *kernel = program->kernels; kernel < program->kernels + program->kernel_count; kernel++) {
    if (kernel->library) cudaLibraryUnload(kernel->library);
    signature_free(&kernel->signature);
    free(kernel->binary.data);
  }
  captures_resume();
  gpu_leave();
  free(program->kernels);
  free(program);
}

[[nodiscard]] static kry_status program_create(const Plan *plan, int capability, Program **program) {
  Program *made = calloc(1, sizeof *made);
  if (!made) return out_of_memory();
  made->capability = capability;
  made->kernels = allocate(plan->step_count, sizeof(Kernel));
  made->kernel_count = made->kernels ? plan->step_count : 0;
  kry_status status = made->kernels ? build_program(plan, made) : out_of_memory();
  if (status == KRY_OK)
    *program = made;
  else
    program_free(made);
  return status;
}

kry_status cuda_compile_to_cache(const Plan *plan, int capability) {
  Program *program = NULL;
  KRY_TRY(program_create(plan, capability, &program));
  program_free(program);
  return KRY_OK;
}

kry_status cuda_compile_plan(Plan *plan, int capability) {
  if (plan->device_code) return KRY_OK;
  Program *program = NULL;
  KRY_TRY(program_create(plan, capability, &program));
  plan->device_code = program;
  plan->free_device_code = program_free;
  return KRY_OK;
}
