// Finding an operator's entries, by running it on unit vectors.
#include "ops/element/matrix.h"

static bool is_probed(const KernelField *field) {
  return field->is_active && field->use == FIELD_READ;
}

// The vector is new, so its memory can be filled in, also while a recording is open.
[[nodiscard]] static kry_status create_units(kry_context ctx, Probe *probe) {
  kry_layout layout = layout_new_private(2 * probe->count - 1);
  kry_status status = layout ? values_create(ctx, layout, KRY_F64, ZEROED, &probe->units) : out_of_memory();
  kry_layout_destroy(layout);
  KRY_TRY(status);
  Buffer *buffer = probe->units->view.buffer;
  buffer->fresh = false;
  ((double *)buffer->host)[probe->count - 1] = 1;
  return KRY_OK;
}

kry_status probe_create(kry_context ctx, KernelShape shape, bool has_nodes_alike, Probe *probe) {
  KernelField *end = shape.fields + shape.function->field_count;
  for (KernelField *field = shape.fields; field < end; field++) {
    if (!is_probed(field)) continue;
    field->type = KRY_F64;
    field->is_indexed = false;
    int64_t nodes = has_nodes_alike ? 1 : field->nodes;
    field->strides = (kry_strides){!has_nodes_alike, nodes, 0};
    field->offset = probe->count;
    field->step = -1;
    probe->count += nodes * field->components;
  }
  for (KernelField *field = shape.fields; field < end; field++)
    field->offset += is_probed(field) ? probe->count - 1 : 0;
  kry_status status = create_units(ctx, probe);
  if (status == KRY_OK) status = kernel_create(ctx, &shape, &probe->kernel);
  if (status != KRY_OK) probe_free(probe);
  return status;
}

kry_status probe_run(kry_context ctx, const Probe *probe, int64_t unit, View result, FieldData *passive) {
  const KernelShape *shape = &probe->kernel->shape;
  for (int f = 0; f < shape->function->field_count; f++)
    if (shape->fields[f].is_active) passive[f].vector = is_probed(&shape->fields[f]) ? probe->units->view : result;
  return kernel_run(ctx, probe->kernel, unit, passive);
}

void probe_free(Probe *probe) {
  kernel_release(probe->kernel);
  kry_vec_destroy(probe->units);
  *probe = (Probe){0};
}
