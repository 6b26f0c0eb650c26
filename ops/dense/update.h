// Updates of several columns by a panel: what the CPU and the GPU agree on.
#pragma once

#include "runtime/graph/block.h"

// Y = Y + a V H, Y = V H, and Y = Y H^-1, for which V is Y.
typedef enum : unsigned { UPDATE_ADD, UPDATE_SET, UPDATE_SOLVE } Update;
enum { UPDATE_FACTOR, UPDATE_WEIGHTS, UPDATE_PANEL, UPDATE_RESULT, UPDATE_OPERANDS };
// The columns of Y that are made at a time. A row of them is written only when that of V has been read.
enum { UPDATE_TILE = 16 };

// A column's a, or the reciprocal of its pivot.
PORTABLE Value update_factor(Update update, const Block *operands, long long column) {
  if (update != UPDATE_SOLVE) return block_get_spread(operands[UPDATE_FACTOR], 0, column);
  Value pivot = block_get(operands[UPDATE_WEIGHTS], column, column);
  return value_is_true(pivot) ? value_div(type_domain(operands[UPDATE_WEIGHTS].type), value_real(1), pivot) : pivot;
}
