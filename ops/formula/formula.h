// A formula is a list of expressions, each made of earlier ones, and what becomes of some of them. A name as an
// expression is always its value from before the formula: later values are the expressions assigned to it.
#pragma once

#include <kryloom/formula.h>

#include "ops/call/call.h"

enum { MAX_EXPRESSIONS = 1024, MAX_NAMES = 32, NAME_SIZE = 32, NO_EXPRESSION = -1 };

typedef struct {
  enum { IS_NAME, IS_CONSTANT, IS_TERM } kind;
  TermKind term;
  int inputs[3]; // of a term
  int name;
  Value constant;
} Expression;

typedef struct {
  char text[NAME_SIZE];
  int before; // the expression that is its value at first
  int after;  // the one that is assigned to it last, or reduced into it
  bool is_reduced;
  kry_reduction reduction;
} Name;

struct kry_formula_s {
  unsigned serial; // which its expressions carry
  Expression *expressions;
  int expression_count, expression_capacity;
  Name names[MAX_NAMES];
  int name_count;
  bool lacked_memory; // and so refused an expression
};

static inline bool name_is_assigned(const Name *name) {
  return name->after != NO_EXPRESSION && !name->is_reduced;
}

// Adds the text's statements.
[[nodiscard]] kry_status formula_parse(const char *text, kry_formula formula);
// The number of characters at the start of `text` that make a name.
size_t name_length(const char *text);

// With a checked binding for each name, in the names' order. `like` is one of its vectors.
[[nodiscard]] kry_status formula_lower(kry_context ctx, kry_formula formula, const kry_binding *bound, kry_vec like);
