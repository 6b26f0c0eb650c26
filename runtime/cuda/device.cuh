// What generated and built-in kernels are made of.
#pragma once

#include "runtime/cuda/work.h"
#include "runtime/graph/formula.h"
#include "runtime/graph/reduction.h"

#define DEVICE static __device__ __forceinline__

template <class Real> struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

template <class T> struct Parts {
  static constexpr int count = 1;
};
template <class Real> struct Parts<Complex<Real>> {
  static constexpr int count = 2;
};

template <class T>
constexpr kry_type type_of =
    Parts<T>::count == 1 ? (sizeof(T) == 4 ? KRY_F32 : KRY_F64) : (sizeof(T) == 8 ? KRY_C32 : KRY_C64);

template <class Real> DEVICE void assign(Value value, Real *x) {
  *x = (Real)value.re;
}
template <class Real> DEVICE void assign(Value value, Complex<Real> *x) {
  *x = {(Real)value.re, (Real)value.im};
}
template <class T> DEVICE T number(Value value) {
  T x;
  assign(value, &x);
  return x;
}

template <class Real> DEVICE Value as_value(Real x) {
  return value_real(x);
}
template <class Real> DEVICE Value as_value(Complex<Real> x) {
  return value_complex(x.re, x.im);
}

template <class Real> DEVICE bool is_zero(Real x) {
  return x == 0;
}
template <class Real> DEVICE bool is_zero(Complex<Real> x) {
  return x.re == 0 && x.im == 0;
}

template <class Real> DEVICE Real multiply(Real a, Real b) {
  return a * b;
}
template <class Real> DEVICE Complex<Real> multiply(Complex<Real> a, Complex<Real> b) {
  return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

template <class Real> DEVICE Real multiply_add(Real a, Real b, Real c) {
  return fma(a, b, c);
}
template <class Real> DEVICE Complex<Real> multiply_add(Complex<Real> a, Complex<Real> b, Complex<Real> c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

// The vector terms but TERM_COMBINE. A coefficient, and the input of TERM_CONVERT, have been converted to T.
template <class T> DEVICE T term_on_row(int kind, T a, T b, T c) {
  switch (kind) {
  case TERM_MUL:
    return multiply(a, b);
  case TERM_SCALE:
    return is_zero(a) ? T{} : multiply(a, b);
  case TERM_ADD_SCALED:
    return is_zero(a) ? c : multiply_add(a, b, c);
  case TERM_COPY:
  case TERM_FILL:
  case TERM_CONVERT:
    return a;
  default:
    return number<T>(term_on_entries(kind, type_of<T>, as_value(a), as_value(b), as_value(c)));
  }
}

template <class T> DEVICE T *column_of(Block block, int column) {
  return (T *)block.data + column * block.stride;
}

template <class T> struct Single {
  using Type = float;
};
template <class Real> struct Single<Complex<Real>> {
  using Type = Complex<float>;
};

// A panel may be stored in single precision. A generated kernel knows whether it is.
template <class T> DEVICE T panel_entry(Block panel, int column, int row) {
  if (panel.type == type_of<T>) return column_of<T>(panel, column)[row];
  return number<T>(as_value(column_of<typename Single<T>::Type>(panel, column)[row]));
}

// For one column of the weights, and its panel. A batch's loads are all issued before any is used.
template <class T> DEVICE T combine(Block weights, Block panels, int columns, int column, int row) {
  constexpr int batch = 8 / Parts<T>::count;
  Block panel = block_among(panels, weights.columns, column);
  T sum{};
#pragma unroll 1
  for (int first = 0; first < columns; first += batch) {
    T entries[batch];
#pragma unroll
    for (int j = 0; j < batch; j++) entries[j] = first + j < columns ? panel_entry<T>(panel, first + j, row) : T{};
#pragma unroll
    for (int j = 0; j < batch; j++)
      if (first + j < columns)
        sum = term_on_row(TERM_ADD_SCALED, column_of<const T>(weights, column)[first + j], entries[j], sum);
  }
  return sum;
}

// The blocks of a loop's kernel are as large as its rows require.
#ifdef KRY_IS_LOOP_KERNEL
constexpr bool is_loop_kernel = true;
#else
constexpr bool is_loop_kernel = false;
#endif
constexpr int most_warps = (is_loop_kernel ? (int)MOST_LOOP_THREADS : (int)BLOCK_THREADS) / 32;

DEVICE int block_threads() {
  return is_loop_kernel ? blockDim.x : BLOCK_THREADS;
}

// A grid's x divides the rows, and its y the columns.
DEVICE int first_row() {
  return blockIdx.x * block_threads() + threadIdx.x;
}

DEVICE int row_step() {
  return gridDim.x * block_threads();
}

DEVICE Crew crew_of_block() {
  return {(int)threadIdx.x, BLOCK_THREADS};
}

DEVICE void note_fault(bool fits, const Work &work, int node) {
  if (!fits && work.control->fault == 0) work.control->fault = work.first_node + node + 1;
}

DEVICE long long gpu_nanoseconds() {
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

DEVICE bool keeps_meter(const Work &work) {
  return work.meter && first_row() == 0 && blockIdx.y == 0;
}

// A step that runs counts with its last launch.
DEVICE void note_step(const Work &work, bool runs) {
  if (keeps_meter(work))
    meter_stamp(work.meter, gpu_nanoseconds(), runs ? work.first_node : NO_NODE, !work.is_interior);
}

DEVICE void note_panel(const Work &work, int node, long long columns) {
  if (keeps_meter(work) && !work.is_interior) meter_tally(work.meter, work.first_node + node)->panel_columns += columns;
}

template <class Real> DEVICE Real warp_sum(unsigned warp, Real a) {
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2) a += __shfl_xor_sync(warp, a, lanes);
  return a;
}
template <class Real> DEVICE Complex<Real> warp_sum(unsigned warp, Complex<Real> a) {
  return {warp_sum(warp, a.re), warp_sum(warp, a.im)};
}

// Lets the next kernel start while this one runs. It does nothing until its own call here has returned.
DEVICE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
