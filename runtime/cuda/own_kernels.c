#include "runtime/cuda/own_kernels.h"

#include <pthread.h>
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/data/cuda_status.h"
#include "runtime/data/gpu.h"

extern const char device_prelude_source[];

typedef struct Loaded {
  XXH128_hash_t key;
  Binary binary;
  cudaLibrary_t library;
  cudaKernel_t kernel;
  struct Loaded *next;
} Loaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Loaded *all;

const char *own_kernel_prelude(void) {
  return device_prelude_source;
}

[[nodiscard]] static kry_status compile(Text *source, int capability, Binary *binary) {
  bool is_new = false;
  kry_status status = compile_source(source, capability, true, binary, &is_new);
  if (is_new) kernel_cache_trim();
  return status;
}

kry_status own_kernel_compile(Text *source, int capability) {
  Binary binary = {0};
  kry_status status = compile(source, capability, &binary);
  free(binary.data);
  return status;
}

[[nodiscard]] static kry_status load(size_t shared_bytes, Loaded *loaded) {
  int device = 0, most = 0;
  KRY_TRY(cuda_status(cudaGetDevice(&device)));
  KRY_TRY(cuda_status(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)));
  if (shared_bytes > (size_t)most)
    return kry_error(KRY_ERR_UNSUPPORTED, "its kernel needs %zu KB of shared memory, and the GPU has %d",
                     shared_bytes >> 10, most >> 10);
  KRY_TRY(cuda_status(cudaLibraryLoadData(&loaded->library, loaded->binary.data, NULL, NULL, 0, NULL, NULL, 0)));
  KRY_TRY(cuda_status(cudaLibraryGetKernel(&loaded->kernel, loaded->library, "kry_own")));
  return cuda_status(
      cudaFuncSetAttribute(loaded->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared_bytes));
}

static void unload(Loaded *loaded) {
  if (loaded->library) cudaLibraryUnload(loaded->library);
  free(loaded->binary.data);
  free(loaded);
}

[[nodiscard]] static kry_status add(Text *source, XXH128_hash_t key, size_t shared_bytes) {
  Loaded *made = calloc(1, sizeof *made);
  if (!made) return out_of_memory();
  *made = (Loaded){key, .next = all};
  kry_status status = compile(source, gpu_capability(), &made->binary);
  gpu_enter();
  if (status == KRY_OK) status = load(shared_bytes, made);
  if (status == KRY_OK)
    all = made;
  else
    unload(made);
  gpu_leave();
  return status;
}

kry_status own_kernel_load(Text *source, size_t shared_bytes, void **kernel) {
  if (source->failed) return out_of_memory();
  XXH128_hash_t key = XXH3_128bits_withSeed(source->data, source->length, shared_bytes);
  pthread_mutex_lock(&lock);
  const Loaded *found = all;
  while (found && !XXH128_isEqual(found->key, key)) found = found->next;
  kry_status status = found ? KRY_OK : add(source, key, shared_bytes);
  if (!found) found = all;
  if (status == KRY_OK && found) *kernel = found->kernel;
  pthread_mutex_unlock(&lock);
  return status;
}

kry_status own_kernel_launch(void *kernel, const OpaqueCall *call, int64_t blocks, int threads, size_t shared_bytes,
                             void *argument) {
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val.programmaticStreamSerializationAllowed = 1};
  cudaLaunchConfig_t config = {{max64(blocks, 1), 1, 1}, {threads, 1, 1}, shared_bytes, call->stream, &early,
                               call->may_start_early};
  return cuda_status(cudaLaunchKernelExC(&config, kernel, &argument));
}

void own_kernels_unload(void) {
  for (Loaded *next; all; all = next) {
    next = all->next;
    unload(all);
  }
}
