// Making an element operator: matching its fields with its function's.
#include "ops/element/operator.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/matrix/matrix.h"

static const char call_name[] = "kry_elements_create";

kry_elements elements_retain(kry_elements elements) {
  elements->references++;
  return elements;
}

static void free_elements(kry_elements elements) {
  for (OperatorField *field = elements->fields; field < elements->fields + MAX_FIELDS; field++) {
    kry_restriction_destroy(field->restriction);
    kry_vec_destroy(field->vector);
    kry_vec_destroy(field->by_element);
  }
  kernel_release(elements->kernel);
  kernel_release(elements->transposed);
  free(elements);
}

void kry_elements_destroy(kry_elements elements) {
  if (elements && --elements->references == 0) free_elements(elements);
}

KernelField field_through(kry_restriction restriction, FieldUse use, kry_type type) {
  KernelField field = packed_field(use, type, restriction->shape.nodes, restriction->shape.components);
  field.is_indexed = restriction->local_indices && use == FIELD_READ;
  field.adds = !restriction->local_indices && use == FIELD_WRITTEN;
  if (!restriction->local_indices) field.strides = restriction->strides;
  return field;
}

[[nodiscard]] __attribute__((format(printf, 2, 3))) static kry_status refuse_field(const char *name, const char *format,
                                                                                   ...) {
  char cause[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  kry_error(KRY_ERR_ARGUMENT, "%s: the field '%.70s' %s", call_name, name, cause);
  return KRY_ERR_ARGUMENT;
}

[[nodiscard]] static kry_status match_names(kry_pointwise function, int count, const kry_element_field *given,
                                            kry_element_field *matched) {
  if (count > 0 && !given) return missing(call_name, "fields");
  for (const kry_element_field *field = given; field < given + count; field++) {
    if (!field->name) return missing(call_name, "a field's name");
    int f = 0;
    while (f < function->field_count && strcmp(function->fields[f].name, field->name) != 0) f++;
    if (f == function->field_count) return refuse_field(field->name, "is not one of those of %s", function->name);
    if (matched[f].name) return refuse_field(field->name, "is listed twice");
    matched[f] = *field;
  }
  for (int f = 0; f < function->field_count; f++)
    if (!matched[f].name) return refuse_field(function->fields[f].name, "of %s is missing", function->name);
  return KRY_OK;
}

[[nodiscard]] static kry_status check_parts(const PointField *wanted, const kry_element_field *field) {
  bool is_weight = wanted->evaluation == KRY_EVALUATE_WEIGHTS, needs_basis = wanted->evaluation != KRY_EVALUATE_NONE;
  if (needs_basis != (field->basis != NULL))
    return refuse_field(wanted->name, needs_basis ? "needs a basis" : "is at the points, and takes no basis");
  if (is_weight)
    return field->restriction || field->vector ? refuse_field(wanted->name, "is of weights, and takes only a basis")
                                               : KRY_OK;
  if (!field->restriction) return refuse_field(wanted->name, "needs a restriction");
  kry_element_shape shape = field->restriction->shape;
  if (field->basis && field->basis->nodes != shape.nodes)
    return refuse_field(wanted->name, "has %d nodes in its restriction, but %d in its basis", shape.nodes,
                        field->basis->nodes);
  int size =
      shape.components * (field->basis && wanted->evaluation == KRY_EVALUATE_GRADIENTS ? field->basis->dimension : 1);
  if (size == wanted->size) return KRY_OK;
  return refuse_field(wanted->name, "has a size of %d in the function, but its restriction and basis give %d",
                      wanted->size, size);
}

static int points_of(const kry_element_field *field) {
  return field->basis ? field->basis->points : kry_restriction_shape(field->restriction).nodes;
}

[[nodiscard]] static kry_status check_beside(const kry_element_field *field, const kry_element_field *other,
                                             bool is_written) {
  if (points_of(field) != points_of(other))
    return refuse_field(field->name, "has %d points, but '%s' has %d", points_of(field), other->name, points_of(other));
  if (field->restriction && other->restriction &&
      field->restriction->shape.elements != other->restriction->shape.elements)
    return refuse_field(field->name, "has %lld elements, but '%s' has %lld",
                        (long long)field->restriction->shape.elements, other->name,
                        (long long)other->restriction->shape.elements);
  if (field->basis && other->basis &&
      (field->basis->is_tensor != other->basis->is_tensor || field->basis->dimension != other->basis->dimension))
    return refuse_field(field->name, "has another kind of basis, or dimension, than '%s'", other->name);
  if (is_written && kry_vec_shares_entries(field->vector, other->vector))
    return refuse_field(field->name, "is written, and has the same vector as '%s'", other->name);
  return KRY_OK;
}

[[nodiscard]] static kry_status keep_vector(kry_context ctx, const kry_element_field *field, bool is_written,
                                            kry_vec *kept) {
  char name[FIELD_NAME_SIZE + 32];
  snprintf(name, sizeof name, "the vector of the field '%s'", field->name);
  KRY_TRY(check_element_vector(ctx, call_name, name, field->vector, is_written ? KRY_WRITE : KRY_READ,
                               field->restriction->layout));
  if (!view_is_fixed(&field->vector->view)) return refuse_field(field->name, "has a view that scalars place");
  field->vector->view.buffer->is_watched = true;
  return kry_vec_columns_view(ctx, field->vector, kry_int(0), kry_int(1), kept);
}

[[nodiscard]] static kry_status add_field(kry_context ctx, const kry_element_field *matched, int f, KernelShape *shape,
                                          kry_elements elements) {
  const kry_element_field *field = &matched[f];
  const PointField *wanted = &shape->function->fields[f];
  FieldUse use = f < shape->function->input_count ? FIELD_READ : FIELD_WRITTEN;
  KRY_TRY(check_parts(wanted, field));
  for (int other = 0; other < f; other++) KRY_TRY(check_beside(field, &matched[other], use == FIELD_WRITTEN));
  KernelField *added = &shape->fields[f];
  *added = (KernelField){FIELD_READ};
  if (field->restriction)
    *added = field_through(field->restriction, use, field->vector ? kry_vec_type(field->vector) : elements->type);
  added->evaluation = wanted->evaluation;
  added->basis = field->basis;
  added->is_active = field->restriction && !field->vector;
  shape->points = points_of(field);
  if (!field->restriction) return KRY_OK;

  KRY_TRY(check_layout(ctx, call_name, field->name, field->restriction->layout));
  shape->elements = field->restriction->shape.elements;
  elements->fields[f].restriction = restriction_retain(field->restriction);
  if (field->vector) return keep_vector(ctx, field, use == FIELD_WRITTEN, &elements->fields[f].vector);
  kry_layout *side = use == FIELD_READ ? &elements->columns : &elements->rows;
  if (*side && !kry_layout_equal(*side, field->restriction->layout))
    return refuse_field(field->name, "has another layout than the other active ones");
  *side = field->restriction->layout;
  return KRY_OK;
}

[[nodiscard]] static kry_status fill(kry_context ctx, kry_pointwise function, int count,
                                     const kry_element_field *fields, kry_elements elements) {
  if (!function) return missing(call_name, "function");
  if (type_domain(elements->type) != DOMAIN_REAL)
    return kry_error(KRY_ERR_UNSUPPORTED, "an element operator's type must be f32 or f64");
  kry_element_field matched[MAX_FIELDS] = {0};
  KernelShape shape = {function};
  KRY_TRY(match_names(function, count, fields, matched));
  for (int f = 0; f < function->field_count; f++) KRY_TRY(add_field(ctx, matched, f, &shape, elements));
  return kernel_create(ctx, &shape, &elements->kernel);
}

// Alone, if all its layouts are private.
static const Comm *comm_of(kry_context ctx, int count, const kry_element_field *fields) {
  bool is_private = false;
  for (int f = 0; fields && f < count; f++) {
    if (fields[f].restriction && fields[f].restriction->layout->ranks > 1) return &ctx->family->comm;
    is_private |= fields[f].restriction != NULL;
  }
  return is_private ? comm_alone() : &ctx->family->comm;
}

[[nodiscard]] static kry_status prepare_writing(kry_context ctx, const char *call, const Comm *comm,
                                                const KernelShape *shape, kry_elements elements) {
  for (int f = 0; f < shape->function->field_count; f++) {
    OperatorField *field = &elements->fields[f];
    if (shape->fields[f].use != FIELD_WRITTEN) continue;
    kry_status status = restriction_prepare_transpose(ctx, call, field->restriction);
    if (status == KRY_OK && field->restriction->local_indices && !field->by_element)
      status = vector_create(ctx, call, field->restriction->element_layout, shape->fields[f].type, 1, WITHOUT_MEMORY,
                             &field->by_element);
    KRY_TRY(comm_agree(comm, status));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status create(kry_context ctx, kry_pointwise function, kry_type type, int field_count,
                                       const kry_element_field *fields, kry_elements *elements) {
  KRY_TRY(context_check(ctx, call_name));
  const Comm *comm = comm_of(ctx, field_count, fields);
  kry_elements made = elements ? malloc(sizeof *made) : NULL;
  if (made) *made = (struct kry_elements_s){1, type};
  kry_status own = made       ? fill(ctx, function, field_count, fields, made)
                   : elements ? out_of_memory()
                              : missing(call_name, "elements");
  kry_status status = comm_agree(comm, own);
  if (status == KRY_OK && made && made->kernel) status = prepare_writing(ctx, call_name, comm, shape_of(made), made);
  if (status == KRY_OK && elements)
    *elements = made;
  else if (made)
    free_elements(made);
  return kry_context_refuse(ctx, status);
}

// One field too many is enough to be refused by name.
kry_status kry_elements_create_sized(kry_context ctx, kry_pointwise function, kry_type type, int field_count,
                                     const kry_element_field *fields, size_t size, kry_elements *elements) {
  kry_element_field known[MAX_FIELDS + 1] = {0};
  int count = (int)max64(0, min64(field_count, LENGTH(known)));
  for (int f = 0; fields && f < count; f++)
    kry_copy_sized((const char *)fields + f * size, size, &known[f], sizeof *known);
  return create(ctx, function, type, count, fields ? known : NULL, elements);
}

kry_status elements_prepare_transpose(kry_context ctx, const char *call, kry_elements elements) {
  if (elements->transposed) return KRY_OK;
  KernelShape shape = *shape_of(elements);
  shape.is_transposed = true;
  for (int f = 0; f < field_count_of(elements); f++) {
    KernelField given = shape.fields[f], *field = &shape.fields[f];
    if (!given.is_active) continue;
    *field = field_through(elements->fields[f].restriction, given.use == FIELD_READ ? FIELD_WRITTEN : FIELD_READ,
                           given.type);
    field->is_active = true;
    field->evaluation = given.evaluation;
    field->basis = given.basis;
  }
  const Comm *comm = comm_for(ctx, elements->rows);
  KRY_TRY(prepare_writing(ctx, call, comm, &shape, elements));
  return comm_agree(comm, kernel_create(ctx, &shape, &elements->transposed));
}

kry_pointwise kry_elements_function(kry_elements elements) {
  return elements ? shape_of(elements)->function : NULL;
}

kry_status kry_elements_compile(kry_elements elements, int compute_capability) {
  return elements ? kernel_compile(elements->kernel, compute_capability) : missing(__func__, "elements");
}
