// Makes random programs over a few objects, so that operands are often the same or overlap.
#include "tests/programs/program.h"

enum { OUTERMOST_STATEMENTS = 24, MAX_NESTING = 3, MOST_ENCLOSED = 7 };

typedef struct {
  const Variant *variant;
  Program *program;
  Random random;
} Generator;

static int below(Generator *generator, int bound) {
  return random_below(&generator->random, bound);
}

static int some_index(Generator *generator) {
  return below(generator, 2) ? LITERAL : below(generator, INDICES);
}

static VectorName some_vector(Generator *generator, int columns) {
  VectorName name = {.vector = columns > 1 ? WIDE : below(generator, VECTORS), .index = LITERAL};
  if (name.vector == WIDE) name.first = below(generator, WIDTH - columns + 1);
  if (name.vector == WIDE) name.index = some_index(generator);
  return name;
}

static ScalarName some_scalar(Generator *generator, bool may_be_literal) {
  ScalarName name = {.scalar = below(generator, SCALARS + 1)};
  name.row = below(generator, WIDTH);
  name.index = some_index(generator);
  name.literal = seed_value(generator->variant, below(generator, 101), 0);
  if (may_be_literal && below(generator, 3) == 0) name.scalar = LITERAL;
  return name;
}

static Kind some_kind(Generator *generator, int nesting, bool in_loop) {
  static const Kind favoured[] = {LOOP,      LOOP,  LOOP, LOOP,     IF,       COMPARE,  COMPARE,   BREAK,
                                  BREAK,     BREAK, AXPY, AXPY,     PRODUCT,  PRODUCT,  SET_INDEX, SET_INDEX,
                                  SET_INDEX, DOT,   DOT,  MULTIPLY, MULTIPLY, TEMPORARY};
  for (;;) {
    int drawn = below(generator, KINDS + LENGTH(favoured));
    Kind kind = drawn < KINDS ? (Kind)drawn : favoured[drawn - KINDS];
    if (kind >= GRAPH && nesting > 0) continue;
    if (kind >= LOOP && nesting == MAX_NESTING) continue;
    if ((kind == LOOP_INDEX || kind == BREAK) && !in_loop) continue;
    return kind;
  }
}

static void add_statement(Generator *generator, int nesting, bool in_loop) {
  Program *program = generator->program;
  Statement *s = &program->statements[program->count++];
  *s = (Statement){.kind = some_kind(generator, nesting, in_loop)};
  s->context = below(generator, 4) ? 0 : below(generator, CONTEXTS);
  s->space = below(generator, 4) == 0;
  bool is_narrow = s->kind == MDOT || s->kind == MTDOT || s->kind == MAXPY || s->kind == SWAP || s->kind >= ARRAY;
  s->columns = !is_narrow && below(generator, 6) == 0 ? 2 : 1;
  s->adds = below(generator, 2);
  s->is_reverse = below(generator, 2);
  s->count = below(generator, WIDTH + 1);
  s->index = some_index(generator);
  s->x = some_vector(generator, s->columns);
  s->y = some_vector(generator, s->columns);
  s->w = some_vector(generator, s->columns);
  s->a = some_scalar(generator, true);
  s->b = some_scalar(generator, true);
  s->out = some_scalar(generator, false);
  // Chains of calls on what was just written are what gets fused.
  if (s - program->statements >= 2 && below(generator, 2)) {
    const Statement *before = s - 1 - below(generator, 2);

    if (s->columns == before->columns) s->x = before->y;
    s->space = before->space;
    s->context = before->context;
  }
  if (s->kind >= ARRAY) s->y = (VectorName){.vector = below(generator, WIDE), .index = LITERAL};
  if (s->kind == TASK) s->y.index = LITERAL;
  if (s->kind == PLACE) s->x = (VectorName){.vector = (s->y.vector + 1) % WIDE, .index = LITERAL};

  bool encloses = s->kind >= LOOP && s->kind <= GRAPH;
  for (int left = encloses ? below(generator, s->kind == TEMPORARY ? 3 : MOST_ENCLOSED + 1) : 0;
       left > 0 && program->count < MAX_STATEMENTS; left--)
    add_statement(generator, nesting + 1, in_loop || s->kind == LOOP);
  s->length = (int)(program->statements + program->count - s) - 1;
}

// A statement that would make a value inexact is dropped.
void generate_program(const Variant *variant, uint64_t seed, Program *program) {
  Generator generator = {variant, program, {seed}};
  program->rows[0] = seed % 25 == 3 ? MAX_ROWS : 20 + below(&generator, 60);
  program->rows[1] = 2 + below(&generator, 40);
  program->count = 0;
  State state, trial;
  state_create(variant, program, &state);
  state_create(variant, program, &trial);
  for (int kept = 0; kept < OUTERMOST_STATEMENTS && program->count < MAX_STATEMENTS;) {
    int first = program->count;
    add_statement(&generator, 0, false);
    state_copy(program, &state, &trial);
    interpret(variant, program, &program->statements[first], &trial);
    if (trial.is_spoiled) {
      program->count = first;
    } else {
      state_copy(program, &trial, &state);
      kept++;
    }
  }
}
