// Items from any rank to any other, for set-up.
#include <stdlib.h>
#include <string.h>

#include "runtime/comm/comm.h"
#include "runtime/core/common.h"
#include "runtime/core/status.h"

typedef struct {
  int *sent_from, *arriving, *arriving_at; // for each rank
  char *items;
  int count;
} Delivery;

[[nodiscard]] static kry_status make_room(const Comm *comm, const int *counts, size_t item_size, Delivery *delivery) {
  int64_t sent = 0, arriving = 0;
  for (int rank = 0; rank < comm->ranks; rank++) {
    delivery->sent_from[rank] = (int)sent;
    delivery->arriving_at[rank] = (int)arriving;
    sent += counts[rank];
    arriving += delivery->arriving[rank];
  }
  if (arriving > INT32_MAX) return kry_error(KRY_ERR_UNSUPPORTED, "a rank would receive 2^31 entries or more");
  delivery->count = (int)arriving;
  delivery->items = allocate(arriving, item_size);
  return delivery->items ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status send_items(const Comm *comm, const void *items, const int *counts, size_t item_size,
                                           const Delivery *delivery) {
  MPI_Datatype type;
  MPI_Request request;
  KRY_TRY(mpi_status(MPI_Type_contiguous((int)item_size, MPI_BYTE, &type)));
  kry_status status = mpi_status(MPI_Type_commit(&type));
  if (status == KRY_OK)
    status = mpi_status(MPI_Ialltoallv(items, counts, delivery->sent_from, type, delivery->items, delivery->arriving,
                                       delivery->arriving_at, type, comm->setup, &request));
  if (status == KRY_OK) status = mpi_wait(1, &request);
  MPI_Type_free(&type);
  return status;
}

[[nodiscard]] static kry_status deliver(const Comm *comm, const void *items, const int *counts, size_t item_size,
                                        Delivery *delivery) {
  delivery->arriving[0] = counts[0];
  if (comm->ranks > 1) KRY_TRY(comm_all_to_all(comm, counts, delivery->arriving));
  kry_status own = make_room(comm, counts, item_size, delivery);
  KRY_TRY(comm_agree(comm, own));
  KRY_TRY(own);
  if (comm->ranks > 1) return send_items(comm, items, counts, item_size, delivery);
  if (delivery->items) memcpy(delivery->items, items, delivery->count * item_size);
  return KRY_OK;
}

kry_status comm_deliver(const Comm *comm, const void *items, const int *counts, size_t item_size, void **received,
                        int *received_count) {
  size_t ranks = comm->ranks;
  int *tables = allocate(3 * ranks, sizeof(int));
  kry_status status = comm_agree(comm, tables ? KRY_OK : out_of_memory());
  Delivery delivery = {0};
  if (status == KRY_OK && tables) {
    delivery = (Delivery){tables, tables + ranks, tables + 2 * ranks};
    status = deliver(comm, items, counts, item_size, &delivery);
  }
  free(tables);
  *received = delivery.items;
  *received_count = delivery.count;
  return status;
}
