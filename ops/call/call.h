// Checks the arguments of one public call and makes a node of them. After the first refusal the rest do nothing, so an
// operation lists its arguments and returns what call_submit says.
#pragma once

#include <string.h>

#include "ops/call/objects.h"
#include "runtime/core/common.h"

enum { MAX_ARGUMENTS = MAX_OPAQUE_OPERANDS };

typedef struct {
  kry_context ctx;
  const Operation *operation;
  const Formula *formula; // if it is not the operation's
  const char *name;
  kry_status status;
  Domain domain;
  bool communicates;
  bool mixes_types;
  int count, first_vector;
  Argument arguments[MAX_ARGUMENTS];
  const char *names[MAX_ARGUMENTS];
} Call;

void call_begin(Call *call, kry_context ctx, const Operation *operation);
void call_refuse(Call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Each returns the argument, or NULL after a refusal.
Argument *call_view(Call *call, const char *name, View view, kry_access_mode mode, Role role);
Argument *call_scalar(Call *call, const char *name, kry_scalar s, kry_access_mode mode);
// What an opaque node's code gets as its `argument`. It comes last, and lasts for ever.
void call_constant(Call *call, const void *constant);
// Vectors in the roles up to ROLE_ONE_COLUMN must match the first of them.
Argument *call_vector(Call *call, const char *name, kry_vec v, kry_access_mode mode, Role role);

// After the vectors: the scalar at `position` must be 1 x 1, if `may_spread`, or have one entry for each column.
void call_check_per_column(Call *call, int position, bool may_spread);
// The same for a coefficient, which must also be real if the vectors are.
void call_check_coefficient(Call *call, int position);
// After the vectors: adds a result of a type that holds `needed`. Without a panel, it has an entry for each column.
Argument *call_result(Call *call, const char *name, kry_scalar s, Domain needed);
// Refuses two outputs that may share entries.
void call_check_apart(Call *call, const char *name, const View *view, const char *other_name, const View *other);

[[nodiscard]] kry_status call_submit(Call *call);

// Adds a call that copies one view to another of the same shape. `operation` may name it, or be NULL.
[[nodiscard]] kry_status copy_view(kry_context ctx, const Operation *operation, View from, View to);
// Adds an exchange of a halo's rows of x. The caller gives up the new `ghosts` with buffer_unuse.
[[nodiscard]] kry_status call_exchange(kry_context ctx, const Operation *operation, View x, Buffer *sent_rows,
                                       int ghost_count, Buffer **ghosts);
// Copies a view of a vector into a new buffer, which the caller gives up with buffer_unuse.
[[nodiscard]] kry_status copy_to_temporary(kry_context ctx, View from, Buffer **temporary);

// For kernels that take only fixed views. Where it must, each points the view at a new `copy`, which the caller gives
// up with buffer_unuse. An input's also keeps it apart from the output; an output's the caller copies back.
[[nodiscard]] kry_status settle_input(kry_context ctx, const View *output, View *input, Buffer **copy);
[[nodiscard]] kry_status settle_output(View *output, Buffer **copy);
// A vector of the same shape, which has no memory unless a task needs it.
[[nodiscard]] kry_status temporary_like(kry_context ctx, kry_vec like, kry_vec *v);

static inline int argument_rows(const Argument *argument) {
  return !argument->view.buffer ? 1 : argument->view.given_by[ROWS] ? -1 : argument->view.constant[ROWS];
}

// Like the rows, -1 if a scalar gives them.
static inline int argument_columns(const Argument *argument) {
  return !argument->view.buffer ? 1 : argument->view.given_by[COLUMNS] ? -1 : argument->view.constant[COLUMNS];
}

static inline bool argument_is_single(const Argument *argument) {
  return argument_rows(argument) == 1 && argument_columns(argument) == 1;
}

// What the code of a host or opaque node gets as its `argument`.
static inline Argument address_argument(void *address) {
  Argument argument = {.type = KRY_INT, .mode = KRY_READ, .role = ROLE_OTHER};
  memcpy(&argument.literal, &address, sizeof address);
  return argument;
}
