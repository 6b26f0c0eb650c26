// Making scalars and literals, and reading them.
#include <stdlib.h>

#include "ops/call/call.h"

// A literal's `object` points at its type in this table; any other is a View.
static kry_type literal_types[] = {KRY_F64, KRY_C64, KRY_INT, KRY_BOOL};
enum { REAL_LITERAL, COMPLEX_LITERAL, INT_LITERAL, BOOL_LITERAL };

static bool is_literal(kry_scalar s) {
  return (uintptr_t)s.object - (uintptr_t)literal_types < sizeof literal_types;
}

static kry_scalar literal(int kind, Value value) {
  kry_scalar s = {.object = &literal_types[kind], .literal = {(uint64_t)value.whole}};
  if (kind <= COMPLEX_LITERAL) memcpy(s.literal, (double[]){value.re, value.im}, sizeof s.literal);
  return s;
}

kry_scalar kry_real(double value) {
  return literal(REAL_LITERAL, value_real(value));
}

kry_scalar kry_complex(double real, double imaginary) {
  return literal(COMPLEX_LITERAL, value_complex(real, imaginary));
}

kry_scalar kry_int(int64_t value) {
  return literal(INT_LITERAL, value_whole(value));
}

kry_scalar kry_bool(bool value) {
  return literal(BOOL_LITERAL, value_whole(value));
}

kry_scalar kry_no_scalar(void) {
  return (kry_scalar){0};
}

bool scalar_as_argument(kry_scalar s, Argument *argument) {
  *argument = (Argument){.mode = KRY_READ, .role = ROLE_SCALAR};
  if (!s.object) return false;
  if (!is_literal(s)) {
    argument->view = *(const View *)s.object;
    argument->type = argument->view.buffer->type;
    return true;
  }
  double parts[2];
  memcpy(parts, s.literal, sizeof parts);
  argument->type = *(const kry_type *)s.object;
  argument->literal =
      is_floating(argument->type) ? value_complex(parts[0], parts[1]) : value_whole((int64_t)s.literal[0]);
  return true;
}

[[nodiscard]] static kry_status wrap(const View *view, kry_scalar *s) {
  View *kept = malloc(sizeof *kept);
  if (!kept) return out_of_memory();
  *kept = *view;
  view_use(kept);
  *s = (kry_scalar){.object = kept};
  return KRY_OK;
}

[[nodiscard]] static kry_status create(kry_context ctx, kry_type type, int64_t rows, int64_t columns, kry_scalar *s) {
  static const char call[] = "kry_scalar_create";
  KRY_TRY(context_check(ctx, call));
  if (!s) return null_argument(call);
  if ((unsigned)type > KRY_BOOL) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown type", call);
  if (rows < 1 || columns < 1 || rows > MAX_SCALAR_ENTRIES / columns)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %lld x %lld is not from 1 to %d entries", call, (long long)rows,
                     (long long)columns, MAX_SCALAR_ENTRIES);
  Buffer *buffer = NULL;
  KRY_TRY(buffer_create(BUFFER_SCALAR, type, rows, columns, &buffer));
  if (ctx->family->checks && is_floating(type)) buffer_poison(buffer);
  View view = view_whole(buffer);
  kry_status status = wrap(&view, s);
  buffer_unuse(buffer);
  return status;
}

kry_status kry_scalar_create_dense(kry_context ctx, kry_type type, int64_t rows, int64_t columns, kry_scalar *s) {
  return kry_context_refuse(ctx, create(ctx, type, rows, columns, s));
}

kry_status kry_scalar_create(kry_context ctx, kry_type type, kry_scalar *s) {
  return kry_scalar_create_dense(ctx, type, 1, 1, s);
}

void kry_scalar_destroy(kry_scalar s) {
  if (!s.object || is_literal(s)) return;
  view_unuse(s.object);
  free(s.object);
}

[[nodiscard]] static kry_status view_of(kry_context ctx, const char *call, kry_scalar s, View *view) {
  KRY_TRY(context_check(ctx, call));
  if (!s.object || is_literal(s)) {
    kry_error(KRY_ERR_ARGUMENT, "%s: s is %s", call, s.object ? "a literal" : "NULL");
    return kry_context_refuse(ctx, KRY_ERR_ARGUMENT);
  }
  *view = *(const View *)s.object;
  return KRY_OK;
}

kry_status kry_scalar_block_view(kry_context ctx, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                                 kry_scalar first_column, kry_scalar columns, kry_scalar *view) {
  View cut = {0};
  KRY_TRY(view_of(ctx, __func__, s, &cut));
  kry_status status = view ? view_narrow(__func__, FIRST_ROW, first_row, rows, &cut) : null_argument(__func__);
  if (status == KRY_OK) status = view_narrow(__func__, FIRST_COLUMN, first_column, columns, &cut);
  return kry_context_refuse(ctx, status == KRY_OK ? wrap(&cut, view) : status);
}

kry_type kry_scalar_type(kry_scalar s) {
  Argument argument;
  return scalar_as_argument(s, &argument) ? argument.type : KRY_F64;
}

int64_t kry_scalar_row_count(kry_scalar s) {
  Argument argument;
  return scalar_as_argument(s, &argument) ? argument_rows(&argument) : 0;
}

int64_t kry_scalar_column_count(kry_scalar s) {
  Argument argument;
  return scalar_as_argument(s, &argument) ? argument_columns(&argument) : 0;
}

kry_status kry_scalar_set_values(kry_context ctx, const void *values, kry_scalar s) {
  View view = {0};
  KRY_TRY(view_of(ctx, __func__, s, &view));
  return view_set_values(ctx, __func__, KRY_MEMORY_HOST, values, 0, &view);
}

kry_status kry_scalar_get_values(kry_context ctx, kry_scalar s, void *values) {
  View view = {0};
  KRY_TRY(view_of(ctx, __func__, s, &view));
  return view_get_values(ctx, __func__, &view, values);
}

kry_status kry_scalar_poll(kry_context ctx, kry_scalar s, bool *is_ready) {
  View view = {0};
  KRY_TRY(view_of(ctx, __func__, s, &view));
  return view_poll(ctx, __func__, &view, is_ready);
}

[[nodiscard]] static kry_status get_single(kry_context ctx, const char *call, kry_scalar s, Domain widest,
                                           Value *value) {
  KRY_TRY(context_check_not_recording(ctx, call));
  Argument argument;
  if (!scalar_as_argument(s, &argument)) return null_argument(call);
  if (!argument_is_single(&argument)) return kry_error(KRY_ERR_ARGUMENT, "%s: s is not 1 x 1", call);
  if (type_domain(argument.type) > widest)
    return kry_error(KRY_ERR_ARGUMENT, "%s: s is %s; use kry_scalar_get_values", call, kry_type_name(argument.type));
  *value = argument.literal;
  if (!argument.view.buffer) return KRY_OK;

  union {
    double parts[2];
    float single;
    long long whole;
  } entry = {{0}};
  KRY_TRY(view_get_values(ctx, call, &argument.view, &entry));
  *value = value_load(&entry, 0, argument.type);
  return KRY_OK;
}

kry_status kry_scalar_get_real(kry_context ctx, kry_scalar s, double *value) {
  if (!value) return kry_context_refuse(ctx, null_argument(__func__));
  Value read = {0};
  KRY_TRY(get_single(ctx, __func__, s, DOMAIN_REAL, &read));
  *value = read.re;
  return KRY_OK;
}

kry_status kry_scalar_get_int(kry_context ctx, kry_scalar s, int64_t *value) {
  if (!value) return kry_context_refuse(ctx, null_argument(__func__));
  Value read = {0};
  KRY_TRY(get_single(ctx, __func__, s, DOMAIN_INT, &read));
  *value = read.whole;
  return KRY_OK;
}

kry_status kry_scalar_get_bool(kry_context ctx, kry_scalar s, bool *value) {
  if (!value) return kry_context_refuse(ctx, null_argument(__func__));
  Value read = {0};
  KRY_TRY(get_single(ctx, __func__, s, DOMAIN_BOOL, &read));
  *value = read.whole != 0;
  return KRY_OK;
}
