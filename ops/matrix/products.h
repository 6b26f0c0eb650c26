// Products on the CPU. Their operands are those that format.h lists.
#pragma once

#include "runtime/graph/operation.h"

RowFunction product_rows, residual_rows;
extern const Boundary product_boundary;

[[nodiscard]] kry_status multiply_pieces(const OpaqueCall *call);
[[nodiscard]] kry_status multiply_columns(const OpaqueCall *call);
