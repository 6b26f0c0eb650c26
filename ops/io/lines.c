#include "ops/io/lines.h"

#include <string.h>

enum { TAR_MARK = 257 };
static const char blanks[] = " \t\f\v";

static bool is_archive(const Input *input) {
  bool is_tar = input->filled > TAR_MARK + 5 && memcmp(input->buffer + TAR_MARK - 1, "\0ustar", 6) == 0;
  return is_tar || input_starts_with(input, "PK\3\4", 4) || input_starts_with(input, "\3757zXZ", 5) ||
         input_starts_with(input, "BZh", 3) || input_starts_with(input, "\x28\xb5\x2f\xfd", 4);
}

kry_status lines_begin(Input *input) {
  if (is_archive(input)) return input_refuse(input, "this is a tar, zip, xz, bzip2 or zstd archive; unpack it first");
  if (input_starts_with(input, "\xff\xfe", 2) || input_starts_with(input, "\xfe\xff", 2))
    return input_refuse(input, "the text is UTF-16; save it as UTF-8 or ASCII");
  if (input_starts_with(input, "\xef\xbb\xbf", 3)) input->next = 3;
  return KRY_OK;
}

// A line ends at LF, CR LF or CR. Gives it without its ending, or NULL after the last.
[[nodiscard]] static kry_status next_line(Input *input, char **line) {
  size_t length = strcspn(input->buffer + input->next, "\r\n");
  if (input->next + length + 1 >= input->filled && !input->is_at_end) {
    KRY_TRY(input_refill(input));
    length = strcspn(input->buffer, "\r\n");
  }
  *line = NULL;
  if (input->next == input->filled) return KRY_OK;

  input->line++;
  char *start = input->buffer + input->next, *end = start + length;
  bool is_last = end == input->buffer + input->filled;
  if (length + 1 >= INPUT_BYTES) return input_refuse(input, "the line is longer than %d bytes", INPUT_BYTES - 2);
  if (*end == '\0' && !is_last)
    return input_refuse(input, "it has a zero byte, so it is not text, and nor is it PETSc binary");
  input->next += length + (is_last ? 0 : end[0] == '\r' && end[1] == '\n' ? 2 : 1);
  *end = '\0';
  *line = start;
  return KRY_OK;
}

static void split(char *line, Words *words) {
  char *rest = NULL;
  for (char *word = strtok_r(line, blanks, &rest); word && words->count < MAX_WORDS;
       word = strtok_r(NULL, blanks, &rest))
    words->word[words->count++] = word;
}

kry_status lines_next_words(Input *input, bool skips_comments, Words *words) {
  words->count = 0;
  for (char *line = NULL; words->count == 0;) {
    KRY_TRY(next_line(input, &line));
    if (!line) break;
    if (skips_comments && line[strspn(line, blanks)] == '%') continue;
    if (strstr(line, "\xc2\xa0")) return input_refuse(input, "it has a no-break space; use plain spaces or tabs");
    split(line, words);
  }
  return KRY_OK;
}
