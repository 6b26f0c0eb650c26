// A solver's system in another numbering.
#pragma once

#include <kryloom.h>

// Start from {0}. Without an ordering there is none.
typedef struct {
  kry_ordering ordering;
  kry_mat A, P;
  uint64_t pattern_versions[2], versions[2]; // of the user's A and P
} Reordered;

// Collective. The context is not recording.
[[nodiscard]] kry_status reordered_create(kry_context ctx, kry_mat A, kry_mat P, unsigned order, Reordered *reordered);
void reordered_clear(Reordered *reordered);
bool reordered_has_patterns_of(const Reordered *reordered, kry_mat A, kry_mat P);
// Collective. Takes the user's values, if they may be new.
[[nodiscard]] kry_status reordered_refresh(kry_context ctx, kry_mat A, kry_mat P, Reordered *reordered);
