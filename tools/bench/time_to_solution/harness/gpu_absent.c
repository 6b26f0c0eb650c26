// gpu.h for a build without CUDA.
#include "tools/bench/time_to_solution/harness/error.h"
#include "tools/bench/time_to_solution/harness/gpu.h"

#define REJECT_CALL() EXIT_WITH_ERROR("%s: this program was built without CUDA", __func__)

void reserve_gpu_pool(size_t bytes) {
  REJECT_CALL();
}

void allocate_from_gpu_pool(void **block, size_t bytes) {
  REJECT_CALL();
}

void free_to_gpu_pool(void *block) {
  REJECT_CALL();
}

void synchronize_gpu(void) {
  REJECT_CALL();
}

int64_t measure_gpu_memory(void) {
  REJECT_CALL();
}

System upload_system(const System *system) {
  REJECT_CALL();
}

void download_solution(const System *device_system, const System *host_system) {
  REJECT_CALL();
}

void free_uploaded_system(System *device_system) {
  REJECT_CALL();
}
