// Loads a file as f64, from its name to a matrix that is ready for products. Prints the rows, the entries, the bytes
// that are stored, the Frobenius norm, the CPU seconds of all threads, and how many bytes the peak of memory rose by.
#include "tools/bench/timing.h"

int main(int argc, char **argv) {
  if (argc < 2) must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_load FILE [options]"));
  const char *path = argv[1];
  kry_context ctx = NULL;
  kry_mat A = NULL;
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));

  long long resident = read_status_bytes("VmRSS:");
  double began = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  must(kry_mat_load(ctx, path, KRY_F64, &A));
  must(kry_context_synchronize(ctx));
  double seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began;
  long long peak = read_status_bytes("VmHWM:");

  kry_mat_info info;
  kry_mat_facts facts;
  must(kry_mat_get_info(A, &info));
  must(kry_mat_get_facts(ctx, A, &facts));
  printf("%lld %lld %lld %.17g %.4f %lld\n", (long long)info.rows, (long long)info.entries, (long long)info.local_bytes,
         facts.frobenius_norm, seconds, peak - resident);
  kry_mat_destroy(A);
  must(kry_finalize(ctx));
  return 0;
}
