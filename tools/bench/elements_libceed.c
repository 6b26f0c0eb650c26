// The bake-off problems beside libCEED's, which are built here from its own parts, whole on every rank.
//
//   bench_elements_libceed compare   prints each problem's greatest difference over its greatest entry
//   bench_elements_libceed time      prints a row of a table for bp3 at degrees 4 and 6
#include <ceed.h>
#include <math.h>
#include <string.h>

#include "tools/bench/timing.h"

enum { ROUNDS = 9 };

typedef struct {
  int number, m, degree;
} Case;

typedef struct {
  Ceed ceed;
  CeedOperator apply;
  CeedVector x, y;
} Peer;

static int components_of(Case problem) {
  return problem.number % 2 ? 1 : 3;
}

static bool is_fixed(Case problem, int64_t row) {
  int64_t last = (int64_t)problem.m * problem.degree, node = row / components_of(problem);
  for (int d = 0; d < 3 && problem.number > 2; d++, node /= last + 1)
    if (node % (last + 1) % last == 0) return true;
  return false;
}

static CeedElemRestriction restrict_box(Ceed ceed, int m, int degree, int components) {
  int along = degree + 1, nodes = along * along * along, side = m * degree + 1, elements = m * m * m;
  CeedInt *offsets = must_allocate((size_t)elements * nodes, sizeof *offsets);
  for (int e = 0; e < elements; e++) {
    for (int n = 0; n < nodes; n++) {
      int x = e % m * degree + n % along, y = e / m % m * degree + n / along % along;
      int z = e / m / m * degree + n / along / along;
      offsets[e * nodes + n] = ((z * side + y) * side + x) * components;
    }
  }
  CeedElemRestriction restriction;
  CeedElemRestrictionCreate(ceed, elements, nodes, components, 1, (CeedSize)side * side * side * components,
                            CEED_MEM_HOST, CEED_COPY_VALUES, offsets, &restriction);
  free(offsets);
  return restriction;
}

// The gallery's mesh, of degree 2.
static CeedVector place_nodes(Ceed ceed, int m) {
  int side = 2 * m + 1, nodes = side * side * side;
  CeedVector coordinates;
  double *values;
  CeedVectorCreate(ceed, 3LL * nodes, &coordinates);
  CeedVectorGetArrayWrite(coordinates, CEED_MEM_HOST, &values);
  for (int node = 0; node < nodes; node++) {
    const int place[] = {node % side, node / side % side, node / side / side};
    for (int d = 0; d < 3; d++) {
      double own = place[d] / (side - 1.0);
      values[3 * node + d] = own + 0.3 * own * (1 - own) * cos(M_PI * place[(d + 1) % 3] / (side - 1.0));
    }
  }
  CeedVectorRestoreArray(coordinates, &values);
  return coordinates;
}

static CeedOperator operator_named(Ceed ceed, const char *name) {
  CeedQFunction function;
  CeedOperator made;
  CeedQFunctionCreateInteriorByName(ceed, name, &function);
  CeedOperatorCreate(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, &made);
  CeedQFunctionDestroy(&function);
  return made;
}

static CeedBasis basis_for(Ceed ceed, Case problem, int degree, int components) {
  bool is_collocated = problem.number >= 5;
  CeedBasis basis;
  CeedBasisCreateTensorH1Lagrange(ceed, 3, components, degree + 1, problem.degree + (is_collocated ? 1 : 2),
                                  is_collocated ? CEED_GAUSS_LOBATTO : CEED_GAUSS, &basis);
  return basis;
}

static void store_geometry(Ceed ceed, Case problem, CeedOperator apply) {
  CeedBasis basis = basis_for(ceed, problem, 2, 3);
  CeedElemRestriction of_nodes = restrict_box(ceed, problem.m, 2, 3), of_points;
  CeedVector coordinates = place_nodes(ceed, problem.m), geometry;
  CeedInt points, elements = problem.m * problem.m * problem.m, components = problem.number <= 2 ? 1 : 6;
  CeedBasisGetNumQuadraturePoints(basis, &points);
  CeedElemRestrictionCreateStrided(ceed, elements, points, components, (CeedSize)elements * points * components,
                                   CEED_STRIDES_BACKEND, &of_points);
  CeedElemRestrictionCreateVector(of_points, &geometry, NULL);
  CeedOperator build = operator_named(ceed, problem.number <= 2 ? "Mass3DBuild" : "Poisson3DBuild");
  CeedOperatorSetField(build, "dx", of_nodes, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(build, "weights", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE);
  CeedOperatorSetField(build, "qdata", of_points, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE);
  CeedOperatorApply(build, coordinates, geometry, CEED_REQUEST_IMMEDIATE);
  CeedOperatorSetField(apply, "qdata", of_points, CEED_BASIS_NONE, geometry);
  CeedOperatorDestroy(&build);
  CeedVectorDestroy(&geometry);
  CeedVectorDestroy(&coordinates);
  CeedElemRestrictionDestroy(&of_points);
  CeedElemRestrictionDestroy(&of_nodes);
  CeedBasisDestroy(&basis);
}

static double entry_of_x(int64_t row) {
  return sin((double)row * 0.7);
}

// libCEED has no fixed rows, so x is 0 in them. It ends the program on an error.
static Peer create_peer(const char *resource, Case problem) {
  static const char *const names[] = {"MassApply", "Vector3MassApply", "Poisson3DApply", "Vector3Poisson3DApply"};
  Peer peer;
  CeedInit(resource, &peer.ceed);
  peer.apply = operator_named(peer.ceed, names[problem.number - (problem.number > 4 ? 3 : 1)]);
  store_geometry(peer.ceed, problem, peer.apply);
  CeedBasis basis = basis_for(peer.ceed, problem, problem.degree, components_of(problem));
  CeedElemRestriction restriction = restrict_box(peer.ceed, problem.m, problem.degree, components_of(problem));
  CeedOperatorSetField(peer.apply, problem.number <= 2 ? "u" : "du", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(peer.apply, problem.number <= 2 ? "v" : "dv", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedElemRestrictionCreateVector(restriction, &peer.x, NULL);
  CeedElemRestrictionCreateVector(restriction, &peer.y, NULL);
  CeedElemRestrictionDestroy(&restriction);
  CeedBasisDestroy(&basis);
  double *x;
  CeedVectorGetArrayWrite(peer.x, CEED_MEM_HOST, &x);
  for (int64_t row = 0, rows = kry_bake_off_rows(problem.number, problem.m, problem.degree); row < rows; row++)
    x[row] = is_fixed(problem, row) ? 0 : entry_of_x(row);
  CeedVectorRestoreArray(peer.x, &x);
  return peer;
}

static void destroy_peer(Peer *peer) {
  CeedVectorDestroy(&peer->x);
  CeedVectorDestroy(&peer->y);
  CeedOperatorDestroy(&peer->apply);
  CeedDestroy(&peer->ceed);
}

typedef struct {
  double ours, theirs; // the median seconds of a product
  double difference;
} Comparison;

static double difference_from(kry_context ctx, Case problem, const Peer *peer, kry_vec y, double *room) {
  int64_t first = kry_layout_first_row(kry_vec_layout(y));
  const double *theirs;
  double greatest[2] = {0};
  must(kry_vec_get_values(ctx, y, room));
  CeedVectorGetArrayRead(peer->y, CEED_MEM_HOST, &theirs);
  for (int64_t row = first; row < first + kry_layout_local_rows(kry_vec_layout(y)); row++) {
    double expected = is_fixed(problem, row) ? entry_of_x(row) : theirs[row];
    greatest[0] = isfinite(room[row - first]) ? fmax(greatest[0], fabs(room[row - first] - expected)) : INFINITY;
    greatest[1] = fmax(greatest[1], fabs(theirs[row]));
  }
  CeedVectorRestoreArrayRead(peer->y, &theirs);
  MPI_Allreduce(MPI_IN_PLACE, greatest, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return greatest[0] / greatest[1];
}

static Comparison compare(kry_context ctx, const char *resource, Case problem, int rounds) {
  Peer peer = create_peer(resource, problem);
  kry_mat A;
  kry_vec x, y;
  must(kry_mat_create_bake_off(ctx, problem.number, problem.m, problem.degree, KRY_F64, &A));
  kry_layout layout = kry_mat_row_layout(A);
  must(kry_vec_create(ctx, layout, KRY_F64, 1, &x));
  must(kry_vec_duplicate(ctx, x, &y));
  double *values = must_allocate(kry_layout_local_rows(layout), sizeof *values), ours[ROUNDS], theirs[ROUNDS];
  for (int64_t row = 0; row < kry_layout_local_rows(layout); row++)
    values[row] = entry_of_x(kry_layout_first_row(layout) + row);
  must(kry_vec_set_values(ctx, values, x));
  for (int round = 0; round < rounds; round++) {
    double began = seconds_on(CLOCK_MONOTONIC);
    must(kry_mat_mult(ctx, A, x, y));
    must(kry_context_synchronize(ctx));
    ours[round] = seconds_on(CLOCK_MONOTONIC) - began;
    CeedOperatorApply(peer.apply, peer.x, peer.y, CEED_REQUEST_IMMEDIATE);
    theirs[round] = seconds_on(CLOCK_MONOTONIC) - began - ours[round];
  }
  Comparison result = {median(rounds, ours), median(rounds, theirs), difference_from(ctx, problem, &peer, y, values)};
  free(values);
  kry_vec_destroy(x);
  kry_vec_destroy(y);
  kry_mat_destroy(A);
  destroy_peer(&peer);
  return result;
}

// Those that the package on PyPI has.
static const char *const resources[] = {"/cpu/self/ref/serial",  "/cpu/self/ref/blocked", "/cpu/self/opt/serial",
                                        "/cpu/self/opt/blocked", "/cpu/self/avx/serial",  "/cpu/self/avx/blocked"};

static void time_back_ends(kry_context ctx, Case problem) {
  Comparison best = {.theirs = INFINITY};
  const char *best_name = "";
  for (int k = 0; k < LENGTH(resources); k++) {
    Comparison result = compare(ctx, resources[k], problem, ROUNDS);
    if (result.theirs >= best.theirs) continue;
    best = result;
    best_name = resources[k];
  }
  printf("| %d | %lld | %.1f | %.1f | %s | %.2f | %.0e |\n", problem.degree,
         (long long)kry_bake_off_rows(problem.number, problem.m, problem.degree), 1e3 * best.ours, 1e3 * best.theirs,
         best_name, best.theirs / best.ours, best.difference);
}

int main(int argc, char **argv) {
  static const Case timed[] = {{3, 8, 4}, {3, 24, 4}, {3, 6, 6}, {3, 16, 6}};
  kry_context ctx;
  int threading;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  bool times = argc > 1 && strcmp(argv[1], "time") == 0;
  for (int k = 0; k < LENGTH(timed) && times; k++) time_back_ends(ctx, timed[k]);
  for (int k = 0; k < 12 && !times; k++) {
    double difference = compare(ctx, "/cpu/self/ref/serial", (Case){1 + k / 2, 3, k % 2 ? 4 : 1}, 1).difference;
    if (kry_context_rank(ctx) == 0) printf("%.3g\n", difference);
  }
  must(kry_finalize(ctx));
  return MPI_Finalize();
}
