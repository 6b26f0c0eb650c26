// A build without CUDA has none of these tests.
#include "tests/gpu/kernels.h"
#include "tests/support/driver.h"

kry_status add_on_gpu(const kry_array *arrays, kry_stream stream, void *synchronizes) {
  return kry_error(KRY_ERR_DEVICE, "this build has no CUDA");
}

const Test transfer_tests[] = {{0}}, stream_tests[] = {{0}}, gpu_matrix_tests[] = {{0}};
