// A kernel takes each of a rank's elements through restriction, basis and function, and back as far as an element
// vector. It knows the shape of its fields, and is run on any vectors.
#pragma once

#include "ops/element/basis.h"
#include "ops/element/pointwise.h"
#include "ops/element/restriction.h"

typedef struct {
  FieldUse use;
  bool is_active;
  kry_evaluation evaluation;
  kry_basis basis;
  int nodes, components;
  kry_type type;
  bool is_indexed; // only if it is read
  bool adds;       // only if it is written
  kry_strides strides;
  int64_t offset, step; // it starts at row offset + step times the run's shift
} KernelField;

typedef struct {
  kry_pointwise function;
  int64_t elements;
  int points;
  bool is_transposed;
  KernelField fields[MAX_FIELDS]; // as the function's
} KernelShape;

// How a GPU's blocks go about it.
typedef struct {
  int elements, threads;
  int blocks;                                           // that should fit on a multiprocessor
  int column;                                           // the points that a thread keeps in registers, or 0
  int ahead;                                            // those of them whose data is on its way
  int row_pitch, plane_pitch, slot_size, element_pitch; // of shared memory, in doubles
} Tiling;

typedef struct {
  KernelShape shape;
  Buffer *keeper; // it lives as long as this does
  int64_t serial;
  Buffer *tables;
  int table_of[MAX_FIELDS];
  void *on_gpu;  // NULL until it is needed
  Tiling tiling; // of that
} ElementKernel;

typedef struct {
  View vector; // fixed
  Buffer *ghosts, *indices;
} FieldData;

// The operands of its node: three for each field, and then these.
enum { OF_FIELD_VECTOR, OF_FIELD_GHOSTS, OF_FIELD_INDICES, OPERANDS_OF_A_FIELD };
enum { KERNEL_SERIAL, KERNEL_SHIFT, KERNEL_TABLES, KERNEL_CONTEXT };

// Compiles it too, if the context may need that.
[[nodiscard]] kry_status kernel_create(kry_context ctx, const KernelShape *shape, ElementKernel **kernel);
void kernel_release(ElementKernel *kernel);
[[nodiscard]] kry_status kernel_run(kry_context ctx, ElementKernel *kernel, int64_t shift, const FieldData *data);
// One that copies between two fields, through the basis that one of them may have.
[[nodiscard]] kry_status kernel_create_copy(kry_context ctx, int64_t elements, int points, KernelField from,
                                            KernelField to, ElementKernel **kernel);

[[nodiscard]] kry_status kernel_on_cpu(const OpaqueCall *call);
[[nodiscard]] kry_status kernel_on_gpu(const OpaqueCall *call);
[[nodiscard]] kry_status kernel_load(ElementKernel *kernel);
[[nodiscard]] kry_status kernel_compile(const ElementKernel *kernel, int capability);
Tiling choose_tiling(const KernelShape *shape);
int first_slot(const KernelShape *shape, int field, FieldUse use);

// As in an element vector.
static inline kry_strides packed_strides(int nodes, int components) {
  return (kry_strides){1, nodes, (int64_t)nodes * components};
}

static inline KernelField packed_field(FieldUse use, kry_type type, int nodes, int components) {
  return (KernelField){use, .nodes = nodes, .components = components, .type = type,
                       .strides = packed_strides(nodes, components)};
}

static inline bool field_has_basis(const KernelField *field) {
  return field->use != FIELD_UNUSED &&
         (field->evaluation == KRY_EVALUATE_VALUES || field->evaluation == KRY_EVALUATE_GRADIENTS);
}

static inline const Block *kernel_operands(const OpaqueCall *call) {
  return call->operands +
         (size_t)((const ElementKernel *)call->argument)->shape.function->field_count * OPERANDS_OF_A_FIELD;
}

FieldAddress field_address(const OpaqueCall *call, int field);
