// Stands for a program that is linked to another MPI than Kryloom's, whose functions then come first.
#include <kryloom.h>
#include <stdio.h>

#ifdef OPEN_MPI
static const char other_version[] = "MPICH Version:\t4.0.2";
#else
static const char other_version[] = "Open MPI v4.1.4";
#endif

int MPI_Get_library_version(char *version, int *resultlen) {
  *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", other_version);
  return MPI_SUCCESS;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK) return kry_finalize(ctx) != KRY_OK;
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
