// What 16 columns and new values cost, in products with one column, on poisson27:96.
#include "tools/bench/sparse_cases.h"

enum { COLUMNS = 16 };

typedef struct {
  kry_context ctx;
  kry_mat A;
  kry_vec values;
  kry_memory memory;
  void *array;
} Update;

static void update_from_vector(void *argument) {
  const Update *update = argument;
  must(kry_mat_set_coo_values(update->ctx, KRY_INSERT, update->values, update->A));
  must(kry_context_flush(update->ctx));
}

static void update_from_array(void *argument) {
  const Update *update = argument;
  must(kry_mat_set_coo_array(update->ctx, KRY_INSERT, update->memory, update->array, update->A));
}

static void finish_update(void *argument) {
  must(kry_context_synchronize(((const Update *)argument)->ctx));
}

// The same matrix, by coordinates in the order of its rows.
static Update prepare_update(kry_context ctx, kry_mat A, kry_memory memory) {
  kry_layout layout = kry_mat_row_layout(A);
  kry_csr csr = export_rows(ctx, A);
  const int32_t *start = csr.row_start;
  int64_t rows = kry_layout_local_rows(layout), count = start[rows];
  int64_t *row_of = must_allocate(count, sizeof *row_of), *column_of = must_allocate(count, sizeof *column_of);
  for (int64_t row = 0; row < rows; row++) {
    for (int at = start[row]; at < start[row + 1]; at++) {
      row_of[at] = kry_layout_first_row(layout) + row;
      column_of[at] = ((const int32_t *)csr.column_of)[at];
    }
  }
  Update update = {ctx, .memory = memory};
  must(kry_mat_create_coo(ctx, layout, layout, KRY_F64, count, row_of, column_of, 0, &update.A));
  free(row_of);
  free(column_of);
  must(kry_vec_create(ctx, kry_mat_coo_layout(update.A), KRY_F64, 1, &update.values));
  must(kry_vec_set_values(ctx, csr.values, update.values));
  must(kry_malloc(ctx, memory, count * sizeof(double), &update.array));
  must(kry_memcpy(ctx, csr.values, count * sizeof(double), update.array));
  return update;
}

static void report(const char *what, double microseconds, double one_product) {
  printf("%s: %.1f us, %.2f products\n", what, microseconds, microseconds / one_product);
}

int main(int argc, char **argv) {
  kry_context ctx;
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  kry_mat A = make_case(ctx, "poisson27");
  bool on_gpu = kry_context_device_for(ctx, kry_mat_row_layout(A)) == KRY_DEVICE_CUDA;
  int repeats = on_gpu ? 100 : 6;
  Update update = prepare_update(ctx, A, on_gpu ? KRY_MEMORY_CUDA : KRY_MEMORY_HOST);
  Product one = prepare_product(ctx, A, 1), many = prepare_product(ctx, A, COLUMNS);

  double one_product = microseconds_for(product_job(&one), repeats);
  printf("A product on the %s: %.1f us\n", on_gpu ? "GPU" : "CPU", one_product);
  report("16 columns", microseconds_for(product_job(&many), repeats), one_product);
  report("New values from a vector", microseconds_for((Job){update_from_vector, finish_update, &update}, repeats),
         one_product);
  if (on_gpu)
    report("New values from a device array",
           microseconds_for((Job){update_from_array, finish_update, &update}, repeats), one_product);
  must(kry_finalize(ctx));
  return 0;
}
