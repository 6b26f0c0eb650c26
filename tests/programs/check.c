// Runs a program on Kryloom.
#include "tests/programs/world.h"

static kry_status call_on_scalars(const World *world, const Statement *s) {
  kry_context ctx = world->variant.ctx;
  kry_scalar a = scalar(world, s->a), b = scalar(world, s->b), out = scalar(world, s->out),
             index = world->indices[s->count % INDICES];
  switch (s->kind) {
  case ADD:
    return kry_scalar_add(ctx, a, b, out);
  case SUBTRACT:
    return kry_scalar_sub(ctx, a, b, out);
  case TIMES:
    return kry_scalar_mul(ctx, a, b, out);
  case NEGATE:
    return kry_scalar_neg(ctx, a, out);
  case CHOOSE:
    return kry_scalar_select(ctx, world->flag, a, b, out);
  case SET_INDEX:
    return kry_scalar_sub(ctx, kry_int(WIDTH - 1), world->indices[s->index == LITERAL ? 0 : s->index], index);
  case LOOP_INDEX:
    return kry_loop_index(ctx, index);
  case BREAK:
    return kry_loop_break_if(ctx, world->flag);
  default:
    if (s->index != LITERAL) return kry_scalar_less(ctx, world->indices[s->index], kry_int(s->count), world->flag);
    KRY_TRY(kry_scalar_real_part(ctx, a, world->left));
    KRY_TRY(kry_scalar_real_part(ctx, b, world->right));
    return kry_scalar_less(ctx, world->left, world->right, world->flag);
  }
}

static void call(World *world, const Statement *s);

static void call_enclosed(World *world, const Statement *s) {
  for (const Statement *inner = s + 1; inner <= s + s->length; inner += 1 + inner->length) call(world, inner);
}

static void call_with_temporary(World *world, const Statement *s) {
  kry_context ctx = world->variant.ctx;
  kry_vec x = vector(world, s->space, s->x, s->columns), t = NULL;
  OK(kry_vec_duplicate(ctx, x, &t));
  OK(kry_vec_pointwise_multiply(ctx, x, vector(world, s->space, s->w, s->columns), t));
  call_enclosed(world, s);
  OK(kry_vec_axpy(ctx, scalar(world, s->a), t, vector(world, s->space, s->y, s->columns)));
  kry_vec_destroy(t);
}

static void call_as_graph(World *world, const Statement *s) {
  kry_graph graph = NULL;
  OK(kry_graph_begin(world->variant.ctx));
  call_enclosed(world, s);
  OK(kry_graph_end(world->variant.ctx, &graph));
  for (int launch = 0; launch < s->count; launch++) OK(kry_graph_launch(world->contexts[launch % CONTEXTS], graph));
  kry_graph_destroy(graph);
}

static void write_from_host(const World *world, const Statement *s) {
  kry_layout layout = world->layouts[s->space];
  int own = (int)kry_layout_local_rows(layout), first = (int)kry_layout_first_row(layout);
  Number *values = make_numbers((int64_t)own * s->columns);
  for (int at = 0; at < own * s->columns; at++)
    store_number(seed_value(&world->variant, s->count, at / own * world->program->rows[s->space] + first + at % own),
                 values, at, world->variant.type);
  OK(kry_vec_set_values(world->variant.ctx, values, vector(world, s->space, s->y, s->columns)));
  for (int at = 0; at < own * s->columns; at++) values[at] = 12345; // the array is the caller's again
}

static void add_in_array(const World *world, kry_vec y) {
  kry_array array;
  OK(kry_vec_get_array(world->variant.ctx, y, KRY_MEMORY_HOST, KRY_READ_WRITE, &array, NULL));
  for (int row = 0; row < array.rows; row++)
    store_number(load_number(array.data, row, array.type) + 1, array.data, row, array.type);
  OK(kry_vec_restore_array(world->variant.ctx, y, &array));
}

// y += the array, while that stands in for x; y -= x
static void add_placed_array(const World *world, const Statement *s) {
  kry_context ctx = world->variant.ctx;
  kry_vec x = world->vectors[s->space][s->x.vector], y = world->vectors[s->space][s->y.vector];
  int own = (int)kry_layout_local_rows(kry_vec_layout(x)), first = (int)kry_layout_first_row(kry_vec_layout(x));
  Number *values = make_numbers(own);
  for (int row = 0; row < own; row++)
    store_number(seed_value(&world->variant, s->count, first + row), values, row, world->variant.type);
  OK(kry_vec_place_array(ctx, KRY_MEMORY_HOST, values, 0, x));
  OK(kry_vec_axpy(ctx, kry_real(1), x, y));
  OK(kry_vec_reset_array(ctx, x));
  for (int row = 0; row < own; row++) values[row] = 12345;
  OK(kry_vec_axpy(ctx, kry_real(-1), x, y));
}

static void call(World *world, const Statement *s) {
  kry_context ctx = world->variant.ctx;
  kry_vec *renewed = &world->vectors[s->space][s->y.vector];
  switch (s->kind) {
  case LOOP:
    OK(kry_loop_begin_scalar(ctx, bound(world, s->index, s->count)));
    call_enclosed(world, s);
    OK(kry_loop_end(ctx));
    break;
  case IF:
    OK(kry_if_begin(ctx, world->flag));
    call_enclosed(world, s);
    OK(kry_if_end(ctx));
    break;
  case TEMPORARY:
    call_with_temporary(world, s);
    break;
  case GRAPH:
    call_as_graph(world, s);
    break;
  case WRITE:
    write_from_host(world, s);
    break;
  case ARRAY:
    add_in_array(world, *renewed);
    break;
  case PLACE:
    add_placed_array(world, s);
    break;
  case RENEW:
    kry_vec_destroy(*renewed);
    OK(kry_vec_create(ctx, world->layouts[s->space], world->variant.type, 1, renewed));
    break;
  case WAIT_FOR:
    OK(kry_context_wait_for(ctx, world->contexts[s->count % CONTEXTS]));
    break;
  case FLUSH:
    OK(kry_context_flush(ctx));
    break;
  case READ:
    break;
  default:
    OK(s->kind < ADD ? call_on_vectors(world, s) : call_on_scalars(world, s));
  }
}

void check_program(const Variant *variant, const Program *program) {
  State state;
  World world = {.variant = *variant, .program = program};
  state_create(variant, program, &state);
  create_world(&state, &world);
  for (const Statement *s = program->statements; s < program->statements + program->count; s += 1 + s->length) {
    world.variant.ctx = world.contexts[s->context];
    call(&world, s);
    interpret(variant, program, s, &state);
    // One rank reads alone, which must not hang the others.
    if (s->kind != READ || s->count % variant->ranks != variant->rank) continue;
    expect_vector(&world.variant, world.vectors[s->space][s->y.vector], state.vectors[s->space][s->y.vector], 0);
    expect_scalar(&world.variant, world.scalars[s->count % SCALARS], variant->type, 1,
                  &state.scalars[s->count % SCALARS], 0);
  }
  compare_and_destroy(&world, &state, variant->ctx);
}

void compile_program(const Variant *variant, const Program *program) {
  State state;
  World world = {.variant = *variant, .program = program};
  state_create(variant, program, &state);
  create_world(&state, &world);
  kry_graph graph = NULL;
  OK(kry_graph_begin(variant->ctx));
  for (const Statement *s = program->statements; s < program->statements + program->count; s += 1 + s->length)
    if (s->kind < GRAPH) call(&world, s);
  OK(kry_graph_end(variant->ctx, &graph));
  OK(kry_graph_compile(variant->ctx, graph, 90));
  kry_graph_destroy(graph);
  // Recording changes nothing.
  compare_and_destroy(&world, &state, variant->ctx);
}
