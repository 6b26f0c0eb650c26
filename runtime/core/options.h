// A list of `-name value` pairs. Start from {0}. The getters leave their output alone when the option is absent.
#pragma once

#include <kryloom/types.h>

typedef struct {
  char *name, *value; // no value for a flag
  bool was_read;
} Option;

typedef struct {
  Option *items;
  int count, capacity;
} Options;

[[nodiscard]] kry_status options_set(Options *options, const char *name, const char *value);
[[nodiscard]] kry_status options_add_arguments(Options *options, int argc, char **argv);
bool options_is_name(const char *word);
// A text with a fault adds nothing. `origin` names it in the message.
[[nodiscard]] kry_status options_add_text(Options *options, const char *text, const char *origin);
[[nodiscard]] kry_status options_add_file(Options *options, const char *path);
// From the environment, the file that is named, and the arguments.
[[nodiscard]] kry_status options_gather(Options *options, int argc, char **argv);
void options_free(Options *options);

bool options_was_read(const Options *options, const char *name);
[[nodiscard]] kry_status options_get_string(const Options *options, const char *name, const char **value);
[[nodiscard]] kry_status options_get_int(const Options *options, const char *name, int64_t *value);
[[nodiscard]] kry_status options_get_real(const Options *options, const char *name, double *value);
[[nodiscard]] kry_status options_get_reals(const Options *options, const char *name, int count, double *values);
[[nodiscard]] kry_status options_get_bool(const Options *options, const char *name, bool *value);
