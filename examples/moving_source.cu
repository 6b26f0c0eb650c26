#include "moving_source.h"

// A trail of sparks, so that each point is real work.
static __host__ __device__ double heat_at(Source source, int64_t local_row) {
  const int sparks = 200;
  int64_t row = source.first_row + local_row;
  int64_t i = row % source.side, j = row / source.side;
  double x = (double)i / source.side - 0.5, y = (double)j / source.side - 0.5;
  double heat = 0;
  for (int spark = 0; spark < sparks; spark++) {
    double angle = 40 * source.time - 0.005 * spark, dx = x - 0.3 * cos(angle), dy = y - 0.3 * sin(angle);
    heat += exp(-500 * (dx * dx + dy * dy));
  }
  return heat / sparks;
}

static __global__ void fill(Source source, int64_t rows, double *heat) {
  int64_t row = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) heat[row] = heat_at(source, row);
}

kry_status source_on_gpu(const kry_array *arrays, kry_stream stream, void *argument) {
  const int threads = 128;
  int64_t rows = arrays[0].rows;
  fill<<<rows / threads + 1, threads, 0, (cudaStream_t)stream>>>(*(Source *)argument, rows, (double *)arrays[0].data);
  return KRY_OK;
}

kry_status source_on_host(const kry_array *arrays, void *argument) {
  for (int64_t row = 0; row < arrays[0].rows; row++)
    ((double *)arrays[0].data)[row] = heat_at(*(Source *)argument, row);
  return KRY_OK;
}
