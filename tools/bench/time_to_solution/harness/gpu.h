// The harness's use of the GPU. gpu.c implements it with CUDA; without CUDA, gpu_absent.c reports an error.
#pragma once

#include <stdint.h>

#include "tools/bench/time_to_solution/harness/system.h"

// Grows CUDA's default memory pool to `bytes`, or to half of the free memory if that is less, and keeps it that large.
void reserve_gpu_pool(size_t bytes);
// Both are ordered on the default stream.
void allocate_from_gpu_pool(void **block, size_t bytes);
void free_to_gpu_pool(void *block);
void synchronize_gpu(void);
// Returns the bytes in use outside the default pool, plus the pool's high-water mark.
int64_t measure_gpu_memory(void);

// Returns a copy of `system` in GPU memory, which shares its other arrays.
System upload_system(const System *system);
void download_solution(const System *device_system, const System *host_system);
void free_uploaded_system(System *device_system);
