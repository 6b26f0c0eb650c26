// Where the fields of an element kernel lie, in the GPU's memory and in a block's shared memory.
#pragma once

#include "ops/element/arguments.h"
#include "runtime/cuda/device.cuh"

template <class Shape> struct Argument {
  ElementArguments head;
  FieldAddress fields[Shape::fields];
  double matrices[Shape::matrices]; // for each basis the derivatives and the values, each before its transpose
};

constexpr int power(int base, int exponent) {
  return exponent <= 0 ? 1 : base * power(base, exponent - 1);
}

template <class Shape> DEVICE int elements_of_block(const Argument<Shape> &argument) {
  return min(Shape::elements, argument.head.elements - (int)blockIdx.x * Shape::elements);
}

// Elements are counted from the block's first.
template <class Shape, class Field> DEVICE double *slot_of(int element, int entry) {
  extern __shared__ double slots[];
  return slots + element * Shape::element_pitch + (Field::first_slot + entry) * Shape::slot_size;
}

// In 64 bits throughout, so that the compiler keeps one address and constant offsets.
template <class Shape, class Field>
DEVICE long long row_of(const Argument<Shape> &argument, int element, long long component, long long node) {
  const FieldAddress &address = argument.fields[Field::number];
  long long own = (long long)blockIdx.x * Shape::elements + element;
  if (Field::is_indexed || Field::is_packed) return (own * Field::components + component) * Field::nodes + node;
  return own * address.element_stride + component * address.component_stride + node * address.node_stride;
}

// `Count` entries, whose nodes are `step` apart. All indices are asked for before any is used.
template <class Shape, class Field, int Count>
DEVICE void load_nodes(const Argument<Shape> &argument, int element, int component, long long node, int step,
                       double *entries) {
  using Stored = typename Field::Stored;
  const FieldAddress &address = argument.fields[Field::number];
  int rows[Count];
#pragma unroll
  for (int k = 0; k < Count; k++) {
    long long at = row_of<Shape, Field>(argument, element, component, node + k * step);
    if (Field::is_indexed)
      rows[k] = __ldcs(address.indices + at);
    else
      entries[k] = __ldcs((const Stored *)address.data + at);
  }
#pragma unroll
  for (int k = 0; k < Count && Field::is_indexed; k++) {
    const Stored *at =
        rows[k] >= 0 ? (const Stored *)address.data + rows[k] : (const Stored *)address.ghosts + ~rows[k];
    entries[k] = rows[k] == NO_NODE_ROW ? 0 : *at;
  }
}

template <class Shape, class Field>
DEVICE void store_node(const Argument<Shape> &argument, int element, int component, long long node, double entry) {
  auto *at = (typename Field::Stored *)argument.fields[Field::number].data +
             row_of<Shape, Field>(argument, element, component, node);
  *at = Field::adds ? *at + entry : entry;
}
