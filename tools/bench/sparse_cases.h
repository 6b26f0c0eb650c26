// The matrices on which products are timed, in doubles, and the timing.
#pragma once

#include "tools/bench/timing.h"

enum { RECORDED_PRODUCTS = 20 };

// poisson7, poisson27, mesh-shuffled, mesh-rcm, elasticity or power-law. Each has over 10 million entries.
kry_mat make_case(kry_context ctx, const char *name);

// This rank's rows on the host, with 32-bit indices. The arrays last until the program ends.
kry_csr export_rows(kry_context ctx, kry_mat A);

typedef struct {
  kry_context ctx;
  kry_mat A;
  kry_vec x, y;
  kry_graph graph;
} Product;

// With a random x.
Product prepare_product(kry_context ctx, kry_mat A, int64_t columns);

// Something to time: `start` may leave its work running, and `finish` waits for it.
typedef struct {
  void (*start)(void *argument), (*finish)(void *argument);
  void *argument;
} Job;

// Plain calls of kry_mat_mult.
Job product_job(Product *product);
// A graph of RECORDED_PRODUCTS of them.
Job recorded_job(Product *product);
// The median of several rounds, after a warm-up.
double microseconds_for(Job job, int repeats);

typedef struct {
  const char *way;
  double microseconds;
} Best;

// Keeps the faster. Ends the program unless this rank's result is Kryloom's, to rounding.
void enter_peer(const Product *product, const char *way, double microseconds, const double *result, Best *best);
// A line on rank 0: the entries, Kryloom's storage and time, and the peer's best way and time.
void print_comparison(const Product *product, double microseconds, Best best);
