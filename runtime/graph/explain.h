// A plan in words, and as a drawing.
#pragma once

#include "runtime/core/profile.h"
#include "runtime/core/text.h"
#include "runtime/graph/plan.h"

extern const char scalar_work_name[];

// Why a step's first call is not in the kernel before it.
typedef struct {
  const char *call;
  char reason[DETAIL_SIZE];
} Split;

// False if there is nothing to explain: no kernel comes before, or the step has no work on rows.
bool explain_split(const Plan *plan, const Step *step, Split *split);

// Its calls on rows, as "mat_mult + vec_dot".
void name_step(const Plan *plan, const Step *step, char *name, size_t size);
// A constant.
const char *name_task(const Plan *plan, const Task *task);

// For Graphviz: a box for each step, and a cluster for each plan and each loop.
void draw_plans(Plan *const *plans, int count, Text *dot);

static inline bool node_is_scalar_work(const Node *node) {
  return node->operation->kind == NODE_SCALAR || node->operation->kind == NODE_CONTROL;
}
