#include "runtime/cuda/library.h"

#include <cublas_v2.h>
#include <cusparse.h>

#include "runtime/cuda/track.h"

bool library_blocks(const LibraryCall *call, Block *blocks) {
  bool fits = true;
  for (int k = 0; k < call->node.operand_count; k++) {
    for (int bound = 0; bound < BOUNDS; bound++)
      if (call->node.operands[k].given_by[bound]) return false;
    blocks[k] = operand_block(&call->node.operands[k], &fits);
  }
  return fits;
}

kry_status library_cublas(LibraryCall *call, cublasHandle_t *handle) {
  Track *track = call->track;
  cublasStatus_t status = track->cublas ? CUBLAS_STATUS_SUCCESS : cublasCreate(&track->cublas);
  if (status == CUBLAS_STATUS_SUCCESS) status = cublasSetStream(track->cublas, call->stream);
  if (status == CUBLAS_STATUS_SUCCESS) status = cublasSetPointerMode(track->cublas, CUBLAS_POINTER_MODE_DEVICE);
  *handle = track->cublas;
  return status ? kry_error(KRY_ERR_DEVICE, "cuBLAS did not start: %s", cublasGetStatusString(status)) : KRY_OK;
}

kry_status library_cusparse(LibraryCall *call, cusparseHandle_t *handle) {
  Track *track = call->track;
  cusparseStatus_t status = track->cusparse ? CUSPARSE_STATUS_SUCCESS : cusparseCreate(&track->cusparse);
  if (status == CUSPARSE_STATUS_SUCCESS) status = cusparseSetStream(track->cusparse, call->stream);
  *handle = track->cusparse;
  return status ? kry_error(KRY_ERR_DEVICE, "cuSPARSE did not start: %s", cusparseGetErrorString(status)) : KRY_OK;
}

kry_status library_scratch(LibraryCall *call, size_t bytes, void **scratch) {
  KRY_TRY(device_memory_reserve(&call->track->scratch, bytes + 1));
  *scratch = call->track->scratch.data;
  return KRY_OK;
}
