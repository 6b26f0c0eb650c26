#include "ops/vector/cublas.h"

#include <cublas_v2.h>

#include "runtime/cuda/library.h"

// cuBLAS sums floats as floats, where the other kernels use doubles; so it is given only doubles.
static bool accept(LibraryCall *call, bool is_norm, Block *blocks) {
  call->declined = true;
  if (call->communicates || !library_blocks(call, blocks)) return false;
  Block x = blocks[0], result = blocks[call->node.operand_count - 1];
  call->declined = x.columns != 1 || x.rows == 0 || (x.type != KRY_F64 && x.type != KRY_C64) ||
                   result.type != (is_norm ? KRY_F64 : x.type);
  return !call->declined;
}

[[nodiscard]] static kry_status cublas_status(cublasStatus_t status) {
  return status ? kry_error(KRY_ERR_DEVICE, "cuBLAS failed: %s", cublasGetStatusString(status)) : KRY_OK;
}

kry_status cublas_dot(LibraryCall *call) {
  Block blocks[3];
  cublasHandle_t handle;
  if (!accept(call, false, blocks)) return KRY_OK;
  KRY_TRY(library_cublas(call, &handle));
  Block x = blocks[0], y = blocks[1], result = blocks[2];
  return cublas_status(x.type == KRY_F64 ? cublasDdot(handle, (int)x.rows, x.data, 1, y.data, 1, result.data)
                                         : cublasZdotc(handle, (int)x.rows, x.data, 1, y.data, 1, result.data));
}

kry_status cublas_norm(LibraryCall *call) {
  Block blocks[2];
  cublasHandle_t handle;
  if (!accept(call, true, blocks)) return KRY_OK;
  KRY_TRY(library_cublas(call, &handle));
  Block x = blocks[0], result = blocks[1];
  return cublas_status(x.type == KRY_F64 ? cublasDnrm2(handle, (int)x.rows, x.data, 1, result.data)
                                         : cublasDznrm2(handle, (int)x.rows, x.data, 1, result.data));
}
