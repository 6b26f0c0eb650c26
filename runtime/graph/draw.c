// Plans as DOT. An arrow is a vector or a scalar, from the step that last wrote it to one that reads it. All the text
// is the library's own.
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/graph/explain.h"

typedef struct {
  const Plan *plan;
  int number;
  int *writer_of; // for each slot, 1 + a step, or 0
  int *arrow_to;  // for each step, 1 + the last that has an arrow from it
  Text *dot;
} Drawing;

static const char *colour_of(const Step *step) {
  if (step->kind == STEP_EXCHANGE) return "#fde2c4";
  if (step->kind != STEP_GROUP) return "#e4dcf4";
  if (step->rows_slot == NO_SLOT) return "#f2f2f2";
  return step->sum_count > 0 ? "#d6ecd2" : "#d4e6f7";
}

static void draw_box(const Drawing *drawing, int s) {
  const Step *step = &drawing->plan->steps[s];
  Text *dot = drawing->dot;
  text_add(dot, "p%d_%d [fillcolor=\"%s\", label=\"", drawing->number, s, colour_of(step));
  int scalars = 0;
  for (const Node *node = drawing->plan->nodes + step->first_node; node < drawing->plan->nodes + step->end_node; node++)
    if (node->operation->kind == NODE_SCALAR && step->end_node - step->first_node > 1)
      scalars++;
    else
      text_add(dot, "%s%s\\l", step->kind == STEP_EXCHANGE ? "the halo of " : "", node->operation->name);
  if (scalars > 0) text_add(dot, "%d scalar call%s\\l", scalars, scalars == 1 ? "" : "s");
  if (step->kind == STEP_GROUP && step->communicates) text_add(dot, "its sums go between ranks\\l");
  if (step->runs_on) text_add(dot, "later steps run meanwhile\\l");
  Split split;
  bool is_explained = drawing->plan->mode.fused && explain_split(drawing->plan, step, &split);
  if (is_explained) text_add(dot, "(apart: %s)\\l", split.reason);
  text_add(dot, "\"];\n");
}

static void draw_arrows(const Drawing *drawing, int s, BufferKind kind) {
  const Plan *plan = drawing->plan;
  for (const Node *node = plan->nodes + plan->steps[s].first_node; node < plan->nodes + plan->steps[s].end_node;
       node++) {
    for (const Operand *operand = operands_of(plan, node); operand < operands_of(plan, node) + node->operand_count;
         operand++) {
      if (operand->slot == NO_SLOT || (plan->slots[operand->slot].kind == BUFFER_SCALAR) != (kind == BUFFER_SCALAR))
        continue;
      int from = drawing->writer_of[operand->slot] - 1;
      if ((operand->mode & KRY_READ) && from >= 0 && from != s && drawing->arrow_to[from] != s + 1) {
        drawing->arrow_to[from] = s + 1;
        text_add(drawing->dot, "p%d_%d -> p%d_%d%s;\n", drawing->number, from, drawing->number, s,
                 kind == BUFFER_SCALAR ? " [style=dashed]" : "");
      }
      if (operand->mode & KRY_WRITE) drawing->writer_of[operand->slot] = s + 1;
    }
  }
}

static void draw_plan(const Drawing *drawing) {
  const Plan *plan = drawing->plan;
  Text *dot = drawing->dot;
  text_add(dot, "subgraph cluster_%d {\nlabel=\"recording %d\"; style=solid;\n", drawing->number, drawing->number + 1);
  for (int s = 0; s < plan->step_count; s++) {
    if (plan->steps[s].kind == STEP_LOOP_BEGIN)
      text_add(dot, "subgraph cluster_%d_%d {\nlabel=\"loop\"; style=rounded;\n", drawing->number, s);
    else if (plan->steps[s].kind == STEP_LOOP_END)
      text_add(dot, "}\n");
    else
      draw_box(drawing, s);
  }
  text_add(dot, "}\n");
  for (int s = 0, last = -1; s < plan->step_count; s++) {
    if (plan->steps[s].kind >= STEP_LOOP_BEGIN) continue;
    draw_arrows(drawing, s, BUFFER_VECTOR);
    draw_arrows(drawing, s, BUFFER_SCALAR);
    // The steps run from the top down.
    if (last >= 0 && drawing->arrow_to[last] != s + 1)
      text_add(dot, "p%d_%d -> p%d_%d [style=invis];\n", drawing->number, last, drawing->number, s);
    last = s;
  }
}

void draw_plans(Plan *const *plans, int count, Text *dot) {
  text_add(dot, "digraph plans {\ngraph [fontname=sans, labeljust=l, color=gray, ranksep=0.25];\n"
                "node [shape=box, style=filled, fontname=sans, fontsize=10, height=0.2];\nedge [arrowsize=0.6];\n");
  for (int number = 0; number < count; number++) {
    const Plan *plan = plans[number];
    Drawing drawing = {plan, number, allocate(plan->slot_count, sizeof(int)), allocate(plan->step_count, sizeof(int)),
                       dot};
    if (drawing.writer_of && drawing.arrow_to)
      draw_plan(&drawing);
    else
      dot->failed = true;
    free(drawing.writer_of);
    free(drawing.arrow_to);
  }
  text_add(dot, "}\n");
}
