// How vectors join an Arnoldi basis.
#include "ops/solver/methods/arnoldi.h"

static bool orthogonalises_twice(const kry_cycle *cycle) {
  static const char *const refinements[] = {"refine_never", "refine_always", NULL};
  kry_option_name name = kry_prefixed(cycle->prefix, "-ksp_gmres_cgs_refinement_type");
  int refines = true;
  kry_context_refuse(cycle->ctx, kry_options_get_choice(cycle->ctx, name.text, refinements, &refines));
  return refines;
}

// The share of a residual that the others of a block must leave, for it to get vectors of its own in this cycle.
static double deflation_tolerance(const kry_cycle *cycle) {
  static const char *const names[] = {"-ksp_hpddm_deflation_tol", "-ksp_deflation_tol"};
  double tolerance = -1;
  for (int k = 0; k < 2; k++)
    kry_context_refuse(cycle->ctx,
                       kry_options_get_real(cycle->ctx, kry_prefixed(cycle->prefix, names[k]).text, &tolerance));
  if (tolerance >= 0.5)
    kry_context_refuse(cycle->ctx, kry_error(KRY_ERR_ARGUMENT, "-ksp_deflation_tol must be below 0.5"));
  return tolerance < 0 ? pow(precision_of(cycle), 0.75) : tolerance;
}

// If the space has run out the estimate is 0 and the cycle ends, but the basis must stay finite.
static void store_divided(const kry_cycle *cycle, kry_vec w, kry_scalar norm, kry_vec stored) {
  kry_context ctx = cycle->ctx;
  kry_scalar inverse = real_scalar(cycle);
  kry_scalar_div(ctx, kry_real(1), norm, inverse);
  kry_scalar_select(ctx, norm, inverse, kry_real(0), inverse);
  bool converts = kry_vec_type(stored) != cycle->type;
  kry_vec_axpby(ctx, inverse, w, kry_real(0), converts ? w : stored);
  if (converts) kry_vec_convert(ctx, w, stored);
}

void orthonormalise_residual(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  kry_context ctx = cycle->ctx;
  kry_vec r = arnoldi->w, stored = step_vectors(cycle, arnoldi->basis, kry_int(0));
  kry_scalar entries = step_block(cycle, arnoldi->rotated_rhs, kry_int(0), arnoldi->height, kry_int(0));
  if (cycle->recycled) {
    kry_vec_mdot(ctx, cycle->recycled_image, r, arnoldi->rhs_in_image);
    kry_vec_maxpy(ctx, kry_real(-1), cycle->recycled_image, arnoldi->rhs_in_image, r);
  }
  if (arnoldi->height > 1) {
    kry_scalar diagonal = kry_cycle_scalar(cycle, cycle->type);
    kry_vec_qr(ctx, kry_real(fmax(deflation_tolerance(cycle), 100 * precision_of(cycle))), r, entries, kry_no_scalar());
    kry_vec_convert(ctx, r, stored);
    kry_dense_get_diagonal(ctx, entries, diagonal);
    kry_scalar_and(ctx, diagonal, kry_bool(true), arnoldi->is_alive);
  } else if (cycle->recycled) {
    // What is left may be rounding alone, which is not orthogonal to the image.
    kry_scalar norm = real_scalar(cycle);
    kry_vec_norm(ctx, r, norm);
    kry_scalar_less(ctx, kry_real(100 * precision_of(cycle)), norm, arnoldi->is_alive);
    kry_scalar_select(ctx, arnoldi->is_alive, norm, kry_real(0), norm);
    kry_scalar_copy(ctx, norm, entries);
    store_divided(cycle, r, norm, stored);
  } else {
    kry_vec_convert(ctx, r, stored);
    kry_scalar_copy(ctx, kry_real(1), entries);
  }
}

// What a pass of Gram-Schmidt takes out of w.
typedef struct {
  kry_scalar in_basis, in_image;
} Parts;

static void take_out(const kry_cycle *cycle, const Arnoldi *arnoldi, Parts parts) {
  kry_context ctx = cycle->ctx;
  kry_vec so_far = kry_cycle_columns(cycle, arnoldi->basis, kry_int(0), arnoldi->end), w = arnoldi->w;
  arnoldi->algebra->mdot(ctx, so_far, w, parts.in_basis);
  if (cycle->recycled) kry_vec_mdot(ctx, cycle->recycled_image, w, parts.in_image);
  if (cycle->recycled) kry_vec_maxpy(ctx, kry_real(-1), cycle->recycled_image, parts.in_image, w);
  arnoldi->algebra->maxpy(ctx, kry_real(-1), so_far, parts.in_basis, w);
}

static Parts take_out_again(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  Parts again = {zero_matrix(cycle, (arnoldi->steps + 1) * arnoldi->height, cycle->columns)};
  if (cycle->recycled)
    again.in_image = kry_cycle_dense(cycle, cycle->type, kry_vec_column_count(cycle->recycled), cycle->columns);
  take_out(cycle, arnoldi, again);
  return again;
}

static void add_columns_in_step(const kry_cycle *cycle, const Arnoldi *arnoldi, Parts parts, kry_scalar last_row) {
  kry_context ctx = cycle->ctx;
  kry_scalar norm = real_scalar(cycle);
  bool is_twice = orthogonalises_twice(cycle);
  Parts again = is_twice ? take_out_again(cycle, arnoldi) : (Parts){0};
  kry_vec_norm(ctx, arnoldi->w, norm);
  if (is_twice) kry_scalar_add(ctx, parts.in_basis, again.in_basis, parts.in_basis);
  if (is_twice && cycle->recycled) kry_scalar_add(ctx, parts.in_image, again.in_image, parts.in_image);
  kry_scalar_copy(ctx, norm, last_row);
  store_divided(cycle, arnoldi->w, norm, step_vectors(cycle, arnoldi->basis, arnoldi->end));
}

// sum += part R
static void add_product(const kry_cycle *cycle, int64_t rows, kry_scalar part, kry_scalar R, kry_scalar sum) {
  kry_scalar product = kry_cycle_dense(cycle, cycle->type, rows, cycle->columns);
  kry_dense_multiply(cycle->ctx, part, R, product);
  kry_scalar_add(cycle->ctx, sum, product, sum);
}

// The second pass follows a QR, which magnifies what the first has missed. A vector that then loses half its length was
// rounding, and is dropped.
static void add_block(const kry_cycle *cycle, const Arnoldi *arnoldi, Parts parts, kry_scalar last_rows) {
  kry_context ctx = cycle->ctx;
  int64_t k = cycle->columns;
  kry_scalar first = kry_cycle_dense(cycle, cycle->type, k, k), second = kry_cycle_dense(cycle, cycle->type, k, k);
  kry_vec_qr(ctx, kry_real(0), arnoldi->w, first, kry_no_scalar());
  Parts again = take_out_again(cycle, arnoldi);
  kry_vec_qr(ctx, kry_real(0.5), arnoldi->w, second, kry_no_scalar());
  add_product(cycle, (arnoldi->steps + 1) * k, again.in_basis, first, parts.in_basis);
  if (cycle->recycled) add_product(cycle, kry_vec_column_count(cycle->recycled), again.in_image, first, parts.in_image);
  kry_dense_multiply(ctx, second, first, last_rows);
  kry_vec_convert(ctx, arnoldi->w, step_vectors(cycle, arnoldi->basis, arnoldi->end));
}

void orthonormalise_product(const kry_cycle *cycle, const Arnoldi *arnoldi) {
  Parts parts = {arnoldi->column};
  if (cycle->recycled)
    parts.in_image =
        step_block(cycle, arnoldi->in_image, kry_int(0), kry_vec_column_count(cycle->recycled), arnoldi->first);
  kry_scalar last_rows = step_block(cycle, arnoldi->hessenberg, arnoldi->under, arnoldi->height, arnoldi->first);
  take_out(cycle, arnoldi, parts);
  (arnoldi->height > 1 ? add_block : add_columns_in_step)(cycle, arnoldi, parts, last_rows);
}
