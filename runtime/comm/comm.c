#include "runtime/comm/comm.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/comm/mismatch.h"
#include "runtime/core/common.h"
#include "runtime/core/extremes.h"
#include "runtime/core/status.h"

static atomic_int live_comms;

kry_status mpi_status(int code) {
  if (code == MPI_SUCCESS) return KRY_OK;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(code, text, &length);
  return kry_error(KRY_ERR_RUNTIME, "MPI failed: %s", text);
}

// MPICH's is the address 1, which GCC would warn of as an array with no room.
static MPI_Status *ignored_statuses(void) {
  MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
  return ignored;
}

bool mpi_have_ended(int count, MPI_Request *requests) {
  return mpi_have_ended_with_statuses(count, requests, ignored_statuses());
}

bool mpi_have_ended_with_statuses(int count, MPI_Request *requests, MPI_Status *statuses) {
  int done = 0;
  return MPI_Testall(count, requests, &done, statuses) == MPI_SUCCESS && done;
}

kry_status mpi_wait(int count, MPI_Request *requests) {
  return mpi_wait_with_statuses(count, requests, ignored_statuses());
}

kry_status mpi_wait_with_statuses(int count, MPI_Request *requests, MPI_Status *statuses) {
  enum { TRIES_BEFORE_YIELDING = 32 }; // a message within the node comes sooner than a yield returns
  for (int done = 0, tries = 1;; tries++) {
    KRY_TRY(mpi_status(MPI_Testall(count, requests, &done, statuses)));
    if (done) return KRY_OK;
    if (tries >= TRIES_BEFORE_YIELDING && tries % 4 == 0) sched_yield();
  }
}

static bool was_launched(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK"};
  for (int i = 0; i < LENGTH(variables); i++)
    if (getenv(variables[i])) return true;
  return false;
}

// MPI cannot be started twice, so it is ended only at exit. A rank that exits without kry_finalize has failed, and
// must not wait for the others.
static void end_mpi(void) {
  int has_ended;
  MPI_Finalized(&has_ended);
  if (!has_ended && live_comms == 0) MPI_Finalize();
}

[[nodiscard]] static kry_status duplicate(MPI_Comm parent, MPI_Comm *copy) {
  KRY_TRY(mpi_status(MPI_Comm_dup(parent, copy)));
  return mpi_status(MPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN));
}

static void keep_extreme(void *others, void *pairs, int *count, MPI_Datatype *type) {
  extremes_add(pairs, others, *count * EXTREME_SUMS);
}

[[nodiscard]] static kry_status join(MPI_Comm parent, Comm *comm) {
  KRY_TRY(mpi_status(MPI_Comm_rank(parent, &comm->rank)));
  KRY_TRY(mpi_status(MPI_Comm_size(parent, &comm->ranks)));
  int level;
  MPI_Query_thread(&level);
  comm->is_funnelled = level < MPI_THREAD_MULTIPLE;
  if (comm->ranks == 1) return KRY_OK;
  KRY_TRY(mpi_status(MPI_Type_contiguous(EXTREME_SUMS, MPI_DOUBLE, &comm->extreme_type)));
  KRY_TRY(mpi_status(MPI_Type_commit(&comm->extreme_type)));
  KRY_TRY(mpi_status(MPI_Op_create(keep_extreme, true, &comm->keep_extreme)));
  KRY_TRY(duplicate(parent, &comm->tasks));
  KRY_TRY(duplicate(parent, &comm->setup));
  comm->halo_count = calloc(1, sizeof(int));
  return comm->halo_count ? KRY_OK : out_of_memory();
}

kry_status comm_create(int *argc, char ***argv, MPI_Comm parent, Comm *comm) {
  static _Atomic uint64_t last_id;
  *comm = (Comm){.id = ++last_id, .ranks = 1, .tasks = MPI_COMM_NULL, .setup = MPI_COMM_NULL};
  KRY_TRY(check_mpi_library());
  if (parent == MPI_COMM_NULL) return kry_error(KRY_ERR_ARGUMENT, "kry_init: the communicator is MPI_COMM_NULL");

  int has_started, has_ended;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (has_ended) return kry_error(KRY_ERR_STATE, "kry_init: MPI has been finalised");
  if (!has_started && was_launched()) {
    int level;
    KRY_TRY(mpi_status(MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level)));
    atexit(end_mpi);
    has_started = true;
  }
  if (has_started && parent == MPI_COMM_WORLD) KRY_TRY(check_mpi_launcher());
  if (has_started) KRY_TRY(join(parent, comm));
  live_comms++;
  return KRY_OK;
}

const Comm *comm_alone(void) {
  static const Comm alone = {.ranks = 1};
  return &alone;
}

void comm_destroy(Comm *comm) {
  int has_ended;
  MPI_Finalized(&has_ended);
  if (comm->ranks > 1 && !has_ended) {
    MPI_Comm_free(&comm->tasks);
    MPI_Comm_free(&comm->setup);
    MPI_Op_free(&comm->keep_extreme);
    MPI_Type_free(&comm->extreme_type);
  }
  free(comm->halo_count);
  live_comms--;
}

kry_status comm_all_reduce(const Comm *comm, void *values, int count, MPI_Datatype type, MPI_Op operation) {
  if (comm->ranks == 1) return KRY_OK;
  MPI_Request request;
  KRY_TRY(mpi_status(MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operation, comm->setup, &request)));
  return mpi_wait(1, &request);
}

kry_status comm_all_gather(const Comm *comm, const void *mine, void *all, int bytes) {
  if (comm->ranks == 1) {
    memcpy(all, mine, bytes);
    return KRY_OK;
  }
  MPI_Request request;
  KRY_TRY(mpi_status(MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->setup, &request)));
  return mpi_wait(1, &request);
}

kry_status comm_all_to_all(const Comm *comm, const int *sent, int *received) {
  MPI_Request request;
  KRY_TRY(mpi_status(MPI_Ialltoall(sent, 1, MPI_INT, received, 1, MPI_INT, comm->setup, &request)));
  return mpi_wait(1, &request);
}

kry_status comm_agree(const Comm *comm, kry_status status) {
  if (comm->ranks == 1) return status;
  int first_failed = status == KRY_OK ? INT_MAX : comm->rank;
  KRY_TRY(comm_all_reduce(comm, &first_failed, 1, MPI_INT, MPI_MIN));
  if (first_failed == INT_MAX) return KRY_OK;

  Failure failure = {.status = status};
  snprintf(failure.message, sizeof failure.message, "%s", kry_error_message());
  MPI_Request request;
  KRY_TRY(mpi_status(MPI_Ibcast(&failure, sizeof failure, MPI_BYTE, first_failed, comm->setup, &request)));
  KRY_TRY(mpi_wait(1, &request));
  return failure_raise(&failure);
}

kry_status layout_line_up(const Comm *comm, int64_t local_rows, kry_layout placed_like, kry_layout *layout) {
  kry_layout made = *layout = layout_new(comm->id, comm->rank, comm->ranks);
  kry_status status = made ? KRY_OK : out_of_memory();
  if (local_rows > MAX_LOCAL_ROWS)
    status = kry_error(KRY_ERR_UNSUPPORTED, "a rank would hold %lld entries, and the limit is %d",
                       (long long)local_rows, MAX_LOCAL_ROWS);
  KRY_TRY(comm_agree(comm, status));
  if (!made) return status;
  KRY_TRY(comm_all_gather(comm, &local_rows, made->first_row + 1, sizeof local_rows));
  for (int rank = 0; rank < comm->ranks; rank++) made->first_row[rank + 1] += made->first_row[rank];
  made->placed_like = layout_retain(placed_like);
  return KRY_OK;
}
