// Reductions of one column on one rank, by cuBLAS. They decline any other.
#pragma once

#include <kryloom/status.h>

struct LibraryCall;

[[nodiscard]] kry_status cublas_dot(struct LibraryCall *call);
[[nodiscard]] kry_status cublas_norm(struct LibraryCall *call);
