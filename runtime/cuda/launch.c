// Loads and launches generated kernels.
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/cuda/program.h"

enum { MAX_ARGUMENT_BYTES = 32764, MOST_COLUMN_BLOCKS = 65535, FEWEST_LOOP_THREADS = 256, BYTES_OF_A_USUAL_ROW = 200 };

[[nodiscard]] static kry_status load_kernel(const Step *step, Kernel *kernel) {
  if (!kernel->library)
    KRY_TRY(cuda_status(cudaLibraryLoadData(&kernel->library, kernel->binary.data, NULL, NULL, 0, NULL, NULL, 0)));
  KRY_TRY(cuda_status(cudaLibraryGetKernel(&kernel->main, kernel->library, "kry_group")));
  if (step->communicates) KRY_TRY(cuda_status(cudaLibraryGetKernel(&kernel->end, kernel->library, "kry_group_end")));
  int threads = step->kind == STEP_GROUP ? BLOCK_THREADS : MOST_LOOP_THREADS;
  return cuda_status(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&kernel->blocks_per_multiprocessor, kernel->main, threads, 0));
}

kry_status program_load(const Run *run) {
  Program *program = run->plan->device_code;
  kry_status status = KRY_OK;
  pthread_mutex_lock(&run->plan->device_lock);
  for (int s = run->task->first_step; s < run->task->end_step && status == KRY_OK; s++)
    if (program->kernels[s].binary.data && program->kernels[s].blocks_per_multiprocessor == 0)
      status = load_kernel(&run->plan->steps[s], &program->kernels[s]);
  pthread_mutex_unlock(&run->plan->device_lock);
  return status;
}

[[nodiscard]] static kry_status pack_arguments(const Run *run, const Signature *signature, Work work, char *arguments) {
  size_t literals_at = sizeof work + (signature->slot_count + 1) * sizeof(SlotAddress);
  size_t bytes = literals_at + (signature->literal_count + 1) * sizeof(Value);
  if (bytes > MAX_ARGUMENT_BYTES) return kry_error(KRY_ERR_UNSUPPORTED, "a kernel has too many arguments");
  memset(arguments, 0, bytes);
  memcpy(arguments, &work, sizeof work);
  for (int k = 0; k < signature->slot_count; k++) {
    SlotAddress slot = {run->addresses[signature->slots[k]], run->buffers[signature->slots[k]]->stride};
    memcpy(arguments + sizeof work + k * sizeof slot, &slot, sizeof slot);
  }
  for (int k = 0; k < signature->literal_count; k++)
    memcpy(arguments + literals_at + k * sizeof(Value), &run->literals[signature->literals[k]], sizeof(Value));
  return KRY_OK;
}

static int waves_for(const Plan *plan, const Step *step) {
  int64_t waves = 1;
  for (int n = step->first_node; n < step->end_node; n++) waves = max64(waves, plan->nodes[n].operation->waves);
  return (int)waves;
}

// A Gram product needs all the columns of its rows from its own block.
static int column_blocks_for(const Plan *plan, const Step *step) {
  for (int n = step->first_node; n < step->end_node; n++)
    if (node_is_gram(&plan->nodes[n])) return 1;
  return (int)max64(1, min64(step->columns, MOST_COLUMN_BLOCKS));
}

static dim3 grid_for(const Launcher *launcher, const Step *step, const Kernel *kernel, int64_t rows) {
  const Plan *plan = launcher->run->plan;
  int64_t most = max64(divide_up(rows, BLOCK_THREADS), 1), across = column_blocks_for(plan, step);
  int64_t wave = blocks_for(launcher->track, step, most * across * BLOCK_THREADS, kernel->blocks_per_multiprocessor);
  int64_t down = max64(wave / across, 1);
  // Many short blocks share the memory's bandwidth better than one wave of long ones.
  if (kernel->signature.batch > 1)
    down = max64(down, divide_up(rows, (int64_t)kernel->signature.batch * BLOCK_THREADS));
  if (kernel->signature.batch == 1) down = min64(down * waves_for(plan, step), most);
  return (dim3){down, across, 1};
}

// A meter takes one step at a time.
static int lane_of(const Run *run, int s) {
  return run->stage || s == run->task->end_step ? 0 : run->plan->steps[s].lane;
}

[[nodiscard]] static kry_status launch(Launcher *launcher, int s, bool is_end, Work work) {
  const Step *step = &launcher->run->plan->steps[s];
  const Program *program = launcher->run->plan->device_code;
  const Kernel *kernel = &program->kernels[s];
  alignas(16) char arguments[MAX_ARGUMENT_BYTES];
  KRY_TRY(pack_arguments(launcher->run, &kernel->signature, work, arguments));

  bool has_rows = !is_end && step->rows_slot != NO_SLOT;
  // A kernel that may start before the last has ended hides most of its launch.
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val.programmaticStreamSerializationAllowed = 1};
  cudaLaunchConfig_t config = {.gridDim = has_rows ? grid_for(launcher, step, kernel, work.rows) : (dim3){1, 1, 1},
                               .blockDim = {has_rows || kernel->signature.has_crew ? BLOCK_THREADS : 1, 1, 1},
                               .stream = launcher->lanes->streams[lane_of(launcher->run, s)],
                               .attrs = &early,
                               .numAttrs = launcher->follows_group && program->capability >= FIRST_WITH_EARLY_LAUNCH};
  void *parameters[] = {arguments};
  return cuda_status(cudaLaunchKernelExC(&config, is_end ? kernel->end : kernel->main, parameters));
}

[[nodiscard]] static kry_status order(cudaStream_t first, cudaEvent_t event, cudaStream_t then) {
  KRY_TRY(cuda_status(cudaEventRecord(event, first)));
  return cuda_status(cudaStreamWaitEvent(then, event, 0));
}

kry_status launch_group(Launcher *launcher, int s, Work work) {
  const Lanes *lanes = launcher->lanes;
  int lane = lane_of(launcher->run, s);
  bool wave_goes_on = lane_of(launcher->run, s + 1) > 0;
  bool is_alone = lane == 0 && !wave_goes_on;

  if (lane == 0 && wave_goes_on) KRY_TRY(cuda_status(cudaEventRecord(lanes->fork, lanes->streams[0])));
  if (lane > 0) KRY_TRY(cuda_status(cudaStreamWaitEvent(lanes->streams[lane], lanes->fork, 0)));
  launcher->follows_group &= is_alone;
  KRY_TRY(launch(launcher, s, false, work));
  launcher->follows_group = is_alone;
  return lane > 0 ? order(lanes->streams[lane], lanes->join, lanes->streams[0]) : KRY_OK;
}

kry_status launch_group_end(Launcher *launcher, int s, Work work) {
  launcher->follows_group = false;
  work.meter = NULL;
  return launch(launcher, s, true, work);
}

bool is_one_kernel(const Launcher *launcher, int begin) {
  const Run *run = launcher->run;
  if (launcher->loop_rows == 0 || !run->plan->mode.fused) return false;
  const Kernel *kernel = &((const Program *)run->plan->device_code)->kernels[begin];
  if (kernel->blocks_per_multiprocessor == 0) return false;
  const Signature *signature = &kernel->signature;
  int64_t bytes = 0;
  for (int k = 0; k < signature->slot_count; k++)
    if (run->addresses[signature->slots[k]]) bytes += (int64_t)run->buffers[signature->slots[k]]->bytes;
  // Its few threads cannot fill the memory's bandwidth, so heavy rows count as several.
  return max64(run->buffers[signature->rows_slot]->rows, bytes / BYTES_OF_A_USUAL_ROW) <= launcher->loop_rows;
}

// A block for each multiprocessor at most: all must run at once, and meetings are quicker among few.
static void shape_loop(const Track *track, int64_t rows, cudaLaunchConfig_t *config) {
  int64_t threads = FEWEST_LOOP_THREADS;
  int64_t most = rows <= MOST_LOOP_THREADS ? 1 : min64(track->multiprocessors, MOST_LOOP_BLOCKS);
  while (threads < MOST_LOOP_THREADS && threads * most < rows) threads *= 2;
  int64_t rows_for_a_thread = max64(divide_up(rows, most * threads), 1);
  config->gridDim = (dim3){max64(divide_up(rows, rows_for_a_thread * threads), 1), 1, 1};
  config->blockDim = (dim3){threads, 1, 1};
}

kry_status launch_loop(Launcher *launcher, int begin) {
  const Run *run = launcher->run;
  const Kernel *kernel = &((const Program *)run->plan->device_code)->kernels[begin];
  Work work = workspace_work(launcher->workspace, run, &run->plan->steps[begin + 1]);
  work.rows = (int)run->buffers[kernel->signature.rows_slot]->rows;
  alignas(16) char arguments[MAX_ARGUMENT_BYTES];
  KRY_TRY(pack_arguments(run, &kernel->signature, work, arguments));

  cudaLaunchAttribute together = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
  cudaLaunchConfig_t config = {.stream = launcher->lanes->streams[0], .attrs = &together, .numAttrs = 1};
  shape_loop(launcher->track, work.rows, &config);
  launcher->follows_group = false;
  void *parameters[] = {arguments};
  return cuda_status(cudaLaunchKernelExC(&config, kernel->main, parameters));
}
