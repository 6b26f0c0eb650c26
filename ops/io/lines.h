// An input as lines of words.
#pragma once

#include "ops/io/input.h"

enum { MAX_WORDS = 6 };

// They may be changed, and last until the input is read again.
typedef struct {
  int count; // 0 at the end of the file; MAX_WORDS for that many or more
  char *word[MAX_WORDS];
} Words;

// Passes over a byte order mark, and refuses what is known not to be plain text.
[[nodiscard]] kry_status lines_begin(Input *input);
// Of the next line that has any. A comment starts with %.
[[nodiscard]] kry_status lines_next_words(Input *input, bool skips_comments, Words *words);
