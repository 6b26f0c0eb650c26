// How an element kernel divides its work over a GPU's blocks, and lays out their shared memory.
#include "ops/element/kernel.h"

enum { THREADS = 128, WANTED_BYTES = 40 << 10, BANKS = 16 /* of doubles */ };
// What a thread may hold in registers, in doubles: a column, and data that it has asked for ahead.
enum { COLUMN_DOUBLES = 36, AHEAD_DOUBLES = 18, MOST_AHEAD = 3 };

// A field that is read by another basis keeps its nodes too.
static int slots_of(const KernelShape *shape, int f) {
  const KernelField *field = &shape->fields[f];
  if (!field_has_basis(field)) return 0;
  return shape->function->fields[f].size +
         (!field->basis->is_tensor && field->use == FIELD_READ ? field->components : 0);
}

// Those that are written take the slots of those that are read.
int first_slot(const KernelShape *shape, int field, FieldUse use) {
  int slot = 0;
  for (int f = 0; f < field; f++) slot += shape->fields[f].use == use ? slots_of(shape, f) : 0;
  return slot;
}

// The greatest of the bases that are used. Any but a tensor basis counts as one of one dimension.
typedef struct {
  int nodes, points, side, dimension;
  int lines; // of an element: one for each thread
  bool has_only_tensors;
} Extent;

static Extent extent_of(const KernelShape *shape) {
  Extent extent = {.dimension = 1, .has_only_tensors = true};
  for (const KernelField *field = shape->fields; field < shape->fields + shape->function->field_count; field++) {
    if (!field_has_basis(field)) continue;
    kry_basis basis = field->basis;
    extent.nodes = (int)max64(extent.nodes, basis->columns);
    extent.points = (int)max64(extent.points, basis->rows);
    extent.dimension = basis->is_tensor ? basis->dimension : 1;
    extent.lines =
        (int)max64(extent.lines, (int64_t)field->components * shape->points / (basis->is_tensor ? basis->rows : 1));
    extent.has_only_tensors &= basis->is_tensor;
  }
  extent.side = (int)max64(extent.nodes, extent.points);
  return extent;
}

// Threads take `count` places that are `inner` apart, in rows of `width` threads that are `outer` apart.
typedef struct {
  int count, width, rows, inner, outer;
} Sweep;

// Half a warp takes as many turns as its most wanted bank has threads.
static int count_turns(const Tiling *tiling, Sweep sweep) {
  int turns = 0, of_element = sweep.width * sweep.rows;
  for (int first = 0; first < tiling->elements * of_element; first += BANKS) {
    int wanted[BANKS] = {0}, most = 0;
    for (int item = first; item < first + BANKS && item < tiling->elements * of_element; item++) {
      int place = item / of_element * tiling->element_pitch + item % sweep.width * sweep.inner +
                  item % of_element / sweep.width * sweep.outer;
      if (item % sweep.width < sweep.count) most = (int)max64(most, ++wanted[place % BANKS]);
    }
    turns += most;
  }
  return turns;
}

// The three stages of a gradient, each as often as it reads or writes.
static int cost_of(const Tiling *tiling, Extent extent) {
  int nodes = extent.nodes, points = extent.points, row = tiling->row_pitch, plane = tiling->plane_pitch;
  return 2 * points * count_turns(tiling, (Sweep){nodes, nodes, nodes, 1, plane}) +
         (2 * nodes + 3 * points) * count_turns(tiling, (Sweep){nodes, extent.side, points, plane, row}) +
         3 * nodes * count_turns(tiling, (Sweep){points, points, points, 1, row});
}

static Tiling pad_planes(Tiling tight, Extent extent, int slots) {
  Tiling best = tight;
  int least = cost_of(&best, extent);
  for (int padding = 0; padding < BANKS * BANKS; padding++) {
    Tiling padded = tight;
    padded.plane_pitch += padding / BANKS;
    padded.slot_size = padded.plane_pitch * extent.side;
    padded.element_pitch = slots * padded.slot_size + padding % BANKS;
    int cost = cost_of(&padded, extent);
    if (cost >= least) continue;
    least = cost;
    best = padded;
  }
  return best;
}

static int count_entries(const KernelShape *shape, bool has_basis) {
  int entries = 0;
  for (int f = 0; f < shape->function->field_count; f++)
    if (field_has_basis(&shape->fields[f]) == has_basis) entries += shape->function->fields[f].size;
  return entries;
}

// Left to itself, the compiler takes so many registers that too few threads are there to hide the loads.
static int blocks_that_fit(int doubles_held) {
  enum { REGISTERS = 65536, OTHER_REGISTERS = 24, FEWEST = 2, MOST = 5 };
  return (int)max64(FEWEST, min64(MOST, REGISTERS / THREADS / (2 * doubles_held + OTHER_REGISTERS)));
}

static Tiling divide_work(const KernelShape *shape, Extent extent, int slots) {
  int at_points = count_entries(shape, false), lines = extent.lines > 0 ? extent.lines : shape->points;
  Tiling tiling = {.threads = THREADS};
  tiling.blocks = blocks_that_fit(2 * (at_points + count_entries(shape, true) + extent.side));
  if (extent.dimension > 1 && extent.has_only_tensors && !shape->is_transposed &&
      slots * extent.points <= COLUMN_DOUBLES && shape->points / extent.points <= THREADS) {
    tiling.column = extent.points;
    tiling.ahead = (int)min64(min64(MOST_AHEAD, tiling.column), max64(1, AHEAD_DOUBLES / max64(at_points, 1)));
    tiling.blocks = blocks_that_fit(slots * tiling.column + tiling.ahead * at_points);
    lines = shape->points / tiling.column;
  }
  tiling.elements = (int)max64(1, THREADS / lines);
  return tiling;
}

Tiling choose_tiling(const KernelShape *shape) {
  Extent extent = extent_of(shape);
  int count = shape->function->field_count;
  int slots = (int)max64(first_slot(shape, count, FIELD_READ), first_slot(shape, count, FIELD_WRITTEN));
  Tiling tiling = divide_work(shape, extent, slots);
  tiling.row_pitch = extent.dimension == 3 ? extent.side : extent.side | 1;
  tiling.plane_pitch = tiling.row_pitch * extent.side;
  tiling.slot_size = extent.dimension == 1 ? tiling.row_pitch : tiling.plane_pitch;
  if (extent.dimension == 3) tiling.slot_size *= extent.side;
  tiling.element_pitch = slots * tiling.slot_size;
  int64_t bytes = max64(tiling.element_pitch * (int64_t)sizeof(double), 1);
  tiling.elements = (int)max64(1, min64(tiling.elements, WANTED_BYTES / bytes));
  return extent.dimension == 3 ? pad_planes(tiling, extent, slots) : tiling;
}
