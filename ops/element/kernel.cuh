// An element kernel, for the Shape and the Fields that kernel_gpu.c writes. A block takes a few elements. Each has a
// slot of shared memory for each entry of a field at the points. Where it fits, a line of the last direction stays in
// registers through the function and back, as a column.
#pragma once

#include "ops/element/bases.cuh"

DEVICE void call_function(const void *context, const double *const *in, double *const *out);

template <class Shape, class Field> DEVICE int place_of_point(int point) {
  constexpr int side = Field::is_tensor ? Field::rows : Shape::points;
  return point % side + point / side % side * Shape::row_pitch + point / (side * side) * Shape::plane_pitch;
}

template <class Shape, class Field>
DEVICE void read_point(const Argument<Shape> &argument, int element, long long point, double *entries) {
  if constexpr (Field::use == FIELD_READ) {
#pragma unroll
    for (int k = 0; k < Field::size; k++) {
      double *entry = entries + Field::first_entry + k;
      if constexpr (Field::is_weight)
        *entry = argument.head.tables[Field::table + point];
      else if constexpr (!Field::has_basis)
        load_nodes<Shape, Field, 1>(argument, element, k, point, 0, entry);
      else if constexpr (Shape::column == 0)
        *entry = slot_of<Shape, Field>(element, k)[place_of_point<Shape, Field>(point)];
    }
  }
}

template <class Shape, class Field>
DEVICE void write_point(const Argument<Shape> &argument, int element, long long point, const double *entries) {
  if constexpr (Field::use == FIELD_WRITTEN) {
#pragma unroll
    for (int k = 0; k < Field::size; k++) {
      if constexpr (!Field::has_basis)
        store_node<Shape, Field>(argument, element, k, point, entries[Field::first_entry + k]);
      else if constexpr (Shape::column == 0)
        slot_of<Shape, Field>(element, k)[place_of_point<Shape, Field>(point)] = entries[Field::first_entry + k];
    }
  }
}

template <class Shape, class... Fields> DEVICE void call_on(const Argument<Shape> &argument, double *entries) {
  double *const arrays[] = {entries + Fields::first_entry...};
  call_function(argument.head.context, arrays, arrays + Shape::inputs);
}

template <int Use, class... Fields> constexpr bool is_probed_entry(int entry) {
  return ((Fields::is_probed && Fields::use == Use && entry >= Fields::first_entry &&
           entry < Fields::first_entry + Fields::size) ||
          ...);
}

// An entry of the transposed function is what the function makes of a 1 there, weighted by the incoming entries.
template <class Shape, class... Fields> DEVICE void call_transposed(const Argument<Shape> &argument, double *entries) {
#pragma unroll
  for (int wanted = 0; wanted < Shape::entries; wanted++) {
    if (!is_probed_entry<FIELD_WRITTEN, Fields...>(wanted)) continue;
    double probe[Shape::entries];
#pragma unroll
    for (int k = 0; k < Shape::entries; k++)
      probe[k] = is_probed_entry<FIELD_WRITTEN, Fields...>(k) ? k == wanted : entries[k];
    call_on<Shape, Fields...>(argument, probe);
#pragma unroll
    for (int k = 0; k < Shape::entries; k++)
      if (is_probed_entry<FIELD_READ, Fields...>(k)) entries[wanted] = fma(probe[k], entries[k], entries[wanted]);
  }
}

template <class Shape, class... Fields> DEVICE void run_points(const Argument<Shape> &argument) {
  run_stages<Shape, FIELD_READ, 0, Fields...>(argument);
  // A few points' loads are in flight together.
  constexpr int batch = Shape::entries <= 16 && !Shape::is_transposed ? 2 : 1;
  int items = elements_of_block(argument) * Shape::points;
#pragma unroll 1
  for (int first = threadIdx.x; first < items; first += batch * Shape::threads) {
    double entries[batch][Shape::entries] = {};
#pragma unroll
    for (int k = 0, item = first; k < batch; k++, item += Shape::threads)
      if (item < items)
        (read_point<Shape, Fields>(argument, item / Shape::points, item % Shape::points, entries[k]), ...);
#pragma unroll
    for (int k = 0, item = first; k < batch; k++, item += Shape::threads) {
      if (item >= items) continue;
      if constexpr (Shape::is_transposed)
        call_transposed<Shape, Fields...>(argument, entries[k]);
      else
        call_on<Shape, Fields...>(argument, entries[k]);
      (write_point<Shape, Fields>(argument, item / Shape::points, item % Shape::points, entries[k]), ...);
    }
  }
}

template <class Shape, class Field, int Use>
DEVICE void run_last_stage(const Argument<Shape> &argument, int element, int line, double (*column)[Shape::entries]) {
  if constexpr (Field::has_basis && Field::use == Use) {
#pragma unroll
    for (int component = 0; component < Field::components; component++) {
      Lines<Shape, Field, Field::dimension - 1, true> lines{argument, element, component, line, column};
      Use == FIELD_READ ? lines.forward() : lines.back();
    }
  }
}

// A thread reads and writes only its own line of each slot. The data at its points is asked for some points ahead.
template <class Shape, class... Fields> DEVICE void run_columns(const Argument<Shape> &argument) {
  constexpr int count = Shape::points / Shape::column;
  int element = threadIdx.x / count;
  long long line = threadIdx.x % count;
  bool has_line = element < elements_of_block(argument);
  double column[Shape::column][Shape::entries] = {};
#pragma unroll
  for (int k = 0; k < Shape::ahead; k++)
    if (has_line) (read_point<Shape, Fields>(argument, element, line + k * count, column[k]), ...);
  run_stages<Shape, FIELD_READ, 0, Fields...>(argument);
  if (!has_line) return;
  (run_last_stage<Shape, Fields, FIELD_READ>(argument, element, line, column), ...);
#pragma unroll
  for (int k = 0, next = Shape::ahead; k < Shape::column; k++, next++) {
    call_on<Shape, Fields...>(argument, column[k]);
    (write_point<Shape, Fields>(argument, element, line + k * count, column[k]), ...);
    if (next < Shape::column) (read_point<Shape, Fields>(argument, element, line + next * count, column[next]), ...);
  }
  (run_last_stage<Shape, Fields, FIELD_WRITTEN>(argument, element, line, column), ...);
}

template <class Shape, class... Fields> DEVICE void run_elements(const Argument<Shape> &argument) {
  follow_previous_kernel();
  if (!is_running(argument.head.control->off, argument.head.depth)) return;
  if constexpr (Shape::column > 0)
    run_columns<Shape, Fields...>(argument);
  else
    run_points<Shape, Fields...>(argument);
  run_stages<Shape, FIELD_WRITTEN, 0, Fields...>(argument);
}
