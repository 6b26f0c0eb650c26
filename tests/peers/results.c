// usage: results MATRIX... [options]
//
// Computes what scipy_peer.py checks. For square matrix number N it reads the columns x and b from N.mtx. For each
// storage it writes the matrix to N.STORAGE.A and the columns below to N.STORAGE.Y, and prints a line with the storage
// that was used and the norms.
#include <kryloom.h>
#include <stdio.h>

enum { PRODUCT, PRODUCT_OF_B, SINGLE_PRODUCT, TRANSPOSED, ADJOINT, SUM, RESIDUAL, DIAGONAL, RESULTS };

typedef struct {
  kry_mat A;
  kry_vec given, x, b;
  kry_vec results, first_two, result[RESULTS];
  kry_scalar norm;
} Objects;

static kry_status make_vectors(kry_context ctx, int number, Objects *objects) {
  char path[32];
  snprintf(path, sizeof path, "%d.mtx", number);
  kry_layout layout = kry_mat_row_layout(objects->A);
  KRY_TRY(kry_vec_load(ctx, path, layout, kry_mat_type(objects->A), &objects->given));
  KRY_TRY(kry_vec_columns_view(ctx, objects->given, kry_int(0), kry_int(1), &objects->x));
  KRY_TRY(kry_vec_columns_view(ctx, objects->given, kry_int(1), kry_int(1), &objects->b));
  KRY_TRY(kry_vec_create(ctx, layout, kry_mat_type(objects->A), RESULTS, &objects->results));
  for (int k = 0; k < RESULTS; k++)
    KRY_TRY(kry_vec_columns_view(ctx, objects->results, kry_int(k), kry_int(1), &objects->result[k]));
  return kry_vec_columns_view(ctx, objects->results, kry_int(PRODUCT), kry_int(2), &objects->first_two);
}

static kry_status multiply(kry_context ctx, const Objects *objects) {
  kry_mat A = objects->A;
  KRY_TRY(kry_mat_mult(ctx, A, objects->given, objects->first_two));
  KRY_TRY(kry_mat_mult(ctx, A, objects->x, objects->result[SINGLE_PRODUCT]));
  KRY_TRY(kry_mat_mult_transpose(ctx, A, objects->x, objects->result[TRANSPOSED]));
  KRY_TRY(kry_mat_mult_adjoint(ctx, A, objects->x, objects->result[ADJOINT]));
  KRY_TRY(kry_mat_mult_add(ctx, A, objects->x, objects->b, objects->result[SUM]));
  KRY_TRY(kry_mat_residual(ctx, A, objects->b, objects->x, objects->result[RESIDUAL]));
  return kry_mat_get_diagonal(ctx, A, objects->result[DIAGONAL]);
}

static kry_status print_norms(kry_context ctx, int number, const char *storage, Objects *objects) {
  double one = 0, infinity = 0, frobenius = 0;
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &objects->norm));
  KRY_TRY(kry_mat_norm_1(ctx, objects->A, objects->norm));
  KRY_TRY(kry_scalar_get_real(ctx, objects->norm, &one));
  KRY_TRY(kry_mat_norm_infinity(ctx, objects->A, objects->norm));
  KRY_TRY(kry_scalar_get_real(ctx, objects->norm, &infinity));
  KRY_TRY(kry_mat_norm_frobenius(ctx, objects->A, objects->norm));
  KRY_TRY(kry_scalar_get_real(ctx, objects->norm, &frobenius));
  kry_mat_info info;
  KRY_TRY(kry_mat_get_info(objects->A, &info));
  if (kry_context_rank(ctx) == 0)
    printf("%d %s %s %.17g %.17g %.17g\n", number, storage, kry_storage_name(info.diagonal_storage), one, infinity,
           frobenius);
  return KRY_OK;
}

static kry_status compute(kry_context ctx, int number, const char *matrix, const char *storage, Objects *objects) {
  kry_file_info info;
  KRY_TRY(kry_file_get_info(matrix, &info));
  KRY_TRY(kry_options_set(ctx, "-mat_storage_format", storage));
  KRY_TRY(kry_mat_load(ctx, matrix, info.stored_type, &objects->A));
  KRY_TRY(make_vectors(ctx, number, objects));
  KRY_TRY(multiply(ctx, objects));
  char path[32];
  snprintf(path, sizeof path, "%d.%s.A", number, storage);
  KRY_TRY(kry_mat_save(ctx, objects->A, path));
  snprintf(path, sizeof path, "%d.%s.Y", number, storage);
  KRY_TRY(kry_vec_save(ctx, objects->results, path));
  return print_norms(ctx, number, storage, objects);
}

static void destroy(const Objects *objects) {
  for (int k = 0; k < RESULTS; k++) kry_vec_destroy(objects->result[k]);
  kry_vec_destroy(objects->first_two);
  kry_vec_destroy(objects->results);
  kry_vec_destroy(objects->x);
  kry_vec_destroy(objects->b);
  kry_vec_destroy(objects->given);
  kry_scalar_destroy(objects->norm);
  kry_mat_destroy(objects->A);
}

int main(int argc, char **argv) {
  kry_context ctx = NULL;
  kry_status status = kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx);
  for (int k = 1; k < argc && argv[k][0] != '-'; k++) {
    for (kry_storage storage = KRY_STORAGE_AUTO; storage <= KRY_STORAGE_BSR && status == KRY_OK; storage++) {
      Objects objects = {0};
      status = compute(ctx, k - 1, argv[k], kry_storage_name(storage), &objects);
      destroy(&objects);
    }
  }
  if (status == KRY_OK) status = kry_finalize(ctx);
  if (status != KRY_OK) fprintf(stderr, "%s\n", kry_error_message());
  return status != KRY_OK;
}
