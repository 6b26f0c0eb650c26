// The CUDA executor of a build without the toolkit. With no device, StarPU has no CUDA worker to call most of it.
#include "runtime/cuda/executor.h"
#include "runtime/cuda/own_kernels.h"

[[nodiscard]] static kry_status not_built(void) {
  return kry_error(KRY_ERR_DEVICE, "this build of Kryloom has no CUDA");
}

kry_status cuda_compile_plan(Plan *plan, int capability) {
  return not_built();
}

kry_status cuda_compile_to_cache(const Plan *plan, int capability) {
  return not_built();
}

void cuda_prepare_task(Run *run, const Fence *after, bool is_urgent) {
  run->failure = failure_capture(not_built(), NULL);
}

void cuda_initialise(Run *run, int slot) {}

void cuda_run_task(Run *run) {}

void cuda_finish_task(Run *run, Fence *end) {}

void cuda_collect_measurements(bool asks_gpu) {}

uint64_t cuda_range_begin(const char *name) {
  return 0;
}

void cuda_range_end(uint64_t range) {}

kry_status cuda_join_stream(void *stream, const Fence *near, Fence *arrival) {
  return not_built();
}

void cuda_stop(void) {}

const char *own_kernel_prelude(void) {
  return "";
}

kry_status own_kernel_compile(Text *source, int capability) {
  return not_built();
}

kry_status own_kernel_load(Text *source, size_t shared_bytes, void **kernel) {
  return not_built();
}

kry_status own_kernel_launch(void *kernel, const OpaqueCall *call, int64_t blocks, int threads, size_t shared_bytes,
                             void *argument) {
  return not_built();
}
