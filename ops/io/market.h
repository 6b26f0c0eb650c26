// Parses Matrix Market.
#pragma once

#include "ops/io/reader.h"

extern const char *const symmetry_names[]; // for each Symmetry

[[nodiscard]] kry_status market_read_header(Reader *reader);
[[nodiscard]] kry_status market_read_entries(Reader *reader, const Sink *sink);
