// -kry_balance: each rank gets rows as its device is fast, as far as its memory goes.
#pragma once

#include "runtime/sched/context.h"

// Collective. The ranks measure at the same time, so those that share a device or a memory bus each find their part.
[[nodiscard]] kry_status balance_measure(kry_device device, Family *family);

// This rank's share of `count` blocks: an even one without -kry_balance.
[[nodiscard]] kry_status balance_share(const Family *family, int64_t count, int64_t rows_in_a_block, int64_t *share);
