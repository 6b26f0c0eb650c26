// An orthonormal basis of a null space. {0} is an empty one.
#pragma once

#include "ops/solver/workspace.h"

typedef struct {
  kry_vec basis;
  bool is_checked;
} NullSpace;

// Collective, and waits. `vectors` may be NULL. `name` is for messages.
[[nodiscard]] kry_status null_space_create(kry_context ctx, const char *name, kry_vec vectors, kry_layout layout,
                                           kry_type type, NullSpace *space);
// Collective, and waits, until it has been checked. Refuses a space that A, or its adjoint, does not take to about
// zero. An A that is zero or not finite leaves it unchecked.
[[nodiscard]] kry_status null_space_check(kry_context ctx, const char *prefix, kry_mat A, bool of_adjoint,
                                          NullSpace *space);
bool null_space_is_unchecked(const NullSpace *space);
void null_space_clear(NullSpace *space);
// Takes v's part in the space, or in its conjugate, out of it.
void null_space_remove(Workspace *work, const NullSpace *space, bool is_conjugate, kry_vec v);
