// What the pictures share. Lengths are in pixels.
#pragma once

#include "runtime/comm/output.h"

enum { SVG_LEFT = 96, SVG_PLOT = 512, SVG_TOP = 88 };

// Opens the picture, and draws its title.
void svg_begin(Output *output, int page_height, const char *title);
