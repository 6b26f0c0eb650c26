#include "ops/dense/update_rows.h"

#include <string.h>

#include "ops/dense/update.h"
#include "runtime/core/common.h"
#include "runtime/cpu/strip_kernels.h"
#include "runtime/cpu/team.h"

// So that the sums of a tile, and the columns that are added to them, stay in the first cache.
enum { STRIP_BYTES = 1024 };

typedef struct {
  Update update;
  Block operands[UPDATE_OPERANDS];
} Job;

typedef struct {
  alignas(64) char sums[UPDATE_TILE][STRIP_BYTES], converted[COLUMNS_AT_ONCE][STRIP_BYTES];
  Block panel, result; // from the strip's first row
  int rows;
} Strip;

static Block from_row(Block block, int64_t row) {
  block.data = (char *)block.data + row * type_size(block.type);
  return block;
}

// Adds the panel's columns from `begin` to `end` to the sums of the result's from `first`.
static void add_panel(Strip *strip, Block weights, int begin, int end, int first, int count, int first_sum) {
  kry_type type = strip->result.type;
  const StripKernels *kernels = strip_kernels(type);
  for (int done = begin; done < end; done += COLUMNS_AT_ONCE) {
    int depth = (int)min64(COLUMNS_AT_ONCE, end - done);
    Block tile = block_column(strip->panel, done);
    if (tile.type != type) {
      for (int i = 0; i < depth; i++)
        kernels->convert(strip->rows, block_column(tile, i).data, tile.type, strip->converted[i]);
      tile = block_make(strip->converted, strip->rows, depth, STRIP_BYTES / type_size(type), type);
    }
    for (int j = 0; j < count; j++)
      kernels->add_columns(strip->rows, tile, depth, block_column(weights, first + j), done,
                           strip->sums[first_sum + j]);
  }
}

static void update_tile(const Job *job, Strip *strip, int first, int count) {
  const StripKernels *kernels = strip_kernels(strip->result.type);
  Block weights = job->operands[UPDATE_WEIGHTS];
  memset(strip->sums, 0, count * sizeof *strip->sums);
  add_panel(strip, weights, 0, job->update == UPDATE_SOLVE ? first : (int)strip->panel.columns, first, count, 0);
  for (int j = 0; j < count; j++) {
    void *y = block_column(strip->result, first + j).data;
    Value factor = update_factor(job->update, job->operands, first + j);
    if (job->update == UPDATE_SET) memcpy(y, strip->sums[j], (size_t)strip->rows * type_size(strip->result.type));
    if (job->update == UPDATE_ADD) kernels->add_scaled(strip->rows, factor, strip->sums[j], y, y);
    if (job->update != UPDATE_SOLVE) continue;
    add_panel(strip, weights, first, first + j, first + j, 1, j);
    kernels->add_scaled(strip->rows, value_real(-1), strip->sums[j], y, y);
    kernels->scale(strip->rows, factor, y, y);
  }
}

static void update_part(void *argument, int part, int parts) {
  const Job *job = argument;
  Block result = job->operands[UPDATE_RESULT];
  int64_t end = part_start(result.rows, part + 1, parts), step = STRIP_BYTES / type_size(result.type);
  Strip strip; // not zeroed: it is large
  for (int64_t row = part_start(result.rows, part, parts); row < end; row += step) {
    strip.panel = from_row(job->operands[UPDATE_PANEL], row);
    strip.result = from_row(result, row);
    strip.rows = (int)min64(step, end - row);
    for (int first = 0; first < result.columns; first += UPDATE_TILE)
      update_tile(job, &strip, first, (int)min64(UPDATE_TILE, result.columns - first));
  }
}

[[nodiscard]] static kry_status update_on_cpu(Update update, const OpaqueCall *call) {
  Job job = {update};
  memcpy(job.operands, call->operands, sizeof job.operands);
  if (job.operands[UPDATE_PANEL].columns > job.operands[UPDATE_WEIGHTS].rows)
    return kry_error(KRY_ERR_RANGE, "a view placed by graph scalars has the wrong shape");
  team_run(team_parts_for(job.operands[UPDATE_RESULT].rows), update_part, &job);
  return KRY_OK;
}

kry_status add_on_cpu(const OpaqueCall *call) {
  return update_on_cpu(UPDATE_ADD, call);
}

kry_status set_on_cpu(const OpaqueCall *call) {
  return update_on_cpu(UPDATE_SET, call);
}

kry_status solve_on_cpu(const OpaqueCall *call) {
  return update_on_cpu(UPDATE_SOLVE, call);
}
