// A growing string. Start from {0}. Running out of memory sets `failed`, so one check at the end is enough.
#pragma once

typedef struct {
  char *data;
  int length, capacity;
  bool failed;
} Text;

void text_add(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_free(Text *text);
// In quotes, and valid whatever its bytes.
void text_add_json(Text *text, const char *string);

// The bytes of the UTF-8 character that starts here; 0 for a control character, or one that XML would not take.
int character_length(const char *start);
