// Bases on the CPU. A tensor basis takes one direction at a time, from the last.
#include "ops/element/lanes.h"

enum { CACHE_LINE = 64, LINES_AT_A_TIME = 4, SPARE_ARRAYS = 5 };

// out[a][j][c] = the sum over b of matrix(j, b) in[a][b][c]
typedef struct {
  int outer, inner, from, to;
  const double *matrix;
  int row_step, column_step;
  bool adds;
} Contraction;

static inline void fetch_some(Prefetch *prefetch) {
  if (prefetch->next >= prefetch->end) return;
  for (int line = 0; line < LINES_AT_A_TIME; line++)
    __builtin_prefetch(prefetch->next + (size_t)line * CACHE_LINE, 0, 2);
  prefetch->next += (size_t)LINES_AT_A_TIME * CACHE_LINE;
}

// With `from` as a constant, a line stays in registers.
static inline __attribute__((always_inline)) void contract_lines(int from, Contraction job, const Lanes *in, Lanes *out,
                                                                 Prefetch *prefetch) {
  double matrix[MAX_ALONG][MAX_ALONG];
  for (int j = 0; j < job.to; j++)
    for (int b = 0; b < from; b++) matrix[j][b] = job.matrix[j * job.row_step + b * job.column_step];
  for (int64_t a = 0; a < job.outer; a++) {
    fetch_some(prefetch);
    for (int64_t c = 0; c < job.inner; c++) {
      Lanes line[MAX_ALONG], *result = out + a * job.to * job.inner + c;
#pragma GCC unroll 16
      for (int b = 0; b < from; b++) line[b] = in[(a * from + b) * job.inner + c];
      for (int j = 0; j < job.to; j++, result += job.inner) {
        Lanes sum = matrix[j][0] * line[0];
#pragma GCC unroll 16
        for (int b = 1; b < from; b++) sum += matrix[j][b] * line[b];
        if (job.adds) sum += *result;
        *result = sum;
      }
    }
  }
}

static inline void contract_any(Contraction job, const Lanes *in, Lanes *out) {
  for (int64_t at = 0; at < (int64_t)job.outer * job.to * job.inner; at++) {
    int64_t c = at % job.inner, j = at / job.inner % job.to, a = at / job.inner / job.to;
    Lanes sum = {0};
    for (int64_t b = 0; b < job.from; b++)
      sum += job.matrix[j * job.row_step + b * job.column_step] * in[(a * job.from + b) * job.inner + c];
    if (job.adds) sum += out[at];
    out[at] = sum;
  }
}

VECTORISED __attribute__((flatten, optimize("fp-contract=fast"))) static void contract(Contraction job, const Lanes *in,
                                                                                       Lanes *out, Prefetch *prefetch) {
  switch (job.to <= MAX_ALONG ? job.from : 0) {
  case 2:
    return contract_lines(2, job, in, out, prefetch);
  case 3:
    return contract_lines(3, job, in, out, prefetch);
  case 4:
    return contract_lines(4, job, in, out, prefetch);
  case 5:
    return contract_lines(5, job, in, out, prefetch);
  case 6:
    return contract_lines(6, job, in, out, prefetch);
  case 7:
    return contract_lines(7, job, in, out, prefetch);
  case 8:
    return contract_lines(8, job, in, out, prefetch);
  case 9:
    return contract_lines(9, job, in, out, prefetch);
  case 10:
    return contract_lines(10, job, in, out, prefetch);
  default:
    return contract_any(job, in, out);
  }
}

static int power(int base, int exponent) {
  return exponent == 0 ? 1 : base * power(base, exponent - 1);
}

static int64_t array_size(kry_basis basis) {
  return basis->is_tensor ? power((int)max64(basis->rows, basis->columns), basis->dimension) : 0;
}

int64_t basis_room(kry_basis basis) {
  return SPARE_ARRAYS * array_size(basis);
}

// The directions after this one are at the points, and those before it at the nodes.
static Contraction along(kry_basis basis, int direction, bool differentiates, bool is_transposed) {
  const double *matrix =
      basis->is_uniform ? basis->values : basis->values + (size_t)direction * basis_matrix_size(basis);
  if (differentiates)
    matrix = basis->derivatives + (size_t)(basis->is_tensor ? 0 : direction) * basis_matrix_size(basis);
  int outer = basis->is_tensor ? power(basis->rows, basis->dimension - 1 - direction) : 1;
  int inner = basis->is_tensor ? power(basis->columns, direction) : 1;
  if (is_transposed) return (Contraction){outer, inner, basis->rows, basis->columns, matrix, 1, basis->columns};
  return (Contraction){outer, inner, basis->columns, basis->rows, matrix, basis->columns, 1};
}

static bool goes_by_directions(kry_basis basis) {
  return basis->is_tensor && !basis->is_collocated;
}

// Through the values of the directions from `direction` down. It uses two arrays of room.
static void interpolate(kry_basis basis, int direction, const Lanes *in, Lanes *out, Lanes *room, Prefetch *prefetch) {
  for (; direction >= 0; direction--) {
    Lanes *next = direction == 0 ? out : room + direction % 2 * array_size(basis);
    contract(along(basis, direction, false, false), in, next, prefetch);
    in = next;
  }
}

// The reverse, up to `last`. Returns where the result is: `out`, unless there was nothing to do.
static const Lanes *interpolate_back(kry_basis basis, int last, const Lanes *in, Lanes *out, Lanes *room,
                                     Prefetch *prefetch) {
  for (int direction = 0; direction <= last; direction++) {
    Lanes *next = direction == last ? out : room + direction % 2 * array_size(basis);
    contract(along(basis, direction, false, true), in, next, prefetch);
    in = next;
  }
  return in;
}

void lanes_evaluate(const KernelField *field, const Lanes *at_nodes, Lanes *at_points, int64_t spacing, Lanes *room,
                    Prefetch *prefetch) {
  kry_basis basis = field->basis;
  if (field->evaluation == KRY_EVALUATE_VALUES) {
    interpolate(basis, basis->is_tensor ? basis->dimension - 1 : 0, at_nodes, at_points, room, prefetch);
    return;
  }
  const Lanes *values = at_nodes;
  Lanes *slopes = room + 2 * array_size(basis);
  for (int direction = basis->dimension - 1; direction >= 0; direction--) {
    bool is_done = direction == 0 || !goes_by_directions(basis);
    contract(along(basis, direction, true, false), values, is_done ? at_points + direction * spacing : slopes,
             prefetch);
    if (is_done) continue;
    interpolate(basis, direction - 1, slopes, at_points + direction * spacing, room, prefetch);
    Lanes *next = room + (3 + direction % 2) * array_size(basis);
    contract(along(basis, direction, false, false), values, next, prefetch);
    values = next;
  }
}

void lanes_evaluate_transpose(const KernelField *field, const Lanes *at_points, int64_t spacing, Lanes *at_nodes,
                              Lanes *room, Prefetch *prefetch) {
  kry_basis basis = field->basis;
  if (field->evaluation == KRY_EVALUATE_VALUES) {
    interpolate_back(basis, basis->is_tensor ? basis->dimension - 1 : 0, at_points, at_nodes, room, prefetch);
    return;
  }
  const Lanes *sum = NULL;
  for (int direction = 0; direction < basis->dimension; direction++) {
    const Lanes *slopes = at_points + direction * spacing;
    bool ends_at_nodes = direction == basis->dimension - 1 || !goes_by_directions(basis);
    Lanes *next = ends_at_nodes ? at_nodes : room + (3 + direction % 2) * array_size(basis);
    if (sum && goes_by_directions(basis)) {
      contract(along(basis, direction, false, true), sum, next, prefetch);
      slopes = interpolate_back(basis, direction - 1, slopes, room + 2 * array_size(basis), room, prefetch);
    }
    Contraction job = along(basis, direction, true, true);
    job.adds = sum != NULL;
    contract(job, slopes, next, prefetch);
    sum = next;
  }
}
