// A route is one direction of a scatter: an exchange of the entries that other ranks need, and each rank's moves.
#pragma once

#include <kryloom/scatter.h>

#include "ops/call/call.h"

typedef struct {
  kry_layout from, to;
  uint64_t comm_id;
  Buffer *moves;
  Buffer *sent_rows; // NULL if no rank needs another's entries
  int ghost_count;
  bool fills_target; // on every rank
} Route;

// One side of the entries that a rank lists. Without `rows` they are its own, in order.
typedef struct {
  const char *name;
  kry_layout layout;
  const int64_t *rows;
} Side;

// Collective. Start from {0}, and free it also after a failure.
[[nodiscard]] kry_status route_create(kry_context ctx, const char *call, int64_t count, Side from, Side to,
                                      Route *route);
void route_free(const Route *route);

// The nodes of a public call that follows routes.
typedef struct {
  Operation exchange, moves[KRY_ADD + 1];
} RouteOperations;

extern const RouteOperations scattering, updating_ghosts, assembling, multiplying;

// Checks a call's two vectors against the route.
void route_check(Call *call, const Route *route, kry_insert_mode mode, const char *x_name, kry_vec x,
                 const char *y_name, kry_vec y);
// No row that is read may be written.
[[nodiscard]] kry_status route_follow(kry_context ctx, const RouteOperations *operations, const Route *route,
                                      kry_insert_mode mode, View x, View y);

struct kry_scatter_s {
  Route routes[KRY_REVERSE + 1];
};
