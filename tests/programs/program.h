// Random programs. All their values are small integers, real or complex, so every device and every order of summing
// gives exactly what the sequential interpreter does.
#pragma once

#include "tests/support/objects.h"

enum {
  SPACES = 2,
  VECTORS = 4,
  WIDE = VECTORS - 1,
  WIDTH = 4,
  WIDE_COLUMNS = WIDTH + 1,
  SCALARS = 3,
  INDICES = 2,
  CONTEXTS = 3
};
enum { MAX_ROWS = 4300, MAX_STATEMENTS = 400, LITERAL = -1 };

// Columns of one of a space's vectors. Only vector WIDE has more than one.
typedef struct {
  int vector, first;
  int index; // the index scalar that gives the first column, or LITERAL
} VectorName;

// One of the 1 x 1 scalars, an entry of the column h (number SCALARS), or a literal.
typedef struct {
  int scalar, row, index;
  Number literal;
} ScalarName;

typedef enum {
  SET,
  COPY,
  SCALE,
  AXPY,
  AYPX,
  AXPBY,
  WAXPY,
  MULTIPLY,
  PRODUCT,
  MAXPY,
  SHIFT,
  CONJUGATE,
  AXPBYPCZ,
  LEAST,
  GREATEST,
  LOCAL_AXPY,
  SWAP,
  // These first make operands that keep the result exact.
  RECIPROCAL,
  DIVIDE,
  ABS,
  RANDOM,
  CONVERT,
  FORMULA,
  SCATTER,
  ASSEMBLE,
  GHOSTS,
  HOST_TASK,
  TASK,
  // Reductions.
  DOT,
  TDOT,
  MDOT,
  MTDOT,
  DOTNORM2,
  SUM,
  NORM,
  NORM_1,
  NORM_1_AND_2,
  NORM_INFINITY,
  MINIMUM,
  MAXIMUM,
  // On scalars.
  ADD,
  SUBTRACT,
  TIMES,
  NEGATE,
  CHOOSE,
  COMPARE,
  SET_INDEX,
  // Only in loops.
  LOOP_INDEX,
  BREAK,
  // Each of these encloses the next `length` statements.
  LOOP,
  IF,
  TEMPORARY,
  // Only outside any other.
  GRAPH,
  READ,
  WRITE,
  ARRAY,
  PLACE,
  RENEW,
  WAIT_FOR,
  FLUSH,
  KINDS
} Kind;

typedef struct {
  Kind kind;
  int context, space, columns, count, index, length;
  bool adds, is_reverse;
  VectorName x, y, w;
  ScalarName a, b, out;
} Statement;

typedef struct {
  int rows[SPACES];
  int count;
  Statement statements[MAX_STATEMENTS];
} Program;

typedef struct {
  Number *vectors[SPACES][VECTORS];
  Number scalars[SCALARS], h[WIDTH], pair[2];
  Number norms[2], second_norms[2], found[2];
  int indices[INDICES], host_calls;
  bool flag;
  bool is_spoiled; // a value grew too large to be exact
} State;

// The space of a statement's x.
static inline int source_space(const Statement *s) {
  if (s->kind == ASSEMBLE) return (s->space + 1) % SPACES;
  return s->kind == PRODUCT || s->kind == SCATTER ? s->count % SPACES : s->space;
}

// What the interpreter and the program both start from, or are given.
Number matrix_entry(int row, int column, int columns);
// A scatter lists to_rows + 5 entries, some of them negative; an assembly sends each row to target_row.
int source_row(int entry, int from_rows);
int target_row(int entry, int to_rows);
Number seed_value(const Variant *variant, int seed, int at);

void state_create(const Variant *variant, const Program *program, State *state);
void state_copy(const Program *program, const State *from, State *to);
// Runs one outermost statement, with those that it encloses.
void interpret(const Variant *variant, const Program *program, const Statement *statement, State *state);

void generate_program(const Variant *variant, uint64_t seed, Program *program);
// Runs the program on Kryloom, and compares every read, and the end, with the interpreter.
void check_program(const Variant *variant, const Program *program);
// Only compiles its kernels for a GPU.
void compile_program(const Variant *variant, const Program *program);
