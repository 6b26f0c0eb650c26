// The public face of a family's options.
#include <stdio.h>
#include <string.h>

#include <kryloom/options.h>

#include "runtime/sched/context.h"

[[nodiscard]] static kry_status check(kry_context ctx, const char *name, const void *value, const char *call) {
  KRY_TRY(context_check(ctx, call));
  return name && value ? KRY_OK : null_argument(call);
}

kry_status kry_options_set(kry_context ctx, const char *name, const char *value) {
  KRY_TRY(check(ctx, name, name, __func__));
  return options_set(&ctx->family->options, name, value);
}

bool kry_options_was_read(kry_context ctx, const char *name) {
  return ctx && name && options_was_read(&ctx->family->options, name);
}

kry_status kry_options_get_string(kry_context ctx, const char *name, const char **value) {
  KRY_TRY(check(ctx, name, value, __func__));
  return options_get_string(&ctx->family->options, name, value);
}

kry_status kry_options_get_int(kry_context ctx, const char *name, int64_t *value) {
  KRY_TRY(check(ctx, name, value, __func__));
  return options_get_int(&ctx->family->options, name, value);
}

kry_status kry_options_get_real(kry_context ctx, const char *name, double *value) {
  KRY_TRY(check(ctx, name, value, __func__));
  return options_get_real(&ctx->family->options, name, value);
}

kry_status kry_options_get_reals(kry_context ctx, const char *name, int count, double *values) {
  KRY_TRY(check(ctx, name, values, __func__));
  return options_get_reals(&ctx->family->options, name, count, values);
}

kry_status kry_options_get_bool(kry_context ctx, const char *name, bool *value) {
  KRY_TRY(check(ctx, name, value, __func__));
  return options_get_bool(&ctx->family->options, name, value);
}

kry_status kry_options_get_choice(kry_context ctx, const char *name, const char *const *words, int *number) {
  const char *value = NULL;
  KRY_TRY(check(ctx, name, words ? number : NULL, __func__));
  KRY_TRY(options_get_string(&ctx->family->options, name, &value));
  char listed[256] = "";
  for (int k = 0; value && words && number && words[k]; k++) {
    if (strcmp(value, words[k]) == 0) {
      *number = k;
      return KRY_OK;
    }
    const char *joint = words[k + 1] ? ", " : " or ";
    size_t length = strlen(listed);
    snprintf(listed + length, sizeof listed - length, "%s%s", k == 0 ? "" : joint, words[k]);
  }
  return value ? kry_error(KRY_ERR_ARGUMENT, "%s needs %s, not '%s'", name, listed, value) : KRY_OK;
}

kry_status kry_options_insert_string(kry_context ctx, const char *text) {
  KRY_TRY(check(ctx, text, text, __func__));
  return options_add_text(&ctx->family->options, text, __func__);
}

kry_status kry_options_insert_file(kry_context ctx, const char *path) {
  KRY_TRY(check(ctx, path, path, __func__));
  return options_add_file(&ctx->family->options, path);
}

kry_option_name kry_prefixed(const char *prefix, const char *name) {
  kry_option_name joined;
  snprintf(joined.text, sizeof joined.text, "-%s%s", prefix ? prefix : "", name && name[0] ? name + 1 : "");
  return joined;
}
