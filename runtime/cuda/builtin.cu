#include "runtime/cuda/builtin.h"

#include <algorithm>

#include "runtime/cuda/panels.cuh"

namespace {

__device__ void find_blocks(const NodeCall &call, Block *blocks, bool *fits) {
  for (int k = 0; k < call.operand_count; k++) blocks[k] = operand_block(&call.operands[k], fits);
}

template <class T>
__device__ T input_of(const Block *blocks, const T *terms, int input, bool is_coefficient, int row, int column) {
  if (input >= FIRST_TERM) return terms[input - FIRST_TERM];
  return is_coefficient ? number<T>(block_get_spread(blocks[input], 0, column))
                        : column_of<T>(blocks[input], blocks[input].columns == 1 ? 0 : column)[row];
}

template <class T> __device__ T evaluate(const Formula &formula, const Block *blocks, int row, int column, bool *fits) {
  T terms[MAX_TERMS], result{};
  for (int t = 0; t < formula.count; t++) {
    Term term = formula.terms[t];
    if (term.kind == TERM_COMBINE) {
      int columns = panel_columns(blocks[term.b], true, blocks[term.a], fits);
      result = combine<T>(blocks[term.a], blocks[term.b], columns, column, row);
    } else if (term.kind == TERM_CONVERT) {
      result = number<T>(block_get(blocks[term.a], row, column));
    } else {
      int inputs = term_inputs(term.kind);
      T a = input_of(blocks, terms, term.a, term_has_coefficient(term.kind), row, column);
      T b = inputs > 1 ? input_of(blocks, terms, term.b, false, row, column) : T{};
      T c = inputs > 2 ? input_of(blocks, terms, term.c, false, row, column) : T{};
      result = term_on_row(term.kind, a, b, c);
    }
    terms[t] = result;
  }
  return result;
}

template <class T> __global__ void __launch_bounds__(BLOCK_THREADS) pointwise(const __grid_constant__ NodeCall call) {
  __shared__ Block blocks[MAX_LIBRARY_OPERANDS];
  bool fits = true;
  if (threadIdx.x == 0) find_blocks(call, blocks, &fits);
  __syncthreads();
  Block output = blocks[call.operand_count - 1];
  for (int column = 0; column < output.columns; column++)
    for (int row = first_row(); row < call.work.rows; row += row_step())
      column_of<T>(output, column)[row] = evaluate<T>(call.formula, blocks, row, column, &fits);
  note_fault(fits, call.work, 0);
}

template <class T> __global__ void __launch_bounds__(BLOCK_THREADS) reduce(const __grid_constant__ NodeCall call) {
  bool fits = true; // a fault is noted at the reduction's end
  Reduction reduction = call.reduction;
  Block x = operand_block(&call.operands[0], &fits), second = operand_block(&call.operands[1], &fits);
  Block y = reduction_vectors(reduction) == 2 ? second : x;
  double first_index = reduction_has_first_row(reduction) ? block_get(second, 0, 0).re : 0;
  int results = (int)x.columns;
  if (reduction_is_panel(reduction)) {
    int columns = reduction_rows(reduction, x, operand_block(&call.operands[2], &fits), &fits);
    reduce_panels<T>(reduction, x, columns, y, call.work, 0);
    results = columns * (int)y.columns;
  }
  for (int column = 0; column < results && !reduction_is_panel(reduction); column++) {
    double sums[MAX_SUMS_OF_A_RESULT] = {};
    for (int row = first_row(); row < call.work.rows; row += row_step())
      add_row(reduction, column_of<T>(x, column)[row], column_of<T>(y, column)[row], first_index, row, sums);
    if (reduction_is_extreme(reduction))
      publish_extremes(sums, call.work, column * call.sum_spacing);
    else
      publish(sums, call.sum_spacing, call.work, column * call.sum_spacing);
  }
  if (!is_last_block(call.work)) return;
  if (reduction_is_extreme(reduction))
    gather_extremes(call.work, results * call.sum_spacing, call.work.sums);
  else
    gather_by_warps(call.work, 0, results * call.sum_spacing, call.work.sums);
}

__global__ void scalar(const __grid_constant__ NodeCall call) {
  Block blocks[MAX_LIBRARY_OPERANDS];
  bool fits = true;
  find_blocks(call, blocks, &fits);
  if (call.kind == NODE_REDUCTION)
    fits &= reduction_store(call.reduction, call.domain, call.work.sums, call.sum_spacing, blocks, call.operand_count,
                            crew_of_one());
  else if (call.kind == NODE_CONTROL)
    interpret_control(call.control, call.body, blocks, call.work.control);
  else if (call.formula.count > 0 && !interpret_formula(&call.formula, call.domain, blocks, call.operand_count))
    fits = false;
  note_fault(fits, call.work, 0);
}

__global__ void pack(const __grid_constant__ NodeCall call, unsigned *packed) {
  bool fits = true;
  Block x = operand_block(&call.operands[0], &fits), rows = call.operands[1].whole;
  int words = type_size(x.type) / sizeof(unsigned);
  for (long long column = 0; column < x.columns; column++) {
    for (long long at = first_row(); at < rows.rows * words; at += row_step()) {
      long long entry = column * x.stride + ((const int *)rows.data)[at / words];
      packed[column * rows.rows * words + at] = ((const unsigned *)x.data)[entry * words + at % words];
    }
  }
}

__global__ void set_control(const __grid_constant__ Control from, Control *to) {
  *to = from;
}

__global__ void set_condition(cudaGraphConditionalHandle handle, const Control *control, int depth) {
  cudaGraphSetConditional(handle, is_running(control->off, depth) && control->fault == 0);
}

__global__ void begin_meter(const __grid_constant__ Meter blank, Meter *meter) {
  if (threadIdx.x == 0) {
    *meter = blank;
    meter->began = gpu_nanoseconds();
  }
  NodeTally *tallies = (NodeTally *)(meter + 1);
  for (int n = threadIdx.x; n < blank.node_count; n += blockDim.x) tallies[n] = {};
}

__global__ void stamp(const __grid_constant__ Work work, int depth, const __grid_constant__ BoundOperand panel) {
  bool runs = is_running(work.control->off, depth), fits = true;
  note_step(work, runs);
  if (runs && panel.whole.data) note_panel(work, 0, operand_block(&panel, &fits).columns);
}

__global__ void end_meter(Meter *meter, const Control *control, long long *on_host) {
  if (threadIdx.x == 0) {
    meter_stamp(meter, gpu_nanoseconds(), NO_NODE, false);
    meter->turns = control ? control->turns : 0;
  }
  __syncthreads();
  long long words = meter_bytes(meter, meter->stamp_count) / sizeof *on_host;
  for (long long at = threadIdx.x; at < words; at += blockDim.x) on_host[at] = ((const long long *)meter)[at];
}

template <class T> void launch_rows(const NodeCall &call, int blocks, cudaStream_t stream) {
  auto kernel = call.kind == NODE_POINTWISE ? pointwise<T> : reduce<T>;
  kernel<<<blocks, BLOCK_THREADS, 0, stream>>>(call);
}

} // namespace

kry_status builtin_rows(const NodeCall *call, kry_type type, int blocks, cudaStream_t stream) {
  static constexpr decltype(&launch_rows<float>) by_type[] = {
      launch_rows<float>, launch_rows<double>, launch_rows<Complex<float>>, launch_rows<Complex<double>>};
  by_type[type](*call, blocks, stream);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_scalar(const NodeCall *call, cudaStream_t stream) {
  scalar<<<1, 1, 0, stream>>>(*call);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_set_control(const Control *from, Control *on_device, cudaStream_t stream) {
  set_control<<<1, 1, 0, stream>>>(*from, on_device);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_pack(const NodeCall *call, void *packed, cudaStream_t stream) {
  constexpr long long most_blocks = 1024;
  int blocks = (int)std::min(call->operands[1].whole.rows / BLOCK_THREADS + 1, most_blocks);
  pack<<<blocks, BLOCK_THREADS, 0, stream>>>(*call, (unsigned *)packed);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_set_condition(cudaGraphConditionalHandle handle, const Control *control, int depth,
                                 cudaStream_t stream) {
  set_condition<<<1, 1, 0, stream>>>(handle, control, depth);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_begin_meter(const Meter *blank, Meter *meter, cudaStream_t stream) {
  begin_meter<<<1, BLOCK_THREADS, 0, stream>>>(*blank, meter);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_stamp(const Work *work, int depth, const BoundOperand *panel, cudaStream_t stream) {
  stamp<<<1, 1, 0, stream>>>(*work, depth, *panel);
  return cuda_status(cudaGetLastError());
}

kry_status builtin_end_meter(Meter *meter, const Control *control, Meter *on_host, cudaStream_t stream) {
  end_meter<<<1, BLOCK_THREADS, 0, stream>>>(meter, control, (long long *)on_host);
  return cuda_status(cudaGetLastError());
}
