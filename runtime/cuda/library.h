// How an operation runs one node on the GPU without compiling: what its `library` function is given.
#pragma once

#include "runtime/cuda/work.h"
#include "runtime/data/cuda_status.h"
#include "runtime/graph/interpret.h"

#ifdef __cplusplus
extern "C" {
#endif

struct cublasContext;
struct cusparseContext;

enum { MAX_LIBRARY_OPERANDS = 8 };

// A node, as built-in kernels take it.
typedef struct {
  NodeKind kind;
  Formula formula;
  Reduction reduction;
  ControlAction control;
  Domain domain;
  int body, sum_spacing, operand_count, variant;
  int depth; // an opaque node does nothing unless this is running
  BoundOperand operands[MAX_LIBRARY_OPERANDS];
  Work work;
} NodeCall;

typedef struct LibraryCall {
  NodeCall node;
  struct Track *track;
  cudaStream_t stream;
  const void *homes[MAX_LIBRARY_OPERANDS]; // the host's copies, for operands that never change
  bool communicates;
  bool declined; // set by the function, to leave the node to the built-in kernels
} LibraryCall;

// The operands as the host can see them. False if a scalar on the device places one of them.
bool library_blocks(const LibraryCall *call, Block *blocks);

// The track's handles, on its stream, made when first asked for. cuBLAS takes its scalars from the device.
[[nodiscard]] kry_status library_cublas(LibraryCall *call, struct cublasContext **handle);
[[nodiscard]] kry_status library_cusparse(LibraryCall *call, struct cusparseContext **handle);
// Device memory that lasts until the track's next call for it.
[[nodiscard]] kry_status library_scratch(LibraryCall *call, size_t bytes, void **scratch);

#ifdef __cplusplus
}
#endif
