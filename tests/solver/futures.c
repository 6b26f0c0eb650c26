// Solves that are in flight: polling, cancelling, several at once, and what hides their messages.
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "tests/solver/systems.h"
#include "tests/support/gate.h"
#include "tests/support/late_messages.h"

static System make_poisson(const Variant *variant, int side, const char *options) {
  System system = {.A = make_gallery(variant, "poisson7", side)};
  system.solver = make_solver_with(variant, system.A, "%s", options);
  system.b = make_vector(variant, kry_mat_row_layout(system.A), 1, NULL);
  system.x = make_vector(variant, kry_mat_row_layout(system.A), 1, NULL);
  OK(kry_vec_set(variant->ctx, kry_real(1), system.b));
  return system;
}

// Without MPI_THREAD_MULTIPLE a distributed solve has ended when its call returns.
static void need_futures(const Variant *variant) {
  if (variant->ranks > 1 && getenv("KRY_TEST_FUNNELLED")) skip_because("calls that communicate do not return early");
}

static void pause_briefly(void) {
  nanosleep(&(struct timespec){0, 20000000}, NULL);
}

static void polling_does_not_wait(const Variant *variant) {
  need_futures(variant);
  System system = make_poisson(variant, 4, "-ksp_rtol 1e-5");
  sem_t gate;
  bool has_ended = true;
  kry_solve_handle started = NULL;
  kry_solve_result result;
  OK(kry_solver_set_up(system.solver));
  gate_close(variant->ctx, system.b, &gate);
  OK(kry_solve(variant->ctx, system.solver, system.b, system.x, &started));
  OK(kry_solve_poll(started, &has_ended));
  pause_briefly();
  OK(kry_solve_poll(started, &has_ended));
  gate_open(&gate);
  assert_false(has_ended);
  for (; !has_ended; pause_briefly()) OK(kry_solve_poll(started, &has_ended));
  OK(kry_solve_wait(started, &result));
  assert_int_equal(result.reason, KRY_CONVERGED_RTOL);
}

// These steps are too short ever to arrive. Only the last rank cancels.
static void cancelling_ends_one_solve_on_all_ranks(const Variant *variant) {
  need_futures(variant);
  System endless =
      make_poisson(variant, 4, "-ksp_type richardson -ksp_richardson_scale 1e-12 -ksp_max_it 1000000000000");
  System next = make_poisson(variant, 4, "-ksp_rtol 1e-5");
  kry_solve_handle started[3] = {0};
  kry_solve_result results[3];
  OK(kry_solver_set_up(endless.solver));
  OK(kry_solver_set_up(next.solver));
  for (int k = 0; k < 2; k++) OK(kry_solve(variant->ctx, endless.solver, endless.b, endless.x, &started[k]));
  OK(kry_solve(variant->ctx, next.solver, next.b, next.x, &started[2]));
  for (int k = 1; k >= 0 && variant->rank == variant->ranks - 1; k--) {
    pause_briefly();
    OK(kry_solve_cancel(started[k]));
  }
  for (int k = 0; k < 3; k++) OK(kry_solve_wait(started[k], &results[k]));
  assert_true(results[0].reason == KRY_DIVERGED_USER && results[0].residual_norm <= results[0].rhs_norm);
  assert_true(results[1].reason == KRY_DIVERGED_USER && results[1].iterations == 0);
  assert_int_equal(results[2].reason, KRY_CONVERGED_RTOL);
  int64_t counts[] = {results[0].iterations, -results[0].iterations};
  MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  assert_int_equal(counts[0], -counts[1]);
}

static void a_recorded_solve_is_cancelled_with_its_graph(const Variant *variant) {
  need_futures(variant);
  System endless =
      make_poisson(variant, 4, "-ksp_type richardson -ksp_richardson_scale 1e-12 -ksp_max_it 1000000000000");
  kry_solve_handle started = NULL;
  kry_solve_result result;
  kry_graph graph = NULL;
  kry_ticket ticket = 0;
  OK(kry_graph_begin(variant->ctx));
  OK(kry_solve(variant->ctx, endless.solver, endless.b, endless.x, &started));
  OK(kry_graph_end(variant->ctx, &graph));
  OK(kry_graph_launch_with_ticket(variant->ctx, graph, &ticket));
  kry_graph_destroy(graph);
  REFUSED(KRY_ERR_STATE, "with its graph", kry_solve_cancel(started));
  pause_briefly();
  kry_cancel(ticket);
  OK(kry_solve_wait(started, &result));
  assert_int_equal(result.reason, KRY_DIVERGED_USER);
}

static void a_solve_that_has_not_run_has_no_result(const Variant *variant) {
  System system = make_poisson(variant, 4, "-ksp_max_it 1");
  kry_solve_handle early = NULL, late = NULL;
  kry_solve_result result;
  for (int iterations = 0; iterations < 2; iterations++) {
    OK(kry_loop_begin(variant->ctx, iterations));
    OK(kry_solve(variant->ctx, system.solver, system.b, system.x, &early));
    OK(kry_solve(variant->ctx, system.solver, system.b, system.x, &late));
    REFUSED(KRY_ERR_STATE, "has not run", kry_solve_wait(early, &result));
    REFUSED(KRY_ERR_STATE, "has not run", kry_solve_get_column(late, 0, &result));
    OK(kry_loop_end(variant->ctx));
    assert_int_equal(kry_solve_wait(late, &result), iterations ? KRY_OK : KRY_ERR_STATE);
  }
  assert_int_equal(result.reason, KRY_DIVERGED_ITS);
}

static void repeat_forked_solves(const Variant *variant, long rounds) {
  System systems[] = {make_poisson(variant, 3, "-ksp_type pipecg -ksp_rtol 1e-4"),
                      make_poisson(variant, 4, "-ksp_type pgmres -ksp_rtol 1e-4")};
  kry_solve_result alone[] = {solve(variant, systems[0]), solve(variant, systems[1])};
  make_messages_late((Lateness){1e-4, 1e-4, true});
  for (long round = 0; round < rounds; round++) {
    kry_context forks[2] = {0};
    kry_solve_handle started[2] = {0};
    for (int k = 0; k < 2; k++) OK(kry_context_fork(variant->ctx, &forks[k]));
    for (int k = 0; k < 2; k++) OK(kry_solve(forks[k], systems[k].solver, systems[k].b, systems[k].x, &started[k]));
    for (int k = 0; k < 2; k++) {
      kry_solve_result result;
      int which = (int)((k + round + variant->rank) % 2);
      OK(kry_solve_wait(started[which], &result));
      assert_true(result.reason == KRY_CONVERGED_RTOL && result.residual_norm == alone[which].residual_norm);
      OK(kry_context_join(variant->ctx, forks[k]));
    }
  }
  OK(kry_context_synchronize(variant->ctx));
  make_messages_late((Lateness){0});
}

// Only MPI's messages can be delayed.
static void forked_solves_finish_under_random_delays(const Variant *variant) {
  const char *given = getenv("KRY_TEST_ROUNDS");
  long rounds = given ? strtol(given, NULL, 10) : 30, late_before = late_messages();
  Variant sending = variant_with(variant, "-kry_shared_memory", "off");
  repeat_forked_solves(&sending, rounds);
  destroy_objects();
  OK(kry_finalize(sending.ctx));
  assert_true(late_messages() > late_before + rounds);
  repeat_forked_solves(variant, rounds);
}

static void pipelined_methods_hide_their_messages(const Variant *variant) {
  const struct {
    const char *options;
    int reductions, hidden, products;
  } methods[] = {{"-ksp_type cg", 2, 0, 1},
                 {"-ksp_type gmres", 3, 0, 1},
                 {"-ksp_type pipecg", 1, 1, 1},
                 {"-ksp_type pipecg -pc_type none", 1, 1, 1},
                 {"-ksp_type groppcg", 2, 1, 1},
                 {"-ksp_type groppcg -pc_type icc", 2, 2, 1},
                 {"-ksp_type pgmres", 1, 1, 1},
                 {"-ksp_type pipebcgs", 2, 2, 2},
                 {"-ksp_type pipebcgs -pc_type ilu", 2, 2, 2}};
  for (int m = 0; m < LENGTH(methods); m++) {
    System system = make_poisson(variant, 12, methods[m].options);
    kry_plan_info info;
    OK(kry_solver_set_tolerances(system.solver, 1e-8, 0, 100));
    assert_true(solve(variant, system).reason > 0);
    OK(kry_solver_get_plan_info(system.solver, &info));
    assert_int_equal(info.reductions, methods[m].reductions);
    assert_int_equal(info.overlapped_reductions, methods[m].hidden);
    assert_int_equal(info.overlapped_exchanges, methods[m].products);
  }
}

// Large enough for both kinds of strip, and for several threads' parts.
static void overlap_changes_only_the_rounding(const Variant *variant) {
  Variant waiting = variant_with(variant, "-kry_overlap", "off");
  const char *options = "-ksp_type pipebcgs -ksp_max_it 5";
  System plain = make_poisson(&waiting, 30, options);
  kry_plan_info info;
  double residual = solve(&waiting, plain).residual_norm;
  OK(kry_solver_get_plan_info(plain.solver, &info));
  destroy_objects();
  OK(kry_finalize(waiting.ctx));
  assert_true(info.overlapped_reductions == 0 && info.overlapped_exchanges == 0);
  assert_true(fabs(solve(variant, make_poisson(variant, 30, options)).residual_norm / residual - 1) < 1e-9);
  assert_true(fabs(solve(variant, make_poisson(variant, 30, "-ksp_type bcgs -ksp_max_it 5")).residual_norm / residual -
                   1) < 1e-9);
}

const Test future_tests[] = {TEST(polling_does_not_wait, F64_ONLY | FUSED_ONLY),
                             TEST(cancelling_ends_one_solve_on_all_ranks, F64_ONLY),
                             TEST(a_recorded_solve_is_cancelled_with_its_graph, F64_ONLY | FUSED_ONLY),
                             TEST(a_solve_that_has_not_run_has_no_result, F64_ONLY | FUSED_ONLY),
                             TEST(forked_solves_finish_under_random_delays, F64_ONLY | FUSED_ONLY | SEVERAL_RANKS),
                             TEST(pipelined_methods_hide_their_messages, F64_ONLY | FUSED_ONLY | SEVERAL_RANKS),
                             TEST(overlap_changes_only_the_rounding, F64_ONLY | FUSED_ONLY | SEVERAL_RANKS),
                             {0}};
