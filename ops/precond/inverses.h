// The inverses of the dense blocks on a matrix's diagonal, which a host task computes, as a matrix.
#pragma once

#include <complex.h>

#include "ops/precond/types.h"

typedef double complex Number;
// In place. The block is stored by rows.
typedef void Inverter(int size, Number *block);

// Start from {0}, and free it also after a failure.
typedef struct {
  int64_t size;
  Inverter *invert;
  kry_mat inverse;
  kry_scatter gather; // from this rank's values of the source, into the blocks
  kry_vec blocks, wide;
} Inverses;

// Collective over P, whose layouts the inverse gets. The blocks are those of this rank's rows of `from`, which is P or
// a private matrix with P's numbering. The caller has set `size` and `invert`.
[[nodiscard]] kry_status inverses_create(kry_context ctx, kry_mat P, kry_mat from, Inverses *inverses);
[[nodiscard]] kry_status inverses_refresh(kry_context ctx, kry_mat from, const Inverses *inverses);
void inverses_free(const Inverses *inverses);
