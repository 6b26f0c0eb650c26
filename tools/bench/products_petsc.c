// One case's product, beside MatMult in each of PETSc's formats for general matrices. The two sides take turns.
#include "tools/bench/petsc_peer.h"

enum { TURNS = 31 };

static void multiply(void *argument) {
  const Peer *peer = argument;
  check(MatMult(peer->A, peer->x, peer->y));
}

int main(int argc, char **argv) {
  if (argc < 2) must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_products_petsc CASE [options]"));
  kry_context ctx;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  check(PetscInitializeNoArguments());
  Product product = prepare_product(ctx, make_case(ctx, argv[1]), 1);
  kry_csr csr = export_rows(ctx, product.A);

  const char *const formats[] = {MATAIJ, MATAIJPERM, MATSELL, MATBAIJ};
  Best best = {0};
  double ours = 0;
  for (int k = 0; k < LENGTH(formats); k++) {
    Peer peer = copy_to_petsc(&product, csr, formats[k]);
    double times[2];
    time_in_turns((Job[]){product_job(&product), {multiply, meet, &peer}}, TURNS, times);
    const PetscScalar *result;
    check(VecGetArrayRead(peer.y, &result));
    enter_peer(&product, formats[k], times[1], result, &best);
    check(VecRestoreArrayRead(peer.y, &result));
    destroy_peer(&peer);
    if (best.way == formats[k]) ours = times[0];
  }
  print_comparison(&product, ours, best);
  check(PetscFinalize());
  must(kry_finalize(ctx));
  MPI_Finalize();
  return 0;
}
