// Times the steps of one task, on the clock and in the memory of its device. A stamp ends one step and begins the next.
#pragma once

#include "runtime/core/value.h"

enum { NO_NODE = -1 };

// A step is named by its first node.
typedef struct {
  long long time, node;
} Stamp;

// For each node. The first two are of the step that it begins.
typedef struct {
  long long count, nanoseconds, panel_columns;
} NodeTally;

// The tallies follow it, and then the first stamps.
typedef struct {
  long long began, turns;
  Stamp last;
  int first_node, node_count, stamp_count, stamp_capacity;
} Meter;

PORTABLE NodeTally *meter_tally(const Meter *meter, long long node) {
  return (NodeTally *)(meter + 1) + (node - meter->first_node);
}

PORTABLE Stamp *meter_stamps(const Meter *meter) {
  return (Stamp *)((NodeTally *)(meter + 1) + meter->node_count);
}

PORTABLE long long meter_bytes(const Meter *meter, int stamps) {
  return (long long)sizeof(Meter) + meter->node_count * (long long)sizeof(NodeTally) +
         stamps * (long long)sizeof(Stamp);
}

// `is_new` is false for a step that goes on after a pause.
PORTABLE void meter_stamp(Meter *meter, long long now, int node, bool is_new) {
  Stamp last = meter->last, stamp = {now, node};
  meter->last = stamp;
  if (node == NO_NODE && last.node == NO_NODE) return;
  if (last.node != NO_NODE) meter_tally(meter, last.node)->nanoseconds += now - last.time;
  if (node != NO_NODE) meter_tally(meter, node)->count += is_new;
  if (meter->stamp_count < meter->stamp_capacity) meter_stamps(meter)[meter->stamp_count++] = stamp;
}
