#include "ops/vector/random.h"

#include "ops/call/call.h"
#include "ops/vector/random_kernel.h"

extern const char random_source[];

static inline void fill(kry_type type, const Block *inputs, int column, int first, int count, void *out) {
  long long seed = block_get(inputs[0], 0, 0).whole, first_row = block_get(inputs[1], 0, 0).whole + first;
  for (int i = 0; i < count; i++) value_store(random_entry(type, seed, first_row + i, column), out, i, type);
}

// Flattened, so that the type is a constant in each loop. The output's block follows the inputs.
VECTORISED __attribute__((flatten)) static void random_rows(const Block *inputs, int input_count, int64_t column,
                                                            int first, int count, void *out) {
  kry_type type = inputs[input_count].type;
  if (type == KRY_F32) fill(KRY_F32, inputs, (int)column, first, count, out);
  if (type == KRY_F64) fill(KRY_F64, inputs, (int)column, first, count, out);
  if (type == KRY_C32) fill(KRY_C32, inputs, (int)column, first, count, out);
  if (type == KRY_C64) fill(KRY_C64, inputs, (int)column, first, count, out);
}

kry_status kry_vec_random(kry_context ctx, kry_scalar seed, kry_vec y) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_PRODUCT,
                               .rows = random_rows,
                               .device = {"random_row", random_source},
                               .library = IF_CUDA(launch_random)};
  Call call;
  call_begin(&call, ctx, &op);
  const Argument *key = call_scalar(&call, "seed", seed, KRY_READ);
  if (key && (key->type != KRY_INT || !argument_is_single(key))) call_refuse(&call, "seed must be a 1 x 1 KRY_INT");
  call_scalar(&call, "the first row", kry_int(kry_layout_first_row(kry_vec_layout(y))), KRY_READ);
  call_vector(&call, "y", y, KRY_WRITE, ROLE_ROW);
  return call_submit(&call);
}
