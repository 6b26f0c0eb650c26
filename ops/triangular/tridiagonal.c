#include <kryloom/triangular.h>

#include "ops/call/call.h"
#include "ops/triangular/eliminate.h"
#include "ops/triangular/kernels.h"
#include "runtime/cpu/team.h"

static inline void solve_systems(kry_type type, const Block *operands, int first, int end) {
  for (int system = first; system < end; system++) solve_system(type, operands, system, false);
}

// Flattened, so that the commonest type is a constant in its loop.
__attribute__((flatten)) static void solve_part(void *argument, int part, int parts) {
  const Block *operands = argument;
  int64_t count = ((const Batch *)operands[BATCH].data)->count;
  int first = (int)(count * part / parts), end = (int)(count * (part + 1) / parts);
  if (operands[UNKNOWNS].type == KRY_F64)
    solve_systems(KRY_F64, operands, first, end);
  else
    solve_systems(operands[UNKNOWNS].type, operands, first, end);
}

[[nodiscard]] static kry_status solve_on_cpu(const OpaqueCall *call) {
  team_run(team_parts_for(call->operands[FACTORS].rows), solve_part, (void *)call->operands);
  return KRY_OK;
}

static const Operation solving = {.name = "kry_tridiagonal_solve",
                                  .kind = NODE_OPAQUE,
                                  .on_cpu = solve_on_cpu,
                                  .library = IF_CUDA(launch_tridiagonal)};
static const char *const names[] = {[LOWER] = "lower", [DIAGONAL] = "diagonal", [UPPER] = "upper", [RIGHT_SIDE] = "b"};

static void check_batch(Call *call, kry_batch batch, int64_t rows) {
  if (batch.count < 0 || batch.size < 0) call_refuse(call, "the batch's count or size is negative");
  if (batch.count <= 0 || batch.size <= 0) return;
  if (max64(batch.count, batch.size) > rows || min64(batch.system_stride, batch.row_stride) < 1 ||
      max64(batch.system_stride, batch.row_stride) > INT32_MAX ||
      (batch.count - 1) * batch.system_stride + (batch.size - 1) * batch.row_stride >= rows)
    call_refuse(call, "the batch's strides must be positive, and it must lie within this rank's %lld rows",
                (long long)rows);
  else if (batch.count > 1 && batch.system_stride <= (batch.size - 1) * batch.row_stride &&
           batch.row_stride <= (batch.count - 1) * batch.system_stride)
    call_refuse(call, "with these strides the batch's systems overlap");
}

[[nodiscard]] static kry_status check(kry_context ctx, kry_batch batch, const kry_vec *inputs, kry_vec x) {
  Call call;
  call_begin(&call, ctx, &solving);
  call_vector(&call, "x", x, KRY_READ_WRITE, ROLE_ANY_ROW);
  for (int k = LOWER; k <= RIGHT_SIDE && call_vector(&call, names[k], inputs[k], KRY_READ, ROLE_ANY_ROW); k++) {
    int64_t columns = k == RIGHT_SIDE ? kry_vec_column_count(x) : 1;
    if (kry_vec_type(inputs[k]) != kry_vec_type(x) || !kry_layout_equal(kry_vec_layout(inputs[k]), kry_vec_layout(x)))
      call_refuse(&call, "%s must have the type and layout of x", names[k]);
    if (kry_vec_column_count(inputs[k]) != columns)
      call_refuse(&call, "%s has %lld columns, and must have %lld", names[k],
                  (long long)kry_vec_column_count(inputs[k]), (long long)columns);
  }
  check_batch(&call, batch, kry_layout_local_rows(kry_vec_layout(x)));
  return call.status;
}

// `made` has a place for each operand's own buffer.
[[nodiscard]] static kry_status solve(kry_context ctx, kry_batch batch, const kry_vec *inputs, kry_vec x,
                                      Buffer **made) {
  KRY_TRY(check(ctx, batch, inputs, x));
  // An empty batch is still a node, since all ranks record the same ones.
  if (batch.size == 0) batch.count = 0;
  KRY_TRY(buffer_create_indices(sizeof(Batch) / sizeof(int32_t), &made[BATCH]));
  *(Batch *)made[BATCH]->host =
      (Batch){(int)batch.count, (int)batch.size, (int)batch.system_stride, (int)batch.row_stride};
  KRY_TRY(buffer_create(BUFFER_RAW, kry_vec_type(x), batch.count * batch.size, 3, &made[FACTORS]));
  View views[UNKNOWNS + 1] = {
      [BATCH] = view_whole(made[BATCH]), [FACTORS] = view_whole(made[FACTORS]), [UNKNOWNS] = x->view};
  KRY_TRY(settle_input(ctx, &views[FACTORS], &views[UNKNOWNS], &made[UNKNOWNS]));
  for (int k = LOWER; k <= RIGHT_SIDE; k++) {
    views[k] = inputs[k]->view;
    if (k != RIGHT_SIDE || !view_equal(&views[k], &views[UNKNOWNS]))
      KRY_TRY(settle_input(ctx, &views[UNKNOWNS], &views[k], &made[k]));
  }

  Call call;
  call_begin(&call, ctx, &solving);
  for (int k = BATCH; k <= UNKNOWNS; k++)
    call_view(&call, "an operand", views[k],
              k == UNKNOWNS  ? KRY_READ_WRITE
              : k == FACTORS ? KRY_WRITE
                             : KRY_READ,
              ROLE_ANY_ROW);
  KRY_TRY(call_submit(&call));
  return made[UNKNOWNS] ? copy_view(ctx, NULL, views[UNKNOWNS], x->view) : KRY_OK;
}

kry_status kry_tridiagonal_solve(kry_context ctx, kry_batch batch, kry_vec lower, kry_vec diagonal, kry_vec upper,
                                 kry_vec b, kry_vec x) {
  const kry_vec inputs[] = {[LOWER] = lower, [DIAGONAL] = diagonal, [UPPER] = upper, [RIGHT_SIDE] = b};
  Buffer *made[UNKNOWNS + 1] = {0};
  kry_status status = solve(ctx, batch, inputs, x, made);
  for (int k = 0; k < LENGTH(made); k++) buffer_unuse(made[k]);
  return kry_context_refuse(ctx, status);
}
