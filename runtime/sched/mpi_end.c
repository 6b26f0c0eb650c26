#include "runtime/sched/mpi_end.h"

#include "runtime/sched/dispatch.h"

static int drain(MPI_Comm self, int key, void *comm, void *unused) {
  dispatch_drain(comm);
  return MPI_SUCCESS;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while all of MPI still works.
kry_status mpi_end_wait_for(const Comm *comm, int *key) {
  if (comm->ranks == 1) return KRY_OK;
  KRY_TRY(mpi_status(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drain, key, NULL)));
  return mpi_status(MPI_Comm_set_attr(MPI_COMM_SELF, *key, (void *)comm));
}

void mpi_end_forget(int *key) {
  int has_ended;
  MPI_Finalized(&has_ended);
  if (*key == MPI_KEYVAL_INVALID || has_ended) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, *key);
  MPI_Comm_free_keyval(key);
}
