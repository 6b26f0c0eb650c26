// Memory that the ranks of one node share, for small sums and halos. There MPI's matching and handshakes take longer
// than the copying. Each rank has a desk, which it alone writes.
#pragma once

#include <stdatomic.h>

#include "runtime/comm/comm.h"

enum { BOARD_RANKS = 128, BOARD_VALUES = 256, OUTBOX_BYTES = 256 * 1024 };
enum { CACHE_LINE_PAIR = 128, DESK_ALIGNMENT = 4096 };

typedef struct {
  alignas(CACHE_LINE_PAIR) atomic_uint round;
  int count;
  double values[BOARD_VALUES];
} PostedSums;

// The latest message for one rank.
typedef struct {
  atomic_uint serial;
  int offset, bytes; // in the outbox
} Notice;

typedef struct Desk {
  alignas(DESK_ALIGNMENT) char outbox[OUTBOX_BYTES];
  PostedSums sums[2]; // of even and of odd rounds
  alignas(CACHE_LINE_PAIR) Notice notices[BOARD_RANKS];
  alignas(CACHE_LINE_PAIR) atomic_uint taken[BOARD_RANKS]; // the serial of the last message taken from each rank
  // No other rank reads the rest.
  alignas(CACHE_LINE_PAIR) unsigned round;
  int reader_count, readers[BOARD_RANKS]; // who may still need the outbox
} Desk;

// Collective. Sets comm->desks on all ranks, or on none if they cannot share memory.
[[nodiscard]] kry_status board_open(Comm *comm);
void board_close(Comm *comm);

// A turn of a loop that waits for another rank. Turns count from 1.
void board_idle(const Comm *comm, int64_t turn);
[[nodiscard]] kry_status board_mismatch(int rank);
