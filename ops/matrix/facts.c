// What one pass over a matrix's entries on the host finds.
//
// Symmetry is tested without moving any: each entry adds a 64-bit hash of its place and value, and its mirror image
// takes the same hash away. An unsymmetric matrix passes with a chance of about 2^-64.
#include <string.h>

#include "ops/matrix/matrix.h"
#include "runtime/core/common.h"
#include "runtime/core/squares.h"
#include "runtime/cpu/team.h"

enum { ASYMMETRY, NON_HERMITICITY, NOT_POSITIVE, COUNTS };

typedef struct {
  alignas(128) uint64_t counts[COUNTS]; // apart from other threads'
  double squares[SQUARES_SUMS];
} Tally;

typedef struct {
  kry_mat A;
  kry_array values;
  Tally of_part[MAX_THREADS];
} Survey;

static uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD1B54A32D192ED03U;
  bits = (bits ^ bits >> 29) * 0xAEF17502108EF2D9U;
  return bits ^ bits >> 32;
}

static uint64_t with_part(uint64_t hash, double part) {
  uint64_t bits = 0;
  if (part != 0) memcpy(&bits, &part, sizeof bits); // -0 equals 0
  return scramble(hash + bits);
}

static void note_off_diagonal(int64_t row, int64_t column, Value value, Tally *tally) {
  if (!value_is_true(value)) return;
  uint64_t sign = row < column ? 1 : UINT64_MAX;
  uint64_t hash = with_part(scramble(scramble(min64(row, column) + 1) + max64(row, column)), value.re);
  tally->counts[ASYMMETRY] += sign * (value.im == 0 ? hash : with_part(hash, value.im));
  tally->counts[NON_HERMITICITY] +=
      sign * (value.im == 0 ? hash : with_part(hash, row < column ? value.im : -value.im));
}

static void survey_row(void *argument, int part, int local_row, int length, const Entry *entries) {
  Survey *survey = argument;
  Tally *tally = &survey->of_part[part];
  int64_t row = kry_layout_first_row(survey->A->rows) + local_row;
  Value diagonal = value_real(0);
  for (const Entry *entry = entries; entry < entries + length; entry++) {
    Value value = value_load(survey->values.data, entry->position, survey->values.type);
    squares_add(tally->squares, value.re);
    if (value.im != 0) squares_add(tally->squares, value.im);
    if (entry->column == row)
      diagonal = value;
    else
      note_off_diagonal(row, entry->column, value, tally);
  }
  if (diagonal.im != 0) tally->counts[NON_HERMITICITY] += scramble(row + 1);
  if (row < kry_layout_rows(survey->A->columns)) tally->counts[NOT_POSITIVE] += !(diagonal.re > 0) || diagonal.im != 0;
}

[[nodiscard]] static kry_status survey_own_rows(kry_context ctx, kry_mat A, Tally *all) {
  Survey survey = {A};
  KRY_TRY(kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ, &survey.values, NULL));
  kry_status status = structure_visit(A->structure, survey_row, &survey);
  KRY_TRY(kry_vec_restore_array(ctx, A->values, &survey.values));
  for (const Tally *tally = survey.of_part; tally < survey.of_part + MAX_THREADS; tally++) {
    for (int k = 0; k < COUNTS; k++) all->counts[k] += tally->counts[k];
    for (int k = 0; k < SQUARES_SUMS; k++) all->squares[k] += tally->squares[k];
  }
  return status;
}

kry_status kry_mat_get_facts_sized(kry_context ctx, kry_mat A, kry_mat_facts *facts, size_t size) {
  static const char call[] = "kry_mat_get_facts";
  KRY_TRY(context_check_not_recording(ctx, call));
  KRY_TRY(begin_with(ctx, call, "A", A));
  const Comm *comm = comm_for(ctx, A->rows);
  Tally all = {0};
  KRY_TRY(comm_agree(comm, facts ? survey_own_rows(ctx, A, &all) : missing(call, "facts")));
  KRY_TRY(comm_all_reduce(comm, all.counts, COUNTS, MPI_UINT64_T, MPI_SUM));
  KRY_TRY(comm_all_reduce(comm, all.squares, SQUARES_SUMS, MPI_DOUBLE, MPI_SUM));

  bool is_square = kry_layout_rows(A->rows) == kry_layout_rows(A->columns);
  kry_mat_facts found = {.frobenius_norm = squares_root(all.squares),
                         .is_symmetric = is_square && all.counts[ASYMMETRY] == 0,
                         .is_hermitian = is_square && all.counts[NON_HERMITICITY] == 0,
                         .has_positive_diagonal = all.counts[NOT_POSITIVE] == 0};
  kry_copy_sized(&found, sizeof found, facts, size);
  return KRY_OK;
}
