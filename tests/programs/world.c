#include "tests/programs/world.h"

static kry_mat make_test_matrix(const World *world, int to, int from) {
  kry_layout layout = world->layouts[to];
  int own = (int)kry_layout_local_rows(layout), columns = world->program->rows[from], count = 0;
  int64_t *start = (int64_t *)make_numbers(own), *column_of = (int64_t *)make_numbers(4 * (int64_t)own);
  Number *values = make_numbers(4 * (int64_t)own);
  for (int i = 0; i < own; start[++i] = count) {
    for (int column = 0; column < columns; column++) {
      Number entry = matrix_entry((int)kry_layout_first_row(layout) + i, column, columns);
      if (entry == 0) continue;
      column_of[count] = column;
      store_number(entry, values, count++, world->variant.type);
    }
  }
  kry_mat A = NULL;
  OK(kry_mat_create_csr(world->variant.ctx, layout, world->layouts[from], world->variant.type, start, column_of, values,
                        &A));
  return A;
}

// The last rank lists all of a scatter's entries.
static void create_routes(World *world, int space) {
  const Variant *variant = &world->variant;
  const int *rows = world->program->rows;
  int count = variant->rank == variant->ranks - 1 ? rows[space] + 5 : 0;
  int64_t *sources = (int64_t *)make_numbers(MAX_ROWS), *targets = (int64_t *)make_numbers(MAX_ROWS);
  for (int from = 0; from < SPACES; from++) {
    for (int k = 0; k < count; k++) {
      sources[k] = source_row(k, rows[from]);
      targets[k] = target_row(k, rows[space]);
    }
    OK(kry_scatter_create(variant->ctx, world->layouts[from], world->layouts[space], count, sources, targets,
                          &world->scatters[from][space]));
  }
  kry_layout values = world->layouts[(space + 1) % SPACES];
  for (int k = 0; k < kry_layout_local_rows(values); k++)
    targets[k] = target_row((int)kry_layout_first_row(values) + k, rows[space]);
  OK(kry_coo_create(variant->ctx, world->layouts[space], kry_layout_local_rows(values), targets, 0,
                    &world->assemblies[space]));
  OK(kry_layout_create_ghosted(variant->ctx, world->layouts[space], 1, (int64_t[]){0}, &world->ghosted[space]));
}

void create_world(const State *state, World *world) {
  const Variant *variant = &world->variant;
  for (int k = 0; k < CONTEXTS; k++) OK(kry_context_fork(variant->ctx, &world->contexts[k]));
  for (int space = 0; space < SPACES; space++)
    world->layouts[space] = make_layout(variant, world->program->rows[space]);
  for (int space = 0; space < SPACES; space++) {
    create_routes(world, space);
    for (int from = 0; from < SPACES; from++) world->matrices[space][from] = make_test_matrix(world, space, from);
    for (int v = 0; v < VECTORS; v++) {
      kry_vec given =
          make_vector(variant, world->layouts[space], v == WIDE ? WIDE_COLUMNS : 1, state->vectors[space][v]);
      OK(kry_vec_duplicate(variant->ctx, given, &world->vectors[space][v]));
      OK(kry_vec_copy(variant->ctx, given, world->vectors[space][v]));
    }
  }
  for (int k = 0; k < SCALARS; k++) world->scalars[k] = make_dense(variant, variant->type, 1, 1, &state->scalars[k]);
  for (int k = 0; k < INDICES; k++)
    world->indices[k] = make_dense(variant, KRY_INT, 1, 1, (Number[]){state->indices[k]});
  world->h = make_dense(variant, variant->type, WIDTH, 1, state->h);
  world->pair = make_dense(variant, variant->type, 1, 2, NULL);
  world->norms = make_dense(variant, KRY_F64, 1, 2, NULL);
  world->second_norms = make_dense(variant, KRY_F64, 1, 2, NULL);
  world->found = make_dense(variant, KRY_INT, 1, 2, NULL);
  world->flag = make_scalar(variant, KRY_BOOL);
  world->host_calls = make_scalar(variant, KRY_INT);
  world->left = make_scalar(variant, KRY_F64);
  world->right = make_scalar(variant, KRY_F64);
}

void compare_and_destroy(World *world, const State *state, kry_context parent) {
  const Variant *variant = &world->variant;
  for (int k = 0; k < SCALARS; k++) expect_scalar(variant, world->scalars[k], variant->type, 1, &state->scalars[k], 0);
  for (int k = 0; k < INDICES; k++) assert_int_equal(read_real(variant, world->indices[k]), state->indices[k]);
  expect_scalar(variant, world->h, variant->type, WIDTH, state->h, 0);
  expect_scalar(variant, world->pair, variant->type, 2, state->pair, 0);
  expect_scalar(variant, world->norms, KRY_F64, 2, state->norms, 1e-12 * creal(state->norms[0] + state->norms[1]));
  expect_scalar(variant, world->second_norms, KRY_F64, 2, state->second_norms,
                1e-12 * creal(state->second_norms[0] + state->second_norms[1]));
  expect_scalar(variant, world->found, KRY_INT, 2, state->found, 0);
  assert_int_equal(read_real(variant, world->flag), state->flag);
  assert_int_equal(read_real(variant, world->host_calls), state->host_calls);
  for (int space = 0; space < SPACES; space++) {
    for (int v = 0; v < VECTORS; v++) expect_vector(variant, world->vectors[space][v], state->vectors[space][v], 0);
    for (int v = 0; v < VECTORS; v++) kry_vec_destroy(world->vectors[space][v]);
    for (int from = 0; from < SPACES; from++) kry_mat_destroy(world->matrices[space][from]);
    for (int from = 0; from < SPACES; from++) kry_scatter_destroy(world->scatters[from][space]);
    kry_coo_destroy(world->assemblies[space]);
    kry_layout_destroy(world->ghosted[space]);
  }
  for (int k = 0; k < CONTEXTS; k++) OK(kry_context_join(parent, world->contexts[k]));
}
