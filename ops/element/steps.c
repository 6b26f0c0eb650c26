// A restriction or a basis on its own, through a kernel that only copies.
#include "ops/element/operator.h"

typedef struct {
  int64_t elements;
  int points;
  KernelField from, to;
  kry_restriction restriction; // that it reads through, or NULL
} Copying;

[[nodiscard]] static kry_status copy(kry_context ctx, Copying copying, kry_vec from, kry_vec to) {
  ElementKernel *kernel = NULL;
  Buffer *input = NULL, *output = NULL;
  FieldData data[] = {{from ? from->view : (View){0}}, {to->view}};
  kry_status status = kernel_create_copy(ctx, copying.elements, copying.points, copying.from, copying.to, &kernel);
  if (status == KRY_OK && from) status = settle_input(ctx, &to->view, &data[0].vector, &input);
  if (status == KRY_OK) status = settle_output(&data[1].vector, &output);
  if (status == KRY_OK && copying.to.adds) status = kry_vec_set(ctx, kry_real(0), &(struct kry_vec_s){data[1].vector});
  if (status == KRY_OK && copying.restriction) {
    data[0].indices = copying.restriction->local_indices;
    status = restriction_exchange(ctx, copying.restriction, data[0].vector, &data[0].ghosts);
  }
  if (status == KRY_OK) status = kernel_run(ctx, kernel, 0, data);
  if (status == KRY_OK && output) status = copy_view(ctx, NULL, data[1].vector, to->view);
  buffer_unuse(data[0].ghosts);
  buffer_unuse(input);
  buffer_unuse(output);
  kernel_release(kernel);
  return status;
}

[[nodiscard]] static kry_status check_pair(kry_context ctx, const char *call, kry_restriction restriction,
                                           const char *name, kry_vec rows, kry_vec by_element, bool is_transposed) {
  if (!restriction) return missing(call, "restriction");
  KRY_TRY(check_element_vector(ctx, call, name, rows, is_transposed ? KRY_WRITE : KRY_READ, restriction->layout));
  KRY_TRY(check_element_vector(ctx, call, "by_element", by_element, is_transposed ? KRY_READ : KRY_WRITE,
                               restriction->element_layout));
  if (kry_vec_type(rows) == kry_vec_type(by_element)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: %s and by_element must have one type", call, name);
}

[[nodiscard]] static kry_status apply(kry_context ctx, const char *call, kry_restriction restriction, kry_vec x,
                                      kry_vec by_element) {
  KRY_TRY(check_pair(ctx, call, restriction, "x", x, by_element, false));
  kry_element_shape shape = restriction->shape;
  KernelField from = field_through(restriction, FIELD_READ, kry_vec_type(x));
  KernelField to = packed_field(FIELD_WRITTEN, kry_vec_type(x), shape.nodes, shape.components);
  return copy(ctx, (Copying){shape.elements, shape.nodes, from, to, restriction}, x, by_element);
}

kry_status kry_restriction_apply(kry_context ctx, kry_restriction restriction, kry_vec x, kry_vec by_element) {
  return kry_context_refuse(ctx, apply(ctx, __func__, restriction, x, by_element));
}

[[nodiscard]] static kry_status apply_transpose(kry_context ctx, const char *call, kry_restriction restriction,
                                                kry_vec by_element, kry_vec y) {
  KRY_TRY(check_pair(ctx, call, restriction, "y", y, by_element, true));
  KRY_TRY(restriction_prepare_transpose(ctx, call, restriction));
  kry_element_shape shape = restriction->shape;
  if (!restriction->local_indices) {
    KernelField from = packed_field(FIELD_READ, kry_vec_type(y), shape.nodes, shape.components);
    return copy(
        ctx, (Copying){shape.elements, shape.nodes, from, field_through(restriction, FIELD_WRITTEN, kry_vec_type(y))},
        by_element, y);
  }
  Buffer *input = NULL;
  View entries = by_element->view;
  kry_status status = settle_input(ctx, &y->view, &entries, &input);
  if (status == KRY_OK) status = sum_into(ctx, &restriction->summation, entries, entries, false, y);
  buffer_unuse(input);
  return status;
}

kry_status kry_restriction_apply_transpose(kry_context ctx, kry_restriction restriction, kry_vec by_element,
                                           kry_vec y) {
  return kry_context_refuse(ctx, apply_transpose(ctx, __func__, restriction, by_element, y));
}

kry_status kry_restriction_multiplicity(kry_context ctx, kry_restriction restriction, kry_vec y) {
  kry_vec ones = NULL;
  kry_status status = restriction ? check_element_vector(ctx, __func__, "y", y, KRY_WRITE, restriction->layout)
                                  : missing(__func__, "restriction");
  if (status == KRY_OK && restriction)
    status = vector_create(ctx, __func__, restriction->element_layout, kry_vec_type(y), 1, WITHOUT_MEMORY, &ones);
  if (status == KRY_OK) status = kry_vec_set(ctx, kry_real(1), ones);
  if (status == KRY_OK) status = apply_transpose(ctx, __func__, restriction, ones, y);
  kry_vec_destroy(ones);
  return kry_context_refuse(ctx, status);
}

[[nodiscard]] static kry_status evaluate(kry_context ctx, const char *call, kry_basis basis, kry_evaluation evaluation,
                                         kry_vec at_nodes, kry_vec at_points, bool is_transposed) {
  bool has_nodes = evaluation != KRY_EVALUATE_WEIGHTS;
  if (!basis) return missing(call, "basis");
  if (evaluation < KRY_EVALUATE_VALUES || evaluation > (is_transposed ? KRY_EVALUATE_GRADIENTS : KRY_EVALUATE_WEIGHTS))
    return kry_error(KRY_ERR_ARGUMENT, "%s: it cannot have that evaluation", call);
  KRY_TRY(check_element_vector(ctx, call, "at_points", at_points, is_transposed ? KRY_READ : KRY_WRITE, NULL));
  if (has_nodes)
    KRY_TRY(check_element_vector(ctx, call, "at_nodes", at_nodes, is_transposed ? KRY_WRITE : KRY_READ, NULL));
  int size = evaluation == KRY_EVALUATE_GRADIENTS ? basis->dimension : 1;
  int64_t rows = kry_layout_local_rows(kry_vec_layout(at_points)), groups = rows / basis->points / size;
  if (rows != groups * basis->points * size ||
      (has_nodes && kry_layout_local_rows(kry_vec_layout(at_nodes)) != groups * basis->nodes))
    return kry_error(KRY_ERR_ARGUMENT, "%s: for each group, at_points must have %d rows and at_nodes %d", call,
                     basis->points * size, basis->nodes);
  KernelField nodes = packed_field(is_transposed ? FIELD_WRITTEN : FIELD_READ, kry_vec_type(at_nodes), basis->nodes, 1);
  KernelField points =
      packed_field(is_transposed ? FIELD_READ : FIELD_WRITTEN, kry_vec_type(at_points), basis->points, size);
  nodes.evaluation = evaluation;
  nodes.basis = basis;
  if (is_transposed) return copy(ctx, (Copying){groups, basis->points, points, nodes}, at_points, at_nodes);
  return copy(ctx, (Copying){groups, basis->points, nodes, points}, has_nodes ? at_nodes : NULL, at_points);
}

kry_status kry_basis_apply(kry_context ctx, kry_basis basis, kry_evaluation evaluation, kry_vec at_nodes,
                           kry_vec at_points) {
  return kry_context_refuse(ctx, evaluate(ctx, __func__, basis, evaluation, at_nodes, at_points, false));
}

kry_status kry_basis_apply_transpose(kry_context ctx, kry_basis basis, kry_evaluation evaluation, kry_vec at_points,
                                     kry_vec at_nodes) {
  return kry_context_refuse(ctx, evaluate(ctx, __func__, basis, evaluation, at_nodes, at_points, true));
}
