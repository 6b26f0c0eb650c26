// Kryloom's objects as PETSc's.
#pragma once

#include <petscmat.h>

#include "tools/bench/sparse_cases.h"

typedef struct {
  Mat A;
  Vec x, y;
} Peer;

void check(PetscErrorCode code);
// With x as the product's.
Peer copy_to_petsc(const Product *product, kry_csr csr, const char *format);
void destroy_peer(Peer *peer);
// By the true residual of A y = x, since PETSc trusts its estimate.
bool peer_has_converged(const Peer *peer, double rtol);
// A Job's `finish` for work that has ended on this rank.
void meet(void *unused);
// One by one, so that both sides meet the same disturbances. Gives each one's median.
void time_in_turns(const Job jobs[2], int turns, double microseconds[2]);
