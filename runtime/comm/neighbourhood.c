#include <stdlib.h>

#include "runtime/comm/comm.h"
#include "runtime/core/common.h"
#include "runtime/core/status.h"

static int launcher_says(const char *open_mpi, const char *mpich, int otherwise) {
  const char *text = getenv(open_mpi) ? getenv(open_mpi) : getenv(mpich);
  return text ? (int)max64(strtol(text, NULL, 10), otherwise) : otherwise;
}

kry_status comm_gather_on_node(const Comm *comm, const void *item, int bytes, Neighbours *neighbours) {
  int launched = launcher_says("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", 1);
  *neighbours = (Neighbours){launched, launcher_says("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", 0) % launched};
  if (comm->ranks == 1) return KRY_OK;

  MPI_Comm node;
  int ranks_here;
  KRY_TRY(mpi_status(MPI_Comm_split_type(comm->setup, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node)));
  MPI_Comm_size(node, &ranks_here);
  void *items = allocate(ranks_here, bytes);
  kry_status status = comm_agree(comm, items ? KRY_OK : out_of_memory());
  if (status == KRY_OK) status = mpi_status(MPI_Allgather(item, bytes, MPI_BYTE, items, bytes, MPI_BYTE, node));
  if (status == KRY_OK && ranks_here >= launched) {
    *neighbours = (Neighbours){ranks_here, 0, items};
    MPI_Comm_rank(node, &neighbours->own);
  } else {
    free(items);
  }
  MPI_Comm_free(&node);
  return status;
}
