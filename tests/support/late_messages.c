#include "tests/support/late_messages.h"

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_IN_FLIGHT = 256 };

typedef struct {
  MPI_Request request;
  double delay, due; // the second is 0 until it has arrived
} Message;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Lateness wanted;
static Message in_flight[MOST_IN_FLIGHT];
static int watched;
static long total;

void make_messages_late(Lateness lateness) {
  pthread_mutex_lock(&lock);
  wanted = lateness;
  pthread_mutex_unlock(&lock);
}

long late_messages(void) {
  return total;
}

static int watch(int result, const MPI_Request *request, const double *delay) {
  static unsigned seed;
  pthread_mutex_lock(&lock);
  if (total == 0) PMPI_Comm_rank(MPI_COMM_WORLD, (int *)&seed);
  if (result == MPI_SUCCESS && *delay > 0 && watched < MOST_IN_FLIGHT) {
    in_flight[watched++] = (Message){*request, wanted.is_random ? *delay * rand_r(&seed) / RAND_MAX : *delay};
    total++;
  }
  pthread_mutex_unlock(&lock);
  return result;
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                   MPI_Request *request) {
  return watch(PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request), request, &wanted.reductions);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request) {
  // Halos travel as bytes, and the swaps of a small sum as doubles.
  const double *delay = datatype == MPI_DOUBLE ? &wanted.reductions : &wanted.halos;
  return watch(PMPI_Irecv(buf, count, datatype, source, tag, comm, request), request, delay);
}

// Forgets a message once its time has come.
static bool is_held(MPI_Request request) {
  Message *message = in_flight;
  while (message < in_flight + watched && message->request != request) message++;
  if (message == in_flight + watched) return false;
  int has_arrived = message->due > 0;
  if (!has_arrived) PMPI_Request_get_status(request, &has_arrived, MPI_STATUS_IGNORE);
  if (has_arrived && message->due == 0) message->due = PMPI_Wtime() + message->delay;
  if (!has_arrived || PMPI_Wtime() < message->due) return true;
  *message = in_flight[--watched];
  return false;
}

int MPI_Testall(int count, MPI_Request array_of_requests[], int *flag, MPI_Status array_of_statuses[]) {
  bool any_is_held = false;
  pthread_mutex_lock(&lock);
  for (int k = 0; k < count; k++) any_is_held |= is_held(array_of_requests[k]);
  pthread_mutex_unlock(&lock);
  *flag = 0;
  return any_is_held ? MPI_SUCCESS : PMPI_Testall(count, array_of_requests, flag, array_of_statuses);
}
