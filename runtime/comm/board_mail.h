// Messages on the board. A rank fills its outbox, and tells each reader which part is for it.
#pragma once

#include "runtime/comm/comm.h"

// The same on all ranks, if `bytes` is the most that any of them sends.
bool board_mail_suits(const Comm *comm, int64_t bytes);

// Waits until all that was in the outbox has been taken.
void board_mail_fill(const Comm *comm, const void *contents, int bytes);
// At most once for each reader and filling.
void board_mail_send(const Comm *comm, int reader, int offset, int bytes);

bool board_mail_has_come(const Comm *comm, int sender);
// Waits for it. One that has no bytes sets `is_empty`.
[[nodiscard]] kry_status board_mail_take(const Comm *comm, int sender, void *received, int bytes, bool *is_empty);
