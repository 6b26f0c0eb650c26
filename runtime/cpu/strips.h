// A group's pass over its rows: strip by strip, so that each node finds the previous one's rows in the L1 cache.
#pragma once

#include "runtime/graph/run.h"

typedef struct RowNode {
  const Node *node;
  int panel_columns;
  Block operands[MAX_OPERANDS];
  double held[FIRST_TERM][2]; // copies of its 1 x 1 inputs

  // Neighbours whose work this one does too, or NULL.
  const struct RowNode *scaling, *copy;
  bool is_merged; // it is one of those
} RowNode;

// A group that takes its ghosts late does the interior first. If they have not come by then, it starts the boundary's
// product without them. The sums are the same either way.
typedef enum { ALL_STRIPS, INTERIOR_STRIPS, WHOLE_BOUNDARY, START_OF_BOUNDARY, REST_OF_BOUNDARY } StripChoice;

typedef struct {
  const Plan *plan;
  const Step *step;
  int64_t rows;
  double *sums; // for each part, `sums_stride` apart
  size_t sums_stride;
  StripChoice choice;
  char *started_product;  // room for an entry in each row
  const Network *network; // if a message is in flight
  int node_count;
  RowNode nodes[MAX_GROUP_ROW_NODES];
} RowPass;

// Finds y + a x, and the copy of a result, where they are written as several nodes.
void merge_neighbours(RowPass *pass);
// A PartFunction, whose argument is a RowPass.
void strips_run_part(void *argument, int part, int parts);
