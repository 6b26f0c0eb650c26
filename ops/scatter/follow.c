// Following a route. The work goes with the entries that move, not with the length of the vectors.
#include "ops/scatter/move_kernels.h"
#include "ops/scatter/moves.h"
#include "ops/scatter/route.h"
#include "runtime/cpu/team.h"

typedef struct {
  const Block *operands;
  bool adds;
} Moving;

static inline void move_rows(kry_type type, const Moving *moving, int first, int end) {
  Block operands[MOVE_OPERANDS];
  memcpy(operands, moving->operands, sizeof operands);
  for (int64_t column = 0; column < operands[MOVED_TO].columns; column++)
    for (int number = first; number < end; number++) move_into_row(type, moving->adds, operands, number, column);
}

// Flattened, so that the type is a constant in each loop.
__attribute__((flatten)) static void move_part(void *argument, int part, int parts) {
  const Moving *moving = argument;
  int count = moves_count(moving->operands);
  int first = (int)part_start(count, part, parts), end = (int)part_start(count, part + 1, parts);
  kry_type type = moving->operands[MOVED_TO].type;
  if (type == KRY_F32) move_rows(KRY_F32, moving, first, end);
  if (type == KRY_F64) move_rows(KRY_F64, moving, first, end);
  if (type == KRY_C32) move_rows(KRY_C32, moving, first, end);
  if (type == KRY_C64) move_rows(KRY_C64, moving, first, end);
}

[[nodiscard]] static kry_status insert(const OpaqueCall *call) {
  team_run(team_parts_for(moves_count(call->operands)), move_part, &(Moving){call->operands, false});
  return KRY_OK;
}

[[nodiscard]] static kry_status add(const OpaqueCall *call) {
  team_run(team_parts_for(moves_count(call->operands)), move_part, &(Moving){call->operands, true});
  return KRY_OK;
}

const RouteOperations scattering = {
    {.name = "kry_scatter_apply", .kind = NODE_EXCHANGE},
    {{.name = "kry_scatter_apply", .kind = NODE_OPAQUE, .on_cpu = insert, .library = IF_CUDA(launch_inserts)},
     {.name = "kry_scatter_apply", .kind = NODE_OPAQUE, .on_cpu = add, .library = IF_CUDA(launch_additions)}}};

const RouteOperations updating_ghosts = {
    {.name = "kry_vec_update_ghosts", .kind = NODE_EXCHANGE},
    {{.name = "kry_vec_update_ghosts", .kind = NODE_OPAQUE, .on_cpu = insert, .library = IF_CUDA(launch_inserts)},
     {.name = "kry_vec_update_ghosts", .kind = NODE_OPAQUE, .on_cpu = add, .library = IF_CUDA(launch_additions)}}};

const RouteOperations assembling = {
    {.name = "kry_vec_assemble", .kind = NODE_EXCHANGE},
    {{.name = "kry_vec_assemble", .kind = NODE_OPAQUE, .on_cpu = insert, .library = IF_CUDA(launch_inserts)},
     {.name = "kry_vec_assemble", .kind = NODE_OPAQUE, .on_cpu = add, .library = IF_CUDA(launch_additions)}}};

const RouteOperations multiplying = {
    {.name = "kry_mat_mult_transpose", .kind = NODE_EXCHANGE},
    {[KRY_ADD] = {
         .name = "kry_mat_mult_transpose", .kind = NODE_OPAQUE, .on_cpu = add, .library = IF_CUDA(launch_additions)}}};

static void check_side(Call *call, const char *name, kry_vec v, kry_access_mode mode, kry_layout layout) {
  if (!call_vector(call, name, v, mode, ROLE_ANY_ROW) || kry_layout_equal(kry_vec_layout(v), layout)) return;
  if (kry_layout_rows(kry_vec_layout(v)) != kry_layout_rows(layout))
    call_refuse(call, "%s has %lld rows, and must have %lld", name, (long long)kry_layout_rows(kry_vec_layout(v)),
                (long long)kry_layout_rows(layout));
  call_refuse(call, "%s is not divided over the ranks as the indices' layout is", name);
}

void route_check(Call *call, const Route *route, kry_insert_mode mode, const char *x_name, kry_vec x,
                 const char *y_name, kry_vec y) {
  if ((unsigned)mode > KRY_ADD) call_refuse(call, "unknown mode");
  check_side(call, x_name, x, KRY_READ, route->from);
  check_side(call, y_name, y, KRY_WRITE, route->to);
  if (call->status != KRY_OK) return;
  if (kry_vec_type(x) != kry_vec_type(y))
    call_refuse(call, "%s is %s, but %s is %s", y_name, kry_type_name(kry_vec_type(y)), x_name,
                kry_type_name(kry_vec_type(x)));
  if (kry_vec_column_count(x) != kry_vec_column_count(y))
    call_refuse(call, "%s has %lld columns, but %s has %lld", y_name, (long long)kry_vec_column_count(y), x_name,
                (long long)kry_vec_column_count(x));
  if (route->sent_rows && route->comm_id != call->ctx->family->comm.id)
    call_refuse(call, "the indices belong to another root context's communicator");
}

kry_status route_follow(kry_context ctx, const RouteOperations *operations, const Route *route, kry_insert_mode mode,
                        View x, View y) {
  Buffer *ghosts = NULL;
  kry_status status = KRY_OK;
  if (route->sent_rows)
    status = call_exchange(ctx, &operations->exchange, x, route->sent_rows, route->ghost_count, &ghosts);
  if (status == KRY_OK) {
    Call call;
    call_begin(&call, ctx, &operations->moves[mode]);
    call_view(&call, "x", x, KRY_READ, ROLE_ANY_ROW);
    call_view(&call, "the ghosts", ghosts ? view_whole(ghosts) : x, KRY_READ, ROLE_ANY_ROW);
    call_view(&call, "the moves", view_whole(route->moves), KRY_READ, ROLE_OTHER);
    call_view(&call, "y", y, mode == KRY_INSERT && route->fills_target ? KRY_WRITE : KRY_READ_WRITE, ROLE_ANY_ROW);
    status = call_submit(&call);
  }
  buffer_unuse(ghosts);
  return kry_context_refuse(ctx, status);
}
