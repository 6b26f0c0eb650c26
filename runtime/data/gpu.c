#include "runtime/data/gpu.h"

#include <cuda.h>

#include "runtime/data/cuda_status.h"

// cudaSetDevice cannot be undone without starting the device that was current, so the driver's own stack is used.
static struct {
  CUresult (*retain)(CUcontext *, CUdevice), (*release)(CUdevice), (*push)(CUcontext), (*pop)(CUcontext *);
} driver;

static CUcontext context;
static int own_device, capability;

int gpu_count(void) {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

[[nodiscard]] static kry_status find_in_driver(const char *name, void *function) {
  enum { CUDA_12 = 12000 };
  return cuda_status(cudaGetDriverEntryPointByVersion(name, function, CUDA_12, cudaEnableDefault, NULL));
}

[[nodiscard]] static kry_status retain_context(int device, CUcontext *retained) {
  KRY_TRY(find_in_driver("cuDevicePrimaryCtxRetain", &driver.retain));
  KRY_TRY(find_in_driver("cuDevicePrimaryCtxRelease", &driver.release));
  KRY_TRY(find_in_driver("cuCtxPushCurrent", &driver.push));
  KRY_TRY(find_in_driver("cuCtxPopCurrent", &driver.pop));
  if (driver.retain(retained, device) == CUDA_SUCCESS) return KRY_OK;
  return kry_error(KRY_ERR_DEVICE, "GPU %d did not start", device);
}

kry_status gpu_visit(int device, kry_status (*function)(kry_device_info *), kry_device_info *info) {
  CUcontext visited = NULL;
  KRY_TRY(retain_context(device, &visited));
  driver.push(visited);
  kry_status status = function(info);
  driver.pop(&visited);
  driver.release(device);
  return status;
}

kry_status gpu_start(int device) {
  int major, minor;
  KRY_TRY(cuda_status(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device)));
  KRY_TRY(cuda_status(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device)));
  KRY_TRY(retain_context(device, &context));
  own_device = device;
  capability = 10 * major + minor;
  return KRY_OK;
}

void gpu_stop(void) {
  if (context) driver.release(own_device);
  context = NULL;
}

bool gpu_is_present(void) {
  return context != NULL;
}

int gpu_capability(void) {
  return capability;
}

void gpu_enter(void) {
  if (context) driver.push(context);
}

void gpu_leave(void) {
  CUcontext left;
  if (context) driver.pop(&left);
}

[[nodiscard]] static kry_status leave(cudaError_t error) {
  kry_status status = cuda_status(error);
  gpu_leave();
  return status;
}

// For what may fail without harm, and without replacing the message of an earlier failure.
static bool leave_quietly(cudaError_t error) {
  if (error != cudaSuccess) cudaGetLastError();
  gpu_leave();
  return error == cudaSuccess;
}

kry_status gpu_free_bytes(size_t *bytes) {
  size_t total;
  gpu_enter();
  return leave(cudaMemGetInfo(bytes, &total));
}

kry_status gpu_check_launches(void) {
  return cuda_status(cudaGetLastError());
}

// CUDA's own two-dimensional calls refuse pitches of 2 GB.
static Extent join_columns(Extent extent, bool are_adjacent) {
  if (extent.column_bytes == 0) return (Extent){0};
  return are_adjacent ? (Extent){extent.column_bytes * extent.columns, 1} : extent;
}

kry_status gpu_copy(const void *from, size_t from_pitch, Extent extent, void *to, size_t to_pitch, void *stream) {
  extent = join_columns(extent, from_pitch == extent.column_bytes && to_pitch == extent.column_bytes);
  cudaError_t error = cudaSuccess;
  gpu_enter();
  for (int64_t j = 0; j < extent.columns && error == cudaSuccess; j++)
    error = cudaMemcpyAsync((char *)to + j * to_pitch, (const char *)from + j * from_pitch, extent.column_bytes,
                            cudaMemcpyDefault, stream);
  return leave(error);
}

bool gpu_copy_and_wait(const void *from, Extent extent, size_t pitch, void *to) {
  void *stream = NULL;
  if (gpu_stream_create(false, &stream) != KRY_OK) return false;
  bool is_sent = gpu_copy(from, pitch, extent, to, pitch, stream) == KRY_OK;
  bool has_ended = gpu_stream_wait(stream) == KRY_OK;
  gpu_stream_destroy(stream);
  return is_sent && has_ended;
}

kry_status gpu_fill(void *to, int byte, Extent extent, size_t pitch, void *stream) {
  extent = join_columns(extent, pitch == extent.column_bytes);
  cudaError_t error = cudaSuccess;
  gpu_enter();
  for (int64_t j = 0; j < extent.columns && error == cudaSuccess; j++)
    error = cudaMemsetAsync((char *)to + j * pitch, byte, extent.column_bytes, stream);
  return leave(error);
}

kry_status gpu_allocate(size_t bytes, void *stream, void **address) {
  gpu_enter();
  return leave(cudaMallocAsync(address, bytes, stream));
}

kry_status gpu_free_in_order(void *address, void *stream) {
  gpu_enter();
  return leave(cudaFreeAsync(address, stream));
}

void gpu_free(void *address) {
  gpu_enter();
  leave_quietly(cudaFree(address));
}

kry_status gpu_allocate_pinned(size_t bytes, void **address) {
  gpu_enter();
  return leave(cudaMallocHost(address, bytes));
}

kry_status gpu_free_pinned(void *address) {
  gpu_enter();
  return leave(cudaFreeHost(address));
}

bool gpu_pin(void *address, size_t bytes) {
  gpu_enter();
  return leave_quietly(cudaHostRegister(address, bytes, cudaHostRegisterPortable));
}

void gpu_unpin(void *address) {
  gpu_enter();
  leave_quietly(cudaHostUnregister(address));
}

Whereabouts gpu_locate(const void *address) {
  if (!context) return IN_HOST_MEMORY;
  struct cudaPointerAttributes facts;
  gpu_enter();
  if (!leave_quietly(cudaPointerGetAttributes(&facts, address))) return IN_HOST_MEMORY;
  if (facts.type == cudaMemoryTypeDevice) return facts.device == own_device ? IN_GPU_MEMORY : IN_OTHER_GPU;
  if (facts.type == cudaMemoryTypeManaged) return IN_MANAGED_MEMORY;
  return facts.type == cudaMemoryTypeHost ? IN_PINNED_MEMORY : IN_HOST_MEMORY;
}

kry_status gpu_stream_create(bool is_blocking, void **stream) {
  gpu_enter();
  return leave(
      cudaStreamCreateWithFlags((cudaStream_t *)stream, is_blocking ? cudaStreamDefault : cudaStreamNonBlocking));
}

void gpu_stream_destroy(void *stream) {
  gpu_enter();
  leave_quietly(cudaStreamDestroy(stream));
}

[[nodiscard]] static kry_status leave_query(cudaError_t state, bool *is_done) {
  *is_done = state != cudaErrorNotReady;
  return leave(*is_done ? state : cudaSuccess);
}

kry_status gpu_stream_is_idle(void *stream, bool *is_idle) {
  gpu_enter();
  return leave_query(cudaStreamQuery(stream), is_idle);
}

kry_status gpu_stream_wait(void *stream) {
  gpu_enter();
  return leave(cudaStreamSynchronize(stream));
}

kry_status gpu_event_record(void *stream, void **event) {
  enum cudaStreamCaptureStatus capture;
  gpu_enter();
  cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  if (error == cudaSuccess && capture != cudaStreamCaptureStatusNone) error = cudaErrorStreamCaptureUnsupported;
  if (error == cudaSuccess && !*event) error = cudaEventCreateWithFlags((cudaEvent_t *)event, cudaEventDisableTiming);
  return leave(error == cudaSuccess ? cudaEventRecord(*event, stream) : error);
}

kry_status gpu_event_is_passed(void *event, bool *is_passed) {
  gpu_enter();
  return leave_query(cudaEventQuery(event), is_passed);
}

kry_status gpu_event_hold(void *event, void *stream) {
  gpu_enter();
  return leave(cudaStreamWaitEvent(stream, event, 0));
}

void gpu_event_destroy(void *event) {
  gpu_enter();
  leave_quietly(event ? cudaEventDestroy(event) : cudaSuccess);
}
