#include "tools/bench/petsc_peer.h"

void check(PetscErrorCode code) {
  if (code) must(kry_error(KRY_ERR_RUNTIME, "PETSc failed with %d", (int)code));
}

void meet(void *unused) {
  MPI_Barrier(MPI_COMM_WORLD);
}

void time_in_turns(const Job jobs[2], int turns, double microseconds[2]) {
  double *times[] = {must_allocate(turns, sizeof(double)), must_allocate(turns, sizeof(double))};
  for (int turn = 0; turn < turns; turn++) {
    for (int side = 0; side < 2; side++) {
      double began = seconds_on(CLOCK_MONOTONIC);
      jobs[side].start(jobs[side].argument);
      jobs[side].finish(jobs[side].argument);
      meet(NULL);
      times[side][turn] = (seconds_on(CLOCK_MONOTONIC) - began) * 1e6;
    }
  }
  for (int side = 0; side < 2; side++) microseconds[side] = median(turns, times[side]);
  free(times[0]);
  free(times[1]);
}

static void preallocate(kry_layout layout, kry_csr csr, Mat A) {
  const int32_t *start = csr.row_start, *column_of = csr.column_of;
  int64_t rows = kry_layout_local_rows(layout), first = kry_layout_first_row(layout);
  PetscInt size = (PetscInt)kry_layout_block_size(layout);
  PetscInt *own = must_allocate(rows, sizeof *own), *other = must_allocate(rows, sizeof *other);
  for (int64_t row = 0; row < rows; row++)
    for (int at = start[row]; at < start[row + 1]; at++)
      (column_of[at] >= first && column_of[at] < first + rows ? own : other)[row]++;
  check(MatSeqSELLSetPreallocation(A, 0, own));
  check(MatMPISELLSetPreallocation(A, 0, own, 0, other));
  for (int64_t block_row = 0; block_row < rows / size; block_row++) {
    own[block_row] = own[block_row * size] / size;
    other[block_row] = other[block_row * size] / size;
  }
  check(MatXAIJSetPreallocation(A, size, own, other, NULL, NULL));
  free(own);
  free(other);
}

// MatConvert takes quadratic time for some formats.
Peer copy_to_petsc(const Product *product, kry_csr csr, const char *format) {
  kry_layout layout = kry_mat_row_layout(product->A);
  PetscInt rows = (PetscInt)kry_layout_local_rows(layout), first = (PetscInt)kry_layout_first_row(layout);
  const int32_t *start = csr.row_start;
  Peer peer;
  check(MatCreate(PETSC_COMM_WORLD, &peer.A));
  check(MatSetSizes(peer.A, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetBlockSize(peer.A, (PetscInt)kry_layout_block_size(layout)));
  check(MatSetType(peer.A, format));
  preallocate(layout, csr, peer.A);
  for (PetscInt row = 0; row < rows; row++)
    check(MatSetValues(peer.A, 1, &(PetscInt){first + row}, start[row + 1] - start[row],
                       (const PetscInt *)csr.column_of + start[row], (const double *)csr.values + start[row],
                       INSERT_VALUES));
  check(MatAssemblyBegin(peer.A, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(peer.A, MAT_FINAL_ASSEMBLY));
  check(MatCreateVecs(peer.A, &peer.x, &peer.y));
  PetscScalar *entries;
  check(VecGetArray(peer.x, &entries));
  must(kry_vec_get_values(product->ctx, product->x, entries));
  check(VecRestoreArray(peer.x, &entries));
  return peer;
}

void destroy_peer(Peer *peer) {
  check(MatDestroy(&peer->A));
  check(VecDestroy(&peer->x));
  check(VecDestroy(&peer->y));
}

bool peer_has_converged(const Peer *peer, double rtol) {
  Vec r;
  double norm, rhs_norm;
  check(VecDuplicate(peer->x, &r));
  check(MatResidual(peer->A, peer->x, peer->y, r));
  check(VecNorm(r, NORM_2, &norm));
  check(VecNorm(peer->x, NORM_2, &rhs_norm));
  check(VecDestroy(&r));
  return norm <= rtol * rhs_norm;
}
