// Random sequences of edits and products, on random layouts and storages: first plainly, while the patterns grow, and
// then as a graph, with matrices that are derived from them.
#include "tests/support/dense.h"

enum { ROUNDS = 25, STEPS = 3, COORDINATES = 40 };

typedef struct {
  kry_mat sparse;
  Dense dense;
} Twin;

typedef struct {
  const Variant *variant;
  int rows, width;
  Twin square[2], tall;
  Number *signs, *xs, *ys, *bs, *listed;
  kry_vec sign, x, y, b, values;
  int64_t row_of[COORDINATES], column_of[COORDINATES]; // the first square's, all listed by the last rank
} World;

static kry_layout random_layout(const Variant *variant, Random *random, int block_size, int *rows) {
  const int most_blocks[] = {1, 2, 5, 90 / block_size};
  int64_t ranges[MOST_RANKS + 1] = {0};
  for (int rank = 0; rank < variant->ranks; rank++)
    ranges[rank + 1] = ranges[rank] + (int64_t)block_size * random_below(random, most_blocks[random_below(random, 4)]);
  kry_layout layout = NULL;
  OK(kry_layout_create_ranges(variant->ctx, ranges, &layout));
  OK(kry_layout_set_block_size(layout, block_size));
  *rows = (int)ranges[variant->ranks];
  return layout;
}

static void store_at_random(const Variant *variant, Random *random, kry_mat A) {
  kry_storage diagonal = random_below(random, KRY_STORAGE_BSR + 1);
  OK(kry_mat_set_storage(variant->ctx, diagonal, random_below(random, KRY_STORAGE_BSR + 1), A));
}

static Twin random_twin(const Variant *variant, Random *random, kry_layout rows, kry_layout columns) {
  Dense dense = dense_random(variant, random, random_below(random, UNEVEN + 1), (int)kry_layout_rows(rows),
                             (int)kry_layout_rows(columns));
  return (Twin){make_matrix(variant, rows, columns, dense.entries), dense};
}

static Twin twin_of_coordinates(World *world, Random *random, kry_layout layout) {
  const Variant *variant = world->variant;
  for (int k = 0; k < COORDINATES; k++) {
    world->row_of[k] = random_below(random, world->rows + 1) - 1;
    world->column_of[k] = random_below(random, world->rows + 1) - 1;
  }
  kry_mat A = NULL;
  OK(kry_mat_create_coo(variant->ctx, layout, layout, variant->type,
                        variant->rank == variant->ranks - 1 ? COORDINATES : 0, world->row_of, world->column_of, 0, &A));
  world->listed = small_numbers(random, variant, COORDINATES);
  world->values = make_vector(variant, kry_mat_coo_layout(A), 1, world->listed);
  return (Twin){keep_matrix(A), dense_zeros(world->rows, world->rows)};
}

static World random_world(const Variant *variant, Random *random) {
  World world = {variant, .width = 1 + 4 * random_below(random, 2)};
  int block_size = 1 + random_below(random, 5), columns;
  kry_layout layout = random_layout(variant, random, block_size, &world.rows);
  kry_layout coarse = random_layout(variant, random, block_size, &columns);
  world.square[0] = twin_of_coordinates(&world, random, layout);
  world.square[1] = random_twin(variant, random, layout, layout);
  world.tall = random_twin(variant, random, layout, coarse);
  for (int k = 0; k < 2; k++) store_at_random(variant, random, world.square[k].sparse);
  store_at_random(variant, random, world.tall.sparse);

  world.signs = make_numbers(world.rows);
  for (int i = 0; i < world.rows; i++) world.signs[i] = random_below(random, 2) ? 1 : variant->is_complex ? I : -1;
  world.xs = small_numbers(random, variant, (int64_t)world.rows * world.width);
  world.ys = small_numbers(random, variant, (int64_t)world.rows * world.width);
  world.bs = small_numbers(random, variant, world.rows);
  world.sign = make_vector(variant, layout, 1, world.signs);
  world.x = make_vector(variant, layout, world.width, world.xs);
  world.y = make_vector(variant, layout, world.width, world.ys);
  world.b = make_vector(variant, layout, 1, world.bs);
  kry_layout_destroy(layout);
  kry_layout_destroy(coarse);
  return world;
}

typedef enum { ADD, COPY, SHIFT, SCALE, SET, FIX, MULTIPLY, RESIDUAL, KINDS } Kind;

typedef struct {
  Kind kind;
  int target, source;
  bool is_other_form;
  int64_t row;
} Step;

static kry_status call_step(const World *world, Step step) {
  kry_context ctx = world->variant->ctx;
  kry_mat A = world->square[step.target].sparse, B = world->square[step.source].sparse;
  switch (step.kind) {
  case ADD:
    return kry_mat_axpy(ctx, kry_real(1), B, A);
  case COPY:
    return kry_mat_copy(ctx, B, A);
  case SHIFT:
    return kry_mat_shift(ctx, kry_real(2), A);
  case SCALE:
    return kry_mat_diagonal_scale(ctx, step.is_other_form ? NULL : world->sign, world->sign, A);
  case SET:
    return kry_mat_set_coo_values(ctx, step.is_other_form ? KRY_ADD : KRY_INSERT, world->values,
                                  world->square[0].sparse);
  case FIX:
    return kry_mat_zero_rows_columns(ctx, world->variant->rank == 0, &step.row, kry_real(3), world->sign, world->b, A);
  case MULTIPLY:
    return (step.is_other_form ? kry_mat_mult_adjoint_add : kry_mat_mult_add)(ctx, A, world->x, world->y, world->y);
  default:
    return kry_mat_residual(ctx, A, world->y, world->x, world->y);
  }
}

static Number edited_entry(const World *world, Step step, int i, int j) {
  Number a = *at(world->square[step.target].dense, i, j), b = *at(world->square[step.source].dense, i, j);
  if (step.kind == ADD) return a + b;
  if (step.kind == COPY) return b;
  if (step.kind == SHIFT) return a + 2 * (i == j);
  if (step.kind == SCALE) return (step.is_other_form ? 1 : world->signs[i]) * a * world->signs[j];
  return step.kind == FIX && (i == step.row || j == step.row) ? 3 * (i == j) : a;
}

static void model_coordinates(const World *world, bool adds) {
  Dense A = world->square[0].dense;
  for (int k = 0; k < A.rows * A.rows && !adds; k++) A.entries[k] = 0;
  for (int k = 0; k < COORDINATES; k++)
    if (world->row_of[k] >= 0 && world->column_of[k] >= 0)
      *at(A, world->row_of[k], world->column_of[k]) += world->listed[k];
}

static void model_step(const World *world, Step step) {
  Dense A = world->square[step.target].dense;
  if (step.kind == SET) model_coordinates(world, step.is_other_form);
  for (int i = 0; i < A.rows && step.kind == FIX && step.row >= 0; i++)
    world->bs[i] = i == step.row ? 3 * world->signs[i] : world->bs[i] - *at(A, i, step.row) * world->signs[step.row];
  if (step.kind == MULTIPLY || step.kind == RESIDUAL) {
    bool is_adjoint = step.kind == MULTIPLY && step.is_other_form;
    const Number *product = dense_apply(is_adjoint ? dense_transpose(A, true) : A, world->width, world->xs);
    for (int k = 0; k < A.rows * world->width; k++) world->ys[k] += step.kind == RESIDUAL ? -product[k] : product[k];
  }
  for (int i = 0; i < A.rows; i++)
    for (int j = 0; j < A.rows; j++) *at(A, i, j) = edited_entry(world, step, i, j);
}

static uint64_t pattern_versions(const World *world) {
  return info_of(world->square[0].sparse).pattern_version + info_of(world->square[1].sparse).pattern_version;
}

static void run_until_the_patterns_stay(const World *world, const Step *steps) {
  for (uint64_t before = 0; before != pattern_versions(world);) {
    before = pattern_versions(world);
    for (int k = 0; k < STEPS; k++) {
      OK(call_step(world, steps[k]));
      model_step(world, steps[k]);
    }
  }
}

static void run_as_graph(const World *world, const Step *steps, Random *random) {
  const Variant *variant = world->variant;
  kry_context ctx = variant->ctx;
  Twin A = world->square[steps[0].target], P = world->tall;
  kry_mat adjoint = NULL, coarse = NULL;
  OK(kry_mat_adjoint(ctx, A.sparse, &adjoint));
  OK(kry_mat_ptap(ctx, keep_matrix(adjoint), P.sparse, &coarse));
  store_at_random(variant, random, keep_matrix(coarse));
  OK(kry_mat_shift(ctx, kry_real(1), coarse));

  kry_graph graph = NULL;
  OK(kry_graph_begin(ctx));
  for (int k = 0; k < STEPS; k++) OK(call_step(world, steps[k]));
  OK(kry_mat_refresh(ctx, adjoint));
  OK(kry_mat_refresh(ctx, coarse));
  OK(kry_graph_end(ctx, &graph));
  OK(kry_graph_launch(ctx, graph));
  OK(kry_loop_begin(ctx, 2));
  OK(kry_graph_launch(ctx, graph));
  OK(kry_loop_end(ctx));
  kry_graph_destroy(graph);
  for (int k = 0; k < 3 * STEPS; k++) model_step(world, steps[k % STEPS]);
  Dense half = dense_product(dense_transpose(A.dense, true), P.dense);
  expect_matrix(variant, coarse, dense_product(dense_transpose(P.dense, false), half));
}

static void sequences_equal_dense_ones(const Variant *variant) {
  for (int round = 0; round < ROUNDS; round++) {
    note_for_failure("in round %d", round);
    Random random = {1000 * (2 * variant->type + variant->fuses) + round};
    World world = random_world(variant, &random);
    Step steps[STEPS];
    for (Step *step = steps; step < steps + STEPS; step++) {
      int choices = random_below(&random, 8 * KINDS);
      *step =
          (Step){choices / 8, choices & 1, choices >> 1 & 1, choices & 4, random_below(&random, world.rows + 1) - 1};
    }
    run_until_the_patterns_stay(&world, steps);
    run_as_graph(&world, steps, &random);
    for (int k = 0; k < 2; k++) expect_matrix(variant, world.square[k].sparse, world.square[k].dense);
    expect_vector(variant, world.y, world.ys, 0);
    expect_vector(variant, world.b, world.bs, 0);
    destroy_objects();
  }
}

const Test sequence_tests[] = {TEST(sequences_equal_dense_ones, DOUBLES), {0}};
