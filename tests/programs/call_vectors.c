// A program's statements on vectors, as Kryloom's calls.
#include "tests/programs/world.h"
#include "tests/support/tasks.h"

typedef struct {
  const World *world;
  const Statement *s;
  kry_context ctx;
  kry_vec x, y, w, panel;
  kry_scalar a, b, out; // `out` has an entry for each column
} Operands;

// The text's x and y.
static kry_status map(const Operands *o, const char *text, kry_vec x, kry_vec y) {
  return kry_formula_apply(o->ctx, make_formula(text), 2, (kry_binding[]){kry_bind_vec("x", x), kry_bind_vec("y", y)});
}

static kry_status through_temporary(const Operands *o, kry_vec t) {
  kry_context ctx = o->ctx;
  if (o->s->kind == DIVIDE) {
    OK(map(o, "y = (x < 0 ? -2 : x > 0 ? 4 : 1) / 4", o->w, t));
    return kry_vec_pointwise_divide(ctx, o->x, t, o->y);
  }
  OK(kry_vec_convert(ctx, o->x, t));
  if (o->s->kind == GHOSTS) {
    OK(kry_vec_update_ghosts(ctx, KRY_FORWARD, KRY_INSERT, t));
    OK(kry_vec_update_ghosts(ctx, KRY_REVERSE, KRY_ADD, t));
  }
  return kry_vec_convert(ctx, t, o->y);
}

static kry_status call_with_own_temporary(const Operands *o) {
  const Statement *s = o->s;
  kry_vec t = NULL;
  OK(kry_vec_create(o->ctx, (s->kind == GHOSTS ? o->world->ghosted : o->world->layouts)[s->space],
                    s->kind == CONVERT ? (kry_type)(s->count % 4) : o->world->variant.type, s->columns, &t));
  kry_status status = through_temporary(o, t);
  kry_vec_destroy(t);
  return status;
}

static kry_status axpy_locally(const Operands *o) {
  kry_vec x = NULL, y = NULL;
  OK(kry_vec_local_view(o->ctx, o->x, KRY_READ, &x));
  OK(kry_vec_local_view(o->ctx, o->y, KRY_READ_WRITE, &y));
  kry_status status = kry_vec_axpy(o->ctx, o->a, x, y);
  kry_vec_destroy(x);
  kry_vec_destroy(y);
  return status;
}

static kry_status call_compound(const Operands *o) {
  kry_context ctx = o->ctx;
  const World *world = o->world;
  const Statement *s = o->s;
  const kry_binding bindings[] = {kry_bind_vec("x", o->x), kry_bind_vec("y", o->y), kry_bind_vec("w", o->w),
                                  kry_bind_scalar("a", o->a), kry_bind_scalar("s", o->out)};
  const kry_access accesses[] = {kry_access_vec(KRY_READ_WRITE, o->y),
                                 kry_access_scalar(KRY_READ, scalar(world, s->out)),
                                 kry_access_scalar(KRY_READ_WRITE, world->host_calls)};
  switch (s->kind) {
  case RECIPROCAL:
    OK(map(o, "y = (x < 0 ? -2 : x > 0 ? 4 : 0) / 4", o->x, o->y));
    return kry_vec_reciprocal(ctx, o->y);
  case ABS:
    OK(map(o, world->variant.is_complex ? "y = real(x) * (3 + 4i)" : "y = 5 * x", o->x, o->y));
    return kry_vec_abs(ctx, o->y);
  case RANDOM:
    OK(kry_vec_random(ctx, bound(world, s->index, s->count), o->y));
    return map(o, "y = (x < 0.5) - 2 * (imag(x) > 0.25)", o->y, o->y);
  case FORMULA:
    return kry_formula_apply(ctx, make_formula("let t = x * w; y = t < 0 ? t + a : y - t; s = sum(t)"),
                             LENGTH(bindings), bindings);
  case SCATTER:
    return kry_scatter_apply(
        ctx, s->is_reverse ? world->scatters[s->space][source_space(s)] : world->scatters[source_space(s)][s->space],
        s->is_reverse, s->adds, o->x, o->y);
  case ASSEMBLE:
    return kry_vec_assemble(ctx, world->assemblies[s->space], s->adds, o->x, o->y);
  case HOST_TASK:
    return kry_host_task(ctx, add_on_host, NULL, 0, LENGTH(accesses), accesses);
  case TASK:
    return add_by_task(ctx, s->adds && s->is_reverse ? KRY_TASK_SYNCHRONIZES : 0, world->scalars[s->count % SCALARS],
                       o->y, world->host_calls);
  default:
    return call_with_own_temporary(o);
  }
}

static kry_status call_update(const Operands *o) {
  kry_context ctx = o->ctx;
  switch (o->s->kind) {
  case SET:
    return kry_vec_set(ctx, o->a, o->y);
  case COPY:
    return kry_vec_copy(ctx, o->x, o->y);
  case SCALE:
    return kry_vec_scale(ctx, o->a, o->y);
  case AXPY:
    return kry_vec_axpy(ctx, o->a, o->x, o->y);
  case AYPX:
    return kry_vec_aypx(ctx, o->a, o->x, o->y);
  case AXPBY:
    return kry_vec_axpby(ctx, o->a, o->x, o->b, o->y);
  case WAXPY:
    return kry_vec_waxpy(ctx, o->a, o->x, o->w, o->y);
  case MULTIPLY:
    return kry_vec_pointwise_multiply(ctx, o->x, o->w, o->y);
  case PRODUCT:
    return kry_mat_mult(ctx, o->world->matrices[o->s->space][source_space(o->s)], o->x, o->y);
  case MAXPY:
    return kry_vec_maxpy(ctx, o->a, o->panel, o->world->h, o->y);
  case SHIFT:
    return kry_vec_shift(ctx, o->a, o->y);
  case CONJUGATE:
    return kry_vec_conjugate(ctx, o->y);
  case AXPBYPCZ:
    return kry_vec_axpbypcz(ctx, o->a, o->x, o->b, o->w, scalar(o->world, o->s->out), o->y);
  case LEAST:
    return kry_vec_pointwise_min(ctx, o->x, o->w, o->y);
  case GREATEST:
    return kry_vec_pointwise_max(ctx, o->x, o->w, o->y);
  case LOCAL_AXPY:
    return axpy_locally(o);
  case SWAP:
    return kry_vec_swap(ctx, o->x, o->y);
  default:
    return call_compound(o);
  }
}

static kry_scalar first_columns(const Operands *o, kry_scalar pair) {
  return make_block(&o->world->variant, pair, kry_int(0), kry_int(1), kry_int(0), kry_int(o->s->columns));
}

static kry_status call_reduction(const Operands *o) {
  kry_context ctx = o->ctx;
  kry_scalar norms = first_columns(o, o->world->norms), found = first_columns(o, o->world->found);
  switch (o->s->kind) {
  case DOT:
    return kry_vec_dot(ctx, o->x, o->y, o->out);
  case TDOT:
    return kry_vec_tdot(ctx, o->x, o->y, o->out);
  case MDOT:
    return kry_vec_mdot(ctx, o->panel, o->y, o->world->h);
  case MTDOT:
    return kry_vec_mtdot(ctx, o->panel, o->y, o->world->h);
  case DOTNORM2:
    return kry_vec_dotnorm2(ctx, o->x, o->y, o->out, norms);
  case SUM:
    return kry_vec_sum(ctx, o->x, o->out);
  case NORM:
    return kry_vec_norm(ctx, o->x, norms);
  case NORM_1:
    return kry_vec_norm_1(ctx, o->x, norms);
  case NORM_1_AND_2:
    return kry_vec_norm_1_and_2(ctx, o->x, norms, first_columns(o, o->world->second_norms));
  case NORM_INFINITY:
    return kry_vec_norm_infinity(ctx, o->x, norms);
  case MINIMUM:
    return kry_vec_min(ctx, o->x, o->out, found);
  default:
    return kry_vec_max(ctx, o->x, o->out, found);
  }
}

kry_status call_on_vectors(const World *world, const Statement *s) {
  Operands o = {world, s, world->variant.ctx};
  o.x = vector(world, source_space(s), s->x, s->columns);
  o.y = vector(world, s->space, s->y, s->columns);
  o.w = vector(world, s->space, s->w, s->columns);
  o.panel = make_columns(&world->variant, world->vectors[s->space][WIDE], kry_int(0), bound(world, s->index, s->count));
  o.a = scalar(world, s->a);
  o.b = scalar(world, s->b);
  o.out = s->columns == 1 ? scalar(world, s->out) : world->pair;
  return s->kind < DOT ? call_update(&o) : call_reduction(&o);
}
