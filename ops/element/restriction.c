#include "ops/element/restriction.h"

#include <stdlib.h>

#include "ops/element/arguments.h"
#include "ops/matrix/matrix.h"
#include "runtime/comm/halo.h"

enum { MAX_NODES_OF_AN_ELEMENT = 4096, MAX_COMPONENTS = 256 };

kry_restriction restriction_retain(kry_restriction restriction) {
  if (restriction) restriction->references++;
  return restriction;
}

static void free_restriction(kry_restriction restriction) {
  if (restriction->frees_indices) free((void *)restriction->indices);
  free(restriction->ghosts);
  gather_free(&restriction->summation);
  buffer_unuse(restriction->local_indices);
  buffer_unuse(restriction->sent_rows);
  kry_layout_destroy(restriction->layout);
  kry_layout_destroy(restriction->element_layout);
  free(restriction);
}

void kry_restriction_destroy(kry_restriction restriction) {
  if (restriction && --restriction->references == 0) free_restriction(restriction);
}

[[nodiscard]] static kry_status check_shape(const char *call, kry_element_shape shape) {
  if (shape.elements < 0 || shape.nodes < 1 || shape.nodes > MAX_NODES_OF_AN_ELEMENT || shape.components < 1 ||
      shape.components > MAX_COMPONENTS)
    return kry_error(KRY_ERR_ARGUMENT,
                     "%s: there must be at least 0 elements, of 1 to %d nodes with 1 to %d components", call,
                     MAX_NODES_OF_AN_ELEMENT, MAX_COMPONENTS);
  if (shape.elements <= MAX_LOCAL_ROWS / shape.nodes / shape.components) return KRY_OK;
  return kry_error(KRY_ERR_UNSUPPORTED, "%s: a rank's elements would have more than %d entries", call, MAX_LOCAL_ROWS);
}

[[nodiscard]] static kry_status begin(kry_context ctx, const char *call, kry_layout layout, kry_element_shape shape,
                                      kry_restriction *made) {
  KRY_TRY(check_layout(ctx, call, "the layout", layout));
  KRY_TRY(check_shape(call, shape));
  kry_restriction restriction = *made = malloc(sizeof *restriction);
  if (!restriction) return out_of_memory();
  *restriction = (struct kry_restriction_s){1, layout_retain(layout->plain ? layout->plain : layout),
                                            layout_new_private(shape.elements * shape.nodes * shape.components), shape};
  return restriction->element_layout ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status hand_over(kry_context ctx, kry_status status, kry_restriction made,
                                          kry_restriction *restriction) {
  if (status == KRY_OK && restriction)
    *restriction = made;
  else if (made)
    free_restriction(made);
  return kry_context_refuse(ctx, status);
}

int64_t restriction_row(kry_restriction restriction, int64_t entry) {
  kry_element_shape shape = restriction->shape;
  kry_strides strides = restriction->strides;
  int64_t node = entry % shape.nodes, component = entry / shape.nodes % shape.components,
          element = entry / shape.nodes / shape.components;
  if (!restriction->local_indices)
    return kry_layout_first_row(restriction->layout) + node * strides.node + component * strides.component +
           element * strides.element;
  int64_t index = restriction->indices[element * shape.nodes + node];
  return index < 0 ? -1 : index + component * restriction->component_stride;
}

[[nodiscard]] static kry_status check_indices_of(const char *call, kry_restriction restriction) {
  kry_element_shape shape = restriction->shape;
  int64_t rows = kry_layout_rows(restriction->layout),
          stride = shape.components > 1 ? restriction->component_stride : 1;
  if (!restriction->indices && shape.elements > 0) return missing(call, "indices");
  if (stride < 1 || stride > INT64_MAX / MAX_COMPONENTS)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the component stride must be at least 1", call);
  for (int64_t k = 0; restriction->indices && k < shape.elements * shape.nodes; k++)
    if (restriction->indices[k] >= 0 && restriction->indices[k] >= rows - (shape.components - 1) * stride)
      return kry_error(KRY_ERR_ARGUMENT,
                       "%s: node %lld of element %lld has the index %lld, which %s past the layout's %lld rows", call,
                       (long long)(k % shape.nodes), (long long)(k / shape.nodes), (long long)restriction->indices[k],
                       restriction->indices[k] < rows ? "puts its last component" : "is", (long long)rows);
  return KRY_OK;
}

// A ghost's index is left for later, as -1.
[[nodiscard]] static kry_status find_own_rows(kry_restriction restriction) {
  kry_element_shape shape = restriction->shape;
  int64_t first = kry_layout_first_row(restriction->layout), own = kry_layout_local_rows(restriction->layout);
  KRY_TRY(buffer_create_indices(restriction_entries(restriction), &restriction->local_indices));
  int *local = restriction->local_indices->host, count = 0, capacity = 0;
  for (int64_t group = 0; group < shape.elements * shape.components; group++) {
    const int64_t *indices = restriction->indices + group / shape.components * shape.nodes;
    for (int64_t node = 0, shift = group % shape.components * restriction->component_stride; node < shape.nodes;
         node++, local++) {
      int64_t row = indices[node] + shift;
      *local = indices[node] < 0 ? NO_NODE_ROW : row >= first && row < first + own ? (int)(row - first) : -1;
      if (*local != -1) continue;
      if (!reserve(&restriction->ghosts, &capacity, (int64_t)count + 1, sizeof(int64_t))) return out_of_memory();
      restriction->ghosts[count++] = row;
    }
  }
  restriction->ghost_count = ghosts_sort(restriction->ghosts, count);
  return KRY_OK;
}

[[nodiscard]] static kry_status number_ghosts(kry_restriction restriction) {
  int64_t own = kry_layout_local_rows(restriction->layout),
          size = (int64_t)restriction->shape.nodes * restriction->shape.components;
  int *local = restriction->local_indices->host,
      *last_user = allocate(own + restriction->ghost_count, sizeof *last_user);
  if (!last_user) return out_of_memory();
  for (int64_t element = 0, k = 0; element < restriction->shape.elements; element++) {
    for (; k < (element + 1) * size; k++) {
      if (local[k] == NO_NODE_ROW) continue;
      if (local[k] < 0)
        local[k] = ~ghost_number(restriction->ghosts, restriction->ghost_count, restriction_row(restriction, k));
      int *user = &last_user[local[k] >= 0 ? local[k] : own + ~local[k]];
      restriction->has_repeats |= *user == element + 1;
      *user = (int)element + 1;
    }
  }
  free(last_user);
  return KRY_OK;
}

[[nodiscard]] static kry_status take_indices(const char *call, kry_ownership ownership, kry_restriction restriction) {
  if ((unsigned)ownership > KRY_OWN) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown ownership", call);
  KRY_TRY(check_indices_of(call, restriction));
  size_t count = restriction->shape.elements * restriction->shape.nodes;
  if (ownership == KRY_COPY) {
    int64_t *copy = allocate(count, sizeof *copy);
    if (!copy) return out_of_memory();
    restriction->indices = restriction->indices ? memcpy(copy, restriction->indices, count * sizeof *copy) : copy;
    restriction->frees_indices = true;
  }
  KRY_TRY(find_own_rows(restriction));
  return number_ghosts(restriction);
}

kry_status kry_restriction_create(kry_context ctx, kry_layout layout, kry_element_shape shape, int64_t component_stride,
                                  const int64_t *indices, kry_ownership ownership, kry_restriction *restriction) {
  KRY_TRY(begin_on(ctx, __func__, layout));
  const Comm *comm = comm_for(ctx, layout);
  kry_restriction made = NULL;
  kry_status status = restriction ? begin(ctx, __func__, layout, shape, &made) : missing(__func__, "restriction");
  if (status == KRY_OK && made) {
    made->indices = indices;
    made->component_stride = component_stride;
    status = take_indices(__func__, ownership, made);
  }
  int exchanges = made && made->ghost_count > 0;
  status = comm_agree(comm, status);
  if (status == KRY_OK) status = comm_all_reduce(comm, &exchanges, 1, MPI_INT, MPI_MAX);
  if (status == KRY_OK && made && exchanges)
    status = halo_create(comm, made->layout, made->ghosts, made->ghost_count, &made->sent_rows);
  if (status == KRY_OK && made) made->frees_indices |= ownership == KRY_OWN;
  return hand_over(ctx, status, made, restriction);
}

// No two entries share a row if each stride passes all that the smaller ones reach.
[[nodiscard]] static kry_status take_strides(const char *call, kry_strides given, kry_restriction restriction) {
  kry_element_shape shape = restriction->shape;
  const int64_t counts[] = {shape.nodes, shape.components, shape.elements},
                strides[] = {given.node, given.component, given.element};
  int64_t rows = kry_layout_local_rows(restriction->layout), last = 0;
  for (int k = 0; k < 3; k++) {
    if (strides[k] < 0 || strides[k] > MAX_LOCAL_ROWS)
      return kry_error(KRY_ERR_ARGUMENT, "%s: a stride is negative or too large", call);
    int64_t reach = 0;
    for (int other = 0; other < 3; other++)
      if (other != k && strides[other] >= 0 && strides[other] <= strides[k])
        reach += (counts[other] - 1) * strides[other];
    restriction->has_repeats |= shape.elements > 0 && counts[k] > 1 && strides[k] <= reach;
    last += (counts[k] - 1) * strides[k];
  }
  restriction->strides = given;
  if (shape.elements == 0 || last < rows) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: the strides reach row %lld, and this rank has %lld", call, (long long)last,
                   (long long)rows);
}

kry_status kry_restriction_create_strided(kry_context ctx, kry_layout layout, kry_element_shape shape,
                                          kry_strides strides, kry_restriction *restriction) {
  KRY_TRY(context_check(ctx, __func__));
  kry_restriction made = NULL;
  kry_status status = restriction ? begin(ctx, __func__, layout, shape, &made) : missing(__func__, "restriction");
  if (status == KRY_OK && made) status = take_strides(__func__, strides, made);
  return hand_over(ctx, status, made, restriction);
}

kry_status kry_restriction_create_packed(kry_context ctx, kry_element_shape shape, kry_restriction *restriction) {
  KRY_TRY(kry_context_refuse(ctx, kry_context_agree(ctx, check_shape(__func__, shape))));
  int64_t size = (int64_t)shape.nodes * shape.components;
  kry_layout layout = NULL;
  KRY_TRY(kry_layout_create_local(ctx, shape.elements * size, &layout));
  kry_status status =
      kry_restriction_create_strided(ctx, layout, shape, (kry_strides){1, shape.nodes, size}, restriction);
  kry_layout_destroy(layout);
  return status;
}

kry_status restriction_prepare_transpose(kry_context ctx, const char *call, kry_restriction restriction) {
  if (!restriction->local_indices && restriction->has_repeats)
    return kry_error(KRY_ERR_ARGUMENT,
                     "%s: the strides of a restriction that is written through must keep its entries apart", call);
  if (!restriction->local_indices || restriction->summation.lists) return KRY_OK;
  kry_status status = summation_create(ctx, restriction, &restriction->summation);
  if (status != KRY_OK) gather_free(&restriction->summation);
  return status;
}

kry_status restriction_exchange(kry_context ctx, kry_restriction restriction, View x, Buffer **ghosts) {
  static const Operation exchange = {.name = "kry_restriction_apply", .kind = NODE_EXCHANGE};
  return restriction->sent_rows
             ? call_exchange(ctx, &exchange, x, restriction->sent_rows, restriction->ghost_count, ghosts)
             : KRY_OK;
}

bool restrictions_are_equal(kry_restriction a, kry_restriction b) {
  if (a == b) return true;
  bool are_equal = a->shape.nodes == b->shape.nodes && a->shape.components == b->shape.components &&
                   a->shape.elements == b->shape.elements;
  for (int64_t k = 0; are_equal && k < restriction_entries(a); k++)
    are_equal = restriction_row(a, k) == restriction_row(b, k);
  return are_equal && !a->local_indices == !b->local_indices;
}

kry_status check_element_vector(kry_context ctx, const char *call, const char *name, kry_vec v, kry_access_mode mode,
                                kry_layout layout) {
  Call check;
  call_begin(&check, ctx, &(Operation){.name = call});
  if (!call_vector(&check, name, v, mode, ROLE_ANY_ROW)) return check.status;
  if (type_domain(kry_vec_type(v)) != DOMAIN_REAL || kry_vec_column_count(v) != 1)
    call_refuse(&check, "%s must be f32 or f64, with one column", name);
  if (layout && !kry_layout_equal(kry_vec_layout(v), layout))
    call_refuse(&check, "%s has %lld rows, and must have the layout of %lld that its restriction has", name,
                (long long)kry_layout_rows(kry_vec_layout(v)), (long long)kry_layout_rows(layout));
  return check.status;
}

kry_element_shape kry_restriction_shape(kry_restriction restriction) {
  return restriction ? restriction->shape : (kry_element_shape){0};
}

kry_layout kry_restriction_layout(kry_restriction restriction) {
  return restriction ? restriction->layout : NULL;
}

kry_layout kry_restriction_element_layout(kry_restriction restriction) {
  return restriction ? restriction->element_layout : NULL;
}

const int64_t *kry_restriction_indices(kry_restriction restriction) {
  return restriction ? restriction->indices : NULL;
}
