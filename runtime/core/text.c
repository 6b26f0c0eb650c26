#include "runtime/core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/common.h"

void text_add(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0 || !reserve(&text->data, &text->capacity, (int64_t)text->length + length + 1, 1)) {
    text->failed = true;
    return;
  }
  va_start(arguments, format);
  text->length += vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
  va_end(arguments);
}

void text_free(Text *text) {
  free(text->data);
  *text = (Text){0};
}

int character_length(const char *start) {
  const unsigned char *text = (const unsigned char *)start;
  static const uint32_t least_code[] = {0, ' ', 0x80, 0x800, 0x10000};
  int length = text[0] < 0x80 ? 1 : text[0] < 0xC0 ? 0 : text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
  uint32_t code = length == 1 ? text[0] : text[0] & (0xFFU >> length);
  for (int k = 1; k < length; k++) {
    if ((text[k] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[k] & 0x3F);
  }
  bool is_reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code < least_code[length] || is_reserved ? 0 : length;
}

void text_add_json(Text *text, const char *string) {
  text_add(text, "\"");
  for (int length; *string; string += length ? length : 1) {
    length = character_length(string);
    unsigned char first = *string;
    if (length == 0)
      text_add(text, "\\u%04x", first < ' ' ? first : 0xFFFD);
    else
      text_add(text, "%s%.*s", first == '"' || first == '\\' ? "\\" : "", length, string);
  }
  text_add(text, "\"");
}
