// A root context's options: `-name value` pairs, as in PETSc. The last of a name counts.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// `name` starts with a dash. `value` may be NULL for a flag. The -kry_ options take effect only through kry_init.
KRY_API kry_status kry_options_set(kry_context ctx, const char *name, const char *value);

// Words as on a command line, which quotes may enclose. # starts a comment. A file has at most 1 MB, and each rank that
// calls this reads it. kry_init takes the variable KRY_OPTIONS, then the file -options_file, then its arguments.
KRY_API kry_status kry_options_insert_string(kry_context ctx, const char *text);
KRY_API kry_status kry_options_insert_file(kry_context ctx, const char *path);

typedef struct {
  char text[128];
} kry_option_name;

// kry_prefixed("sub_", "-pc_type").text is "-sub_pc_type". The prefix may be NULL. A longer name is cut short.
KRY_API kry_option_name kry_prefixed(const char *prefix, const char *name);

// Each leaves its output alone when the option is absent, and refuses a value that it cannot read.
KRY_API kry_status kry_options_get_string(kry_context ctx, const char *name, const char **value);
KRY_API kry_status kry_options_get_int(kry_context ctx, const char *name, int64_t *value);
KRY_API kry_status kry_options_get_real(kry_context ctx, const char *name, double *value);
KRY_API kry_status kry_options_get_bool(kry_context ctx, const char *name, bool *value);
// Exactly `count` numbers, with commas between them.
KRY_API kry_status kry_options_get_reals(kry_context ctx, const char *name, int count, double *values);
// Which of the words, whose list ends with NULL, the value is.
KRY_API kry_status kry_options_get_choice(kry_context ctx, const char *name, const char *const *words, int *number);
// Whether one of those has found it, so that a misspelt option can be reported. A method reads its own in a solve.
KRY_API bool kry_options_was_read(kry_context ctx, const char *name);

#ifdef __cplusplus
}
#endif
