// From a formula to nodes. A node holds a small tree of terms; what is shared, or too large, passes between nodes in
// temporaries, which fusion keeps in registers.
#include <stdlib.h>

#include "ops/formula/formula.h"
#include "ops/vector/reductions.h"

enum { MAX_INPUTS = FIRST_TERM - 1 };

typedef struct {
  int uses;
  int terms, operands; // of its tree, down to what is kept
  bool is_kept;
  Buffer *temporary; // once it has been computed
} Part;

typedef struct {
  kry_context ctx;
  kry_formula formula;
  const kry_binding *bound;
  kry_vec like;
  Part *parts;
  int direct; // the name that is assigned to without a temporary, or -1
} Lowering;

static const Operation computing = {.name = "kry_formula_apply", .kind = NODE_POINTWISE};
static const Operation copying = {.name = "kry_formula_apply", .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY}}}};
static const Operation reducing[] = {{.name = "kry_formula_apply", .kind = NODE_REDUCTION, .reduction = REDUCE_SUM},
                                     {.name = "kry_formula_apply", .kind = NODE_REDUCTION, .reduction = REDUCE_NORM},
                                     {.name = "kry_formula_apply", .kind = NODE_REDUCTION, .reduction = REDUCE_MIN},
                                     {.name = "kry_formula_apply", .kind = NODE_REDUCTION, .reduction = REDUCE_MAX}};

static int input_count(const Expression *expression) {
  return expression->kind == IS_TERM ? term_inputs(expression->term) : 0;
}

static kry_vec vector_of(const Lowering *lowering, int e) {
  const Expression *expression = &lowering->formula->expressions[e];
  return expression->kind == IS_NAME ? lowering->bound[expression->name].vec : NULL;
}

// Every result but one is computed before any vector is written.
static void count_uses(Lowering *lowering) {
  kry_formula formula = lowering->formula;
  for (int k = 0; k < formula->name_count; k++)
    if (name_is_assigned(&formula->names[k])) lowering->direct = k;
  for (int k = 0; k < formula->name_count; k++) {
    int result = formula->names[k].after;
    if (result == NO_EXPRESSION) continue;
    lowering->parts[result].uses++;
    bool is_ready = lowering->direct < 0 && vector_of(lowering, result);
    lowering->parts[result].is_kept |= k != lowering->direct && !is_ready;
  }
  for (int e = formula->expression_count - 1; e >= 0; e--)
    for (int k = 0; k < input_count(&formula->expressions[e]) && lowering->parts[e].uses > 0; k++)
      lowering->parts[formula->expressions[e].inputs[k]].uses++;
}

// Returns its largest input that could be kept.
static Part *measure(const Lowering *lowering, int e) {
  const Expression *expression = &lowering->formula->expressions[e];
  Part *part = &lowering->parts[e], *largest = NULL;
  part->terms = !vector_of(lowering, e);
  part->operands = expression->kind != IS_TERM;
  for (int k = 0; k < input_count(expression); k++) {
    Part *input = &lowering->parts[expression->inputs[k]];
    part->terms += input->is_kept ? 0 : input->terms;
    part->operands += input->is_kept ? 1 : input->operands;
    if (!input->is_kept && (!largest || input->terms + input->operands > largest->terms + largest->operands))
      largest = input;
  }
  return largest;
}

// Returns the most nodes that it will take.
static int choose_what_to_keep(const Lowering *lowering) {
  int nodes = lowering->formula->name_count;
  for (int e = 0; e < lowering->formula->expression_count; e++) {
    Part *part = &lowering->parts[e];
    if (part->uses == 0) continue;
    part->is_kept |= part->uses > 1 && lowering->formula->expressions[e].kind == IS_TERM;
    for (Part *largest; (largest = measure(lowering, e)) && (part->terms > MAX_TERMS || part->operands > MAX_INPUTS);)
      largest->is_kept = true;
  }
  for (int e = 0; e < lowering->formula->expression_count; e++) nodes += lowering->parts[e].is_kept;
  return nodes;
}

static int add_term(Term term, Formula *terms) {
  terms->terms[terms->count] = term;
  return FIRST_TERM + terms->count++;
}

static kry_scalar scalar_of(const Lowering *lowering, const Expression *expression) {
  if (expression->kind == IS_NAME) return lowering->bound[expression->name].scalar;
  Value value = expression->constant;
  return value.im == 0 ? kry_real(value.re) : kry_complex(value.re, value.im);
}

// Returns the input that holds the expression.
static int add_tree(const Lowering *lowering, int e, Call *call, Formula *terms) {
  const Expression *expression = &lowering->formula->expressions[e];
  Buffer *temporary = lowering->parts[e].temporary;
  kry_vec vector = vector_of(lowering, e);
  int operand = call->count;
  if (temporary || vector) {
    call_view(call, "an input", temporary ? view_whole(temporary) : vector->view, KRY_READ, ROLE_ROW);
    return operand;
  }
  if (expression->kind != IS_TERM) {
    call_scalar(call, "an input", scalar_of(lowering, expression), KRY_READ);
    return add_term((Term){TERM_FILL, operand}, terms);
  }
  int inputs[3] = {0};
  for (int k = 0; k < input_count(expression); k++) inputs[k] = add_tree(lowering, expression->inputs[k], call, terms);
  return add_term((Term){expression->term, inputs[0], inputs[1], inputs[2]}, terms);
}

[[nodiscard]] static kry_status compute(const Lowering *lowering, int e, View output) {
  Call call;
  Formula terms = {0};
  call_begin(&call, lowering->ctx, &computing);
  int result = add_tree(lowering, e, &call, &terms);
  if (result < FIRST_TERM) add_term((Term){TERM_COPY, result}, &terms);
  call.formula = &terms;
  call.domain = type_domain(output.buffer->type);
  call_view(&call, "the output", output, KRY_WRITE, ROLE_ROW);
  return call_submit(&call);
}

[[nodiscard]] static kry_status compute_kept(const Lowering *lowering, int e) {
  kry_vec like = lowering->like;
  Buffer *temporary = NULL;
  KRY_TRY(buffer_create_unreserved(kry_vec_layout(like), kry_vec_type(like), kry_vec_column_count(like), &temporary));
  kry_status status = compute(lowering, e, view_whole(temporary));
  lowering->parts[e].temporary = temporary;
  return status;
}

[[nodiscard]] static kry_status deliver(const Lowering *lowering, int k) {
  const Name *name = &lowering->formula->names[k];
  Buffer *temporary = lowering->parts[name->after].temporary;
  struct kry_vec_s kept = {temporary ? view_whole(temporary) : (View){0}};
  if (!name->is_reduced) return copy_view(lowering->ctx, &copying, kept.view, lowering->bound[k].vec->view);
  Call call;
  list_reduction(&call, lowering->ctx, &reducing[name->reduction], temporary ? &kept : vector_of(lowering, name->after),
                 name->text, lowering->bound[k].scalar, kry_no_scalar());
  return call_submit(&call);
}

[[nodiscard]] static kry_status add_nodes(const Lowering *lowering) {
  kry_formula formula = lowering->formula;
  int direct = lowering->direct;
  for (int e = 0; e < formula->expression_count; e++)
    if (lowering->parts[e].is_kept) KRY_TRY(compute_kept(lowering, e));
  if (direct >= 0) KRY_TRY(compute(lowering, formula->names[direct].after, lowering->bound[direct].vec->view));
  for (int k = 0; k < formula->name_count; k++)
    if (formula->names[k].after != NO_EXPRESSION && k != direct) KRY_TRY(deliver(lowering, k));
  return KRY_OK;
}

kry_status formula_lower(kry_context ctx, kry_formula formula, const kry_binding *bound, kry_vec like) {
  Lowering lowering = {ctx, formula, bound, like, allocate(formula->expression_count, sizeof(Part)), -1};
  if (!lowering.parts) return kry_context_refuse(ctx, out_of_memory());
  count_uses(&lowering);
  bool reduces = false, is_recorded = false;
  for (int k = 0; k < formula->name_count; k++) reduces |= formula->names[k].is_reduced;

  int nodes = choose_what_to_keep(&lowering);
  kry_status status = batch_begin(ctx, nodes, reduces && kry_vec_layout(like)->ranks > 1, &is_recorded);
  if (status == KRY_OK) status = add_nodes(&lowering);
  for (int e = 0; e < formula->expression_count; e++) buffer_unuse(lowering.parts[e].temporary);
  free(lowering.parts);
  return batch_end(ctx, is_recorded, status);
}
