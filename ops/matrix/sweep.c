// The nodes of sweeps.
#include "ops/matrix/sweep.h"

#include "ops/matrix/launches.h"
#include "runtime/cpu/team.h"

typedef struct {
  const Block *operands;
  Sweep sweep;
} Sweeping;

static inline void sweep_rows(kry_type type, const Sweeping *sweeping, int first, int end) {
  for (int row = first; row < end; row++) sweep_row(type, sweeping->sweep, sweeping->operands, row);
}

static int rows_of(const Block *operands) {
  return ((const Pattern *)operands[SWEPT_OWN].data)->rows;
}

// Flattened, so that the commonest type is a constant in its loop.
__attribute__((flatten)) static void sweep_part(void *argument, int part, int parts) {
  const Sweeping *sweeping = argument;
  int rows = rows_of(sweeping->operands);
  int first = (int)part_start(rows, part, parts), end = (int)part_start(rows, part + 1, parts);
  kry_type type = sweeping->operands[SWEPT_VALUES].type;
  if (type == KRY_F64)
    sweep_rows(KRY_F64, sweeping, first, end);
  else
    sweep_rows(type, sweeping, first, end);
}

[[nodiscard]] static kry_status sweep_on_cpu(const OpaqueCall *call) {
  Sweeping sweeping = {call->operands, *(const Sweep *)call->argument};
  team_run(team_parts_for(rows_of(call->operands)), sweep_part, &sweeping);
  return KRY_OK;
}

[[nodiscard]] static kry_status add_node(kry_context ctx, Sweep sweep, View v, Buffer *ghosts, kry_mat A) {
  static const Sweep sweeps[] = {GET_DIAGONAL, ADD_DIAGONAL, SCALE_ROWS, SCALE_COLUMNS};
  static_assert(LENGTH(sweeps) == SCALE_COLUMNS + 1);
  static const Operation operations[] = {
      {.name = "kry_mat_get_diagonal", .kind = NODE_OPAQUE, .on_cpu = sweep_on_cpu, .library = IF_CUDA(launch_sweep)},
      {.name = "kry_mat_add_diagonal", .kind = NODE_OPAQUE, .on_cpu = sweep_on_cpu, .library = IF_CUDA(launch_sweep)},
      {.name = "kry_mat_diagonal_scale",
       .kind = NODE_OPAQUE,
       .on_cpu = sweep_on_cpu,
       .library = IF_CUDA(launch_sweep)}};
  const Structure *structure = A->structure;
  Call call;
  call_begin(&call, ctx, &operations[min64(sweep, SCALE_ROWS)]);
  call_view(&call, "A", view_whole(structure->own.pattern), KRY_READ, ROLE_OTHER);
  call_view(&call, "A", view_whole(structure->ghost.pattern ? structure->ghost.pattern : structure->own.pattern),
            KRY_READ, ROLE_OTHER);
  call_view(&call, "the vector", v, sweep == GET_DIAGONAL ? KRY_WRITE : KRY_READ, ROLE_ANY_ROW);
  call_view(&call, "the ghosts", ghosts ? view_whole(ghosts) : v, sweep == GET_DIAGONAL ? KRY_WRITE : KRY_READ,
            ROLE_ANY_ROW);
  call_view(&call, "A", A->values->view, sweep == GET_DIAGONAL ? KRY_READ : KRY_READ_WRITE, ROLE_ANY_ROW);
  call_constant(&call, &sweeps[sweep]);
  return call_submit(&call);
}

kry_status matrix_sweep(kry_context ctx, Sweep sweep, kry_vec v, kry_mat A) {
  static const Operation exchange = {.name = "kry_mat_diagonal_scale", .kind = NODE_EXCHANGE};
  const Structure *structure = A->structure;
  View view = v->view;
  Buffer *copy = NULL, *ghosts = NULL;
  kry_status status =
      sweep == GET_DIAGONAL ? settle_output(&view, &copy) : settle_input(ctx, &A->values->view, &view, &copy);
  if (status == KRY_OK && sweep == SCALE_COLUMNS && structure->sent_rows)
    status = call_exchange(ctx, &exchange, view, structure->sent_rows, structure->ghost_count, &ghosts);
  if (status == KRY_OK) status = add_node(ctx, sweep, view, ghosts, A);
  if (status == KRY_OK && sweep == GET_DIAGONAL && copy) status = copy_view(ctx, NULL, view, v->view);
  buffer_unuse(copy);
  buffer_unuse(ghosts);
  return status;
}
