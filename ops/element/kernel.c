#include "ops/element/kernel.h"

#include <stdlib.h>

#include "runtime/data/gpu.h"

static void free_kernel(void *attachment) {
  ElementKernel *kernel = attachment;
  for (int f = 0; f < kernel->shape.function->field_count; f++) kry_basis_destroy(kernel->shape.fields[f].basis);
  kry_pointwise_destroy(kernel->shape.function);
  free(kernel);
}

void kernel_release(ElementKernel *kernel) {
  if (!kernel) return;
  buffer_unuse(kernel->tables);
  buffer_unuse(kernel->keeper);
}

// A field's table is its weights, or the matrices that it needs of a basis that is no tensor product.
static int find_table(const KernelField *field, const double **entries) {
  kry_basis basis = field->basis;
  if (field->evaluation == KRY_EVALUATE_WEIGHTS) {
    *entries = basis->weights;
    return basis->points;
  }
  if (!field_has_basis(field) || basis->is_tensor) return 0;
  bool has_gradients = field->evaluation == KRY_EVALUATE_GRADIENTS;
  *entries = has_gradients ? basis->derivatives : basis->values;
  return basis_matrix_size(basis) * (has_gradients ? basis->dimension : 1);
}

[[nodiscard]] static kry_status create_tables(ElementKernel *kernel) {
  const double *entries[MAX_FIELDS] = {0};
  int counts[MAX_FIELDS] = {0}, total = 0;
  for (int f = 0; f < kernel->shape.function->field_count; f++) {
    kernel->table_of[f] = total;
    total += counts[f] = find_table(&kernel->shape.fields[f], &entries[f]);
  }
  KRY_TRY(buffer_create_array(KRY_F64, total + 1, &kernel->tables));
  for (int f = 0; f < MAX_FIELDS; f++)
    if (entries[f])
      memcpy((double *)kernel->tables->host + kernel->table_of[f], entries[f], counts[f] * sizeof(double));
  return KRY_OK;
}

// Those of the bases, for the profile. The function's own are not known.
static int64_t count_multiply_adds(const KernelShape *shape) {
  int64_t count = 0;
  for (const KernelField *field = shape->fields; field < shape->fields + shape->function->field_count; field++) {
    if (!field_has_basis(field)) continue;
    kry_basis basis = field->basis;
    bool has_gradients = field->evaluation == KRY_EVALUATE_GRADIENTS;
    int64_t entries = (int64_t)basis->nodes * field->components;
    if (!basis->is_tensor) count += entries * basis->points * (has_gradients ? basis->dimension : 1);
    for (int done = 0; basis->is_tensor && done < basis->dimension;
         done++, entries = entries / basis->columns * basis->rows)
      count += entries * basis->rows *
               (has_gradients + (basis->is_collocated ? 0
                                 : has_gradients      ? min64(done + 1, basis->dimension - 1)
                                                      : 1));
  }
  return count * shape->elements;
}

[[nodiscard]] static kry_status prepare_for(kry_context ctx, ElementKernel *kernel) {
  return kernel->on_gpu || ctx->device == KRY_DEVICE_CPU || !gpu_is_present() ? KRY_OK : kernel_load(kernel);
}

kry_status kernel_create(kry_context ctx, const KernelShape *shape, ElementKernel **kernel) {
  static _Atomic int64_t last_serial;
  Buffer *keeper = NULL;
  KRY_TRY(buffer_create_label(NULL, &keeper));
  ElementKernel *made = malloc(sizeof *made);
  if (!made) {
    buffer_unuse(keeper);
    return out_of_memory();
  }
  *made = (ElementKernel){*shape, keeper, ++last_serial};
  pointwise_retain(shape->function);
  for (int f = 0; f < shape->function->field_count; f++) basis_retain(shape->fields[f].basis);
  keeper->attachment = made;
  keeper->free_attachment = free_kernel;
  keeper->matrix_entries = count_multiply_adds(shape);
  kry_status status = create_tables(made);
  if (status == KRY_OK) status = prepare_for(ctx, made);
  if (status == KRY_OK)
    *kernel = made;
  else
    kernel_release(made);
  return status;
}

kry_status kernel_create_copy(kry_context ctx, int64_t elements, int points, KernelField from, KernelField to,
                              ElementKernel **kernel) {
  KernelShape shape = {NULL, elements, points, .fields = {from, to}};
  int size = to.components * (to.evaluation == KRY_EVALUATE_GRADIENTS ? to.basis->dimension : 1);
  KRY_TRY(pointwise_create_identity(ctx, size, from.evaluation, to.evaluation, &shape.function));
  kry_status status = kernel_create(ctx, &shape, kernel);
  kry_pointwise_destroy(shape.function);
  return status;
}

static void add_field(Call *call, const ElementKernel *kernel, int f, const FieldData *data) {
  const KernelField *field = &kernel->shape.fields[f];
  const char *name = kernel->shape.function->fields[f].name;
  View nothing = view_whole(kernel->tables);
  bool has_vector = field->use != FIELD_UNUSED && field->evaluation != KRY_EVALUATE_WEIGHTS;
  bool is_written = has_vector && field->use == FIELD_WRITTEN;
  kry_access_mode mode = !is_written ? KRY_READ : field->adds || field->step > 0 ? KRY_READ_WRITE : KRY_WRITE;
  call_view(call, name, has_vector ? data->vector : nothing, mode, ROLE_ANY_ROW);
  call_view(call, name, has_vector && data->ghosts ? view_whole(data->ghosts) : nothing, KRY_READ, ROLE_ANY_ROW);
  call_view(call, name, has_vector && field->is_indexed ? view_whole(data->indices) : nothing, KRY_READ, ROLE_OTHER);
}

// The serial keeps a cached CUDA graph from passing for that of another kernel at the same address.
kry_status kernel_run(kry_context ctx, ElementKernel *kernel, int64_t shift, const FieldData *data) {
  static const Operation op = {.name = "kry_elements_apply",
                               .kind = NODE_OPAQUE,
                               .multiplies = true,
                               .on_cpu = kernel_on_cpu,
                               .own_kernel = kernel_on_gpu};
  KRY_TRY(prepare_for(ctx, kernel));
  Call call;
  call_begin(&call, ctx, &op);
  for (int f = 0; f < kernel->shape.function->field_count; f++) add_field(&call, kernel, f, &data[f]);
  call_constant(&call, kernel);
  call_view(&call, "the kernel", view_whole(kernel->keeper), 0, ROLE_OTHER);
  call_scalar(&call, "the serial", kry_int(kernel->serial), KRY_READ);
  call_scalar(&call, "the shift", kry_int(shift), KRY_READ);
  call_view(&call, "the tables", view_whole(kernel->tables), KRY_READ, ROLE_OTHER);
  call_view(&call, "the context", pointwise_context(kernel->shape.function), KRY_READ, ROLE_SCALAR);
  return call_submit(&call);
}

FieldAddress field_address(const OpaqueCall *call, int field) {
  const KernelField *shape = &((const ElementKernel *)call->argument)->shape.fields[field];
  const Block *own = call->operands + (size_t)field * OPERANDS_OF_A_FIELD;
  int64_t first_row = shape->offset + shape->step * block_get(kernel_operands(call)[KERNEL_SHIFT], 0, 0).whole;
  return (FieldAddress){(char *)own[OF_FIELD_VECTOR].data + first_row * type_size(shape->type),
                        own[OF_FIELD_GHOSTS].data,
                        own[OF_FIELD_INDICES].data,
                        shape->strides.node,
                        shape->strides.component,
                        shape->strides.element};
}
