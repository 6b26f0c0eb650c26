// A matrix that is made from another when it is first needed, and follows its values and its pattern.
#pragma once

#include <kryloom.h>

typedef enum { MIRROR_TRANSPOSE, MIRROR_ADJOINT, MIRROR_FOLDED, MIRROR_SINGLE, MIRROR_DOUBLE } MirrorKind;

typedef struct {
  kry_mat matrix;
  uint64_t version, pattern_version;
} Mirror;

// Collective. `aside` is not recording. The source must stay the same object, and alive, until mirror_clear.
[[nodiscard]] kry_status mirror_update(kry_context ctx, kry_context aside, MirrorKind kind, kry_mat source,
                                       Mirror *mirror);
void mirror_clear(Mirror *mirror);

uint64_t pattern_version(kry_mat A);
