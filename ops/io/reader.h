// The entries of a file in either format. It needs no context.
#pragma once

#include <kryloom/io.h>

#include "ops/io/input.h"
#include "runtime/core/value.h"

typedef enum { FIELD_REAL, FIELD_INTEGER, FIELD_COMPLEX, FIELD_PATTERN } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;

typedef struct {
  Input input;
  kry_file_info info;
  double largest; // part of any value that has been read
  // Of Matrix Market.
  Field field;
  Symmetry symmetry;
  // Of PETSc binary.
  int64_t body;         // the offset after the header
  bool is_type_assumed; // f64, which may be c32
} Reader;

// Where entries go. Indices count from 0.
typedef struct {
  kry_type type; // that the values must fit
  int64_t first_row, end_row;
  kry_status (*take)(void *argument, int64_t local_row, int64_t column, double re, double im);
  void *argument;
} Sink;

// Reads the header. Close the input also when this fails.
[[nodiscard]] kry_status reader_open(const char *path, kry_load_options options, Reader *reader);
// Gives the sink every entry of its rows, with symmetry expanded. The values of other rows may go unchecked.
[[nodiscard]] kry_status reader_read(Reader *reader, const Sink *sink);

// For the formats.
static inline bool sink_has_row(const Sink *sink, int64_t row) {
  return row >= sink->first_row && row < sink->end_row;
}

[[nodiscard]] static inline kry_status sink_offer(const Sink *sink, int64_t row, int64_t column, Value value) {
  if (!sink_has_row(sink, row)) return KRY_OK;
  return sink->take(sink->argument, row - sink->first_row, column, value.re, value.im);
}

static inline bool overflows(double number, kry_type type) {
  return type == KRY_F32 || type == KRY_C32 ? isinf((float)number) : isinf(number);
}

// Without fmax, which is a call.
static inline double larger_part(double largest, Value value) {
  double part = fabs(value.re) > fabs(value.im) ? fabs(value.re) : fabs(value.im);
  return part > largest ? part : largest;
}
