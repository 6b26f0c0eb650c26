// An element kernel on the GPU: its text, which describes it to the templates of kernel.cuh, and its launch.
#include <stdio.h>
#include <stdlib.h>

#include "ops/element/kernel.h"
#include "runtime/cuda/own_kernels.h"

extern const char element_kernel_source[];

enum { MOST_ARGUMENT_BYTES = 32000 };

static bool is_tensor_field(const KernelField *field) {
  return field_has_basis(field) && field->basis->is_tensor;
}

static size_t shared_bytes(const Tiling *tiling) {
  return (size_t)tiling->elements * tiling->element_pitch * sizeof(double);
}

static int matrix_doubles(kry_basis basis) {
  return 2 * (basis_value_matrices(basis) + 1) * basis_matrix_size(basis);
}

// Where a field's matrices are in the argument; or, after the last field, their end. Fields may share them.
static int first_matrix(const KernelShape *shape, int field) {
  int place = 0;
  for (int f = 0; f < field; f++) {
    bool is_new = is_tensor_field(&shape->fields[f]);
    for (int earlier = 0; earlier < f; earlier++)
      is_new &= !is_tensor_field(&shape->fields[earlier]) || shape->fields[earlier].basis != shape->fields[f].basis;
    if (!is_new) continue;
    if (field < shape->function->field_count && shape->fields[f].basis == shape->fields[field].basis) break;
    place += matrix_doubles(shape->fields[f].basis);
  }
  return place;
}

// Of "#include <name>" at the start of a line, or 0.
static int system_include_length(const char *line, int length) {
  int end = 0;
  return sscanf(line, " # include <%*[^>]>%n", &end) == 0 && end <= length ? end : 0;
}

// Line for line, so that the compiler's messages have the user's numbers.
static void write_function(kry_pointwise function, Text *out) {
  text_add(out, "namespace user {\n#line 1 \"%s\"\n", function->name);
  for (const char *line = function->source; *line;) {
    int length = (int)strcspn(line, "\n");
    int dropped = system_include_length(line, length);
    text_add(out, "%.*s\n", length - dropped, line + dropped);
    line += length + (line[length] != '\0');
  }
  text_add(out, "\n}\n#line 1 \"the call of %s\"\n", function->name);
  text_add(out, "DEVICE void call_function(const void *context, const double *const *in, double *const *out) {\n");
  text_add(out, "user::%s(", function->name);
  if (function->builtin) text_add(out, "%d, %d, ", function->dimension, function->components);
  text_add(out, "context, 1, in, out);\n}\n");
}

static void write_field(const ElementKernel *kernel, int f, int first_entry, Text *out) {
  const KernelShape *shape = &kernel->shape;
  const KernelField *field = &shape->fields[f];
  const struct kry_basis_s *basis = field->basis ? field->basis : &(struct kry_basis_s){0};
  kry_strides packed = packed_strides(field->nodes, field->components);
  text_add(out, "struct Field%d {\nusing Stored = %s;\n", f, field->type == KRY_F32 ? "float" : "double");
  text_add(out,
           "static constexpr int number = %d, use = %d, size = %d, first_entry = %d, nodes = %d, components = %d;\n", f,
           field->use, shape->function->fields[f].size, first_entry, field->nodes, field->components);
  text_add(
      out,
      "static constexpr int dimension = %d, rows = %d, columns = %d, first_slot = %d, matrices = %d, table = %d;\n",
      basis->dimension, basis->rows, basis->columns, first_slot(shape, f, field->use), first_matrix(shape, f),
      kernel->table_of[f]);
  text_add(
      out,
      "static constexpr bool has_basis = %d, has_gradients = %d, is_weight = %d, is_tensor = %d, is_collocated = %d;\n",
      field_has_basis(field), field->evaluation == KRY_EVALUATE_GRADIENTS, field->evaluation == KRY_EVALUATE_WEIGHTS,
      basis->is_tensor, basis->is_collocated);
  text_add(out, "static constexpr bool is_uniform = %d, is_mirrored = %d;\n", basis->is_uniform, basis->is_mirrored);
  text_add(out, "static constexpr bool is_indexed = %d, is_packed = %d, adds = %d, is_probed = %d;\n};\n",
           field->is_indexed, memcmp(&packed, &field->strides, sizeof packed) == 0, field->adds,
           shape->is_transposed && field->is_active);
}

static void write_shape(const ElementKernel *kernel, const Tiling *tiling, Text *out) {
  const KernelShape *shape = &kernel->shape;
  int count = shape->function->field_count, entries = 0;
  for (int f = 0; f < count; entries += shape->function->fields[f++].size) write_field(kernel, f, entries, out);
  text_add(out,
           "struct Shape {\nstatic constexpr int fields = %d, inputs = %d, entries = %d, points = %d, matrices = %d;\n",
           count, shape->function->input_count, entries, shape->points, first_matrix(shape, count) + 1);
  text_add(out, "static constexpr int elements = %d, threads = %d, column = %d, ahead = %d;\n", tiling->elements,
           tiling->threads, tiling->column, tiling->ahead);
  text_add(out, "static constexpr int row_pitch = %d, plane_pitch = %d, slot_size = %d, element_pitch = %d;\n",
           tiling->row_pitch, tiling->plane_pitch, tiling->slot_size, tiling->element_pitch);
  text_add(out, "static constexpr bool is_transposed = %d;\n};\n", shape->is_transposed);
  text_add(out, "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n", tiling->threads, tiling->blocks);
  text_add(out, "kry_own(const __grid_constant__ Argument<Shape> argument) {\n");
  text_add(out, "run_elements<Shape");
  for (int f = 0; f < count; f++) text_add(out, ", Field%d", f);
  text_add(out, ">(argument);\n}\n");
}

static size_t argument_bytes(const KernelShape *shape) {
  int count = shape->function->field_count;
  return sizeof(ElementArguments) + count * sizeof(FieldAddress) + (first_matrix(shape, count) + 1) * sizeof(double);
}

[[nodiscard]] static kry_status write_source(const ElementKernel *kernel, const Tiling *tiling, Text *out) {
  if (!kernel->shape.function->source)
    return kry_error(KRY_ERR_UNSUPPORTED, "it has no source, and so runs only on a context for the CPU");
  if (argument_bytes(&kernel->shape) > MOST_ARGUMENT_BYTES)
    return kry_error(KRY_ERR_UNSUPPORTED, "its bases have more entries than a kernel can be given");
  text_add(out, "%s%s", own_kernel_prelude(), element_kernel_source);
  write_shape(kernel, tiling, out);
  write_function(kernel->shape.function, out); // last, since its macros could change anything after it
  return out->failed ? out_of_memory() : KRY_OK;
}

[[nodiscard]] static kry_status end_compiling(const ElementKernel *kernel, kry_status status, Text *source) {
  text_free(source);
  if (status == KRY_OK) return status;
  return kry_error(status, "the pointwise function %s cannot run on a GPU: %s", kernel->shape.function->name,
                   kry_error_message());
}

kry_status kernel_load(ElementKernel *kernel) {
  Text source = {0};
  kernel->tiling = choose_tiling(&kernel->shape);
  kry_status status = write_source(kernel, &kernel->tiling, &source);
  if (status == KRY_OK) status = own_kernel_load(&source, shared_bytes(&kernel->tiling), &kernel->on_gpu);
  return end_compiling(kernel, status, &source);
}

kry_status kernel_compile(const ElementKernel *kernel, int capability) {
  Text source = {0};
  Tiling tiling = choose_tiling(&kernel->shape);
  kry_status status = write_source(kernel, &tiling, &source);
  if (status == KRY_OK) status = own_kernel_compile(&source, capability);
  return end_compiling(kernel, status, &source);
}

// As add_mirrored_product takes it, if the basis is mirrored. Returns its end.
static char *put_row(kry_basis basis, const double *row, int64_t count, int64_t step, char *out) {
  for (int64_t j = 0, mirror = count - 1; j < count; j++, mirror--, out += sizeof(double)) {
    double entry = row[j * step];
    if (basis->is_mirrored) entry = (row[mirror * step] + (j <= mirror ? entry : -entry)) / 2;
    memcpy(out, &entry, sizeof entry);
  }
  return out;
}

// With its transpose.
static char *put_matrix(kry_basis basis, const double *matrix, char *out) {
  for (int64_t k = 0; k < basis->rows; k++) out = put_row(basis, matrix + k * basis->columns, basis->columns, 1, out);
  for (int j = 0; j < basis->columns; j++) out = put_row(basis, matrix + j, basis->rows, basis->columns, out);
  return out;
}

kry_status kernel_on_gpu(const OpaqueCall *call) {
  const ElementKernel *kernel = call->argument;
  const KernelShape *shape = &kernel->shape;
  if (!kernel->on_gpu)
    return kry_error(KRY_ERR_DEVICE, "it was recorded on a context for the CPU, and so has no kernel");
  const Block *operands = kernel_operands(call);
  alignas(double) char argument[MOST_ARGUMENT_BYTES];
  ElementArguments head = {call->control, operands[KERNEL_CONTEXT].data, operands[KERNEL_TABLES].data, call->depth,
                           (int)shape->elements};
  char *addresses = (char *)memcpy(argument, &head, sizeof head) + sizeof head;
  char *matrices = addresses + shape->function->field_count * sizeof(FieldAddress);
  for (int f = 0; f < shape->function->field_count; f++) {
    FieldAddress address = field_address(call, f);
    memcpy(addresses + f * sizeof address, &address, sizeof address);
    if (!is_tensor_field(&shape->fields[f])) continue;
    kry_basis basis = shape->fields[f].basis;
    char *next = put_matrix(basis, basis->derivatives, matrices + first_matrix(shape, f) * sizeof(double));
    for (size_t k = 0; k < (size_t)basis_value_matrices(basis); k++)
      next = put_matrix(basis, basis->values + k * basis_matrix_size(basis), next);
  }
  const Tiling *tiling = &kernel->tiling;
  return own_kernel_launch(kernel->on_gpu, call, divide_up(shape->elements, tiling->elements), tiling->threads,
                           shared_bytes(tiling), argument);
}
