// Applying an element operator: exchanges, its kernel, and a summation for each output.
#include "ops/element/operator.h"

kry_status sum_into(kry_context ctx, const Summation *summation, View by_element, View input, bool adds, kry_vec y) {
  if (!adds && view_is_fixed(&y->view)) return summation_apply(ctx, summation, by_element, input, y->view);
  kry_vec sum = NULL;
  KRY_TRY(temporary_like(ctx, y, &sum));
  kry_status status = summation_apply(ctx, summation, by_element, input, sum->view);
  if (status == KRY_OK) status = kry_vec_aypx(ctx, kry_real(adds), sum, y);
  kry_vec_destroy(sum);
  return status;
}

kry_status read_passive_fields(kry_context ctx, kry_elements elements, FieldData *data) {
  for (int f = 0; f < shape_of(elements)->function->input_count; f++) {
    const OperatorField *field = &elements->fields[f];
    if (!field->vector) continue;
    KRY_TRY(check_element_vector(ctx, "kry_elements_apply", shape_of(elements)->function->fields[f].name, field->vector,
                                 KRY_READ, NULL));
    data[f] = (FieldData){field->vector->view, NULL, field->restriction->local_indices};
    KRY_TRY(restriction_exchange(ctx, field->restriction, data[f].vector, &data[f].ghosts));
  }
  return KRY_OK;
}

void free_ghosts(FieldData *data) {
  for (int f = 0; f < MAX_FIELDS; f++) buffer_unuse(data[f].ghosts);
}

// Fields with one restriction share their ghosts.
[[nodiscard]] static kry_status read_active_field(kry_context ctx, kry_elements elements, Application application,
                                                  int f, View x, FieldData *data) {
  kry_restriction restriction = elements->fields[f].restriction;
  Buffer *fixed = application.constraints ? application.constraints->indices[f] : NULL;
  data[f] = (FieldData){x, NULL, fixed ? fixed : restriction->local_indices};
  for (int other = 0; other < f && !data[f].ghosts; other++)
    if (elements->fields[other].restriction == restriction && !elements->fields[other].vector)
      data[f].ghosts = buffer_use(data[other].ghosts);
  return data[f].ghosts ? KRY_OK : restriction_exchange(ctx, restriction, x, &data[f].ghosts);
}

// A strided output is added to where it lies, so its vector is cleared first. `adds` says whether that has been set.
[[nodiscard]] static kry_status prepare_output(kry_context ctx, const OperatorField *field, kry_vec target, bool *adds,
                                               FieldData *data) {
  if (field->restriction->local_indices) {
    data->vector = field->by_element->view;
    return KRY_OK;
  }
  data->vector = target->view;
  bool clears = !*adds;
  *adds = true;
  return clears ? kry_vec_set(ctx, kry_real(0), target) : KRY_OK;
}

[[nodiscard]] static kry_status run(kry_context ctx, kry_elements elements, Application application, View x, kry_vec y,
                                    FieldData *data) {
  const KernelShape *shape = &application.kernel->shape;
  bool adds_to_y = application.adds;
  KRY_TRY(read_passive_fields(ctx, elements, data));
  for (int f = 0; f < field_count_of(elements); f++) {
    const OperatorField *field = &elements->fields[f];
    if (shape->fields[f].use == FIELD_READ && shape->fields[f].is_active)
      KRY_TRY(read_active_field(ctx, elements, application, f, x, data));
    if (shape->fields[f].use == FIELD_WRITTEN)
      KRY_TRY(prepare_output(ctx, field, field->vector ? field->vector : y,
                             field->vector ? &(bool){application.adds} : &adds_to_y, &data[f]));
  }
  KRY_TRY(kernel_run(ctx, application.kernel, 0, data));

  for (int f = 0; f < field_count_of(elements); f++) {
    const OperatorField *field = &elements->fields[f];
    if (shape->fields[f].use != FIELD_WRITTEN || !field->restriction->local_indices) continue;
    const Summation *fixed = application.constraints ? &application.constraints->summations[f] : NULL;
    bool is_fixed = fixed && fixed->lists;
    KRY_TRY(sum_into(ctx, is_fixed ? fixed : &field->restriction->summation, data[f].vector,
                     is_fixed ? x : data[f].vector, field->vector ? application.adds : adds_to_y,
                     field->vector ? field->vector : y));
    adds_to_y |= !field->vector;
  }
  return KRY_OK;
}

kry_status elements_apply(kry_context ctx, kry_elements elements, Application application, kry_vec x, kry_vec y) {
  FieldData data[MAX_FIELDS] = {0};
  struct kry_vec_s result = y ? *y : (struct kry_vec_s){0};
  View input = x ? x->view : (View){0};
  Buffer *input_copy = NULL, *output_copy = NULL;
  kry_status status = x ? settle_input(ctx, &result.view, &input, &input_copy) : KRY_OK;
  if (status == KRY_OK && y) status = settle_output(&result.view, &output_copy);
  if (status == KRY_OK && y && output_copy && application.adds) status = copy_view(ctx, NULL, y->view, result.view);
  if (status == KRY_OK) status = run(ctx, elements, application, input, &result, data);
  if (status == KRY_OK && y && output_copy) status = copy_view(ctx, NULL, result.view, y->view);
  free_ghosts(data);
  buffer_unuse(input_copy);
  buffer_unuse(output_copy);
  return status;
}

[[nodiscard]] static kry_status check_side(kry_context ctx, const char *call, kry_elements elements, const char *name,
                                           kry_vec v, bool is_written) {
  kry_layout layout = is_written ? elements->rows : elements->columns;
  if (!layout)
    return v ? kry_error(KRY_ERR_ARGUMENT, "%s: %s must be NULL, since no field is active on that side", call, name)
             : KRY_OK;
  KRY_TRY(check_element_vector(ctx, call, name, v, is_written ? KRY_WRITE : KRY_READ, layout));
  if (kry_vec_type(v) != elements->type)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s is %s, but the operator is %s", call, name,
                     kry_type_name(kry_vec_type(v)), kry_type_name(elements->type));
  for (int f = 0; f < field_count_of(elements); f++)
    if ((is_written || shape_of(elements)->fields[f].use == FIELD_WRITTEN) &&
        kry_vec_shares_entries(v, elements->fields[f].vector))
      return kry_error(KRY_ERR_ARGUMENT, "%s: %s is the vector of the field '%s'", call, name,
                       shape_of(elements)->function->fields[f].name);
  return KRY_OK;
}

[[nodiscard]] static kry_status serve(kry_context ctx, const char *call, kry_elements elements, bool adds, kry_vec x,
                                      kry_vec y) {
  KRY_TRY(context_check(ctx, call));
  if (!elements) return missing(call, "elements");
  KRY_TRY(check_side(ctx, call, elements, "x", x, false));
  KRY_TRY(check_side(ctx, call, elements, "y", y, true));
  return elements_apply(ctx, elements, (Application){elements->kernel, NULL, adds}, x, y);
}

kry_status kry_elements_apply(kry_context ctx, kry_elements elements, kry_vec x, kry_vec y) {
  return kry_context_refuse(ctx, serve(ctx, __func__, elements, false, x, y));
}

kry_status kry_elements_apply_add(kry_context ctx, kry_elements elements, kry_vec x, kry_vec y) {
  return kry_context_refuse(ctx, serve(ctx, __func__, elements, true, x, y));
}
