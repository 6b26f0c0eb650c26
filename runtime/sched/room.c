#include "runtime/sched/room.h"

#include <starpu.h>

#include "runtime/core/common.h"
#include "runtime/data/gpu.h"

enum { BYTES_WORTH_A_QUERY = 16 << 20 };

static unsigned gpu_node;
static _Atomic int64_t reachable, reserved, held;

static int64_t limit(void) {
  starpu_ssize_t total = starpu_memory_get_total(gpu_node);
  return total > 0 ? total : INT64_MAX;
}

void room_start(unsigned memory_node) {
  gpu_node = memory_node;
  reachable = limit();
}

// Allocations are rounded up.
static int64_t known_room(void) {
  return max64(reachable - reachable / 128 - held, 0);
}

// StarPU leaves a tenth of what is free.
kry_status room_find(size_t *bytes) {
  size_t free_bytes = 0;
  KRY_TRY(gpu_free_bytes(&free_bytes));
  reachable = min64(limit(), (int64_t)(free_bytes - free_bytes / 10 + starpu_memory_get_used(gpu_node)));
  *bytes = known_room();
  return KRY_OK;
}

kry_status room_check(size_t bytes, size_t missing) {
  if (missing < BYTES_WORTH_A_QUERY && (int64_t)bytes <= known_room()) return KRY_OK;
  size_t room = 0;
  KRY_TRY(room_find(&room));
  if (bytes <= room) return KRY_OK;
  return kry_error(KRY_ERR_MEMORY, "a task needs %.4g MB of GPU memory at once, and there is room for %.4g MB",
                   1e-6 * (double)bytes, 1e-6 * (double)room);
}

bool room_reserve(size_t bytes) {
  if (bytes > 0 && reserved > 0 && reserved + (int64_t)bytes > known_room()) return false;
  reserved += (int64_t)bytes;
  return true;
}

void room_release(size_t bytes) {
  reserved -= (int64_t)bytes;
}

void room_note_held(int64_t bytes) {
  held += bytes;
}
