// `kryloom devices`
#pragma once

#include <stdio.h>

#include <kryloom.h>

// Collective. Rank 0 prints what every rank has found.
[[nodiscard]] kry_status list_devices(kry_context ctx, bool as_json, FILE *out);
