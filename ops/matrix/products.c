#include "ops/matrix/products.h"

#include <string.h>

#include "ops/matrix/residual.h"
#include "ops/sparse/pattern.h"
#include "runtime/core/common.h"
#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/team.h"

// One block's share of a product with one column.
typedef struct {
  const Pattern *pattern;
  const void *values, *x, *partial_sums;
  int64_t x_rows;
} Share;

typedef struct {
  // These set `out`, or add to it.
  void (*sliced)(const Share *share, int first, int count, bool adds, void *out);
  void (*compressed)(const Share *share, int first, int count, bool adds, void *out);
  bool (*banded_tile)(const Share *share, int64_t x_stride, int first_row, Block y);
  void (*piece)(const Share *share, Piece piece, void *out);
  void (*residual)(const Block *inputs, int column, int first, int count, void *out);
} Kernels;

enum { TILE = 4, AHEAD = 512, ROWS_AHEAD = 128, ENTRIES_AHEAD = 128, CACHED_BYTES = 1 << 20 };

// Of a banded slice, with its padding.
static inline bool stays_in_x(const Share *share, Slice slice, int64_t first_row) {
  const Band *bands = bands_of(share->pattern, slice);
  return slice.width == 0 ||
         (first_row + bands[0].offset >= 0 && first_row + bands[slice.width - 1].offset + SLICE_ROWS <= share->x_rows);
}

static char *entry_of(Block block, int64_t row, int64_t column) {
  return (char *)block.data + (row + column * block.stride) * type_size(block.type);
}

static Share share_of(const Block *inputs, bool is_ghost, int64_t column) {
  const Pattern *pattern = inputs[is_ghost ? GHOST_PATTERN : OWN_PATTERN].data;
  Block x = inputs[is_ghost ? PRODUCT_GHOSTS : PRODUCT_X];
  return (Share){pattern, inputs[PRODUCT_VALUES].data, entry_of(x, 0, column),
                 pattern->piece_count > 0 ? entry_of(inputs[PARTIAL_SUMS], 0, column) : NULL, x.rows};
}

#define TEMPLATE "ops/matrix/products.inc"
#include "runtime/core/each_type.h"

static const Kernels *const kernels_for[] = {&kernels_f32, &kernels_f64, &kernels_c32, &kernels_c64};
static_assert(LENGTH(kernels_for) == KRY_C64 + 1);

static void multiply_block(const Kernels *kernels, const Block *inputs, bool is_ghost, int64_t column, int first,
                           int count, bool has_slices, void *out) {
  Share share = share_of(inputs, is_ghost, column);
  bool is_sliced = share.pattern->block_size > 0;
  if (is_sliced && !has_slices) kernels->sliced(&share, first, count, is_ghost, out);
  if (share.pattern->starts_place > 0) kernels->compressed(&share, first, count, is_ghost || is_sliced, out);
}

static void multiply_own(const Block *inputs, int input_count, int64_t column, int first, int count, void *out) {
  multiply_block(kernels_for[inputs->type], inputs, false, column, first, count, false, out);
}

static void add_ghosts(const Block *inputs, int input_count, int64_t column, int first, int count, void *out) {
  if (ghost_pattern(inputs)) multiply_block(kernels_for[inputs->type], inputs, true, column, first, count, false, out);
}

void product_rows(const Block *inputs, int input_count, int64_t column, int first, int count, void *out) {
  multiply_own(inputs, input_count, column, first, count, out);
  add_ghosts(inputs, input_count, column, first, count, out);
}

static bool has_ghosts_in(const Block *inputs, int first, int count) {
  for (int row = first; row < first + count && ghost_pattern(inputs); row += SLICE_ROWS)
    if (slice_has_entries(ghost_pattern(inputs), row)) return true;
  return false;
}

const Boundary product_boundary = {has_ghosts_in, multiply_own, add_ghosts, "slice_needs_ghosts"};

void residual_rows(const Block *inputs, int input_count, int64_t column, int first, int count, void *out) {
  kernels_for[inputs->type]->residual(inputs, (int)column, first, count, out);
}

static void multiply_pieces_part(void *argument, int part, int parts) {
  const Block *operands = argument;
  Block sums = operands[PARTIAL_SUMS];
  const Kernels *kernels = kernels_for[sums.type];
  int64_t pieces = sums.rows / SLICE_ROWS;
  for (int64_t number = pieces * part / parts; number < pieces * (part + 1) / parts; number++) {
    Piece piece = find_piece(operands[OWN_PATTERN].data, operands[GHOST_PATTERN].data, (int)number);
    for (int64_t column = 0; column < sums.columns; column++) {
      Share share = share_of(operands, piece.is_ghost, column);
      kernels->piece(&share, piece, entry_of(sums, number * SLICE_ROWS, column));
    }
  }
}

kry_status multiply_pieces(const OpaqueCall *call) {
  enum { ROWS_LIKE_A_SUM = 4 };
  team_run(team_parts_for(call->operands[PARTIAL_SUMS].rows * ROWS_LIKE_A_SUM), multiply_pieces_part,
           (void *)call->operands);
  return KRY_OK;
}

// Whether the own block's slices are done, for a tile of columns.
static bool multiply_tile(const Kernels *kernels, const Block *operands, int64_t column, int first, int count) {
  Share share = share_of(operands, false, column);
  Block y = operands[PRODUCT_INPUTS];
  y.data = entry_of(y, 0, column);
  bool is_done = share.pattern->block_size == 1;
  for (int row = first; row < first + count && is_done; row += SLICE_ROWS)
    is_done = kernels->banded_tile(&share, operands[PRODUCT_X].stride, row, y);
  return is_done;
}

// Few enough rows at a time that the later columns find them in the cache.
static void multiply_columns_part(void *argument, int part, int parts) {
  enum { ROWS_AT_A_TIME = 8 * SLICE_ROWS };
  const Block *operands = argument;
  Block y = operands[PRODUCT_INPUTS];
  const Kernels *kernels = kernels_for[y.type];
  int64_t end = part_start(y.rows, part + 1, parts), tile = type_domain(y.type) == DOMAIN_COMPLEX ? TILE / 2 : TILE;
  for (int first = (int)part_start(y.rows, part, parts); first < end; first += ROWS_AT_A_TIME) {
    int count = (int)min64(ROWS_AT_A_TIME, end - first);
    bool has_own_slices = false;
    for (int64_t column = 0; column < y.columns; column++) {
      if (column % tile == 0)
        has_own_slices = column + tile <= y.columns && multiply_tile(kernels, operands, column, first, count);
      multiply_block(kernels, operands, false, column, first, count, has_own_slices, entry_of(y, first, column));
      if (ghost_pattern(operands))
        multiply_block(kernels, operands, true, column, first, count, false, entry_of(y, first, column));
    }
  }
}

kry_status multiply_columns(const OpaqueCall *call) {
  team_run(team_parts_for(call->operands[PRODUCT_INPUTS].rows), multiply_columns_part, (void *)call->operands);
  return KRY_OK;
}
