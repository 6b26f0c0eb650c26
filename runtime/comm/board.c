// The memory is POSIX's, since to free a window of MPI's a rank must wait for all others, even after a failure.
#include "runtime/comm/board.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/core/common.h"

static size_t board_bytes(const Comm *comm) {
  return comm->ranks * sizeof(Desk);
}

// To pass the limit on a file's size would end the process.
static bool is_within_limit(size_t bytes) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

// Closes the file. The own desk's pages are reserved now, since a lack of them later would be a bus error.
static Desk *map_desks(const Comm *comm, int file) {
  if (file < 0) return NULL;
  void *memory = MAP_FAILED;
  if (is_within_limit(board_bytes(comm)) &&
      posix_fallocate(file, (off_t)(comm->rank * sizeof(Desk)), sizeof(Desk)) == 0)
    memory = mmap(NULL, board_bytes(comm), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return memory == MAP_FAILED ? NULL : memory;
}

typedef struct {
  char text[32];
} FileName;

static FileName name_for(uint64_t key) {
  FileName name;
  snprintf(name.text, sizeof name.text, "/kryloom-%016" PRIx64, key);
  return name;
}

// Gives the new file's key, or 0.
static uint64_t create_file(void) {
  uint64_t key;
  if (getrandom(&key, sizeof key, 0) != sizeof key) return 0;
  int file = shm_open(name_for(key).text, O_RDWR | O_CREAT | O_EXCL, 0600);
  if (file < 0) return 0;
  close(file);
  return key;
}

// A rank on another node finds no file of that name.
kry_status board_open(Comm *comm) {
  if (comm->ranks == 1 || comm->ranks > BOARD_RANKS) return KRY_OK;
  uint64_t key = comm->rank == 0 ? create_file() : 0;
  kry_status status = comm_all_reduce(comm, &key, 1, MPI_UINT64_T, MPI_BOR);
  if (key == 0) return status;

  if (status == KRY_OK) comm->desks = map_desks(comm, shm_open(name_for(key).text, O_RDWR, 0));
  int all_have_it = comm->desks != NULL;
  if (status == KRY_OK) status = comm_all_reduce(comm, &all_have_it, 1, MPI_INT, MPI_LAND);
  if (comm->rank == 0) shm_unlink(name_for(key).text);
  if (status != KRY_OK || !all_have_it) board_close(comm);
  return status;
}

void board_close(Comm *comm) {
  if (comm->desks) munmap(comm->desks, board_bytes(comm));
  comm->desks = NULL;
}

void board_idle(const Comm *comm, int64_t turn) {
  enum { TURNS_BEFORE_YIELDING = 32, TURNS_BETWEEN_YIELDS = 16 };
  spin_briefly();
  if (turn < TURNS_BEFORE_YIELDING || turn % TURNS_BETWEEN_YIELDS != 0) return;
  // The other rank may be held up by a message from this one, which moves only during calls of MPI.
  int has_found;
  MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, comm->tasks, &has_found, MPI_STATUS_IGNORE);
  sched_yield();
}

kry_status board_mismatch(int rank) {
  return kry_error(KRY_ERR_STATE, "rank %d is in another collective call than this one; -kry_check finds it", rank);
}
