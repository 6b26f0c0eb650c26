// The product of one column by cuSPARSE, where the blocks are plain CSR.
#include <cusparse.h>

#include "ops/matrix/launches.h"
#include "ops/sparse/format.h"
#include "runtime/cuda/library.h"
#include "runtime/data/gpu.h"

typedef struct {
  cusparseSpMatDescr_t matrix;
  cusparseDnVecDescr_t x, y;
} Descriptors;

[[nodiscard]] static kry_status sparse_status(cusparseStatus_t status) {
  return status ? kry_error(KRY_ERR_DEVICE, "cuSPARSE failed: %s", cusparseGetErrorString(status)) : KRY_OK;
}

// y += the block times x
[[nodiscard]] static kry_status add_block(LibraryCall *call, const Block *blocks, bool is_ghost, Descriptors *made) {
  static const cudaDataType cuda_types[KRY_BOOL + 1] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  alignas(16) static const float single_one[] = {1, 0};
  alignas(16) static const double double_one[] = {1, 0};
  const cusparseSpMVAlg_t deterministic = CUSPARSE_SPMV_CSR_ALG2;
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  Block x = blocks[is_ghost ? PRODUCT_GHOSTS : PRODUCT_X], y = blocks[PRODUCT_INPUTS];
  const void *one = y.type == KRY_F32 || y.type == KRY_C32 ? (const void *)single_one : double_one;
  cudaDataType type = cuda_types[y.type];
  const Pattern *pattern = call->homes[is_ghost ? GHOST_PATTERN : OWN_PATTERN];
  int32_t *words = blocks[is_ghost ? GHOST_PATTERN : OWN_PATTERN].data;
  char *values = (char *)blocks[PRODUCT_VALUES].data + (size_t)pattern->first_value * type_size(y.type);
  if (pattern->entries == 0) return KRY_OK;

  cusparseHandle_t handle;
  KRY_TRY(library_cusparse(call, &handle));
  KRY_TRY(sparse_status(cusparseCreateCsr(&made->matrix, y.rows, x.rows, pattern->entries,
                                          words + pattern->starts_place, words + pattern->columns_place, values,
                                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type)));
  KRY_TRY(sparse_status(cusparseCreateDnVec(&made->x, x.rows, x.data, type)));
  KRY_TRY(sparse_status(cusparseCreateDnVec(&made->y, y.rows, y.data, type)));
  size_t bytes;
  void *scratch;
  KRY_TRY(sparse_status(
      cusparseSpMV_bufferSize(handle, plain, one, made->matrix, made->x, one, made->y, type, deterministic, &bytes)));
  KRY_TRY(library_scratch(call, bytes, &scratch));
  return sparse_status(
      cusparseSpMV(handle, plain, one, made->matrix, made->x, one, made->y, type, deterministic, scratch));
}

static bool is_plain_csr(const Pattern *pattern) {
  return pattern->block_size == 0 && pattern->positions_place == 0;
}

kry_status launch_product(LibraryCall *call) {
  if (!is_plain_csr(call->homes[OWN_PATTERN]) || !is_plain_csr(call->homes[GHOST_PATTERN])) return launch_columns(call);
  Block blocks[MAX_LIBRARY_OPERANDS] = {0};
  if (!library_blocks(call, blocks)) return kry_error(KRY_ERR_RANGE, "a product's views must be fixed");
  Block y = blocks[PRODUCT_INPUTS];
  kry_status status = gpu_fill(y.data, 0, extent_of(y.rows, 1, y.type), y.stride * type_size(y.type), call->stream);
  for (int block = 0; block < (ghost_pattern(blocks) ? 2 : 1) && status == KRY_OK; block++) {
    Descriptors made = {0};
    status = add_block(call, blocks, block > 0, &made);
    if (made.matrix) cusparseDestroySpMat(made.matrix);
    if (made.x) cusparseDestroyDnVec(made.x);
    if (made.y) cusparseDestroyDnVec(made.y);
  }
  return status;
}
