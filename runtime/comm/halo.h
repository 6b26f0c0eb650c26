// Who sends which entries of a vector to whom, so that each rank has copies (ghosts) of the foreign ones that it needs.
#pragma once

#include "runtime/comm/comm.h"
#include "runtime/data/buffer.h"

typedef struct Halo Halo;

// Sorts rows and drops repeats. Returns how many are left.
int ghosts_sort(int64_t *ghosts, int count);
// Where a row is among sorted ghosts.
int ghost_number(const int64_t *ghosts, int count, int64_t row);

// Collective. `ghosts` are global rows of other ranks, ascending. The result lists the local rows to send, and has the
// Halo as its attachment.
[[nodiscard]] kry_status halo_create(const Comm *comm, kry_layout layout, const int64_t *ghosts, int ghost_count,
                                     Buffer **sent_rows);
// Its place among the halos of its communicator, from 1. It is the same on all ranks.
int halo_serial(const Halo *halo);

// `sent` holds the entries of that list, and `received` has the ghosts after the end, which every start needs.
// A rank that has failed gives NULL for `sent`, and its messages are then empty.
[[nodiscard]] kry_status halo_start(Halo *halo, const Comm *comm, const void *sent, void *received, int entry_size);
bool halo_has_arrived(Halo *halo);
[[nodiscard]] kry_status halo_end(Halo *halo);
// After the end: whether a neighbour did so.
bool halo_is_spoiled(const Halo *halo);
int halo_messages_sent(const void *halo);
