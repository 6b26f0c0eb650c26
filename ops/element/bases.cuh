// Bases in an element kernel. A tensor basis takes a direction at a time, in place: a thread holds a line in registers,
// and the matrices, which are in the kernel's argument, cost no loads.
#pragma once

#include "ops/element/fields.cuh"

// The last stage is along the slowest direction, so that threads side by side take points side by side. The first is
// not along the fastest, for the same at the nodes. Read backwards, it gives a direction's stage.
constexpr int direction_at(int dimension, int stage) {
  return dimension == 3 && stage < 2 ? 1 - stage : stage;
}

template <int Rows, int Columns> DEVICE void add_product(const double *matrix, const double *in, double *out) {
#pragma unroll
  for (int k = 0; k < Rows; k++)
#pragma unroll
    for (int j = 0; j < Columns; j++) out[k] = fma(matrix[k * Columns + j], in[j], out[k]);
}

// A mirrored matrix takes the even and the odd part of a line apart, for half the products. Each of its upper rows
// has the factors of the first from the left, and those of the second from the right.
template <int Rows, int Columns, bool ChangesSign>
DEVICE void add_mirrored_product(const double *matrix, const double *in, double *out) {
  double parts[Columns];
#pragma unroll
  for (int j = 0, mirror = Columns - 1; j < Columns; j++, mirror--)
    parts[j] = j < mirror ? in[j] + in[mirror] : j > mirror ? in[mirror] - in[j] : in[j];
#pragma unroll
  for (int k = 0; k < (Rows + 1) / 2; k++) {
    int mirror = Rows - 1 - k;
    double even = -0.0, odd = -0.0;
#pragma unroll
    for (int j = 0; j < (Columns + 1) / 2; j++) even = fma(matrix[k * Columns + j], parts[j], even);
#pragma unroll
    for (int j = (Columns + 1) / 2; j < Columns; j++) odd = fma(matrix[k * Columns + j], parts[j], odd);
    out[k] += even + odd;
    if (k < mirror) out[mirror] += ChangesSign ? odd - even : even - odd;
  }
}

// The lines of one stage, when the directions of earlier ones are at the points, and those of later ones at the nodes.
template <class Shape, class Field, int Stage, bool IsColumn = false> struct Lines {
  static constexpr int nodes = Field::columns, points = Field::rows, last = Field::dimension - 1;
  static constexpr int along = direction_at(Field::dimension, Stage);
  static constexpr int step = along == 0 ? 1 : along == 1 ? Shape::row_pitch : Shape::plane_pitch;
  static constexpr int values = Field::has_gradients ? last : 0; // their slot
  static constexpr bool is_at_nodes = Stage == 0, has_values = !Field::has_gradients || Stage < last;
  static constexpr bool moves = IsColumn || !Field::is_collocated;
  // The middle stage goes along z first, with idle threads that keep the others in different banks.
  static constexpr bool is_middle = Stage > 0 && Stage < last;
  static constexpr int width = is_middle ? (nodes > points ? nodes : points) : is_at_nodes ? nodes : points;
  static constexpr int count = is_middle ? width * points : power(width, last);

  const Argument<Shape> &argument;
  int element, component, line;
  double (*column)[Shape::entries];

  __device__ bool is_idle() const {
    return is_middle && line % width >= nodes;
  }

  __device__ long long first_node() const {
    return last == 1 ? line * nodes : line % nodes + line / nodes * nodes * nodes;
  }

  __device__ double &in_slot(int direction, int k) const {
    constexpr int inner = is_middle ? Shape::plane_pitch : along == 0 ? Shape::row_pitch : 1;
    constexpr int outer = along == 1 ? Shape::plane_pitch : Shape::row_pitch;
    double *slot = slot_of<Shape, Field>(element, direction * Field::components + component);
    return slot[line % width * inner + line / width * outer + k * step];
  }

  __device__ double &at_point(int direction, int k) const {
    if constexpr (IsColumn) return column[k][Field::first_entry + direction * Field::components + component];
    return in_slot(direction, k);
  }

  // By the derivatives or the values, or their transposes.
  template <bool Differentiates, bool IsTransposed, bool Adds>
  __device__ void multiply(const double *in, double *out) const {
    constexpr int rows = IsTransposed ? nodes : points, columns = IsTransposed ? points : nodes;
    constexpr int number = Differentiates ? 0 : Field::is_uniform ? 1 : 1 + along;
    constexpr bool copies = !Differentiates && Field::is_collocated;
    const double *matrix = argument.matrices + Field::matrices + (2 * number + IsTransposed) * rows * columns;
#pragma unroll
    for (int k = 0; k < rows && !Adds; k++) out[k] = copies ? in[k] : -0.0;
    if (!copies && Field::is_mirrored) add_mirrored_product<rows, columns, Differentiates>(matrix, in, out);
    if (!copies && !Field::is_mirrored) add_product<rows, columns>(matrix, in, out);
  }

  __device__ void load(int direction, double *entries) const {
#pragma unroll
    for (int k = 0; k < nodes; k++) entries[k] = in_slot(direction, k);
  }

  template <bool Differentiates> __device__ void to_points(const double *entries, int direction) const {
    double sums[points];
    multiply<Differentiates, false, false>(entries, sums);
#pragma unroll
    for (int k = 0; k < points; k++) at_point(direction, k) = sums[k];
  }

  template <bool Differentiates, bool Adds> __device__ void from_points(int direction, double *sums) const {
    double entries[points];
#pragma unroll
    for (int k = 0; k < points; k++) entries[k] = at_point(direction, k);
    multiply<Differentiates, true, Adds>(entries, sums);
  }

  // The derivatives of earlier stages only pass through.
  __device__ void forward() const {
    double entries[nodes];
    if (is_at_nodes)
      load_nodes<Shape, Field, nodes>(argument, element, component, first_node(), power(nodes, along), entries);
    else
      load(values, entries);
    if (Field::has_gradients) to_points<true>(entries, along);
    if (has_values && (is_at_nodes || moves)) to_points<false>(entries, values);
#pragma unroll
    for (int earlier = 0; earlier < Stage && Field::has_gradients && moves; earlier++) {
      load(direction_at(Field::dimension, earlier), entries);
      to_points<false>(entries, direction_at(Field::dimension, earlier));
    }
  }

  __device__ void back() const {
    double sums[nodes];
    if (has_values) from_points<false, false>(values, sums);
    if (Field::has_gradients) from_points<true, has_values>(along, sums);
#pragma unroll
    for (int k = 0; k < nodes; k++) {
      if (is_at_nodes)
        store_node<Shape, Field>(argument, element, component, first_node() + k * power(nodes, along), sums[k]);
      else
        in_slot(values, k) = sums[k];
    }
#pragma unroll
    for (int earlier = 0; earlier < Stage && Field::has_gradients && moves; earlier++) {
      from_points<false, false>(direction_at(Field::dimension, earlier), sums);
#pragma unroll
      for (int k = 0; k < nodes; k++) in_slot(direction_at(Field::dimension, earlier), k) = sums[k];
    }
  }
};

// For another basis a thread takes an entry. Its nodes are in the slots after those of the points.
template <class Shape, class Field> DEVICE void stage_nodes(const Argument<Shape> &argument) {
  for (int item = threadIdx.x; item < elements_of_block(argument) * Field::components * Field::nodes;
       item += Shape::threads) {
    int node = item % Field::nodes, component = item / Field::nodes % Field::components,
        element = item / Field::nodes / Field::components;
    load_nodes<Shape, Field, 1>(argument, element, component, node, 0,
                                slot_of<Shape, Field>(element, Field::size + component) + node);
  }
}

template <class Shape, class Field> DEVICE void multiply_nodes(const Argument<Shape> &argument) {
  for (int item = threadIdx.x; item < elements_of_block(argument) * Field::size * Shape::points;
       item += Shape::threads) {
    int point = item % Shape::points, entry = item / Shape::points % Field::size,
        element = item / Shape::points / Field::size;
    const double *row =
        argument.head.tables + Field::table + (entry / Field::components * Shape::points + point) * Field::nodes;
    const double *at_nodes = slot_of<Shape, Field>(element, Field::size + entry % Field::components);
    double sum = 0;
    for (int node = 0; node < Field::nodes; node++) sum = fma(row[node], at_nodes[node], sum);
    slot_of<Shape, Field>(element, entry)[point] = sum;
  }
}

template <class Shape, class Field> DEVICE void multiply_points(const Argument<Shape> &argument) {
  for (int item = threadIdx.x; item < elements_of_block(argument) * Field::components * Field::nodes;
       item += Shape::threads) {
    int node = item % Field::nodes, component = item / Field::nodes % Field::components,
        element = item / Field::nodes / Field::components;
    const double *column = argument.head.tables + Field::table + node;
    double sum = 0;
    for (int entry = component; entry < Field::size; entry += Field::components)
      for (int point = 0; point < Shape::points; point++, column += Field::nodes)
        sum = fma(*column, slot_of<Shape, Field>(element, entry)[point], sum);
    store_node<Shape, Field>(argument, element, component, node, sum);
  }
}

template <class Shape, class Field> constexpr int stages_of(int use) {
  if (!Field::has_basis || Field::use != use) return 0;
  return Field::is_tensor ? Field::dimension - (Shape::column > 0) : use == FIELD_READ ? 2 : 1;
}

template <class Shape, class Field, int Use, int Stage> DEVICE void run_stage(const Argument<Shape> &argument) {
  if constexpr (Stage >= stages_of<Shape, Field>(Use)) {
    return;
  } else if constexpr (Field::is_tensor) {
    using Own = Lines<Shape, Field, Use == FIELD_READ ? Stage : stages_of<Shape, Field>(Use) - 1 - Stage>;
    constexpr int of_element = Field::components * Own::count;
#pragma unroll 1
    for (int first = 0; first < Shape::elements * of_element; first += Shape::threads) {
      int item = first + threadIdx.x;
      Own lines{argument, item / of_element, item / Own::count % Field::components, item % Own::count};
      if (lines.element >= elements_of_block(argument) || lines.is_idle()) continue;
      Use == FIELD_READ ? lines.forward() : lines.back();
    }
  } else if constexpr (Use == FIELD_WRITTEN) {
    multiply_points<Shape, Field>(argument);
  } else {
    Stage == 0 ? stage_nodes<Shape, Field>(argument) : multiply_nodes<Shape, Field>(argument);
  }
}

// Reading ends with a barrier, and writing starts with one.
template <class Shape, int Use, int Stage, class... Fields> DEVICE void run_stages(const Argument<Shape> &argument) {
  if constexpr (((Stage < stages_of<Shape, Fields>(Use)) || ...)) {
    if (Use == FIELD_WRITTEN) __syncthreads();
    (run_stage<Shape, Fields, Use, Stage>(argument), ...);
    if (Use == FIELD_READ) __syncthreads();
    run_stages<Shape, Use, Stage + 1, Fields...>(argument);
  }
}
