#include "runtime/core/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"

// A family's contexts share their options, and may be on different threads.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// A negative number is a value.
bool options_is_name(const char *word) {
  return word[0] == '-' && isalpha((unsigned char)word[1]);
}

// Earlier values are kept, so that a string handed out stays valid.
kry_status options_set(Options *options, const char *name, const char *value) {
  if (!options_is_name(name))
    return kry_error(KRY_ERR_ARGUMENT, "'%s' is not an option's name, such as -ksp_type", name);
  Option option = {strdup(name), value ? strdup(value) : NULL};
  pthread_mutex_lock(&lock);
  bool has_room = option.name && (!value || option.value) &&
                  reserve(&options->items, &options->capacity, options->count + 1, sizeof option);
  if (has_room) options->items[options->count++] = option;
  pthread_mutex_unlock(&lock);
  if (has_room) return KRY_OK;
  free(option.name);
  free(option.value);
  return out_of_memory();
}

kry_status options_add_arguments(Options *options, int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (!options_is_name(argv[i])) continue;
    bool has_value = i + 1 < argc && !options_is_name(argv[i + 1]);
    KRY_TRY(options_set(options, argv[i], has_value ? argv[i + 1] : NULL));
  }
  return KRY_OK;
}

void options_free(Options *options) {
  for (int i = 0; i < options->count; i++) {
    free(options->items[i].name);
    free(options->items[i].value);
  }
  free(options->items);
  *options = (Options){0};
}

// Without a name if there is none.
static Option find(const Options *options, const char *name, bool reads) {
  Option found = {0};
  pthread_mutex_lock(&lock);
  for (int i = options->count - 1; i >= 0 && !found.name; i--) {
    if (strcmp(options->items[i].name, name) != 0) continue;
    options->items[i].was_read |= reads;
    found = options->items[i];
  }
  pthread_mutex_unlock(&lock);
  return found;
}

bool options_was_read(const Options *options, const char *name) {
  return find(options, name, false).was_read;
}

kry_status options_get_string(const Options *options, const char *name, const char **value) {
  Option option = find(options, name, true);
  if (!option.name) return KRY_OK;
  if (!option.value) return kry_error(KRY_ERR_ARGUMENT, "%s needs a value", name);
  *value = option.value;
  return KRY_OK;
}

kry_status options_get_int(const Options *options, const char *name, int64_t *value) {
  const char *text = NULL;
  KRY_TRY(options_get_string(options, name, &text));
  if (!text) return KRY_OK;
  char *end;
  errno = 0;
  long long number = strtoll(text, &end, 10);
  if (end == text || *end || errno) return kry_error(KRY_ERR_ARGUMENT, "%s needs an integer, not '%s'", name, text);
  *value = number;
  return KRY_OK;
}

kry_status options_get_real(const Options *options, const char *name, double *value) {
  const char *text = NULL;
  KRY_TRY(options_get_string(options, name, &text));
  if (!text) return KRY_OK;
  char *end;
  double number = parse_real(text, &end);
  if (end == text || *end || !isfinite(number))
    return kry_error(KRY_ERR_ARGUMENT, "%s needs a finite number, not '%s'", name, text);
  *value = number;
  return KRY_OK;
}

// `values` may be NULL.
static bool parse_list(const char *text, int count, double *values) {
  for (int k = 0; k < count; k++) {
    char *end;
    double number = parse_real(text, &end);
    if (end == text || *end != (k + 1 < count ? ',' : '\0') || !isfinite(number)) return false;
    if (values) values[k] = number;
    text = end + 1;
  }
  return count > 0;
}

kry_status options_get_reals(const Options *options, const char *name, int count, double *values) {
  const char *text = NULL;
  KRY_TRY(options_get_string(options, name, &text));
  if (!text || (parse_list(text, count, NULL) && parse_list(text, count, values))) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s needs %d finite numbers with commas between them, not '%s'", name, count,
                   text);
}

kry_status options_get_bool(const Options *options, const char *name, bool *value) {
  static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
  Option option = find(options, name, true);
  if (!option.name) return KRY_OK;
  const char *text = option.value ? option.value : "on";
  for (int i = 0; i < LENGTH(words); i++) {
    if (strcasecmp(text, words[i]) != 0) continue;
    *value = i % 2;
    return KRY_OK;
  }
  return kry_error(KRY_ERR_ARGUMENT, "%s needs on or off, not '%s'", name, text);
}
