// A rank's entries in the order of a file, and then as sorted rows. At most it takes twice the memory of those rows.
#pragma once

#include <kryloom/types.h>

// Start from {.type, .is_narrow}, and free it also after a failure.
typedef struct {
  kry_type type;
  bool is_narrow; // the columns have 32 bits; otherwise they are below 2^56
  int64_t count, capacity;
  int32_t *row_of; // local; gone after sorting
  void *column_of, *values;
  int64_t *start; // of each row, after sorting
} Triplets;

// Only saves time, and takes no memory until it is used.
bool triplets_reserve(Triplets *triplets, int64_t capacity);
// It has the form of a Sink's function.
[[nodiscard]] kry_status triplets_add(void *argument, int64_t row, int64_t column, double re, double im);
// Entries in one place keep their order, so their sum is the same on any number of ranks.
[[nodiscard]] kry_status triplets_sort(Triplets *triplets, int64_t rows);
void triplets_free(const Triplets *triplets);
