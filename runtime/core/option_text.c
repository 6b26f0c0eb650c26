// Options from a text, a file or the environment.
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/options.h"
#include "runtime/core/status.h"

enum { MAX_FILE_BYTES = 1 << 20 };

// Ends the words in place, and lists them after one that stands for a program's name.
[[nodiscard]] static kry_status split(char *text, const char *origin, char **words, int *count) {
  for (*count = 1; *text;) {
    if (*text == '#' || isspace((unsigned char)*text)) {
      text += *text == '#' ? strcspn(text, "\r\n") : 1;
      continue;
    }
    bool is_quoted = *text == '"' || *text == '\'';
    char *end = is_quoted ? strchr(text + 1, *text) : text + strcspn(text, " \t\r\n\f\v");
    if (!end) return kry_error(KRY_ERR_ARGUMENT, "%s: a quote is not closed, at %.20s", origin, text);
    words[(*count)++] = text + is_quoted;
    text = *end ? end + 1 : end;
    *end = '\0';
  }
  return KRY_OK;
}

static const char variable[] = "KRY_OPTIONS";

[[nodiscard]] static kry_status check_word(const char *word, bool follows_name, const char *origin) {
  if (!options_is_name(word) && !follows_name)
    return kry_error(KRY_ERR_ARGUMENT, "%s: '%.40s' is neither an option's name, such as -ksp_type, nor its value",
                     origin, word);
  if (options_is_name(word) && strchr(word, '='))
    return kry_error(KRY_ERR_ARGUMENT, "%s: '%.40s' needs a space in place of the =", origin, word);
  if (strcmp(word, "-options_file") == 0 && origin != variable)
    return kry_error(KRY_ERR_ARGUMENT, "%s: -options_file can only be an argument, or in %s", origin, variable);
  return KRY_OK;
}

[[nodiscard]] static kry_status add_words(Options *options, char *text, const char *origin, char **words) {
  int count = 0;
  KRY_TRY(split(text, origin, words, &count));
  for (int k = 1; k < count; k++) KRY_TRY(check_word(words[k], k > 1 && options_is_name(words[k - 1]), origin));
  return options_add_arguments(options, count, words);
}

kry_status options_add_text(Options *options, const char *text, const char *origin) {
  char *copy = strdup(text), **words = allocate(strlen(text) + 1, sizeof *words);
  kry_status status = copy && words ? add_words(options, copy, origin, words) : out_of_memory();
  free(copy);
  free(words);
  return status;
}

[[nodiscard]] static kry_status add_contents(Options *options, FILE *file, const char *path, char *text) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file), mark = strlen(byte_order_mark);
  if (ferror(file)) return kry_error(KRY_ERR_FILE, "%s: %s", path, strerror(errno));
  if (length > MAX_FILE_BYTES) return kry_error(KRY_ERR_FORMAT, "%s: a file of options has at most 1 MB", path);
  if (strlen(text) < length) return kry_error(KRY_ERR_FORMAT, "%s: a file of options must be text, in UTF-8", path);
  return options_add_text(options, strncmp(text, byte_order_mark, mark) == 0 ? text + mark : text, path);
}

kry_status options_add_file(Options *options, const char *path) {
  FILE *file = fopen(path, "re");
  if (!file) return kry_error(KRY_ERR_FILE, "%s: %s", path, strerror(errno));
  char *text = allocate(MAX_FILE_BYTES + 2, 1);
  kry_status status = text ? add_contents(options, file, path, text) : out_of_memory();
  free(text);
  fclose(file);
  return status;
}

kry_status options_gather(Options *options, int argc, char **argv) {
  const char *text = getenv(variable), *path = NULL;
  if (text) KRY_TRY(options_add_text(options, text, variable));
  KRY_TRY(options_add_arguments(options, argc, argv));
  KRY_TRY(options_get_string(options, "-options_file", &path));
  if (!path) return KRY_OK;
  KRY_TRY(options_add_file(options, path));
  return options_add_arguments(options, argc, argv); // again, so that they win
}
