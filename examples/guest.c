// A program that already owns MPI, a CUDA stream and its arrays, and has Kryloom solve in them. Only the program's own
// last line of GPU work waits.
#include <cuda_runtime_api.h>
#include <kryloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 24 };

static kry_status cuda(cudaError_t error) {
  return error == cudaSuccess ? KRY_OK : kry_error(KRY_ERR_DEVICE, "%s", cudaGetErrorString(error));
}

// Makes b = A u from the program's u, solves A x = b into its x, and gives the largest error on this rank.
static kry_status solve(kry_context ctx, cudaStream_t stream, kry_mat A, double *largest_error) {
  kry_layout layout = kry_mat_row_layout(A);
  int64_t rows = kry_layout_local_rows(layout);
  size_t bytes = rows * sizeof(double);
  double *on_host, *on_gpu;
  KRY_TRY(cuda(cudaMallocHost((void **)&on_host, 2 * bytes)));
  KRY_TRY(cuda(cudaMalloc((void **)&on_gpu, 2 * bytes)));
  for (int64_t row = 0; row < rows; row++) on_host[row] = sin((double)(kry_layout_first_row(layout) + row));

  kry_vec u, x, b;
  kry_solver solver;
  KRY_TRY(kry_context_adopt_stream(ctx, stream));
  KRY_TRY(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, NULL, on_gpu, 0, KRY_BORROW, &u));
  KRY_TRY(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, NULL, on_gpu + rows, 0, KRY_BORROW, &x));
  KRY_TRY(kry_vec_duplicate(ctx, u, &b));
  KRY_TRY(kry_solver_create(ctx, A, &solver));
  KRY_TRY(kry_solver_set_tolerances(solver, 1e-12, 0, 1000));

  KRY_TRY(cuda(cudaMemcpyAsync(on_gpu, on_host, bytes, cudaMemcpyHostToDevice, stream)));
  KRY_TRY(kry_mat_mult(ctx, A, u, b));
  KRY_TRY(kry_solve(ctx, solver, b, x, NULL));
  KRY_TRY(cuda(cudaMemcpyAsync(on_host + rows, on_gpu + rows, bytes, cudaMemcpyDeviceToHost, stream)));
  KRY_TRY(cuda(cudaStreamSynchronize(stream)));
  for (int64_t row = 0; row < rows; row++) {
    double error = fabs(on_host[rows + row] - on_host[row]);
    *largest_error = fmax(*largest_error, isnan(error) ? INFINITY : error);
  }

  kry_solver_destroy(solver);
  kry_vec_destroy(u);
  kry_vec_destroy(x);
  kry_vec_destroy(b);
  KRY_TRY(cuda(cudaFree(on_gpu)));
  return cuda(cudaFreeHost(on_host));
}

static kry_status use_kryloom(MPI_Comm comm, double *largest_error) {
  // Kryloom gives the ranks of a node its GPUs in turn, as most programs do.
  int gpus = 0, rank_on_node;
  MPI_Comm node;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_on_node);
  MPI_Comm_free(&node);
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
    return kry_error(KRY_ERR_DEVICE, "this example needs a GPU");
  cudaStream_t stream;
  KRY_TRY(cuda(cudaSetDevice(rank_on_node % gpus)));
  KRY_TRY(cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));

  kry_context ctx;
  kry_mat A;
  KRY_TRY(kry_init(NULL, NULL, comm, &ctx));
  KRY_TRY(kry_mat_create_gallery(ctx, "poisson7", SIDE, KRY_F64, &A));
  KRY_TRY(solve(ctx, stream, A, largest_error));
  kry_mat_destroy(A);
  KRY_TRY(kry_finalize(ctx));
  return cuda(cudaStreamDestroy(stream));
}

int main(int argc, char **argv) {
  int rank;
  double error = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (use_kryloom(MPI_COMM_WORLD, &error) != KRY_OK) {
    fprintf(stderr, "%s\n", kry_error_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("largest error %.1e\n", error);
  return MPI_Finalize();
}
