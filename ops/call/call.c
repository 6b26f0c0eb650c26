#include "ops/call/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "runtime/sched/check.h"

void call_begin(Call *call, kry_context ctx, const Operation *operation) {
  call->ctx = ctx;
  call->operation = operation;
  call->name = operation->name;
  call->status = context_check(ctx, operation->name);
  call->domain = DOMAIN_BOOL;
  call->formula = NULL;
  call->communicates = call->mixes_types = false;
  call->count = 0;
  call->first_vector = -1;
}

void call_refuse(Call *call, const char *format, ...) {
  if (call->status != KRY_OK) return;
  char cause[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  call->status = kry_error(KRY_ERR_ARGUMENT, "%s: %s", call->name, cause);
}

static Argument *add(Call *call, const char *name, const Argument *argument) {
  if (call->status != KRY_OK) return NULL;
  call->names[call->count] = name;
  call->arguments[call->count] = *argument;
  return &call->arguments[call->count++];
}

Argument *call_view(Call *call, const char *name, View view, kry_access_mode mode, Role role) {
  return add(call, name, &(Argument){.view = view, .type = view.buffer->type, .mode = mode, .role = role});
}

Argument *call_scalar(Call *call, const char *name, kry_scalar s, kry_access_mode mode) {
  Argument argument;
  if (!scalar_as_argument(s, &argument))
    call_refuse(call, "%s is NULL", name);
  else if (!argument.view.buffer && (mode & KRY_WRITE))
    call_refuse(call, "%s is a literal, and cannot be written", name);
  argument.mode = mode;
  return add(call, name, &argument);
}

void call_constant(Call *call, const void *constant) {
  Argument argument = address_argument((void *)constant);
  add(call, "a constant", &argument);
}

kry_status check_layout(kry_context ctx, const char *call, const char *name, kry_layout layout) {
  if (layout && (layout->ranks == 1 || layout->comm_id == ctx->family->comm.id)) return KRY_OK;
  kry_error(KRY_ERR_ARGUMENT, "%s: %s %s", call, name,
            layout ? "belongs to another root context's communicator" : "is NULL");
  return KRY_ERR_ARGUMENT;
}

kry_status check_not_retired(const char *call, const char *name, const Buffer *buffer) {
  if (!buffer->is_retired) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT,
                   "%s: %s is a view of the values of a matrix that has since got a new pattern or storage", call,
                   name);
}

kry_status begin_collective(kry_context ctx, const char *call) {
  KRY_TRY(context_check(ctx, call));
  return kry_context_refuse(ctx, check_collective(ctx, call));
}

const Comm *comm_for(kry_context ctx, kry_layout layout) {
  return layout && layout->ranks == 1 ? comm_alone() : &ctx->family->comm;
}

kry_status begin_on(kry_context ctx, const char *call, kry_layout layout) {
  return layout && layout->ranks == 1 ? context_check(ctx, call) : begin_collective(ctx, call);
}

// The first vector that has the call's own columns, or -1.
static int first_with_columns(const Call *call) {
  for (int k = call->first_vector; k < call->count; k++)
    if (call->arguments[k].role == ROLE_ROW) return k;
  return -1;
}

static bool is_in_single_precision(kry_type type, kry_type of) {
  return kry_type_real(type) == KRY_F32 && type_domain(type) == type_domain(of);
}

static void check_against_first(Call *call, const char *name, const Argument *vector) {
  const Argument *first = &call->arguments[call->first_vector];
  const char *other = call->names[call->first_vector];
  kry_layout layout = view_layout(&vector->view), other_layout = view_layout(&first->view);
  bool may_differ =
      call->mixes_types || (first->role == ROLE_PANEL && is_in_single_precision(first->type, vector->type));
  int wide = first_with_columns(call);
  if (vector->type != first->type && !may_differ)
    call_refuse(call, "%s is %s, but %s is %s", name, kry_type_name(vector->type), other, kry_type_name(first->type));
  else if (kry_layout_rows(layout) != kry_layout_rows(other_layout))
    call_refuse(call, "%s has %lld rows, but %s has %lld", name, (long long)kry_layout_rows(layout), other,
                (long long)kry_layout_rows(other_layout));
  else if (!kry_layout_equal(layout, other_layout))
    call_refuse(call, "the rows of %s and %s are divided differently over the ranks", name, other);
  else if (vector->role == ROLE_ROW && argument_columns(vector) != argument_columns(&call->arguments[wide]))
    call_refuse(call, "%s has %d columns, but %s has %d", name, argument_columns(vector), call->names[wide],
                argument_columns(&call->arguments[wide]));
}

Argument *call_vector(Call *call, const char *name, kry_vec v, kry_access_mode mode, Role role) {
  if (!v) call_refuse(call, "%s is NULL", name);
  if (!v || call->status != KRY_OK) return NULL;
  call->status = check_layout(call->ctx, call->name, name, view_layout(&v->view));
  if (call->status == KRY_OK && !call->ctx->recording)
    call->status = check_not_held(call->name, name, v->view.buffer, mode & KRY_WRITE);
  if (call->status == KRY_OK) call->status = check_not_retired(call->name, name, v->view.buffer);
  if (v->is_read_only && (mode & KRY_WRITE))
    call_refuse(call, "%s is a view for KRY_READ, and cannot be written", name);
  if (v->view.given_by[COLUMNS] && role != ROLE_PANEL && role != ROLE_OTHER)
    call_refuse(
        call, "a scalar gives the number of columns of %s, which only the V of calls like mdot and maxpy allows", name);
  Argument *argument = call_view(call, name, v->view, mode, role);
  if (!argument || role > ROLE_ONE_COLUMN) return argument;

  call->domain = type_domain(argument->type);
  if (call->first_vector < 0)
    call->first_vector = call->count - 1;
  else
    check_against_first(call, name, argument);
  return call->status == KRY_OK ? argument : NULL;
}

void call_check_per_column(Call *call, int position, bool may_spread) {
  if (call->status != KRY_OK) return;
  const Argument *scalar = &call->arguments[position];
  int columns = argument_columns(&call->arguments[first_with_columns(call)]);
  bool has_one_each = argument_rows(scalar) == 1 && argument_columns(scalar) == columns;
  if (!has_one_each && !(may_spread && argument_is_single(scalar)))
    call_refuse(call, "%s must be 1 x %d%s", call->names[position], columns,
                may_spread && columns != 1 ? " or 1 x 1" : "");
}

void call_check_coefficient(Call *call, int position) {
  call_check_per_column(call, position, true);
  if (call->status == KRY_OK && type_domain(call->arguments[position].type) > call->domain)
    call_refuse(call, "%s is complex, but the vectors are real", call->names[position]);
}

Argument *call_result(Call *call, const char *name, kry_scalar s, Domain needed) {
  static const char *const kinds[] = {
      [DOMAIN_INT] = "int", [DOMAIN_REAL] = "real or complex", [DOMAIN_COMPLEX] = "complex"};
  Argument *argument = call_scalar(call, name, s, KRY_WRITE);
  if (!argument) return NULL;
  if (call->arguments[call->first_vector].role != ROLE_PANEL) call_check_per_column(call, call->count - 1, false);
  if (needed == DOMAIN_INT ? argument->type != KRY_INT : type_domain(argument->type) < needed)
    call_refuse(call, "%s is %s, and must be %s", name, kry_type_name(argument->type), kinds[needed]);
  call->communicates = view_layout(&call->arguments[call->first_vector].view)->ranks > 1;
  return call->status == KRY_OK ? argument : NULL;
}

void call_check_apart(Call *call, const char *name, const View *view, const char *other_name, const View *other) {
  if (view_equal(view, other) || views_may_overlap(view, other))
    call_refuse(call, "%s and %s may share entries, and must not", name, other_name);
}

kry_status copy_view(kry_context ctx, const Operation *operation, View from, View to) {
  static const Operation vector_copy = {.name = "kry_vec_copy", .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY}}}};
  static const Operation scalar_copy = {.name = "kry_scalar_copy", .kind = NODE_SCALAR, .formula = {1, {{TERM_COPY}}}};
  bool is_vector = to.buffer->kind == BUFFER_VECTOR;
  Role role = is_vector ? ROLE_ROW : ROLE_SCALAR;
  Argument arguments[] = {{.view = from, .type = from.buffer->type, .mode = KRY_READ, .role = role},
                          {.view = to, .type = to.buffer->type, .mode = KRY_WRITE, .role = role}};
  if (!operation) operation = is_vector ? &vector_copy : &scalar_copy;
  NodeRequest request = {operation, arguments, 2, type_domain(to.buffer->type), false};
  return context_add(ctx, &request);
}

kry_status copy_to_temporary(kry_context ctx, View from, Buffer **temporary) {
  KRY_TRY(buffer_create_unreserved(view_layout(&from), from.buffer->type, from.constant[COLUMNS], temporary));
  return copy_view(ctx, NULL, from, view_whole(*temporary));
}

kry_status settle_input(kry_context ctx, const View *output, View *input, Buffer **copy) {
  if (view_is_fixed(input) && !view_equal(input, output) && !views_may_overlap(input, output)) return KRY_OK;
  KRY_TRY(copy_to_temporary(ctx, *input, copy));
  *input = view_whole(*copy);
  return KRY_OK;
}

kry_status settle_output(View *output, Buffer **copy) {
  if (view_is_fixed(output)) return KRY_OK;
  KRY_TRY(buffer_create_unreserved(view_layout(output), output->buffer->type, output->constant[COLUMNS], copy));
  *output = view_whole(*copy);
  return KRY_OK;
}

kry_status temporary_like(kry_context ctx, kry_vec like, kry_vec *v) {
  kry_layout layout = kry_vec_layout(like);
  return vector_create(ctx, "a temporary", layout->plain ? layout->plain : layout, kry_vec_type(like),
                       kry_vec_column_count(like), WITHOUT_MEMORY, v);
}

// An input that the output may overwrite before it has been read is read from a copy.
[[nodiscard]] static kry_status set_aside(Call *call, Argument *input, Buffer **copy) {
  const Argument *output = &call->arguments[call->count - 1];
  if (!input->view.buffer || !views_may_overlap(&input->view, &output->view)) return KRY_OK;
  Buffer *buffer = input->view.buffer;
  if (buffer->kind == BUFFER_VECTOR) {
    if (argument_columns(output) == 1) return KRY_OK;
    KRY_TRY(copy_to_temporary(call->ctx, input->view, copy));
    input->view = view_whole(*copy);
    return KRY_OK;
  }
  if (argument_is_single(output)) return KRY_OK;
  KRY_TRY(buffer_create(BUFFER_SCALAR, buffer->type, buffer->rows, buffer->columns, copy));
  input->view.buffer = *copy;
  return copy_view(call->ctx, NULL, view_whole(buffer), view_whole(*copy));
}

kry_status call_submit(Call *call) {
  Buffer *copies[FIRST_TERM] = {0};
  int inputs = call->formula || call->operation->formula.count > 0 ? call->count - 1 : 0;
  for (int k = 0; k < inputs && call->status == KRY_OK; k++)
    call->status = set_aside(call, &call->arguments[k], &copies[k]);
  NodeRequest request = {call->operation, call->arguments,    call->count,
                         call->domain,    call->communicates, call->formula};
  if (call->status == KRY_OK && call->communicates)
    call->status = check_collective_node(call->ctx, call->name, &request);
  if (call->status == KRY_OK) call->status = context_add(call->ctx, &request);
  for (int k = 0; k < inputs; k++) buffer_unuse(copies[k]);
  return kry_context_refuse(call->ctx, call->status);
}

kry_status call_exchange(kry_context ctx, const Operation *operation, View x, Buffer *sent_rows, int ghost_count,
                         Buffer **ghosts) {
  KRY_TRY(buffer_create(BUFFER_RAW, x.buffer->type, ghost_count, x.constant[COLUMNS], ghosts));
  Call call;
  call_begin(&call, ctx, operation);
  call_view(&call, "x", x, KRY_READ, ROLE_ANY_ROW);
  call_view(&call, "the rows to send", view_whole(sent_rows), KRY_READ, ROLE_OTHER);
  call_view(&call, "the ghosts", view_whole(*ghosts), KRY_WRITE, ROLE_OTHER);
  call.communicates = true;
  return call_submit(&call);
}
