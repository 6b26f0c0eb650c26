// Binding a formula's names, and checking them all before any node is added.
#include "ops/formula/formula.h"

static const Operation applying = {.name = "kry_formula_apply", .kind = NODE_POINTWISE};

kry_binding kry_bind_vec(const char *name, kry_vec v) {
  return (kry_binding){.name = name, .vec = v};
}

kry_binding kry_bind_scalar(const char *name, kry_scalar s) {
  return (kry_binding){.name = name, .scalar = s};
}

static void match_names(Call *call, kry_formula formula, int count, const kry_binding *bindings, kry_binding *bound) {
  for (int k = 0; k < count && call->status == KRY_OK; k++) {
    const char *text = bindings[k].name ? bindings[k].name : "";
    int name = 0;
    while (name < formula->name_count && strcmp(formula->names[name].text, text) != 0) name++;
    if (name == formula->name_count)
      call_refuse(call, "the formula has no name '%.40s'", text);
    else if (bound[name].name)
      call_refuse(call, "%s is bound twice", text);
    else if (!bindings[k].vec && !bindings[k].scalar.object)
      call_refuse(call, "%s is NULL", text);
    else
      bound[name] = bindings[k];
  }
  for (int name = 0; name < formula->name_count; name++)
    if (!bound[name].name) call_refuse(call, "%s has no binding", formula->names[name].text);
}

// Returns one of them.
static kry_vec check_vectors(Call *call, kry_formula formula, const kry_binding *bound) {
  kry_vec like = NULL;
  for (int k = 0; k < formula->name_count; k++) {
    const Name *name = &formula->names[k];
    bool is_assigned = name_is_assigned(name);
    if (is_assigned && !bound[k].vec) call_refuse(call, "%s is assigned to, and must be bound to a vector", name->text);
    if (name->is_reduced && bound[k].vec)
      call_refuse(call, "%s is reduced into, and must be bound to a scalar", name->text);
    if (!bound[k].vec || !call_vector(call, name->text, bound[k].vec, is_assigned ? KRY_WRITE : KRY_READ, ROLE_ROW))
      continue;
    like = bound[k].vec;
    for (int other = 0; other < k && is_assigned; other++)
      if (name_is_assigned(&formula->names[other]) && bound[other].vec)
        call_check_apart(call, formula->names[other].text, &bound[other].vec->view, name->text, &like->view);
  }
  if (!like) call_refuse(call, "no name is bound to a vector");
  return like;
}

static void check_results_are_apart(Call *call, kry_formula formula, const kry_binding *bound) {
  const Name *names = formula->names;
  for (int k = 0; k < formula->name_count && call->status == KRY_OK; k++) {
    for (int other = 0; other < k && names[k].is_reduced; other++) {
      Argument first, second;
      if (names[other].is_reduced && scalar_as_argument(bound[other].scalar, &first) &&
          scalar_as_argument(bound[k].scalar, &second))
        call_check_apart(call, names[other].text, &first.view, names[k].text, &second.view);
    }
  }
}

// A name may be both read and reduced into, so results do not stay among the call's arguments.
static void check_scalars(Call *call, kry_formula formula, const kry_binding *bound) {
  for (int k = 0; k < formula->name_count && call->status == KRY_OK; k++) {
    const Name *name = &formula->names[k];
    Domain needed = name->reduction == KRY_REDUCE_SUM ? call->domain : DOMAIN_REAL;
    if (name->is_reduced && call_result(call, name->text, bound[k].scalar, needed)) call->count--;
    if (!bound[k].vec && name->before != NO_EXPRESSION && call_scalar(call, name->text, bound[k].scalar, KRY_READ))
      call_check_coefficient(call, call->count - 1);
  }
  for (int e = 0; e < formula->expression_count; e++)
    if (formula->expressions[e].constant.im != 0 && call->domain != DOMAIN_COMPLEX)
      call_refuse(call, "the formula has a complex constant, but the vectors are real");
}

kry_status kry_formula_apply(kry_context ctx, kry_formula formula, int binding_count, const kry_binding *bindings) {
  if (!formula || (!bindings && binding_count > 0))
    return kry_context_refuse(ctx, missing(__func__, formula ? "bindings" : "formula"));
  Call call;
  kry_binding bound[MAX_NAMES] = {0};
  call_begin(&call, ctx, &applying);
  match_names(&call, formula, binding_count, bindings, bound);
  kry_vec like = check_vectors(&call, formula, bound);
  check_scalars(&call, formula, bound);
  check_results_are_apart(&call, formula, bound);
  return call.status == KRY_OK ? formula_lower(ctx, formula, bound, like) : call_submit(&call);
}
