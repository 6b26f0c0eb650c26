#include "ops/io/svg.h"

#include <string.h>

#include "runtime/core/text.h"

enum { LONGEST_SHOWN_TITLE = 56, RIGHT = 32 };

// Whatever its bytes, it stays text.
static void add_text(Output *output, const char *text) {
  for (int length; *text; text += length ? length : 1) {
    length = character_length(text);
    if (length == 0)
      output_print(output, "&#xFFFD;");
    else if (strchr("<>&\"'", *text))
      output_print(output, "&#%d;", *text);
    else
      output_add(output, text, length);
  }
}

// A title is often a path, whose end says most.
static void draw_title(Output *output, const char *title) {
  const char *shown = title + strlen(title);
  for (int characters = 0; shown > title && characters < LONGEST_SHOWN_TITLE;) characters += (*--shown & 0xC0) != 0x80;
  output_print(output, "<text x='%d' y='30' font-size='15'>%s", SVG_LEFT, shown > title ? "&#x2026;" : "");
  add_text(output, shown);
  output_print(output, "</text>\n");
}

void svg_begin(Output *output, int page_height, const char *title) {
  int page_width = SVG_LEFT + SVG_PLOT + RIGHT;
  output_print(output,
               "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
               "font-family='sans-serif' font-size='12'>\n<title>",
               page_width, page_height, page_width, page_height);
  add_text(output, title);
  output_print(output, "</title>\n<rect width='100%%' height='100%%' fill='white'/>\n");
  draw_title(output, title);
}
