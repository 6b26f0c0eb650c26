#include "runtime/comm/mismatch.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/status.h"

typedef struct {
  const char *name;          // with which its version begins
  const char *size_variable; // that its launcher sets
} MpiKind;

#ifdef OPEN_MPI
static const MpiKind other = {"MPICH", "PMI_SIZE"};
#else
static const MpiKind other = {"Open MPI", "OMPI_COMM_WORLD_SIZE"};
#endif

kry_status check_mpi_library(void) {
  enum { ROOM_THAT_MPICH_NEEDS = 8192 };
  char version[ROOM_THAT_MPICH_NEEDS + MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length;
  MPI_Get_library_version(version, &length);
  if (strncmp(version, other.name, strlen(other.name)) != 0) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "kry_init: the program uses %s, and Kryloom was built with another MPI", other.name);
}

kry_status check_mpi_launcher(void) {
  const char *size = getenv(other.size_variable);
  long launched = size ? strtol(size, NULL, 10) : 1;
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1 || launched <= 1) return KRY_OK;
  return kry_error(KRY_ERR_STATE,
                   "kry_init: %ld processes were launched (%s), but MPI finds only one; use the launcher of the MPI "
                   "that Kryloom was built with",
                   launched, other.size_variable);
}
