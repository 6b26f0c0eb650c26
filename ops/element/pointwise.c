#include "ops/element/pointwise.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_BYTES = 1 << 20, MAX_FIELD_SIZE = 256 };

kry_pointwise pointwise_retain(kry_pointwise function) {
  function->references++;
  return function;
}

static void free_function(kry_pointwise function) {
  kry_scalar_destroy(function->context);
  free(function->source);
  free(function);
}

void kry_pointwise_destroy(kry_pointwise function) {
  if (function && --function->references == 0) free_function(function);
}

// It goes into a kernel's text.
static bool is_identifier(const char *name) {
  if (!name || !name[0] || isdigit((unsigned char)name[0]) || strlen(name) >= FIELD_NAME_SIZE) return false;
  return strspn(name, "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == strlen(name);
}

[[nodiscard]] static kry_status add_fields(const char *call, const kry_pointwise_field *list, bool are_outputs,
                                           kry_pointwise function) {
  for (const kry_pointwise_field *field = list; field && field->name; field++) {
    const char *fault = NULL;
    if (strlen(field->name) >= FIELD_NAME_SIZE) fault = "has a name of more than 63 bytes";
    if (field->size < 1 || field->size > MAX_FIELD_SIZE) fault = "must have a size from 1 to 256";
    if ((unsigned)field->evaluation > KRY_EVALUATE_WEIGHTS) fault = "has an unknown evaluation";
    if (field->evaluation == KRY_EVALUATE_WEIGHTS && (are_outputs || field->size != 1))
      fault = "is of weights, and must be an input of size 1";
    for (int k = 0; k < function->field_count; k++)
      if (strcmp(function->fields[k].name, field->name) == 0) fault = "is listed twice";
    if (function->field_count == MAX_FIELDS) fault = "is one more than the 16 that a function can have";
    if (fault) return kry_error(KRY_ERR_ARGUMENT, "%s: the field '%.70s' %s", call, field->name, fault);
    PointField *added = &function->fields[function->field_count++];
    *added = (PointField){"", field->size, field->evaluation};
    memcpy(added->name, field->name, strlen(field->name));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status read_source(const char *call, const char *path, char **text) {
  FILE *file = fopen(path, "rbe");
  if (!file) return kry_error(KRY_ERR_FILE, "%s: %s: %s", call, path, strerror(errno));
  *text = calloc(MAX_BYTES + 1, 1);
  size_t length = *text ? fread(*text, 1, MAX_BYTES, file) : 0;
  bool has_failed = ferror(file) || length == MAX_BYTES;
  fclose(file);
  if (!*text) return out_of_memory();
  return has_failed ? kry_error(KRY_ERR_FILE, "%s: %s cannot be read, or has 1 MB or more", call, path) : KRY_OK;
}

// The scalar is new, so its memory can be filled in, also while a recording is open.
[[nodiscard]] static kry_status create_context(kry_context ctx, const kry_pointwise_description *description,
                                               kry_pointwise function) {
  function->context_size = description->context_size;
  int64_t doubles = max64(divide_up((int64_t)description->context_size, sizeof(double)), 1);
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, doubles, 1, &function->context));
  Buffer *buffer = pointwise_context(function).buffer;
  buffer->fresh = false;
  buffer->is_watched = true;
  buffer_note_write(buffer);
  memset(buffer->host, 0, buffer->bytes);
  if (description->context) memcpy(buffer->host, description->context, description->context_size);
  return KRY_OK;
}

[[nodiscard]] static kry_status fill(kry_context ctx, const char *call, const kry_pointwise_description *description,
                                     kry_pointwise function) {
  if (!is_identifier(description->name))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the function's name must be an identifier of C, of at most 63 characters",
                     call);
  if (description->context_size > MAX_BYTES || (description->context_size > 0 && !description->context))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the context has a size, and is NULL or over 1 MB", call);
  memcpy(function->name, description->name, strlen(description->name));
  KRY_TRY(add_fields(call, description->inputs, false, function));
  function->input_count = function->field_count;
  KRY_TRY(add_fields(call, description->outputs, true, function));
  if (function->field_count == function->input_count)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the function has no output", call);
  if (description->source) function->source = strdup(description->source);
  if (description->source && !function->source) return out_of_memory();
  if (!description->source && description->source_file)
    KRY_TRY(read_source(call, description->source_file, &function->source));
  return create_context(ctx, description, function);
}

kry_status pointwise_create(kry_context ctx, const char *call, const kry_pointwise_description *description,
                            kry_pointwise *function) {
  KRY_TRY(context_check(ctx, call));
  if (!function) return missing(call, "function");
  kry_pointwise made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = (struct kry_pointwise_s){1, .host = description->host, .is_definite = description->is_definite};
  kry_status status = fill(ctx, call, description, made);
  if (status == KRY_OK)
    *function = made;
  else
    free_function(made);
  return status;
}

// One field too many is enough to be refused by name. The last entry stays zero, and ends the list.
typedef kry_pointwise_field FieldList[MAX_FIELDS + 2];

static const kry_pointwise_field *copy_fields(const kry_pointwise_field *given, size_t field_size, FieldList list) {
  for (int f = 0; given && f <= MAX_FIELDS; f++) {
    kry_copy_sized((const char *)given + f * field_size, field_size, &list[f], sizeof *list);
    if (!list[f].name) break;
  }
  return list;
}

kry_status kry_pointwise_create_sized(kry_context ctx, const kry_pointwise_description *description, size_t size,
                                      size_t field_size, kry_pointwise *function) {
  static const char call[] = "kry_pointwise_create";
  kry_pointwise_description known = {0};
  if (description) kry_copy_sized(description, size, &known, sizeof known);
  FieldList inputs = {0}, outputs = {0};
  known.inputs = copy_fields(known.inputs, field_size, inputs);
  known.outputs = copy_fields(known.outputs, field_size, outputs);
  return kry_context_refuse(ctx, known.host ? pointwise_create(ctx, call, &known, function)
                                            : missing(call, "the host function"));
}

View pointwise_context(kry_pointwise function) {
  Argument argument = {0};
  scalar_as_argument(function->context, &argument);
  return argument.view;
}

kry_status kry_pointwise_set_context(kry_context ctx, const void *context, kry_pointwise function) {
  if (!function || !context) return kry_context_refuse(ctx, null_argument(__func__));
  void *padded = allocate(function->context_size + sizeof(double), 1);
  if (!padded) return out_of_memory();
  kry_status status = kry_scalar_set_values(ctx, memcpy(padded, context, function->context_size), function->context);
  free(padded);
  return status;
}

kry_scalar kry_pointwise_context(kry_pointwise function) {
  return function ? function->context : kry_no_scalar();
}
