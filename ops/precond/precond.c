// A preconditioner as an object.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ops/precond/types.h"

enum { PREFIX_SIZE = 64, REASON_SIZE = 256 };

struct kry_pc_s {
  atomic_int references;
  const PcType *type; // NULL for a shell
  void *data;
  kry_pc_shell shell;
  kry_keeper keeper; // which calls shell.destroy
  char prefix[PREFIX_SIZE];
  kry_mat given, P;                  // the second is a copy if it has another precision
  uint64_t version, pattern_version; // of the given one, when it was last made of that
  kry_vec converted[2];              // r and z, for vectors in another precision than P's
  kry_pc transposed;                 // of a transpose of P, once that is needed
  bool is_a_guess, has_recorded_refresh;
  char fallback_reason[REASON_SIZE];
};

kry_status agree_on(kry_context ctx, kry_mat P, kry_status status) {
  return kry_layout_ranks(kry_mat_row_layout(P)) > 1 ? kry_context_agree(ctx, status) : status;
}

kry_status read_count(const Source *source, const char *name, int64_t least, int64_t most, int64_t *value) {
  kry_option_name option = kry_prefixed(source->prefix, name);
  KRY_TRY(kry_options_get_int(source->ctx, option.text, value));
  if (*value >= least && *value <= most) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s needs %lld to %lld, not %lld", option.text, (long long)least, (long long)most,
                   (long long)*value);
}

kry_status fit_work_on(kry_context ctx, kry_layout layout, kry_type type, int64_t columns, kry_vec *work) {
  if (kry_vec_column_count(*work) == columns) return KRY_OK;
  kry_vec_destroy(*work);
  *work = NULL;
  return kry_vec_create(ctx, layout, type, columns, work);
}

kry_status fit_work(kry_context ctx, kry_vec like, int64_t columns, kry_vec *work) {
  return fit_work_on(ctx, kry_vec_layout(like), kry_vec_type(like), columns, work);
}

double bytes_of_host_memory(void) {
  return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

[[nodiscard]] static kry_status apply_none(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  return kry_vec_copy(ctx, r, z);
}

static const PcType pc_none = {.name = "none", .apply = apply_none, .is_symmetric = true};
static const PcType *const types[] = {&pc_none, &pc_jacobi,  &pc_pbjacobi, &pc_sor,  &pc_ilu, &pc_icc,
                                      &pc_lu,   &pc_bjacobi, &pc_asm,      &pc_poly, &pc_ksp, &pc_gamg};

const char *kry_pc_type_name(int number) {
  return (size_t)number < sizeof types / sizeof *types ? types[number]->name : NULL;
}

[[nodiscard]] static kry_status find_type(kry_context ctx, const char *name, kry_mat P, const PcType **type) {
  if (!name) KRY_TRY(choose_type(ctx, P, &name));
  if (strcmp(name, "amg") == 0) name = pc_gamg.name;
  char known[128] = "";
  for (int number = 0; kry_pc_type_name(number); number++) {
    *type = types[number];
    if (strcmp(name, (*type)->name) == 0) return KRY_OK;
    snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", number ? ", " : "", (*type)->name);
  }
  if (strcmp(name, "shell") == 0)
    return kry_error(KRY_ERR_ARGUMENT, "a shell preconditioner is made by kry_pc_create_shell");
  return kry_error(KRY_ERR_UNSUPPORTED, "the preconditioner '%s' is not supported; there are %s", name, known);
}

static void free_data(const PcType *type, void *data) {
  if (data && type->destroy) type->destroy(data);
  free(data);
}

static uint64_t pattern_version(kry_mat P) {
  kry_mat_info info = {0};
  kry_mat_get_info(P, &info);
  return info.pattern_version;
}

// On a context of its own, so that it does not become part of a recording that the caller has open.
[[nodiscard]] static kry_status build_as(kry_context ctx, const PcType *type, kry_pc pc) {
  if (!type->build) return KRY_OK;
  if (!kry_layout_equal(kry_mat_row_layout(pc->P), kry_mat_column_layout(pc->P)))
    return kry_error(KRY_ERR_ARGUMENT, "%s needs a square matrix, whose rows and columns are divided alike",
                     type->name);
  Source source = {NULL, pc->prefix, pc->P, pc->is_a_guess};
  uint64_t version = kry_mat_version(pc->given);
  void *data = calloc(1, type->size);
  kry_status status = agree_on(ctx, pc->P, data ? kry_context_create(ctx, &source.ctx) : out_of_memory());
  if (status == KRY_OK) status = agree_on(ctx, pc->P, type->build(&source, data));
  if (status == KRY_OK) status = kry_context_flush(source.ctx);
  kry_context_destroy(source.ctx);
  if (status != KRY_OK) free_data(type, data);
  KRY_TRY(status);
  free_data(pc->type, pc->data);
  pc->type = type;
  pc->data = data;
  pc->version = version;
  pc->pattern_version = pattern_version(pc->given);
  return KRY_OK;
}

[[nodiscard]] static kry_status take_matrix(kry_context ctx, kry_type type, kry_pc pc) {
  kry_mat P = NULL;
  kry_context aside = NULL;
  if (type == kry_mat_type(pc->given)) return KRY_OK;
  KRY_TRY(kry_context_create(ctx, &aside));
  kry_status status = kry_mat_convert(aside, pc->given, type, &P);
  kry_context_destroy(aside);
  KRY_TRY(status);
  kry_mat_destroy(pc->P);
  pc->P = P;
  return KRY_OK;
}

[[nodiscard]] static kry_status read_type(kry_context ctx, kry_pc pc, kry_type *type) {
  static const char *const precisions[] = {"same", "single", "double", NULL};
  int precision = KRY_PRECISION_SAME;
  KRY_TRY(kry_options_get_choice(ctx, kry_prefixed(pc->prefix, "-pc_precision").text, precisions, &precision));
  *type = kry_type_in(kry_mat_type(pc->given), pc->type->build ? (kry_precision)precision : KRY_PRECISION_SAME);
  return KRY_OK;
}

[[nodiscard]] static kry_status build(kry_context ctx, kry_type type, kry_pc pc) {
  KRY_TRY(take_matrix(ctx, type, pc));
  kry_status status = build_as(ctx, pc->type, pc);
  if (status == KRY_ERR_PRECONDITIONER && pc->P != pc->given)
    kry_error(status, "%s, in %s", kry_error_message(), kry_type_name(type));
  bool is_unsuited = status == KRY_ERR_PRECONDITIONER || status == KRY_ERR_MEMORY || status == KRY_ERR_UNSUPPORTED;
  if (!is_unsuited || !pc->is_a_guess || pc->type != &pc_gamg) return status;
  snprintf(pc->fallback_reason, sizeof pc->fallback_reason, "%s", kry_error_message());
  return build_as(ctx, &pc_jacobi, pc);
}

[[nodiscard]] static kry_status select_aside(kry_context ctx, const char *name, kry_mat P, const PcType **type) {
  kry_context aside = NULL;
  KRY_TRY(kry_context_create(ctx, &aside));
  kry_status status = find_type(aside, name, P, type);
  kry_context_destroy(aside);
  return status;
}

kry_status kry_pc_select(kry_context ctx, const char *type, kry_mat P, const char **name) {
  if (!name || !P) return kry_error(KRY_ERR_ARGUMENT, "kry_pc_select: an argument is NULL");
  const PcType *found = &pc_none;
  KRY_TRY(select_aside(ctx, type, P, &found));
  *name = found->name;
  return KRY_OK;
}

static void free_pc(kry_pc pc) {
  kry_keeper_destroy(pc->keeper);
  if (pc->type) free_data(pc->type, pc->data);
  kry_pc_destroy(pc->transposed);
  kry_mat_destroy(pc->P);
  kry_mat_destroy(pc->given);
  for (int k = 0; k < 2; k++) kry_vec_destroy(pc->converted[k]);
  free(pc);
}

[[nodiscard]] static kry_status create(kry_context ctx, const char *prefix, const char *type, kry_mat P,
                                       bool may_convert, kry_pc *pc) {
  if (!pc || !P) return kry_error(KRY_ERR_ARGUMENT, "kry_pc_create: an argument is NULL");
  if (!prefix) prefix = "";
  if (strlen(prefix) >= PREFIX_SIZE)
    return kry_error(KRY_ERR_ARGUMENT, "the prefix '%.70s' has more than %d characters", prefix, PREFIX_SIZE - 1);
  kry_pc made = malloc(sizeof *made);
  if (made) {
    *made = (struct kry_pc_s){1, &pc_none, .given = kry_mat_retain(P), .P = kry_mat_retain(P), .is_a_guess = !type};
    memcpy(made->prefix, prefix, strlen(prefix) + 1);
  }
  kry_status status = agree_on(ctx, P, made ? KRY_OK : out_of_memory());
  if (status == KRY_OK && made) status = select_aside(ctx, type, P, &made->type);
  kry_type numbers = kry_mat_type(P);
  if (status == KRY_OK && made && may_convert) status = read_type(ctx, made, &numbers);
  if (status == KRY_OK && made) status = build(ctx, numbers, made);
  if (status == KRY_OK)
    *pc = made;
  else if (made)
    free_pc(made);
  return status;
}

kry_status kry_pc_create_prefixed(kry_context ctx, const char *prefix, const char *type, kry_mat P, kry_pc *pc) {
  return create(ctx, prefix, type, P, true, pc);
}

kry_status kry_pc_create(kry_context ctx, const char *type, kry_mat P, kry_pc *pc) {
  return kry_pc_create_prefixed(ctx, NULL, type, P, pc);
}

kry_status kry_pc_create_shell_sized(const kry_pc_shell *shell, size_t size, kry_pc *pc) {
  kry_pc_shell known = {0};
  if (shell) kry_copy_sized(shell, size, &known, sizeof known);
  if (!pc || !known.apply) return kry_error(KRY_ERR_ARGUMENT, "kry_pc_create_shell: pc, shell or shell->apply is NULL");
  kry_pc made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = (struct kry_pc_s){1, .shell = known};
  kry_status status = known.destroy ? kry_keeper_create(known.destroy, known.data, &made->keeper) : KRY_OK;
  if (status == KRY_OK)
    *pc = made;
  else
    free(made);
  return status;
}

// Follows each call of a shell's function, which returned `status`.
[[nodiscard]] static kry_status shell_has_run(kry_context ctx, kry_pc pc, kry_status status) {
  kry_status held = pc->keeper ? kry_keeper_hold(ctx, pc->keeper) : KRY_OK;
  return status == KRY_OK ? held : status;
}

kry_pc kry_pc_retain(kry_pc pc) {
  if (pc) pc->references++;
  return pc;
}

void kry_pc_destroy(kry_pc pc) {
  if (pc && --pc->references == 0) free_pc(pc);
}

const char *kry_pc_type(kry_pc pc) {
  if (!pc) return NULL;
  return pc->type ? pc->type->name : "shell";
}

bool kry_pc_is_single(kry_pc pc) {
  return pc && pc->P && kry_type_real(kry_mat_type(pc->P)) == KRY_F32;
}

const char *kry_pc_fallback_reason(kry_pc pc) {
  return pc && pc->fallback_reason[0] ? pc->fallback_reason : NULL;
}

[[nodiscard]] static kry_status no_pc(kry_context ctx, const char *call) {
  return kry_context_refuse(ctx, kry_error(KRY_ERR_ARGUMENT, "%s: pc is NULL", call));
}

kry_status kry_pc_view(kry_context ctx, kry_pc pc) {
  if (!pc) return no_pc(ctx, __func__);
  if (kry_context_rank(ctx) != 0) return KRY_OK;
  printf("PC%s%s: %s\n", pc->prefix[0] ? " " : "", pc->prefix, kry_pc_type(pc));
  if (pc->P != pc->given) printf("  in %s\n", kry_type_name(kry_mat_type(pc->P)));
  if (pc->fallback_reason[0]) printf("  in place of gamg: %s\n", pc->fallback_reason);
  return pc->type && pc->type->view ? pc->type->view(ctx, pc->data) : KRY_OK;
}

[[nodiscard]] static kry_status refresh_transposed(kry_context ctx, kry_pc pc) {
  if (!pc->transposed) return KRY_OK;
  KRY_TRY(kry_mat_refresh(ctx, pc->transposed->P));
  return kry_pc_refresh(ctx, pc->transposed);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_pc pc) {
  if (!pc->type) return pc->shell.refresh ? shell_has_run(ctx, pc, pc->shell.refresh(ctx, pc->shell.data)) : KRY_OK;
  if (!pc->type->refresh) return KRY_OK;
  if (pc->pattern_version != pattern_version(pc->given)) {
    kry_pc_destroy(pc->transposed);
    pc->transposed = NULL;
    KRY_TRY(build(ctx, kry_mat_type(pc->P), pc));
  }
  bool has_changed = false;
  KRY_TRY(kry_mat_has_changed(ctx, pc->given, &pc->version, &has_changed));
  if (!has_changed) return KRY_OK;
  if (pc->P != pc->given) KRY_TRY(kry_mat_copy(ctx, pc->given, pc->P));
  KRY_TRY(pc->type->refresh(ctx, pc->P, pc->data));
  pc->has_recorded_refresh |= kry_context_is_recording(ctx);
  return refresh_transposed(ctx, pc);
}

kry_status kry_pc_refresh(kry_context ctx, kry_pc pc) {
  return pc ? kry_context_refuse(ctx, refresh(ctx, pc)) : no_pc(ctx, __func__);
}

[[nodiscard]] static kry_status apply_locally(kry_context ctx, kry_pc pc, kry_vec r, kry_vec z) {
  kry_vec local_r = NULL, local_z = NULL;
  kry_status status = kry_vec_local_view(ctx, r, KRY_READ, &local_r);
  if (status == KRY_OK) status = kry_vec_local_view(ctx, z, KRY_READ_WRITE, &local_z);
  if (status == KRY_OK) status = pc->type->apply(ctx, pc->data, local_r, local_z);
  kry_vec_destroy(local_r);
  kry_vec_destroy(local_z);
  return status;
}

[[nodiscard]] static kry_status apply_apart(kry_context ctx, kry_pc pc, bool is_transposed, kry_vec r, kry_vec z) {
  const kry_pc_shell *shell = &pc->shell;
  if (!pc->type)
    return shell_has_run(ctx, pc, (is_transposed ? shell->apply_transpose : shell->apply)(ctx, shell->data, r, z));
  if (is_transposed && !pc->type->is_symmetric) pc = pc->transposed;
  return pc->type->is_local ? apply_locally(ctx, pc, r, z) : pc->type->apply(ctx, pc->data, r, z);
}

[[nodiscard]] static kry_status check_vectors(kry_pc pc, kry_vec r, kry_vec z) {
  if (!r || !z) return kry_error(KRY_ERR_ARGUMENT, "kry_pc_apply: %s is NULL", r ? "z" : "r");
  if (kry_vec_column_count(r) < 1 || kry_vec_column_count(r) != kry_vec_column_count(z) ||
      kry_vec_type(r) != kry_vec_type(z))
    return kry_error(KRY_ERR_ARGUMENT, "kry_pc_apply: r and z must have the same type and columns");
  if (!pc->P) return KRY_OK;
  kry_layout layout = kry_mat_column_layout(pc->P);
  if (kry_type_in(kry_vec_type(r), KRY_PRECISION_DOUBLE) != kry_type_in(kry_mat_type(pc->P), KRY_PRECISION_DOUBLE))
    return kry_error(KRY_ERR_ARGUMENT, "kry_pc_apply: r is %s, but the matrix is %s", kry_type_name(kry_vec_type(r)),
                     kry_type_name(kry_mat_type(pc->given)));
  if (kry_layout_equal(kry_vec_layout(r), layout) && kry_layout_equal(kry_vec_layout(z), layout)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "kry_pc_apply: r or z does not have the layout of the matrix");
}

[[nodiscard]] static kry_status apply_converted(kry_context ctx, kry_pc pc, bool is_transposed, kry_vec r, kry_vec z) {
  for (int k = 0; k < 2; k++)
    KRY_TRY(fit_work_on(ctx, kry_mat_column_layout(pc->P), kry_mat_type(pc->P), kry_vec_column_count(r),
                        &pc->converted[k]));
  KRY_TRY(kry_vec_convert(ctx, r, pc->converted[0]));
  KRY_TRY(apply_apart(ctx, pc, is_transposed, pc->converted[0], pc->converted[1]));
  return kry_vec_convert(ctx, pc->converted[1], z);
}

[[nodiscard]] static kry_status apply(kry_context ctx, kry_pc pc, bool is_transposed, kry_vec r, kry_vec z) {
  KRY_TRY(check_vectors(pc, r, z));
  if (pc->P && pc->type->build && kry_vec_type(r) != kry_mat_type(pc->P))
    return apply_converted(ctx, pc, is_transposed, r, z);
  if (!kry_vec_shares_entries(r, z)) return apply_apart(ctx, pc, is_transposed, r, z);
  kry_vec copy = NULL;
  KRY_TRY(kry_vec_duplicate(ctx, r, &copy));
  kry_status status = kry_vec_copy(ctx, r, copy);
  if (status == KRY_OK) status = apply_apart(ctx, pc, is_transposed, copy, z);
  kry_vec_destroy(copy);
  return status;
}

kry_status kry_pc_apply(kry_context ctx, kry_pc pc, kry_vec r, kry_vec z) {
  return pc ? kry_context_refuse(ctx, apply(ctx, pc, false, r, z)) : no_pc(ctx, __func__);
}

kry_status kry_pc_set_up_transpose(kry_context ctx, kry_pc pc) {
  if (!pc) return no_pc(ctx, __func__);
  if (!pc->type)
    return pc->shell.apply_transpose
               ? KRY_OK
               : kry_error(KRY_ERR_UNSUPPORTED, "the shell preconditioner has no apply_transpose");
  if (pc->type->is_symmetric || pc->transposed) return KRY_OK;
  kry_context aside = NULL;
  kry_mat transposed = NULL;
  KRY_TRY(kry_context_create(ctx, &aside));
  kry_status status = kry_mat_transpose(aside, pc->P, &transposed);
  if (status == KRY_OK) status = create(aside, pc->prefix, pc->type->name, transposed, false, &pc->transposed);
  kry_mat_destroy(transposed);
  kry_context_destroy(aside);
  KRY_TRY(status);
  // A refresh that is already in the recording has left it out.
  return pc->has_recorded_refresh && kry_context_is_recording(ctx) ? refresh_transposed(ctx, pc) : KRY_OK;
}

kry_status kry_pc_apply_transpose(kry_context ctx, kry_pc pc, kry_vec r, kry_vec z) {
  KRY_TRY(kry_context_refuse(ctx, kry_pc_set_up_transpose(ctx, pc)));
  return kry_context_refuse(ctx, apply(ctx, pc, true, r, z));
}
