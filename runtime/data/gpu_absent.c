// The GPU of a build without the toolkit.
#include "runtime/data/gpu.h"

[[nodiscard]] static kry_status not_built(void) {
  return kry_error(KRY_ERR_DEVICE, "this build of Kryloom has no CUDA");
}

int gpu_count(void) {
  return 0;
}

kry_status gpu_start(int device) {
  return not_built();
}

void gpu_stop(void) {}

bool gpu_is_present(void) {
  return false;
}

int gpu_capability(void) {
  return 0;
}

kry_status gpu_free_bytes(size_t *bytes) {
  return not_built();
}

GpuFacts gpu_facts(int device) {
  return (GpuFacts){0};
}

kry_status gpu_survey(int device, kry_device_info *info) {
  return not_built();
}

void gpu_enter(void) {}

void gpu_leave(void) {}

kry_status gpu_check_launches(void) {
  return not_built();
}

kry_status gpu_copy(const void *from, size_t from_pitch, Extent extent, void *to, size_t to_pitch, void *stream) {
  return not_built();
}

bool gpu_copy_and_wait(const void *from, Extent extent, size_t pitch, void *to) {
  return false;
}

kry_status gpu_fill(void *to, int byte, Extent extent, size_t pitch, void *stream) {
  return not_built();
}

kry_status gpu_allocate(size_t bytes, void *stream, void **address) {
  return not_built();
}

kry_status gpu_free_in_order(void *address, void *stream) {
  return not_built();
}

void gpu_free(void *address) {}

kry_status gpu_allocate_pinned(size_t bytes, void **address) {
  return not_built();
}

kry_status gpu_free_pinned(void *address) {
  return not_built();
}

bool gpu_pin(void *address, size_t bytes) {
  return false;
}

void gpu_unpin(void *address) {}

Whereabouts gpu_locate(const void *address) {
  return IN_HOST_MEMORY;
}

kry_status gpu_stream_create(bool is_blocking, void **stream) {
  return not_built();
}

void gpu_stream_destroy(void *stream) {}

kry_status gpu_stream_is_idle(void *stream, bool *is_idle) {
  return not_built();
}

kry_status gpu_stream_wait(void *stream) {
  return not_built();
}

kry_status gpu_event_record(void *stream, void **event) {
  return not_built();
}

kry_status gpu_event_is_passed(void *event, bool *is_passed) {
  return not_built();
}

kry_status gpu_event_hold(void *event, void *stream) {
  return not_built();
}

void gpu_event_destroy(void *event) {}
