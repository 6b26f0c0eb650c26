// What the runtime knows of an operation. Each is a constant in a file under ops/.
#pragma once

#include <kryloom/task.h>

#include "runtime/core/status.h"
#include "runtime/graph/interpret.h"

// The most operands of a node in a group, and of a host or opaque one.
enum { MAX_OPERANDS = 12, MAX_OPAQUE_OPERANDS = 56 };

// A function that generated kernels call: its name, and the text that defines it.
typedef struct {
  const char *symbol, *source;
} DeviceFunction;

// Computes `count` rows of one column of a product, from `first`, a multiple of 32, into `out`.
typedef void RowFunction(const Block *inputs, int input_count, int64_t column, int first, int count, void *out);

// Lets a product start before its ghosts have come.
typedef struct {
  bool (*has_rows_in)(const Block *inputs, int first, int count); // that need ghosts
  RowFunction *without_ghosts, *add_ghosts;
  const char *device_test; // bool test(row, a Block for each input): the same for a whole warp
} Boundary;

// What the code of a host or opaque node is given.
typedef struct {
  void *argument; // the address that its literal in ROLE_OTHER holds
  int count;      // of its other operands that have entries
  Block operands[MAX_OPAQUE_OPERANDS];
  kry_access_mode modes[MAX_OPAQUE_OPERANDS];
  void *stream;           // on a GPU
  const Failure *failure; // that marks its inputs
  // For an `own_kernel`, which must return early unless that depth is running.
  const Control *control;
  int depth;
  bool may_start_early;
} OpaqueCall;

struct LibraryCall;

typedef struct {
  const char *name; // of the public call, for messages
  NodeKind kind;
  bool hears_failures; // a host node that also runs when its inputs are marked
  bool multiplies;     // an opaque node with a multiply-add for each of a matrix's entries and each column
  bool only_fetches;   // it has its operands brought to its device, and does not touch them
  bool is_preliminary; // to the node after it, which the profile counts for both
  uint8_t waves;       // of blocks on a GPU, for a product in a group that reduces nothing; 0 for one
  uint8_t variant;     // for a `library` function that serves several operations
  Formula formula;     // unless the call brings its own
  Reduction reduction;
  ControlAction control;

  RowFunction *rows;        // of a product
  const Boundary *boundary; // may be NULL
  // A scalar node that is no formula, which each of the crew calls. False, for all, if the shapes do not fit.
  bool (*routine)(const Block *operands, Crew crew);
  // For a product, T symbol<T>(row, column, a Block for each input); for a routine, the routine.
  DeviceFunction device;

  // Runs the node on the GPU when nothing has been compiled. Formulas and reductions need none, and theirs may decline.
  // An opaque node's kernels return early by themselves.
  kry_status (*library)(struct LibraryCall *call);

  // A host or opaque node. `on_gpu` is for code that knows nothing of conditions, and whose views are all fixed.
  kry_status (*on_cpu)(const OpaqueCall *call), (*on_gpu)(const OpaqueCall *call);
  // In place of `library`: launches a kernel that the operation has had compiled. Its views are all fixed.
  kry_status (*own_kernel)(const OpaqueCall *call);
} Operation;

static inline bool operation_needs_gpu(const Operation *operation) {
  return (operation->kind == NODE_HOST || operation->kind == NODE_OPAQUE) && !operation->on_cpu;
}
