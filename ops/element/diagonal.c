// The diagonal of an element operator. At the points, the function takes entry a of its inputs to entry b of its
// outputs by a factor D. That adds to node i the sum over the points of D A(point, i) B(point, i), for the parts A and
// B of their bases: which is the transpose of one more basis, and a tensor product if those are.
#include <stdlib.h>

#include <kryloom/formula.h>

#include "ops/element/matrix.h"

// One part of an active field's basis.
typedef struct {
  BasisPart part;
  int first_entry; // among those of all active fields on its side; its components follow
} Slope;

typedef struct {
  Slope slopes[MAX_FIELDS * MAX_DIMENSION];
  int count, entries;
} Slopes;

static Slopes slopes_of(kry_elements elements, FieldUse use) {
  Slopes side = {0};
  for (int f = 0; f < field_count_of(elements); f++) {
    const KernelField *field = &shape_of(elements)->fields[f];
    bool has_gradients = field->evaluation == KRY_EVALUATE_GRADIENTS;
    for (int k = 0; is_active_as(elements, f, use) && k < (has_gradients ? field->basis->dimension : 1); k++) {
      side.slopes[side.count++] = (Slope){{field->basis, has_gradients ? k : -1}, side.entries};
      side.entries += field->components;
    }
  }
  return side;
}

static int first_active(kry_elements elements) {
  int f = 0;
  while (!shape_of(elements)->fields[f].is_active) f++;
  return f;
}

[[nodiscard]] static kry_status check_fields(kry_elements elements) {
  const KernelField *fields = shape_of(elements)->fields;
  int first = first_active(elements);
  kry_restriction restriction = elements->fields[first].restriction;
  bool suits = !restriction->has_repeats;
  for (int f = first; f < field_count_of(elements); f++)
    suits &= !fields[f].is_active || (!fields[f].basis == !fields[first].basis &&
                                      restrictions_are_equal(restriction, elements->fields[f].restriction));
  if (suits) return KRY_OK;
  return kry_error(
      KRY_ERR_UNSUPPORTED,
      "the diagonal of %s needs active fields with one restriction, that repeats no node within an element, "
      "and all with a basis or all without; take it from kry_mat_create_assembled",
      shape_of(elements)->function->name);
}

[[nodiscard]] static kry_status create_probe(kry_context ctx, SumTerm *term) {
  KernelShape shape = *shape_of(term->elements);
  int64_t outputs = slopes_of(term->elements, FIELD_WRITTEN).entries, offset = 0;
  for (int f = 0; f < shape.function->field_count; f++) {
    KernelField *field = &shape.fields[f];
    if (!field->is_active) continue;
    *field = packed_field(field->use, KRY_F64, shape.points, shape.function->fields[f].size);
    field->is_active = true;
    if (field->use == FIELD_READ) continue;
    field->strides.element = outputs * shape.points;
    field->offset = offset;
    offset += (int64_t)field->components * shape.points;
  }
  return probe_create(ctx, shape, true, &term->at_points);
}

// Its shift is the component.
[[nodiscard]] static kry_status create_product(kry_context ctx, kry_elements elements, Slope input, Slope output,
                                               int entries, ElementKernel **kernel) {
  const KernelShape *shape = shape_of(elements);
  kry_element_shape element = elements->fields[first_active(elements)].restriction->shape;
  KernelField from = packed_field(FIELD_READ, KRY_F64, shape->points, 1),
              to = packed_field(FIELD_WRITTEN, elements->type, element.nodes, 1);
  from.strides.element = (int64_t)entries * shape->points;
  from.offset = (int64_t)output.first_entry * shape->points;
  from.step = shape->points;
  to.strides.element = (int64_t)element.components * element.nodes;
  to.step = element.nodes;
  to.adds = true;
  to.evaluation = input.part.basis ? KRY_EVALUATE_VALUES : KRY_EVALUATE_NONE;
  if (input.part.basis) KRY_TRY(basis_create_product(input.part, output.part, &to.basis));
  kry_status status = kernel_create_copy(ctx, shape->elements, shape->points, from, to, kernel);
  kry_basis_destroy(to.basis);
  return status;
}

[[nodiscard]] static kry_status prepare(kry_context ctx, const Slopes *inputs, const Slopes *outputs, SumTerm *term) {
  KRY_TRY(check_fields(term->elements));
  if (!term->products) term->products = allocate((size_t)inputs->count * outputs->count, sizeof(ElementKernel *));
  if (!term->products) return out_of_memory();
  for (int *k = &term->product_count; outputs->count > 0 && *k < inputs->count * outputs->count; ++*k)
    KRY_TRY(create_product(ctx, term->elements, inputs->slopes[*k / outputs->count],
                           outputs->slopes[*k % outputs->count], outputs->entries, &term->products[*k]));
  return create_probe(ctx, term);
}

typedef struct {
  kry_layout layout;
  kry_vec factors, by_element, sums;
  FieldData data[MAX_FIELDS];
} Work;

[[nodiscard]] static kry_status add_term(kry_context ctx, const ElementMatrix *matrix, SumTerm *term, Work *work,
                                         kry_vec diagonal) {
  kry_elements elements = term->elements;
  Slopes inputs = slopes_of(elements, FIELD_READ), outputs = slopes_of(elements, FIELD_WRITTEN);
  kry_restriction restriction = elements->fields[first_active(elements)].restriction;
  if (!term->at_points.kernel) {
    kry_status status = comm_agree(comm_for(ctx, matrix->layout), prepare(ctx, &inputs, &outputs, term));
    if (status != KRY_OK) probe_free(&term->at_points);
    KRY_TRY(status);
  }
  KRY_TRY(kry_layout_create_private(ctx, shape_of(elements)->elements * shape_of(elements)->points * outputs.entries,
                                    &work->layout));
  KRY_TRY(values_create(ctx, work->layout, KRY_F64, WITHOUT_MEMORY, &work->factors));
  KRY_TRY(values_create(ctx, restriction->element_layout, matrix->type, WITHOUT_MEMORY, &work->by_element));
  KRY_TRY(kry_vec_set(ctx, kry_real(0), work->by_element));
  KRY_TRY(read_passive_fields(ctx, elements, work->data));

  const FieldData product_data[] = {{work->factors->view}, {work->by_element->view}};
  for (int a = 0; a < inputs.count; a++) {
    for (int c = 0; c < restriction->shape.components; c++) {
      KRY_TRY(probe_run(ctx, &term->at_points, inputs.slopes[a].first_entry + c, work->factors->view, work->data));
      for (int b = 0; b < outputs.count; b++)
        KRY_TRY(kernel_run(ctx, term->products[a * outputs.count + b], c, product_data));
    }
  }
  // An output's restriction has its summation already.
  KRY_TRY(temporary_like(ctx, diagonal, &work->sums));
  int output = field_count_of(elements) - 1;
  KRY_TRY(kry_restriction_apply_transpose(ctx, elements->fields[output].restriction, work->by_element, work->sums));
  return kry_vec_axpy(ctx, kry_real(1), work->sums, diagonal);
}

[[nodiscard]] static kry_status set_fixed_rows(kry_context ctx, kry_vec mask, kry_vec diagonal) {
  kry_formula formula = NULL;
  KRY_TRY(kry_formula_create("y = mask ? 1 : y", &formula));
  kry_status status =
      kry_formula_apply(ctx, formula, 2, (kry_binding[]){kry_bind_vec("mask", mask), kry_bind_vec("y", diagonal)});
  kry_formula_destroy(formula);
  return status;
}

kry_status element_diagonal(kry_context ctx, void *data, kry_vec diagonal) {
  ElementMatrix *matrix = data;
  KRY_TRY(check_not_a_field("kry_mat_get_diagonal", "diagonal", matrix, diagonal));
  kry_status status = kry_vec_set(ctx, kry_real(0), diagonal);
  for (int t = 0; t < matrix->count && status == KRY_OK; t++) {
    Work work = {0};
    status = add_term(ctx, matrix, &matrix->terms[t], &work, diagonal);
    free_ghosts(work.data);
    kry_vec_destroy(work.factors);
    kry_vec_destroy(work.by_element);
    kry_vec_destroy(work.sums);
    kry_layout_destroy(work.layout);
  }
  return status == KRY_OK && matrix->mask ? set_fixed_rows(ctx, matrix->mask, diagonal) : status;
}
