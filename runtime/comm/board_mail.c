#include "runtime/comm/board_mail.h"

#include <string.h>

#include "runtime/comm/board.h"

bool board_mail_suits(const Comm *comm, int64_t bytes) {
  return comm->desks && bytes <= OUTBOX_BYTES;
}

static bool is_untaken(const Comm *comm, int sender, int reader) {
  return atomic_load_explicit(&comm->desks[sender].notices[reader].serial, memory_order_acquire) !=
         atomic_load_explicit(&comm->desks[reader].taken[sender], memory_order_acquire);
}

// Only its owner writes a counter, so this needs no lock.
static void advance(atomic_uint *counter) {
  atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1, memory_order_release);
}

void board_mail_fill(const Comm *comm, const void *contents, int bytes) {
  Desk *own = &comm->desks[comm->rank];
  for (int k = 0; k < own->reader_count; k++)
    for (int64_t turn = 1; is_untaken(comm, comm->rank, own->readers[k]); turn++) board_idle(comm, turn);
  own->reader_count = 0;
  if (bytes > 0) memcpy(own->outbox, contents, bytes);
}

void board_mail_send(const Comm *comm, int reader, int offset, int bytes) {
  Desk *own = &comm->desks[comm->rank];
  own->readers[own->reader_count++] = reader;
  own->notices[reader].offset = offset;
  own->notices[reader].bytes = bytes;
  advance(&own->notices[reader].serial);
}

bool board_mail_has_come(const Comm *comm, int sender) {
  return is_untaken(comm, sender, comm->rank);
}

kry_status board_mail_take(const Comm *comm, int sender, void *received, int bytes, bool *is_empty) {
  for (int64_t turn = 1; !board_mail_has_come(comm, sender); turn++) board_idle(comm, turn);
  const Desk *desk = &comm->desks[sender];
  const Notice *notice = &desk->notices[comm->rank];
  bool is_expected = notice->bytes == bytes || notice->bytes == 0;
  if (is_expected) memcpy(received, desk->outbox + notice->offset, notice->bytes);
  if (notice->bytes == 0) *is_empty = true;
  advance(&comm->desks[comm->rank].taken[sender]);
  return is_expected ? KRY_OK : board_mismatch(sender);
}
