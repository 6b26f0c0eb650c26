#include "tools/bench/sparse_cases.h"

#include <math.h>
#include <string.h>

// The same on every rank.
static double next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return 0x1p-53 * (double)(*state >> 11);
}

// Every rank goes through all the entries, and lists those in its own rows.
typedef struct {
  kry_layout layout;
  int64_t count, capacity;
  int64_t *row_of, *column_of;
} Entries;

static Entries begin_entries(kry_context ctx, int64_t rows, int64_t block_size, int64_t capacity) {
  Entries entries = {NULL, 0, capacity, must_allocate(capacity, sizeof(int64_t)),
                     must_allocate(capacity, sizeof(int64_t))};
  must(kry_layout_create_blocked(ctx, rows, block_size, &entries.layout));
  return entries;
}

static void add_entry(int64_t row, int64_t column, Entries *entries) {
  int64_t first = kry_layout_first_row(entries->layout);
  if (row < first || row >= first + kry_layout_local_rows(entries->layout)) return;
  if (entries->count == entries->capacity) must(kry_error(KRY_ERR_MEMORY, "the case has more entries than expected"));
  entries->row_of[entries->count] = row;
  entries->column_of[entries->count++] = column;
}

// With random values.
static kry_mat end_entries(kry_context ctx, Entries *entries) {
  kry_mat A;
  kry_vec values;
  must(kry_mat_create_coo(ctx, entries->layout, entries->layout, KRY_F64, entries->count, entries->row_of,
                          entries->column_of, 0, &A));
  must(kry_vec_create(ctx, kry_mat_coo_layout(A), KRY_F64, 1, &values));
  must(kry_vec_random(ctx, kry_int(1), values));
  must(kry_mat_set_coo_values(ctx, KRY_INSERT, values, A));
  kry_vec_destroy(values);
  kry_layout_destroy(entries->layout);
  free(entries->row_of);
  free(entries->column_of);
  return A;
}

// Of a cube of cells or nodes: the neighbour in one of 27 directions, or -1.
static int64_t neighbour(int64_t side, int64_t place, int direction) {
  int64_t x = place % side + direction % 3 - 1, y = place / side % side + direction / 3 % 3 - 1,
          z = place / side / side + direction / 9 - 1;
  return x < 0 || y < 0 || z < 0 || x >= side || y >= side || z >= side ? -1 : x + side * (y + side * z);
}

typedef struct {
  double place[3]; // in cells
  int64_t cell, next_in_cell;
} Point;

static bool are_near(const Point *a, const Point *b) {
  double square = 0;
  for (int axis = 0; axis < 3; axis++) square += (a->place[axis] - b->place[axis]) * (a->place[axis] - b->place[axis]);
  return square < 1;
}

// A million random points in a cube, in the order that they were drawn, each joined to those within a distance that
// gives 15 neighbours on average: as many as in a mesh of tetrahedra, and more uneven.
static kry_mat make_mesh(kry_context ctx) {
  const int64_t count = 1000000, side = 65;
  Point *points = must_allocate(count + 1, sizeof *points); // from 1, so that 0 ends a cell's list
  int64_t *first_in_cell = must_allocate(side * side * side, sizeof *first_in_cell);
  uint64_t state = 1;
  for (int64_t p = 1; p <= count; p++) {
    for (int axis = 2; axis >= 0; axis--) {
      points[p].place[axis] = (double)side * next_random(&state);
      points[p].cell = points[p].cell * side + (int64_t)points[p].place[axis];
    }
    points[p].next_in_cell = first_in_cell[points[p].cell];
    first_in_cell[points[p].cell] = p;
  }
  Entries entries = begin_entries(ctx, count, 1, 17 * count);
  for (int64_t cell = 0; cell < side * side * side; cell++) {
    for (int direction = 0; direction < 27; direction++) {
      int64_t other = neighbour(side, cell, direction);
      for (int64_t p = first_in_cell[cell]; p > 0 && other >= 0; p = points[p].next_in_cell)
        for (int64_t q = first_in_cell[other]; q > 0; q = points[q].next_in_cell)
          if (are_near(&points[p], &points[q])) add_entry(p - 1, q - 1, &entries);
    }
  }
  free(points);
  free(first_in_cell);
  return end_entries(ctx, &entries);
}

static kry_mat make_ordered_mesh(kry_context ctx) {
  kry_mat shuffled = make_mesh(ctx), A;
  kry_ordering ordering;
  must(kry_ordering_create(ctx, shuffled, KRY_ORDER_RCM | (kry_can_partition() ? KRY_ORDER_PARTITION : 0), &ordering));
  must(kry_mat_reorder(ctx, ordering, shuffled, &A));
  kry_mat_detach(A);
  kry_ordering_destroy(ordering);
  kry_mat_destroy(shuffled);
  return A;
}

// The pattern of trilinear elements on a cube of nodes, with three unknowns at each.
static kry_mat make_elasticity(kry_context ctx) {
  const int64_t side = 48, nodes = side * side * side;
  Entries entries = begin_entries(ctx, 3 * nodes, 3, nodes * 27 * 9);
  for (int64_t row = 0; row < 3 * nodes; row++) {
    for (int direction = 0; direction < 27; direction++) {
      int64_t other = neighbour(side, row / 3, direction);
      for (int k = 0; k < 3 && other >= 0; k++) add_entry(row, 3 * other + k, &entries);
    }
  }
  return end_entries(ctx, &entries);
}

// Preferential attachment: each of a million nodes joins eight earlier ones, drawn in proportion to their degrees.
static kry_mat make_power_law(kry_context ctx) {
  const int64_t nodes = 1000000, edges = 8 * nodes;
  int64_t *ends = must_allocate(2 * edges, sizeof *ends);
  Entries entries = begin_entries(ctx, nodes, 1, 2 * edges);
  uint64_t state = 2;
  for (int64_t edge = 0; edge < edges; edge++) {
    ends[2 * edge] = edge / 8;
    ends[2 * edge + 1] = ends[(int64_t)(next_random(&state) * 2 * (double)edge)];
    add_entry(ends[2 * edge], ends[2 * edge + 1], &entries);
    add_entry(ends[2 * edge + 1], ends[2 * edge], &entries);
  }
  free(ends);
  return end_entries(ctx, &entries);
}

kry_mat make_case(kry_context ctx, const char *name) {
  if (strcmp(name, "mesh-shuffled") == 0) return make_mesh(ctx);
  if (strcmp(name, "mesh-rcm") == 0) return make_ordered_mesh(ctx);
  if (strcmp(name, "elasticity") == 0) return make_elasticity(ctx);
  if (strcmp(name, "power-law") == 0) return make_power_law(ctx);
  kry_mat A;
  must(kry_mat_create_gallery(ctx, name, strcmp(name, "poisson7") == 0 ? 128 : 96, KRY_F64, &A));
  return A;
}

kry_csr export_rows(kry_context ctx, kry_mat A) {
  kry_mat_info info;
  must(kry_mat_get_info(A, &info));
  kry_csr csr = {must_allocate(kry_layout_local_rows(kry_mat_row_layout(A)), sizeof(int32_t)),
                 must_allocate(info.local_entries, sizeof(int32_t)),
                 must_allocate(info.local_entries, sizeof(double)),
                 KRY_MEMORY_HOST,
                 32,
                 0};
  must(kry_mat_export_csr(ctx, A, &csr));
  return csr;
}

Product prepare_product(kry_context ctx, kry_mat A, int64_t columns) {
  Product product = {ctx, A};
  must(kry_vec_create(ctx, kry_mat_column_layout(A), KRY_F64, columns, &product.x));
  must(kry_vec_create(ctx, kry_mat_row_layout(A), KRY_F64, columns, &product.y));
  must(kry_vec_random(ctx, kry_int(2), product.x));
  must(kry_context_synchronize(ctx));
  return product;
}

static void start_product(void *argument) {
  const Product *product = argument;
  must(kry_mat_mult(product->ctx, product->A, product->x, product->y));
  must(kry_context_flush(product->ctx));
}

static void finish_product(void *argument) {
  must(kry_context_synchronize(((const Product *)argument)->ctx));
}

Job product_job(Product *product) {
  return (Job){start_product, finish_product, product};
}

static void start_graph(void *argument) {
  const Product *product = argument;
  must(kry_graph_launch(product->ctx, product->graph));
}

Job recorded_job(Product *product) {
  must(kry_graph_begin(product->ctx));
  for (int k = 0; k < RECORDED_PRODUCTS; k++) must(kry_mat_mult(product->ctx, product->A, product->x, product->y));
  must(kry_graph_end(product->ctx, &product->graph));
  return (Job){start_graph, finish_product, product};
}

double microseconds_for(Job job, int repeats) {
  enum { WARM_UPS = 3, ROUNDS = 5 };
  for (int k = 0; k < WARM_UPS; k++) job.start(job.argument);
  job.finish(job.argument);
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    double began = seconds_on(CLOCK_MONOTONIC);
    for (int k = 0; k < repeats; k++) job.start(job.argument);
    job.finish(job.argument);
    times[round] = (seconds_on(CLOCK_MONOTONIC) - began) / repeats * 1e6;
  }
  return median(ROUNDS, times);
}

void enter_peer(const Product *product, const char *way, double microseconds, const double *result, Best *best) {
  kry_array y;
  must(kry_vec_get_array(product->ctx, product->y, KRY_MEMORY_HOST, KRY_READ, &y, NULL));
  for (int64_t row = 0; row < y.rows; row++) {
    double own = ((const double *)y.data)[row];
    if (!(fabs(own - result[row]) <= 1e-12 * (1 + fabs(own))))
      must(kry_error(KRY_ERR_STATE, "row %lld is %.17g, and by %s %.17g", (long long)row, own, way, result[row]));
  }
  must(kry_vec_restore_array(product->ctx, product->y, &y));
  if (!best->way || microseconds < best->microseconds) *best = (Best){way, microseconds};
}

void print_comparison(const Product *product, double microseconds, Best best) {
  kry_mat_info info;
  must(kry_mat_get_info(product->A, &info));
  if (kry_context_rank(product->ctx) == 0)
    printf("%lld %s %.1f %s %.1f\n", (long long)info.entries, kry_storage_name(info.diagonal_storage), microseconds,
           best.way, best.microseconds);
}
