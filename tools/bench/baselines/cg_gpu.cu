// The GPU baseline: Jacobi-preconditioned CG in float64, fused by hand, for b = 1 and x0 = 0, without a stopping test.
//
//   bench_baseline_gpu POINTS SIDE
//
// Prints a line for each variant: its name, the microseconds of an iteration (the median of five solves), and the
// residual norm after 20 iterations.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <set>
#include <vector>

#include "tools/bench/baselines/cg_kernels.cuh"
#include "tools/bench/baselines/poisson.h"

#define CHECK_CUDA(call) check_cuda(call, #call)

namespace {

constexpr int TIMED_ITERATIONS = 200, CHECKED_ITERATIONS = 20, TIMED_SOLVES = 5, ITERATIONS_PER_GRAPH = 20;
constexpr int BLOCK_SIZE = 256;

struct Baseline {
  State state;
  cudaStream_t stream;
  int multiprocessor_count, block_count;
  double initial_rz;
};

void check_cuda(cudaError_t status, const char *call) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
  exit(1);
}

template <class T> T *allocate_zeros(size_t count) {
  T *array;
  CHECK_CUDA(cudaMalloc(&array, count * sizeof(T)));
  CHECK_CUDA(cudaMemset(array, 0, count * sizeof(T)));
  return array;
}

template <class T> T *upload_array(const T *host_array, size_t count) {
  T *array = allocate_zeros<T>(count);
  CHECK_CUDA(cudaMemcpy(array, host_array, count * sizeof(T), cudaMemcpyHostToDevice));
  return array;
}

// A slice has one column for each distinct offset, column - row, in its rows.
SlicedMatrix upload_slices(const PoissonMatrix &matrix) {
  std::vector<int> starts{0}, columns, offsets;
  std::vector<double> values;
  for (int first_row = 0; first_row < matrix.row_count; first_row += WARP_SIZE) {
    std::set<int> slice_offsets;
    for (int i = first_row; i < first_row + WARP_SIZE; i++)
      for (int k = matrix.row_starts[i]; k < matrix.row_starts[i + 1]; k++) slice_offsets.insert(matrix.columns[k] - i);
    for (int offset : slice_offsets) {
      offsets.push_back(offset);
      for (int i = first_row; i < first_row + WARP_SIZE; i++) {
        const int *begin = matrix.columns + matrix.row_starts[i], *end = matrix.columns + matrix.row_starts[i + 1];
        const int *entry = std::find(begin, end, i + offset);
        columns.push_back(std::clamp(i + offset, 0, matrix.row_count - 1));
        values.push_back(entry < end ? matrix.values[entry - matrix.columns] : 0);
      }
    }
    starts.push_back((int)offsets.size());
  }
  return {upload_array(starts.data(), starts.size()), upload_array(columns.data(), columns.size()),
          upload_array(offsets.data(), offsets.size()), upload_array(values.data(), values.size())};
}

Baseline create_baseline(const PoissonMatrix &matrix) {
  int row_count = matrix.row_count;
  Baseline baseline{};
  State &state = baseline.state;
  state.row_count = row_count;
  for (double **vector : {&state.x, &state.r, &state.p, &state.q}) *vector = allocate_zeros<double>(row_count);
  state.inverse_diagonal = upload_array(matrix.inverse_diagonal, row_count);
  state.scalars = allocate_zeros<double>(SCALAR_COUNT);
  state.partial_sums = allocate_zeros<double>((size_t)SUM_COUNT * MAX_BLOCKS);
  state.arrival_count = allocate_zeros<unsigned>(1);
  state.matrix = upload_slices(matrix);
  CHECK_CUDA(cudaDeviceSynchronize());
  CHECK_CUDA(cudaStreamCreateWithFlags(&baseline.stream, cudaStreamNonBlocking));
  CHECK_CUDA(cudaDeviceGetAttribute(&baseline.multiprocessor_count, cudaDevAttrMultiProcessorCount, 0));
  baseline.block_count =
      std::min({(row_count + BLOCK_SIZE - 1) / BLOCK_SIZE, 8 * baseline.multiprocessor_count, MAX_BLOCKS});
  baseline.initial_rz = (double)std::accumulate(matrix.inverse_diagonal, matrix.inverse_diagonal + row_count, 0.0L);
  return baseline;
}

// Returns the microseconds of an iteration. `iterate` enqueues a given number of iterations.
template <class Iterate> double time_solve(const Baseline &baseline, const Iterate &iterate, int iteration_count) {
  reset_vectors<<<baseline.block_count, BLOCK_SIZE, 0, baseline.stream>>>(baseline.state, baseline.initial_rz);
  CHECK_CUDA(cudaDeviceSynchronize());
  auto start_time = std::chrono::steady_clock::now();
  iterate(iteration_count);
  CHECK_CUDA(cudaDeviceSynchronize());
  std::chrono::duration<double, std::micro> duration = std::chrono::steady_clock::now() - start_time;
  return duration.count() / iteration_count;
}

template <class Iterate> void measure_variant(const Baseline &baseline, const char *name, const Iterate &iterate) {
  double residual_square, microseconds[TIMED_SOLVES];
  time_solve(baseline, iterate, CHECKED_ITERATIONS);
  CHECK_CUDA(cudaMemcpy(&residual_square, baseline.state.scalars + RR, sizeof(double), cudaMemcpyDeviceToHost));
  for (double &time : microseconds) time = time_solve(baseline, iterate, TIMED_ITERATIONS);
  CHECK_CUDA(cudaGetLastError());
  std::sort(microseconds, microseconds + TIMED_SOLVES);
  printf("%s\t%.2f\t%.9e\n", name, microseconds[TIMED_SOLVES / 2], std::sqrt(residual_square));
}

template <bool IsBanded> void measure_graph(const Baseline &baseline, const char *name) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK_CUDA(cudaStreamBeginCapture(baseline.stream, cudaStreamCaptureModeThreadLocal));
  for (int iteration = 0; iteration < ITERATIONS_PER_GRAPH; iteration++) {
    for (auto kernel : {compute_product<IsBanded>, update_residual, update_direction}) {
      int resident_block_count; // A grid of exactly one wave leaves no tail.
      CHECK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident_block_count, kernel, BLOCK_SIZE, 0));
      int block_count = std::min(baseline.block_count, resident_block_count * baseline.multiprocessor_count);
      kernel<<<block_count, BLOCK_SIZE, 0, baseline.stream>>>(baseline.state);
    }
  }
  CHECK_CUDA(cudaStreamEndCapture(baseline.stream, &graph));
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
  measure_variant(baseline, name, [&](int iteration_count) {
    for (int k = 0; k < iteration_count; k += ITERATIONS_PER_GRAPH)
      CHECK_CUDA(cudaGraphLaunch(executable, baseline.stream));
  });
  CHECK_CUDA(cudaGraphExecDestroy(executable));
  CHECK_CUDA(cudaGraphDestroy(graph));
}

void measure_persistent_kernel(const Baseline &baseline) {
  State state = baseline.state;
  int block_count =
      std::min((state.row_count + PERSISTENT_BLOCK_SIZE - 1) / PERSISTENT_BLOCK_SIZE, baseline.multiprocessor_count);
  measure_variant(baseline, "persistent", [&](int iteration_count) {
    void *arguments[] = {&state, &iteration_count};
    CHECK_CUDA(cudaLaunchCooperativeKernel(iterate_persistently, block_count, PERSISTENT_BLOCK_SIZE, arguments, 0,
                                           baseline.stream));
  });
}

} // namespace

int main(int argc, char **argv) {
  PoissonMatrix matrix = create_poisson_matrix(argc, argv);
  Baseline baseline = create_baseline(matrix);
  free_poisson_matrix(&matrix);
  measure_graph<false>(baseline, "fused, 32-bit columns");
  measure_graph<true>(baseline, "fused, banded slices");
  measure_persistent_kernel(baseline);
  return 0;
}
