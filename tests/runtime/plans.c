// What the planner makes of a loop. These look at the CUDA plan, which needs no GPU.
#include "tests/support/objects.h"

static kry_plan_info plan_solve(const Variant *variant, const char *method, bool compiles) {
  kry_mat A = make_gallery(variant, "poisson7", 4);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_solver solver = make_solver(variant, A, method, "jacobi", 1e-5);
  OK(kry_graph_begin(variant->ctx));
  OK(kry_solve(variant->ctx, solver, b, x, NULL));
  return end_and_plan(variant, compiles);
}

static void expect_resident(const Variant *variant, kry_plan_info info) {
  assert_int_equal(info.tasks, 0);
  assert_int_equal(info.host_waits == 0, variant->ranks == 1);
  assert_int_equal(info.transfers == 0, variant->ranks == 1);
}

static void built_in_solvers_are_fused(const Variant *variant) {
  kry_plan_info cg = plan_solve(variant, "cg", false), bcgs = plan_solve(variant, "bcgs", false),
                gmres = plan_solve(variant, "gmres", false);
  if (!variant->fuses) {
    assert_true(cg.kernels > 10 && cg.reductions == 3 && cg.tasks >= cg.kernels && cg.host_waits >= cg.tasks);
    return;
  }
  assert_true(cg.kernels == 3 && cg.reductions == 2);
  assert_true(bcgs.kernels <= 6 && bcgs.reductions == 3);
  assert_true(gmres.kernels <= 5 && gmres.reductions == 3);
  expect_resident(variant, cg);
  expect_resident(variant, bcgs);
  expect_resident(variant, gmres);
}

static void the_solvers_kernels_compile(const Variant *variant) {
  need_nvrtc();
  const char *const methods[] = {"cg", "gmres", "bcgs", "pgmres", "chebyshev"};
  // Several ranks cut the same kernels at other places, which one method shows.
  int count = variant->type == KRY_F64 ? LENGTH(methods) : 3;
  if (variant->ranks > 1) count = 1;
  for (int m = 0; m < count; m++) plan_solve(variant, methods[m], true);
  int64_t compiled = kry_count(KRY_COUNT_KERNELS_COMPILED);
  plan_solve(variant, "cg", true);
  assert_int_equal(kry_count(KRY_COUNT_KERNELS_COMPILED), compiled);
}

typedef struct {
  kry_context ctx;
  kry_mat A;
  kry_vec x, r, z, p, q, inverse_diagonal;
  kry_scalar rz, old_rz, pq, alpha, minus_alpha, beta, norm, done;
} Cg;

enum { PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, NORM, TEST_NORM, JACOBI, KEEP_RZ, RZ, BETA, UPDATE_P, CALLS };

// The calls that each must come after.
static const unsigned follows[CALLS] = {[PQ] = 1U << PRODUCT,
                                        [ALPHA] = 1U << PQ,
                                        [UPDATE_X] = 1U << ALPHA,
                                        [NEGATE] = 1U << ALPHA,
                                        [UPDATE_R] = 1U << NEGATE,
                                        [NORM] = 1U << UPDATE_R,
                                        [TEST_NORM] = 1U << NORM,
                                        [JACOBI] = 1U << UPDATE_R,
                                        [RZ] = 1U << JACOBI | 1U << KEEP_RZ,
                                        [BETA] = 1U << RZ,
                                        [UPDATE_P] = 1U << BETA | 1U << UPDATE_X};

static kry_status call(const Cg *cg, int which) {
  switch (which) {
  case PRODUCT:
    return kry_mat_mult(cg->ctx, cg->A, cg->p, cg->q);
  case PQ:
    return kry_vec_dot(cg->ctx, cg->p, cg->q, cg->pq);
  case ALPHA:
    return kry_scalar_div(cg->ctx, cg->rz, cg->pq, cg->alpha);
  case UPDATE_X:
    return kry_vec_axpy(cg->ctx, cg->alpha, cg->p, cg->x);
  case NEGATE:
    return kry_scalar_neg(cg->ctx, cg->alpha, cg->minus_alpha);
  case UPDATE_R:
    return kry_vec_axpy(cg->ctx, cg->minus_alpha, cg->q, cg->r);
  case NORM:
    return kry_vec_norm(cg->ctx, cg->r, cg->norm);
  case TEST_NORM:
    return kry_scalar_less(cg->ctx, cg->norm, kry_real(1e-5), cg->done);
  case JACOBI:
    return kry_vec_pointwise_multiply(cg->ctx, cg->inverse_diagonal, cg->r, cg->z);
  case KEEP_RZ:
    return kry_scalar_copy(cg->ctx, cg->rz, cg->old_rz);
  case RZ:
    return kry_vec_dot(cg->ctx, cg->r, cg->z, cg->rz);
  case BETA:
    return kry_scalar_div(cg->ctx, cg->rz, cg->old_rz, cg->beta);
  default:
    return kry_vec_aypx(cg->ctx, cg->beta, cg->z, cg->p);
  }
}

static Cg make_cg(const Variant *variant) {
  Cg cg = {.ctx = variant->ctx, .A = make_gallery(variant, "poisson7", 4)};
  kry_vec *const vectors[] = {&cg.x, &cg.r, &cg.z, &cg.p, &cg.q, &cg.inverse_diagonal};
  kry_scalar *const scalars[] = {&cg.rz, &cg.old_rz, &cg.pq, &cg.alpha, &cg.minus_alpha, &cg.beta, &cg.norm, &cg.done};
  for (int k = 0; k < LENGTH(vectors); k++) *vectors[k] = make_vector(variant, kry_mat_row_layout(cg.A), 1, NULL);
  for (int k = 0; k < LENGTH(scalars); k++) *scalars[k] = make_scalar(variant, KRY_F64);
  return cg;
}

static void expect_three_kernels(const Variant *variant) {
  OK(kry_loop_end(variant->ctx));
  kry_plan_info info = end_and_plan(variant, false);
  assert_int_equal(info.kernels, 3);
  assert_int_equal(info.reductions, 2);
  expect_resident(variant, info);
}

static void cg_fuses_in_any_order(const Variant *variant) {
  Cg cg = make_cg(variant);
  Random random = {7};
  for (int order = 0; order < 300; order++) {
    note_for_failure("order %d", order);
    OK(kry_graph_begin(cg.ctx));
    OK(kry_loop_begin(cg.ctx, 100));
    for (unsigned made = 0; made != (1U << CALLS) - 1;) {
      int which = random_below(&random, CALLS);
      if ((made >> which & 1) || (follows[which] & ~made)) continue;
      OK(call(&cg, which));
      made |= 1U << which;
    }
    OK(kry_loop_break_if(cg.ctx, cg.done));
    expect_three_kernels(variant);
  }
}

// The loop may start anywhere in the cycle of calls that leaves a pass whole, and test at its top.
static void cg_fuses_in_other_shapes(const Variant *variant) {
  enum { STOP = CALLS };
  const int shapes[][CALLS + 1] = {
      {BETA, UPDATE_P, PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, JACOBI, KEEP_RZ, RZ, NORM, TEST_NORM, STOP},
      {TEST_NORM, STOP, BETA, UPDATE_P, PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, JACOBI, KEEP_RZ, RZ, NORM},
      {NORM, TEST_NORM, BETA, UPDATE_P, PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, JACOBI, KEEP_RZ, RZ, STOP},
      {PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, NORM, JACOBI, KEEP_RZ, RZ, TEST_NORM, STOP, BETA, UPDATE_P},
      {PRODUCT, PQ, ALPHA, UPDATE_X, NEGATE, UPDATE_R, NORM, TEST_NORM, STOP, JACOBI, KEEP_RZ, RZ, BETA, UPDATE_P},
  };
  Cg cg = make_cg(variant);
  cg.minus_alpha = cg.alpha;
  for (int shape = 0; shape < LENGTH(shapes); shape++) {
    note_for_failure("shape %d", shape);
    OK(kry_graph_begin(cg.ctx));
    OK(kry_loop_begin(cg.ctx, 100));
    for (int k = 0; k <= CALLS; k++)
      OK(shapes[shape][k] == STOP ? kry_loop_break_if(cg.ctx, cg.done) : call(&cg, shapes[shape][k]));
    expect_three_kernels(variant);
  }
}

static kry_status do_nothing(const kry_array *arrays, void *argument) {
  return KRY_OK;
}

static void a_host_task_makes_its_loop_stepped(const Variant *variant) {
  Cg cg = make_cg(variant);
  OK(kry_graph_begin(cg.ctx));
  OK(kry_loop_begin(cg.ctx, 100));
  for (int which = 0; which < CALLS; which++) OK(call(&cg, which));
  OK(kry_host_task(cg.ctx, do_nothing, NULL, 0, 1, (kry_access[]){kry_access_vec(KRY_READ, cg.p)}));
  OK(kry_loop_end(cg.ctx));
  kry_plan_info info = end_and_plan(variant, false);
  assert_true(info.tasks > 0 && info.host_waits > 0 && info.transfers > 0);
}

static void independent_groups_fork(const Variant *variant) {
  kry_vec vectors[3];
  kry_scalar norms[3];
  for (int k = 0; k < 3; k++) vectors[k] = make_vector(variant, make_layout(variant, 9 << 2 * k), 1, NULL);
  kry_graph graph = NULL;
  kry_plan_info info;
  OK(kry_graph_begin(variant->ctx));
  for (int k = 0; k < 3; k++) {
    OK(kry_vec_set(variant->ctx, kry_real(1), vectors[k]));
    OK(kry_vec_norm(variant->ctx, vectors[k], norms[k] = make_scalar(variant, KRY_F64)));
  }
  OK(kry_graph_end(variant->ctx, &graph));
  OK(kry_graph_get_plan_info(variant->ctx, graph, KRY_DEVICE_CUDA, &info));
  OK(kry_graph_launch(variant->ctx, graph));
  kry_graph_destroy(graph);
  assert_true(info.kernels == 3 && info.forked == 2);
  for (int k = 0; k < 3; k++) assert_true(read_real(variant, norms[k]) == 3 << k);
}

typedef struct {
  int64_t of[KRY_COUNT_REDUCTIONS + 1];
} Counts;

static Counts count_solve(const Variant *variant, kry_solver solver, kry_vec b, kry_vec x, int64_t iterations) {
  Counts counts;
  OK(kry_solver_set_tolerances(solver, 0, 0, iterations));
  OK(kry_context_synchronize(variant->ctx));
  for (int k = 0; k < LENGTH(counts.of); k++) counts.of[k] = -kry_count(k);
  assert_int_equal(solve_and_wait(variant, solver, b, x).iterations, iterations);
  for (int k = 0; k < LENGTH(counts.of); k++) counts.of[k] += kry_count(k);
  return counts;
}

// What really runs: more iterations add nothing but their reductions, and another size needs no new plan.
static void iterations_cost_no_tasks_or_waits(const Variant *variant) {
  for (int side = 8; side <= 9; side++) {
    kry_mat A = make_gallery(variant, "poisson7", side);
    kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
            x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
    kry_solver solver = make_solver(variant, A, "cg", "jacobi", 0);
    OK(kry_vec_set(variant->ctx, kry_real(1), b));
    // The first also counts the preconditioner's task, which runs on a context of its own.
    OK(kry_solver_set_up(solver));
    Counts first = count_solve(variant, solver, b, x, 10);
    Counts few = count_solve(variant, solver, b, x, 10), many = count_solve(variant, solver, b, x, 40);
    assert_int_equal(many.of[KRY_COUNT_TASKS], few.of[KRY_COUNT_TASKS]);
    assert_int_equal(many.of[KRY_COUNT_CUDA_TASKS] > 0, variant->device == KRY_DEVICE_CUDA);
    assert_int_equal(many.of[KRY_COUNT_REDUCTIONS] - few.of[KRY_COUNT_REDUCTIONS], variant->ranks > 1 ? 2 * 30 : 0);
    if (variant->ranks == 1) assert_int_equal(many.of[KRY_COUNT_CUDA_WAITS], few.of[KRY_COUNT_CUDA_WAITS]);
    if (side == 9) assert_int_equal(first.of[KRY_COUNT_PLANS] + first.of[KRY_COUNT_KERNELS_COMPILED], 0);
    assert_int_equal(count_solve(variant, solver, b, x, 40).of[KRY_COUNT_CUDA_GRAPHS], 0);
  }
}

// With a width that no other test uses, so that the plan is new.
static void a_sequence_is_compiled_when_it_is_seen_again(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 1), 13, NULL);
  for (int sighting = 0; sighting < 2; sighting++) {
    int64_t before = kry_count(KRY_COUNT_CUDA_TASKS);
    OK(kry_vec_set(variant->ctx, kry_real(1), x));
    OK(kry_vec_scale(variant->ctx, kry_real(2), x));
    OK(kry_vec_reciprocal(variant->ctx, x));
    OK(kry_context_synchronize(variant->ctx));
    assert_int_equal(kry_count(KRY_COUNT_CUDA_TASKS) - before, sighting == 0 ? 3 : 1);
  }
}

const Test plan_tests[] = {TEST(built_in_solvers_are_fused, CPU_ONLY),
                           TEST(the_solvers_kernels_compile, CPU_ONLY | FUSED_ONLY | DOUBLES),
                           TEST(cg_fuses_in_any_order, ONCE),
                           TEST(cg_fuses_in_other_shapes, ONCE),
                           TEST(a_host_task_makes_its_loop_stepped, ONCE),
                           TEST(independent_groups_fork, FUSED_ONLY | ONE_RANK),
                           TEST(iterations_cost_no_tasks_or_waits, F64_ONLY | FUSED_ONLY),
                           TEST(a_sequence_is_compiled_when_it_is_seen_again, F64_ONLY | FUSED_ONLY | CUDA_ONLY),
                           {0}};
