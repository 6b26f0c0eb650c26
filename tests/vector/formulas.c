// The user's formulas, against C's own complex arithmetic.
#include <math.h>
#include <string.h>

#include "tests/support/objects.h"

enum { ROWS = 4501 };

static void every_function_equals_cs(const Variant *variant) {
  static const char text[] =
      "let p = x + 2\n"
      "u = sqrt(p) + exp(x) - log(p) * sin(y) / cos(x) + tanh(a * y) + pow(p, y) + p^-1.5\n"
      "v = x < y && !(x >= 0.5) || y == x ? -conj(x)^2 : x != 0 ? min(x, y) : max(abs(x), imag(y));"
      "x = real(u) + (y <= 0) + 2 * (y > 0.25); total = sum(x * v); size = norm(v)\n"
      "low = min(v); high = max(y)";
  kry_formula formula = make_formula(text);
  kry_layout layout = make_layout(variant, ROWS);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    Random random = {10};
    Number *xs = random_numbers(&random, variant, ROWS), *ys = random_numbers(&random, variant, ROWS);
    Number *us = make_numbers(ROWS), *vs = make_numbers(ROWS), a = 0.5 * random_number(&random, variant);
    kry_vec x = make_vector(variant, layout, 1, xs), u = make_vector(variant, layout, 1, NULL),
            v = make_vector(variant, layout, 1, NULL);
    kry_scalar results[4];
    for (int k = 0; k < 4; k++) results[k] = make_scalar(variant, KRY_C64);
    const kry_binding bindings[] = {kry_bind_vec("x", x),
                                    kry_bind_vec("y", make_vector(variant, layout, 1, ys)),
                                    kry_bind_vec("u", u),
                                    kry_bind_vec("v", v),
                                    kry_bind_scalar("a", make_dense(variant, variant->type, 1, 1, &a)),
                                    kry_bind_scalar("total", results[0]),
                                    kry_bind_scalar("size", results[1]),
                                    kry_bind_scalar("low", results[2]),
                                    kry_bind_scalar("high", results[3])};
    begin_if(variant, is_recorded);
    OK(kry_formula_apply(variant->ctx, formula, LENGTH(bindings), bindings));
    end_if(variant, is_recorded);

    Number expected[] = {0, 0, INFINITY, -INFINITY};
    for (int row = 0; row < ROWS; row++) {
      Number entry = xs[row], y = ys[row], p = entry + 2, least = creal(y) < creal(entry) ? y : entry;
      us[row] = csqrt(p) + cexp(entry) - clog(p) * csin(y) / ccos(entry) + ctanh(a * y) + cpow(p, y) + cpow(p, -1.5);
      vs[row] = entry != 0 ? least : fmax(0, cimag(y));
      if ((creal(entry) < creal(y) && creal(entry) < 0.5) || y == entry) vs[row] = -conj(entry) * conj(entry);
      xs[row] = creal(us[row]) + (creal(y) <= 0) + 2 * (creal(y) > 0.25);
      expected[0] += xs[row] * vs[row];
      expected[1] = hypot(creal(expected[1]), cabs(vs[row]));
      expected[2] = fmin(creal(expected[2]), creal(vs[row]));
      expected[3] = fmax(creal(expected[3]), creal(y));
    }
    expect_vector(variant, u, us, 100 * variant->epsilon);
    expect_vector(variant, v, vs, 0);
    expect_vector(variant, x, xs, 100 * variant->epsilon);
    for (int k = 0; k < 4; k++)
      expect_scalar(variant, results[k], KRY_C64, 1, &expected[k], 100 * ROWS * variant->epsilon);
  }
}

// Wide enough for a kernel that takes one row at a time, where a GPU compiler once merged two of the tests.
static void tests_in_one_kernel_stay_apart(const Variant *variant) {
  enum { VECTORS = 10 };
  static const char *const names[VECTORS] = {"a", "b", "c", "d", "e", "f", "g", "h", "j", "y"};
  kry_formula formula = make_formula("let t = a * a; let u = t < 0.125 ? t + b : c - t\n"
                                     "y = (d < 0.5) - 2 * (e > 0.25) + 4 * (f < g) + 8 * (h < j) + 16 * (u < y)");
  kry_layout layout = make_layout(variant, ROWS);
  Random random = {11};
  Number *values[VECTORS], *expected = make_numbers(ROWS);
  kry_binding bindings[VECTORS];
  for (int k = 0; k < VECTORS; k++) {
    values[k] = make_numbers(ROWS);
    for (int row = 0; row < ROWS; row++) values[k][row] = random_below(&random, 16) / 16.0;
    bindings[k] = kry_bind_vec(names[k], make_vector(variant, layout, 1, values[k]));
  }
  for (int row = 0; row < ROWS; row++) {
    double x[VECTORS];
    for (int k = 0; k < VECTORS; k++) x[k] = creal(values[k][row]);
    double t = x[0] * x[0], u = t < 0.125 ? t + x[1] : x[2] - t;
    expected[row] = (x[3] < 0.5) - 2 * (x[4] > 0.25) + 4 * (x[5] < x[6]) + 8 * (x[7] < x[8]) + 16 * (u < x[9]);
  }
  begin_if(variant, true);
  OK(kry_formula_apply(variant->ctx, formula, VECTORS, bindings));
  end_if(variant, true);
  expect_vector(variant, bindings[VECTORS - 1].vec, expected, 0);
}

static void complex_functions_keep_their_branches(const Variant *variant) {
  const Number xs[] = {-4, CMPLX(-4, -0.0), 0, -3 + 4 * I};
  kry_layout layout = make_layout(variant, 4);
  kry_vec x = make_vector(variant, layout, 1, xs), y = make_vector(variant, layout, 1, NULL);
  const kry_binding bindings[] = {kry_bind_vec("x", x), kry_bind_vec("y", y)};
  OK(kry_formula_apply(variant->ctx, make_formula("y = x^0 + 1i; x = sqrt(x)"), 2, bindings));
  expect_vector(variant, x, (Number[]){2 * I, -2 * I, 0, 1 + 2 * I}, 4 * variant->epsilon);
  expect_vector(variant, y, (Number[]){1 + I, 1 + I, 1 + I, 1 + I}, 4 * variant->epsilon);
  OK(kry_formula_apply(variant->ctx, make_formula("x = sqrt(-4); y = log(-1)"), 2, bindings));
  expect_vector(variant, x, (Number[]){2 * I, 2 * I, 2 * I, 2 * I}, 4 * variant->epsilon);
  expect_vector(variant, y, (Number[]){M_PI * I, M_PI * I, M_PI * I, M_PI * I}, 8 * variant->epsilon);
}

// A polynomial of degree 30 with a vector for every third coefficient: too much for one node.
static kry_formula build_polynomial(void) {
  kry_formula formula = make_formula("");
  kry_expression x = kry_formula_name(formula, "x"), sum = kry_formula_name(formula, "c");
  for (int k = 0; k < 30; k++) {
    kry_expression added = k % 3 ? kry_formula_constant(formula, k, 0) : kry_formula_name(formula, "y");
    sum = kry_formula_binary(formula, KRY_OP_ADD, kry_formula_binary(formula, KRY_OP_MUL, sum, x), added);
  }
  OK(kry_formula_assign(formula, kry_formula_select(formula, x, sum, kry_formula_unary(formula, KRY_OP_NEG, sum)),
                        "y"));
  OK(kry_formula_reduce(formula, KRY_REDUCE_MAX, kry_formula_name(formula, "y"), "c"));
  return formula;
}

static void a_built_formula_fuses_with_its_neighbours(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 3);
  const Number xs[] = {-1, 0, 1, 1, -1, 0}, cs[] = {5, 7};
  Number ys[] = {1, 2, 3, 4, 5, 6}, largest[] = {-INFINITY, -INFINITY};
  kry_vec x = make_vector(variant, layout, 2, xs), y = make_vector(variant, layout, 2, ys);
  kry_scalar c = make_dense(variant, variant->type, 1, 2, cs);
  const kry_binding bindings[] = {kry_bind_vec("x", x), kry_bind_vec("y", y), kry_bind_scalar("c", c)};
  kry_formula formula = build_polynomial();
  OK(kry_formula_apply(ctx, formula, 3, bindings));
  for (int at = 0; at < 6; at++) {
    Number sum = cs[at / 3];
    for (int k = 0; k < 30; k++) sum = sum * xs[at] + (k % 3 ? k : ys[at]);
    ys[at] = xs[at] != 0 ? sum : -sum;
    largest[at / 3] = fmax(creal(largest[at / 3]), creal(ys[at]));
  }
  expect_vector(variant, y, ys, 0);
  expect_scalar(variant, c, variant->type, 2, largest, 0);
  if (!variant->fuses) return;

  OK(kry_graph_begin(ctx));
  OK(kry_vec_axpy(ctx, kry_real(2), y, x));
  OK(kry_formula_apply(ctx, formula, 3, bindings));
  OK(kry_vec_dot(ctx, x, y, make_dense(variant, variant->type, 1, 2, NULL)));
  kry_plan_info plan = end_and_plan(variant, KRY_HAVE_CUDA && variant->ranks == 1);
  assert_true(plan.kernels == 1 && plan.reductions == 1);
}

static void one_vector_may_have_several_names(const Variant *variant) {
  kry_layout layout = make_layout(variant, 2);
  kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2}), w = make_vector(variant, layout, 1, NULL);
  kry_scalar sum = make_scalar(variant, variant->type);
  const kry_binding bindings[] = {kry_bind_vec("y", x), kry_bind_vec("x", x), kry_bind_vec("w", w),
                                  kry_bind_scalar("s", sum)};
  OK(kry_formula_apply(variant->ctx, make_formula("y = 10 * x; w = x; s = sum(x)"), 4, bindings));
  expect_vector(variant, x, (Number[]){10, 20}, 0);
  expect_vector(variant, w, (Number[]){1, 2}, 0);
  expect_scalar(variant, sum, variant->type, 1, (Number[]){3}, 0);
}

static void bad_texts_are_refused_with_their_place(const Variant *variant) {
  static const char *const texts[][2] = {{"y = x +", "line 1, column 8: expected a name, a number"},
                                         {"y = x;\n z = foo(x)", "line 2, column 6: unknown function"},
                                         {"y = (x", "expected ')'"},
                                         {"y x", "expected '='"},
                                         {"y = 2 * sum(x)", "all of a statement's right side"},
                                         {"s = min(x) + 1", "all of a statement's right side"},
                                         {"y = 2x", "expected an operator"},
                                         {"y = 1e999", "finite number"},
                                         {"y = x ? 1", "expected ':'"},
                                         {"s = sum(x); y = s", "after it has been reduced"},
                                         {"y = x; y = sum(x)", "as a vector, and reduced"},
                                         {"y = a_name_of_more_than_31_characters", "at most 31"},
                                         {"y = x\n-x", "line 2, column 1: expected a name to assign to"},
                                         {"y = x \r\n^2", "line 2, column 1: expected a name to assign to"},
                                         {"y = x\n? 1 : 2", "line 2, column 1: expected a name to assign to"},
                                         {"y = abs\n(x)", "line 2, column 1: expected a name to assign to"},
                                         {"s = sum(x)\n+ 1", "line 2, column 1: expected a name to assign to"},
                                         {"y = 2 x = 3", "line 1, column 7: expected an operator, ';' or a new line"},
                                         {"s = sum(x) y = x", "';' or a new line"},
                                         {"y = x\"); }", "';' or a new line"}};
  kry_formula formula = NULL;
  for (int k = 0; k < LENGTH(texts); k++)
    REFUSED(KRY_ERR_ARGUMENT, texts[k][1], kry_formula_create(texts[k][0], &formula));
  static char long_text[100000] = "y = ";
  memset(long_text + 4, '(', sizeof long_text - 5);
  REFUSED(KRY_ERR_ARGUMENT, "nested too deeply", kry_formula_create(long_text, &formula));
  for (size_t at = 4; at < sizeof long_text - 1; at++) long_text[at] = at % 2 ? '+' : 'x';
  REFUSED(KRY_ERR_ARGUMENT, "at most 1024 expressions", kry_formula_create(long_text, &formula));
  assert_null(formula);

  formula = make_formula("");
  kry_expression spoiled = kry_formula_unary(formula, KRY_OP_ABS, kry_formula_name(formula, "x y"));
  REFUSED(KRY_ERR_ARGUMENT, "'x y' is not a name", kry_formula_assign(formula, spoiled, "y"));
}

static void bad_bindings_change_nothing(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_formula formula = make_formula("y = a * x; w = x; s = sum(x)");
  const Number kept[] = {1, 2};
  kry_vec x = make_vector(variant, make_layout(variant, 2), 1, kept),
          y = make_vector(variant, kry_vec_layout(x), 1, kept);
  const kry_binding good[] = {kry_bind_vec("x", x), kry_bind_vec("y", y), kry_bind_vec("w", x),
                              kry_bind_scalar("a", kry_real(3)), kry_bind_scalar("s", make_scalar(variant, KRY_F64))};
  const struct {
    int replaced;
    kry_binding by;
    const char *words;
  } faults[] = {{0, kry_bind_vec("z", x), "no name 'z'"},
                {0, kry_bind_vec("y", x), "y is bound twice"},
                {0, kry_bind_vec("x", NULL), "x is NULL"},
                {0, kry_bind_vec("x", make_vector(variant, make_layout(variant, 3), 1, NULL)), "but x has 3"},
                {2, kry_bind_vec("w", y), "y and w may share"},
                {2, kry_bind_scalar("w", kry_real(1)), "must be bound to a vector"},
                {3, kry_bind_scalar("a", kry_complex(0, 1)), "a is complex"},
                {4, kry_bind_scalar("s", kry_real(1)), "s is a literal"}};
  for (int k = 0; k < LENGTH(faults); k++) {
    kry_binding bindings[LENGTH(good)];
    memcpy(bindings, good, sizeof good);
    bindings[faults[k].replaced] = faults[k].by;
    REFUSED(KRY_ERR_ARGUMENT, faults[k].words, kry_formula_apply(ctx, formula, LENGTH(good), bindings));
  }
  REFUSED(KRY_ERR_ARGUMENT, "s has no binding", kry_formula_apply(ctx, formula, 4, good));
  REFUSED(KRY_ERR_ARGUMENT, "complex constant", kry_formula_apply(ctx, make_formula("y = 1i * x"), 2, good));
  expect_vector(variant, y, kept, 0);
}

static void a_statement_goes_on_until_it_is_complete(const Variant *variant) {
  static const char *const texts[] = {"y = 4 * x -\n x", "y = (4 * x\n - x\n)\r\n", "\ny =\n max(3\n * x\n, x\n + 1)",
                                      "y = x ? x\n * 3\n :\n 0", "let t = x\n\n y = t;\n y = 3 * y;"};
  kry_layout layout = make_layout(variant, 2);
  kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2});
  for (int k = 0; k < LENGTH(texts); k++) {
    kry_vec y = make_vector(variant, layout, 1, NULL);
    const kry_binding bindings[] = {kry_bind_vec("x", x), kry_bind_vec("y", y)};
    OK(kry_formula_apply(variant->ctx, make_formula(texts[k]), 2, bindings));
    expect_vector(variant, y, (Number[]){3, 6}, 0);
  }
}

static void foreign_expressions_and_shared_results_are_refused(const Variant *variant) {
  kry_formula formula = make_formula("a = sum(x); b = max(x)"), other = make_formula("");
  REFUSED(KRY_ERR_ARGUMENT, "another formula", kry_formula_assign(formula, kry_formula_constant(other, 1, 0), "x"));
  kry_scalar result = make_scalar(variant, KRY_F64);
  const kry_binding bindings[] = {kry_bind_vec("x", make_vector(variant, make_layout(variant, 4), 1, NULL)),
                                  kry_bind_scalar("a", result), kry_bind_scalar("b", result)};
  REFUSED(KRY_ERR_ARGUMENT, "a and b may share", kry_formula_apply(variant->ctx, formula, LENGTH(bindings), bindings));
}

const Test formula_tests[] = {TEST(every_function_equals_cs, 0),
                              TEST(tests_in_one_kernel_stay_apart, FUSED_ONLY),
                              TEST(complex_functions_keep_their_branches, COMPLEX_ONLY | ONE_RANK),
                              TEST(a_built_formula_fuses_with_its_neighbours, 0),
                              TEST(one_vector_may_have_several_names, F64_ONLY),
                              TEST(bad_texts_are_refused_with_their_place, ONCE | ONE_RANK),
                              TEST(bad_bindings_change_nothing, ONCE),
                              TEST(a_statement_goes_on_until_it_is_complete, ONCE | ONE_RANK),
                              TEST(foreign_expressions_and_shared_results_are_refused, ONCE),
                              {0}};
