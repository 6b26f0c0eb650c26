// One case's product, beside each of cuSPARSE's algorithms for CSR, COO, sliced ELL and BSR, after its preprocessing.
// It prints two comparisons: of plain calls, and of a graph of calls on both sides.
#include <cusparse.h>
#include <string.h>

#include "tools/bench/sparse_cases.h"

enum { REPEATS = 100, SLICE = 32 };

static const double one = 1, zero = 0;

static void check(int code) {
  if (code) must(kry_error(KRY_ERR_DEVICE, "CUDA or cuSPARSE failed with %d", code));
}

static void *on_gpu(const void *array, size_t bytes) {
  void *copy;
  check(cudaMalloc(&copy, bytes + 1));
  if (array) check(cudaMemcpy(copy, array, bytes, cudaMemcpyHostToDevice));
  return copy;
}

typedef struct {
  Product product;
  int rows, entries;
  const int *start, *column_of;
  const double *values;
  Best best, best_in_graph;

  cudaStream_t stream;
  cudaGraphExec_t graph;
  cusparseHandle_t handle;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y;
  cusparseSpMVAlg_t algorithm;
  void *result, *scratch;
} Contest;

static void multiply(void *argument) {
  const Contest *c = argument;
  check(cusparseSpMV(c->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, c->A, c->x, &zero, c->y, CUDA_R_64F,
                     c->algorithm, c->scratch));
}

static void wait_for_gpu(void *unused) {
  check(cudaDeviceSynchronize());
}

static void replay(void *argument) {
  const Contest *c = argument;
  check(cudaGraphLaunch(c->graph, c->stream));
}

static double microseconds_in_graph(Contest *c) {
  cudaGraph_t graph;
  check(cudaStreamBeginCapture(c->stream, cudaStreamCaptureModeRelaxed));
  for (int k = 0; k < RECORDED_PRODUCTS; k++) multiply(c);
  check(cudaStreamEndCapture(c->stream, &graph));
  check(cudaGraphInstantiate(&c->graph, graph, 0));
  return microseconds_for((Job){replay, wait_for_gpu, c}, REPEATS / RECORDED_PRODUCTS) / RECORDED_PRODUCTS;
}

static void enter(const char *way, cusparseSpMVAlg_t algorithm, Contest *c) {
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes;
  c->algorithm = algorithm;
  check(cusparseSpMV_bufferSize(c->handle, plain, &one, c->A, c->x, &zero, c->y, CUDA_R_64F, algorithm, &bytes));
  c->scratch = on_gpu(NULL, bytes);
  // Only some algorithms have this step.
  cusparseSpMV_preprocess(c->handle, plain, &one, c->A, c->x, &zero, c->y, CUDA_R_64F, algorithm, c->scratch);
  check(cudaMemset(c->result, 0, c->rows * sizeof(double)));
  double microseconds = microseconds_for((Job){multiply, wait_for_gpu, c}, REPEATS);
  double *result = must_allocate(c->rows, sizeof(double));
  check(cudaMemcpy(result, c->result, c->rows * sizeof(double), cudaMemcpyDeviceToHost));
  enter_peer(&c->product, way, microseconds, result, &c->best);
  enter_peer(&c->product, way, microseconds_in_graph(c), result, &c->best_in_graph);
  free(result);
  check(cusparseDestroySpMat(c->A));
}

static void enter_csr_and_coo(Contest *c) {
  const cusparseIndexType_t narrow = CUSPARSE_INDEX_32I;
  const cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  void *start = on_gpu(c->start, (c->rows + 1) * sizeof(int)),
       *column_of = on_gpu(c->column_of, c->entries * sizeof(int));
  void *values = on_gpu(c->values, c->entries * sizeof(double)), *row_of = on_gpu(NULL, c->entries * sizeof(int));
  check(cusparseXcsr2coo(c->handle, start, c->entries, c->rows, row_of, base));
  for (int k = 0; k < 2; k++) {
    check(cusparseCreateCsr(&c->A, c->rows, c->rows, c->entries, start, column_of, values, narrow, narrow, base,
                            CUDA_R_64F));
    enter(k ? "CSR_ALG2" : "CSR_ALG1", k ? CUSPARSE_SPMV_CSR_ALG2 : CUSPARSE_SPMV_CSR_ALG1, c);
    check(cusparseCreateCoo(&c->A, c->rows, c->rows, c->entries, row_of, column_of, values, narrow, base, CUDA_R_64F));
    enter(k ? "COO_ALG2" : "COO_ALG1", k ? CUSPARSE_SPMV_COO_ALG2 : CUSPARSE_SPMV_COO_ALG1, c);
  }
}

static void enter_sell(Contest *c) {
  int slices = (c->rows + SLICE - 1) / SLICE, *offsets = must_allocate(slices + 1, sizeof(int));
  for (int row = 0; row < c->rows; row++) {
    int end = offsets[row / SLICE] + SLICE * (c->start[row + 1] - c->start[row]);
    if (end > offsets[row / SLICE + 1]) offsets[row / SLICE + 1] = end;
  }
  int stored = offsets[slices], *column_of = must_allocate(stored, sizeof(int));
  double *values = must_allocate(stored, sizeof(double));
  memset(column_of, -1, stored * sizeof(int));
  for (int row = 0; row < c->rows; row++) {
    for (int at = c->start[row], to = offsets[row / SLICE] + row % SLICE; at < c->start[row + 1]; at++, to += SLICE) {
      column_of[to] = c->column_of[at];
      values[to] = c->values[at];
    }
  }
  check(cusparseCreateSlicedEll(&c->A, c->rows, c->rows, c->entries, stored, SLICE,
                                on_gpu(offsets, (slices + 1) * sizeof(int)), on_gpu(column_of, stored * sizeof(int)),
                                on_gpu(values, stored * sizeof(double)), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  enter("SELL_ALG1", CUSPARSE_SPMV_SELL_ALG1, c);
  free(offsets);
  free(column_of);
  free(values);
}

// The blocks are full.
static void enter_bsr(int size, cusparseOrder_t order, Contest *c) {
#if CUSPARSE_VERSION >= 12603
  int block_rows = c->rows / size, area = size * size, blocks = c->entries / area;
  int *start = must_allocate(block_rows + 1, sizeof(int)), *column_of = must_allocate(blocks, sizeof(int));
  double *values = must_allocate(c->entries, sizeof(double));
  for (int row = 0; row < c->rows; row++) {
    start[row / size + 1] = c->start[row - row % size + size] / area;
    for (int k = 0; k < c->start[row + 1] - c->start[row]; k++) {
      int block = start[row / size] + k / size, i = row % size, j = k % size;
      column_of[block] = c->column_of[c->start[row] + k] / size;
      values[block * area + (order == CUSPARSE_ORDER_ROW ? i * size + j : j * size + i)] = c->values[c->start[row] + k];
    }
  }
  check(cusparseCreateBsr(&c->A, c->rows / size, c->rows / size, start[block_rows], size, size,
                          on_gpu(start, (block_rows + 1) * sizeof(int)), on_gpu(column_of, blocks * sizeof(int)),
                          on_gpu(values, c->entries * sizeof(double)), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F, order));
  enter("BSR_ALG1", CUSPARSE_SPMV_BSR_ALG1, c);
  free(start);
  free(column_of);
  free(values);
#endif
}

int main(int argc, char **argv) {
  if (argc < 2) must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_products_cusparse CASE [options]"));
  kry_context ctx;
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  Contest c = {prepare_product(ctx, make_case(ctx, argv[1]), 1)};
  kry_layout layout = kry_mat_row_layout(c.product.A);
  kry_csr csr = export_rows(ctx, c.product.A);
  c.rows = (int)kry_layout_rows(layout);
  c.start = csr.row_start;
  c.column_of = csr.column_of;
  c.values = csr.values;
  c.entries = c.start[c.rows];
  double ours = microseconds_for(product_job(&c.product), REPEATS);

  double recorded = microseconds_for(recorded_job(&c.product), REPEATS / RECORDED_PRODUCTS) / RECORDED_PRODUCTS;

  double *x = must_allocate(c.rows, sizeof(double));
  must(kry_vec_get_values(ctx, c.product.x, x));
  c.result = on_gpu(NULL, c.rows * sizeof(double));
  check(cusparseCreate(&c.handle));
  check(cudaStreamCreate(&c.stream));
  check(cusparseSetStream(c.handle, c.stream));
  check(cusparseCreateDnVec(&c.x, c.rows, on_gpu(x, c.rows * sizeof(double)), CUDA_R_64F));
  check(cusparseCreateDnVec(&c.y, c.rows, c.result, CUDA_R_64F));
  free(x);
  enter_csr_and_coo(&c);
  enter_sell(&c);
  int block_size = (int)kry_layout_block_size(layout);
  if (block_size > 1) enter_bsr(block_size, CUSPARSE_ORDER_ROW, &c);
  if (block_size > 1) enter_bsr(block_size, CUSPARSE_ORDER_COL, &c);
  print_comparison(&c.product, ours, c.best);
  print_comparison(&c.product, recorded, c.best_in_graph);
  must(kry_finalize(ctx));
  return 0;
}
