// What goes across the entries of a scalar, as routines like those of algebra.h. A single result is stored by one
// member.
#pragma once

#include "runtime/graph/block.h"

PORTABLE bool is_one_entry(Block block) {
  return block.rows == 1 && block.columns == 1;
}

PORTABLE bool count_fits(const Block *operands) {
  return is_one_entry(operands[1]);
}

PORTABLE long long count_true(Block block) {
  long long count = 0;
  for (long long j = 0; j < block.columns; j++)
    for (long long i = 0; i < block.rows; i++) count += value_is_true(block_get(block, i, j));
  return count;
}

PORTABLE bool entries_count(const Block *operands, Crew crew) {
  if (!count_fits(operands)) return false;
  if (crew.member == 0) block_set(value_whole(count_true(operands[0])), operands[1], 0, 0);
  return true;
}

PORTABLE bool entries_any(const Block *operands, Crew crew) {
  if (!count_fits(operands)) return false;
  if (crew.member == 0) block_set(value_whole(count_true(operands[0]) > 0), operands[1], 0, 0);
  return true;
}

// The operands are the row, the index and the result. If no index is wanted, it is the result again.
PORTABLE bool greatest_fits(const Block *operands) {
  return operands[0].rows == 1 && operands[0].columns > 0 && is_one_entry(operands[1]) && is_one_entry(operands[2]);
}

PORTABLE bool entries_greatest(const Block *operands, Crew crew) {
  if (!greatest_fits(operands)) return false;
  if (crew.member > 0) return true;
  Value best = block_get(operands[0], 0, 0);
  long long index = 0;
  for (long long j = 1; j < operands->columns && !double_is_nan(best.re); j++) {
    Value entry = block_get(operands[0], 0, j);
    if (!value_less(type_domain(operands->type), best, entry) && !double_is_nan(entry.re)) continue;
    best = entry;
    index = j;
  }
  block_set(value_whole(index), operands[1], 0, 0);
  block_set(best, operands[2], 0, 0);
  return true;
}

PORTABLE bool put_fits(const Block *operands) {
  long long columns = operands[2].columns;
  return operands[0].rows == 1 && operands[0].columns == columns && operands[1].rows == 1 &&
         operands[1].columns == columns;
}

PORTABLE bool entries_put(const Block *operands, Crew crew) {
  if (!put_fits(operands)) return false;
  for (int j = crew.member; j < operands->columns; j += crew.size) {
    long long row = block_get(operands[1], 0, j).whole;
    if (row >= 0 && row < operands[2].rows) block_set(block_get(operands[0], 0, j), operands[2], row, j);
  }
  return true;
}
