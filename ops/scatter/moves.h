// One direction of a scatter, as its kernels see it: one text for the CPU and the GPU.
//
// A list of moves is 32-bit words: the number of rows that change; those rows; where each one's sources start, and the
// last's end; and the sources. A source is a row of x or, if it is negative, the complement of a ghost's number.
#pragma once

#include "runtime/graph/block.h"

// The operands of the node that makes the moves. Without an exchange, the ghosts are x again.
enum { MOVED_FROM, MOVED_GHOSTS, MOVES, MOVED_TO, MOVE_OPERANDS };

PORTABLE int moves_count(const Block *operands) {
  return *(const int *)operands[MOVES].data;
}

PORTABLE void move_into_row(kry_type type, bool adds, const Block *operands, int number, long long column) {
  const int *rows = (const int *)operands[MOVES].data + 1, *starts = rows + moves_count(operands);
  const int *sources = starts + moves_count(operands) + 1;
  Block x = operands[MOVED_FROM], ghosts = operands[MOVED_GHOSTS], y = operands[MOVED_TO];
  long long target = rows[number] + column * y.stride;
  Value sum = adds ? value_load(y.data, target, type) : value_real(0);
  for (int at = adds ? starts[number] : starts[number + 1] - 1; at < starts[number + 1]; at++) {
    int source = sources[at];
    Value entry = source >= 0 ? value_load(x.data, source + column * x.stride, type)
                              : value_load(ghosts.data, ~source + column * ghosts.stride, type);
    sum = adds ? value_add(type_domain(type), sum, entry) : entry;
  }
  value_store(sum, y.data, target, type);
}
