// The node that computes the values of a product.
#include <stdlib.h>
#include <string.h>

#include "ops/derive/multiply_kernel.h"
#include "ops/derive/stage.h"

typedef struct {
  const Block *operands;
  bool conjugates;
  atomic_bool lacks_memory;
} Multiplying;

// `place_of` says where each column of the present row is in the result.
static inline void multiply_rows(kry_type type, const Multiplying *multiplying, int first, int end, int32_t *place_of) {
  const Block *operands = multiplying->operands;
  LeftFactor left = left_factor(operands[LEFT_OWN].data, operands[LEFT_GHOST].data);
  Csr right = csr_of(operands[RIGHT_PATTERN].data), result = csr_of(operands[RESULT_PATTERN].data);
  const void *left_values = operands[LEFT_VALUES].data, *right_values = operands[RIGHT_VALUES].data;
  void *sums = operands[RESULT_VALUES].data;
  for (int row = first; row < end; row++) {
    for (int to = result.start[row], last = result.start[row + 1]; to < last; to++) {
      place_of[result.column_of[to]] = to;
      value_store(value_real(0), sums, to, type);
    }
    Walk walk = walk_begin(left, row);
    for (int right_row; (right_row = walk_next(&walk, &right)) >= 0;) {
      Value factor = walk_value(type, multiplying->conjugates, &walk, left_values);
      for (int at = right.start[right_row], last = right.start[right_row + 1]; at < last; at++)
        add_term(type, factor, right_values, at, sums, place_of[right.column_of[at]]);
    }
  }
}

// Flattened, so that the type is a constant in each loop.
__attribute__((flatten)) static void multiply_part(void *argument, int part, int parts) {
  Multiplying *multiplying = argument;
  CsrHeader size = csr_of(multiplying->operands[RESULT_PATTERN].data).size;
  int first = (int)part_start(size.rows, part, parts), end = (int)part_start(size.rows, part + 1, parts);
  int32_t *place_of = allocate(size.columns, sizeof *place_of);
  if (!place_of) {
    multiplying->lacks_memory = true;
    return;
  }
  kry_type type = multiplying->operands[RESULT_VALUES].type;
  if (type == KRY_F32) multiply_rows(KRY_F32, multiplying, first, end, place_of);
  if (type == KRY_F64) multiply_rows(KRY_F64, multiplying, first, end, place_of);
  if (type == KRY_C32) multiply_rows(KRY_C32, multiplying, first, end, place_of);
  if (type == KRY_C64) multiply_rows(KRY_C64, multiplying, first, end, place_of);
  free(place_of);
}

[[nodiscard]] static kry_status multiply_on_cpu(const OpaqueCall *call) {
  Multiplying multiplying = {call->operands, *(const bool *)call->argument};
  Csr result = csr_of(call->operands[RESULT_PATTERN].data);
  team_run(team_parts_for_entries(result.size.rows, result.start[result.size.rows]), multiply_part, &multiplying);
  return multiplying.lacks_memory ? out_of_memory() : KRY_OK;
}

kry_status stage_compute(kry_context ctx, const Stage *stage, kry_vec left, kry_vec right, kry_vec *result) {
  static const bool truths[] = {false, true};
  static const Operation operation = {.name = "kry_mat_multiply",
                                      .kind = NODE_OPAQUE,
                                      .on_cpu = multiply_on_cpu,
                                      .library = IF_CUDA(launch_matrix_product)};
  KRY_TRY(values_create(ctx, stage->of_result, kry_vec_type(left), WITHOUT_MEMORY, result));
  Call call;
  call_begin(&call, ctx, &operation);
  for (int k = 0; k < LEFT_VALUES; k++)
    call_view(&call, "a pattern", view_whole(stage->patterns[k]), KRY_READ, ROLE_OTHER);
  call_vector(&call, "the left factor", left, KRY_READ, ROLE_ANY_ROW);
  call_vector(&call, "the right factor", right, KRY_READ, ROLE_ANY_ROW);
  call_vector(&call, "the product", *result, KRY_WRITE, ROLE_ANY_ROW);
  call_constant(&call, &truths[stage->conjugates]);
  return call_submit(&call);
}
