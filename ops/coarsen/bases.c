// On each aggregate the modes are Q R. The orthonormal Q is a block of T, and R the coarse modes.
#include <complex.h>
#include <stdlib.h>

#include "ops/coarsen/tentative.h"
#include "runtime/cpu/team.h"

typedef double complex Number;

// A mode of which less than this is left on an aggregate depends on the earlier ones there. Its column is zero.
static constexpr double least_independent_share = 1e-10;

typedef struct {
  int64_t number;
  Number entries[]; // one for each mode
} CoarseRow;

typedef struct {
  const Tentative *tentative;
  kry_array modes;
  int32_t *first_member, *members; // the nodes of each aggregate
  Number *room;                    // for each thread, the largest aggregate's modes
  int64_t room_length;
  void *coarse_rows;
  atomic_bool is_not_finite;
} Fit;

static size_t coarse_row_bytes(int width) {
  return sizeof(CoarseRow) + width * sizeof(Number);
}

static CoarseRow *coarse_row(void *rows, int width, int64_t row) {
  return (CoarseRow *)((char *)rows + row * coarse_row_bytes(width));
}

static Number dot(int64_t length, const Number *x, const Number *y) {
  Number sum = 0;
  for (int64_t k = 0; k < length; k++) sum += conj(x[k]) * y[k];
  return sum;
}

// Gram-Schmidt, twice.
static void orthonormalise(int64_t length, int width, Number *columns, void *R) {
  for (int mode = 0; mode < width; mode++) {
    Number *column = columns + mode * length;
    double whole = sqrt(creal(dot(length, column, column)));
    for (int step = 0; step < 2 * mode; step++) {
      const Number *earlier = columns + step % mode * length;
      Number share = dot(length, earlier, column);
      for (int64_t k = 0; k < length; k++) column[k] -= share * earlier[k];
      coarse_row(R, width, step % mode)->entries[mode] += share;
    }
    double left = sqrt(creal(dot(length, column, column)));
    if (left <= least_independent_share * whole) left = 0;
    for (int64_t k = 0; k < length; k++) column[k] = left > 0 ? column[k] / left : 0;
    coarse_row(R, width, mode)->entries[mode] = left;
  }
}

static void fit_aggregate(Fit *fit, int64_t aggregate, Number *columns) {
  const Tentative *tentative = fit->tentative;
  const int32_t *members = fit->members + fit->first_member[aggregate];
  int width = tentative->width;
  int64_t size = tentative->coarsening->node_rows;
  int64_t length = size * (fit->first_member[aggregate + 1] - fit->first_member[aggregate]);
  for (int64_t k = 0; k < length; k++) {
    int64_t row = members[k / size] * size + k % size;
    for (int mode = 0; mode < width; mode++) {
      Value entry = value_load(fit->modes.data, row + mode * fit->modes.stride, fit->modes.type);
      columns[k + mode * length] = entry.re + entry.im * I;
      if (!value_is_finite(entry)) fit->is_not_finite = true;
    }
  }
  void *R = coarse_row(fit->coarse_rows, width, aggregate * width);
  orthonormalise(length, width, columns, R);
  for (int mode = 0; mode < width; mode++)
    coarse_row(R, width, mode)->number = tentative->first_column + aggregate * width + mode;
  for (int64_t k = 0; k < length; k++) {
    int64_t first = tentative->start[members[k / size] * size + k % size];
    for (int mode = 0; mode < width; mode++) {
      Number entry = columns[k + mode * length];
      value_store(value_complex(creal(entry), cimag(entry)), tentative->values, first + mode,
                  tentative->coarsening->A->type);
    }
  }
}

static void fit_part(void *argument, int part, int parts) {
  Fit *fit = argument;
  int64_t count = fit->tentative->coarsening->aggregates, end = part_start(count, part + 1, parts);
  for (int64_t aggregate = part_start(count, part, parts); aggregate < end; aggregate++)
    fit_aggregate(fit, aggregate, fit->room + part * fit->room_length);
}

[[nodiscard]] static kry_status list_members(const Coarsening *coarsening, Fit *fit) {
  int32_t *first = fit->first_member = allocate(coarsening->aggregates + 1, sizeof *first);
  fit->members = allocate(coarsening->nodes, sizeof(int32_t));
  if (!first || !fit->members) return out_of_memory();
  for (int32_t node = 0; node < coarsening->nodes; node++)
    if (coarsening->aggregate_of[node] != LEFT_OUT) first[coarsening->aggregate_of[node]]++;
  int64_t most = first[0];
  for (int32_t aggregate = 1; aggregate <= coarsening->aggregates; aggregate++) {
    most = max64(most, first[aggregate]);
    first[aggregate] += first[aggregate - 1];
  }
  for (int32_t node = (int32_t)coarsening->nodes - 1; node >= 0; node--)
    if (coarsening->aggregate_of[node] != LEFT_OUT) fit->members[--first[coarsening->aggregate_of[node]]] = node;
  fit->room_length = most * coarsening->node_rows * fit->tentative->width;
  return KRY_OK;
}

[[nodiscard]] static kry_status fit_own_aggregates(kry_context ctx, Fit *fit) {
  const Coarsening *coarsening = fit->tentative->coarsening;
  int width = fit->tentative->width, parts = team_parts_for(coarsening->listing.rows);
  KRY_TRY(list_members(coarsening, fit));
  fit->room = allocate(parts * fit->room_length, sizeof(Number));
  fit->coarse_rows = allocate((size_t)coarsening->aggregates * width, coarse_row_bytes(width));
  if (!fit->room || !fit->coarse_rows) return out_of_memory();
  KRY_TRY(kry_vec_get_array(ctx, coarsening->A->modes, KRY_MEMORY_HOST, KRY_READ, &fit->modes, NULL));
  team_run(parts, fit_part, fit);
  KRY_TRY(kry_vec_restore_array(ctx, coarsening->A->modes, &fit->modes));
  return fit->is_not_finite ? kry_error(KRY_ERR_ARGUMENT, "the near-null space has an entry that is not finite")
                            : KRY_OK;
}

// The rows have arrived in their order.
[[nodiscard]] static kry_status store_coarse(kry_context ctx, const Tentative *tentative, void *rows, kry_vec *coarse) {
  kry_type type = kry_vec_type(tentative->coarsening->A->modes);
  KRY_TRY(vector_create(ctx, "kry_mat_aggregate", tentative->columns, type, tentative->width, ZEROED, coarse));
  Buffer *buffer = (*coarse)->view.buffer;
  buffer->fresh = false;
  for (int64_t row = 0; row < buffer->rows; row++) {
    for (int mode = 0; mode < tentative->width; mode++) {
      Number entry = coarse_row(rows, tentative->width, row)->entries[mode];
      value_store(value_complex(creal(entry), cimag(entry)), buffer->host, row + mode * buffer->stride, type);
    }
  }
  return KRY_OK;
}

kry_status fit_modes(kry_context ctx, const Tentative *tentative, kry_vec *coarse) {
  const Comm *comm = comm_for(ctx, tentative->columns);
  Fit fit = {tentative};
  void *arrived = NULL;
  kry_status status = comm_agree(comm, fit_own_aggregates(ctx, &fit));
  if (status == KRY_OK)
    status = send_to_owners(comm, tentative->columns, (int64_t)tentative->coarsening->aggregates * tentative->width,
                            fit.coarse_rows, coarse_row_bytes(tentative->width), &arrived, &(int){0});
  if (status == KRY_OK) status = comm_agree(comm, store_coarse(ctx, tentative, arrived, coarse));
  free(arrived);
  free(fit.first_member);
  free(fit.members);
  free(fit.room);
  free(fit.coarse_rows);
  return status;
}
