#include "tools/command/problem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/command/files.h"
#include "tools/command/modes.h"

enum { MAX_COLUMNS = 65536 };

[[nodiscard]] static kry_status inspect_gallery(const char *text, Problem *problem) {
  const char *colon = strchr(text, ':');
  char *end = NULL;
  problem->side = colon ? strtoll(colon + 1, &end, 10) : 0;
  if (!colon || end == colon + 1 || *end)
    return kry_error(KRY_ERR_ARGUMENT, "-gallery needs NAME:M, such as poisson7:32, not '%s'", text);
  snprintf(problem->gallery, sizeof problem->gallery, "%.*s", (int)(colon - text), text);
  problem->rows = kry_gallery_rows(problem->gallery, problem->side);
  return KRY_OK;
}

// The gallery reads the option itself, and refuses a wrong one.
[[nodiscard]] static kry_status inspect_degree(const char *degree, Problem *problem) {
  if (!degree) return KRY_OK;
  if (strncmp(problem->gallery, "bp", 2) != 0)
    return kry_error(KRY_ERR_ARGUMENT, "-degree is for the galleries bp1 to bp6");
  problem->rows = kry_bake_off_rows(problem->gallery[2] - '0', problem->side, (int)strtol(degree, NULL, 10));
  return KRY_OK;
}

static bool rhs_is_random(const Arguments *arguments) {
  return strncmp(arguments->rhs, "random:", strlen("random:")) == 0;
}

static bool rhs_is_file(const Arguments *arguments) {
  return strcmp(arguments->rhs, "ones") != 0 && strcmp(arguments->rhs, "Aones") != 0 && !rhs_is_random(arguments);
}

[[nodiscard]] static kry_status read_random_columns(const char *text, int64_t *columns) {
  char *end = NULL;
  *columns = strtoll(strchr(text, ':') + 1, &end, 10);
  if (*end == '\0' && *columns >= 1 && *columns <= MAX_COLUMNS) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "-rhs random:K needs a K from 1 to %d, not '%s'", MAX_COLUMNS, text);
}

[[nodiscard]] static kry_status inspect_rhs(const Arguments *arguments, Problem *problem, bool *is_complex) {
  if (rhs_is_random(arguments)) return read_random_columns(arguments->rhs, &problem->random_columns);
  if (!rhs_is_file(arguments)) return KRY_OK;
  // PETSc's programs often write b behind A.
  problem->for_rhs = problem->for_matrix;
  problem->for_rhs.object = problem->file.format == KRY_FILE_PETSC && are_one_file(arguments->rhs, arguments->file);
  kry_file_info info = {0};
  kry_status status = inspect_input(arguments->rhs, &problem->for_rhs, &info);
  if (status == KRY_ERR_FILE)
    return kry_error(status, "-rhs needs ones, Aones, random:K or a file: %s", kry_error_message());
  KRY_TRY(status);
  *is_complex |= info.is_complex;
  return KRY_OK;
}

// `picture_option` is NULL unless it is a picture.
[[nodiscard]] static kry_status inspect_one_output(const Arguments *arguments, const char *picture_option,
                                                   const char *path) {
  if (!path) return KRY_OK;
  if (are_one_file(path, arguments->file) || are_one_file(path, arguments->options_file) ||
      are_one_file(path, arguments->coordinates) || are_one_file(path, arguments->modes) ||
      (rhs_is_file(arguments) && are_one_file(path, arguments->rhs)))
    return kry_error(KRY_ERR_ARGUMENT, "%s: cannot be written: it is one of the input files", path);
  // In `info -spy A.mtx B.mtx` the first is more likely a slip than a picture's name.
  const char *ending = strrchr(path, '.');
  if (picture_option && (!ending || strcasecmp(ending, ".svg") != 0))
    return kry_error(KRY_ERR_ARGUMENT, "%s %s: the name must end in .svg", picture_option, path);
  return inspect_output(path);
}

[[nodiscard]] static kry_status inspect_outputs(const Arguments *arguments) {
  const struct {
    const char *option, *path;
    bool is_picture;
  } outputs[] = {
      {"-o", arguments->output},        {"-spy", arguments->spy, true},
      {"-plot", arguments->plot, true}, {"-log_view", arguments->log && *arguments->log ? arguments->log : NULL},
      {"-kry_trace", arguments->trace}, {"-kry_dot", arguments->dot}};
  for (size_t k = 0; k < sizeof outputs / sizeof *outputs; k++) {
    const char *path = outputs[k].path;
    for (size_t earlier = 0; earlier < k && path; earlier++)
      if (outputs[earlier].path &&
          (strcmp(path, outputs[earlier].path) == 0 || are_one_file(path, outputs[earlier].path)))
        return kry_error(KRY_ERR_ARGUMENT, "%s and %s both name %s", outputs[earlier].option, outputs[k].option, path);
    KRY_TRY(inspect_one_output(arguments, outputs[k].is_picture ? outputs[k].option : NULL, path));
  }
  return KRY_OK;
}

// Leaves the type alone without a name.
[[nodiscard]] static kry_status read_type(const char *option, const char *name, kry_type *type) {
  if (!name) return KRY_OK;
  for (*type = KRY_F32; *type <= KRY_C64; ++*type)
    if (strcmp(name, kry_type_name(*type)) == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s needs f32, f64, c32 or c64, not '%s'", option, name);
}

[[nodiscard]] static kry_status read_output_options(const Arguments *arguments, kry_save_options *options) {
  const char *format = arguments->out_format, *bits = arguments->out_index_bits;
  if (format && strcmp(format, "mtx") != 0 && strcmp(format, "petsc") != 0)
    return kry_error(KRY_ERR_ARGUMENT, "-out_format needs mtx or petsc, not '%s'", format);
  if (bits && strcmp(bits, "32") != 0 && strcmp(bits, "64") != 0)
    return kry_error(KRY_ERR_ARGUMENT, "-out_index_bits needs 32 or 64, not '%s'", bits);
  if (format) options->format = strcmp(format, "mtx") == 0 ? KRY_FILE_MATRIX_MARKET : KRY_FILE_PETSC;
  if (bits) options->index_bits = strcmp(bits, "32") == 0 ? 32 : 64;
  options->uses_symmetry = arguments->out_uses_symmetry;
  return KRY_OK;
}

kry_status problem_inspect(const Arguments *arguments, bool writes, Problem *problem) {
  *problem = (Problem){.name = arguments->file ? arguments->file : arguments->gallery,
                       .file = {.field = "real", .stored_type = KRY_F64},
                       .for_matrix = {.has_stored_type = arguments->in_type != NULL}};
  kry_file_info *file = &problem->file;
  KRY_TRY(read_type("-in_type", arguments->in_type, &problem->for_matrix.stored_type));
  KRY_TRY(read_output_options(arguments, &problem->for_output));
  KRY_TRY(arguments->file ? inspect_input(arguments->file, &problem->for_matrix, file)
                          : inspect_gallery(arguments->gallery, problem));
  if (arguments->file) problem->rows = file->rows;
  KRY_TRY(inspect_degree(arguments->degree, problem));
  bool takes_any_shape = arguments->method && strcmp(arguments->method, "lsqr") == 0;
  if (arguments->job == JOB_SOLVE && file->rows != file->columns && !takes_any_shape)
    return kry_error(KRY_ERR_ARGUMENT,
                     "%s: the matrix is %lld x %lld, and a solve needs a square one, or -ksp_type lsqr", problem->name,
                     (long long)file->rows, (long long)file->columns);
  bool is_complex = file->is_complex;
  KRY_TRY(inspect_rhs(arguments, problem, &is_complex));
  KRY_TRY(inspect_modes(arguments, problem->rows, &problem->dimension));
  if (writes) KRY_TRY(inspect_outputs(arguments));
  problem->type = arguments->job == JOB_CONVERT ? file->stored_type : is_complex ? KRY_C64 : KRY_F64;
  return read_type("-kry_type", arguments->type, &problem->type);
}

[[nodiscard]] static kry_status load_entries(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                             kry_mat *A) {
  if (arguments->file) return kry_mat_load_with(ctx, arguments->file, problem->type, &problem->for_matrix, A);
  kry_status status = kry_mat_create_gallery(ctx, problem->gallery, problem->side, problem->type, A);
  return status == KRY_OK ? KRY_OK : kry_error(status, "-gallery %s: %s", problem->name, kry_error_message());
}

bool has_entries(kry_mat A) {
  kry_mat_info info;
  return kry_mat_get_info(A, &info) == KRY_OK && !info.is_shell;
}

[[nodiscard]] static kry_status assemble(kry_context ctx, kry_mat *A) {
  kry_mat elements = *A;
  *A = NULL;
  kry_status status = kry_mat_create_assembled(ctx, elements, A);
  kry_mat_destroy(elements);
  return status;
}

kry_status problem_load_matrix(kry_context ctx, const Arguments *arguments, const Problem *problem, kry_mat *A) {
  KRY_TRY(suggest_block_size(ctx, problem->dimension));
  KRY_TRY(load_entries(ctx, arguments, problem, A));
  if (arguments->job != JOB_SOLVE && !has_entries(*A)) KRY_TRY(assemble(ctx, A));
  return load_modes(ctx, arguments, problem->dimension, *A);
}

kry_status problem_load_rhs(kry_context ctx, const Arguments *arguments, const Problem *problem, kry_mat A,
                            kry_vec *b) {
  if (rhs_is_file(arguments))
    return kry_vec_load_with(ctx, arguments->rhs, kry_mat_row_layout(A), kry_mat_type(A), &problem->for_rhs, b);
  int64_t columns = rhs_is_random(arguments) ? problem->random_columns : 1;
  KRY_TRY(kry_context_agree(ctx, kry_vec_create(ctx, kry_mat_row_layout(A), kry_mat_type(A), columns, b)));
  if (rhs_is_random(arguments)) return kry_vec_random(ctx, kry_int(0), *b);
  if (strcmp(arguments->rhs, "Aones") != 0) return kry_vec_set(ctx, kry_real(1), *b);
  kry_vec ones = NULL;
  kry_status status = kry_context_agree(ctx, kry_vec_create(ctx, kry_mat_column_layout(A), kry_mat_type(A), 1, &ones));
  if (status == KRY_OK) status = kry_vec_set(ctx, kry_real(1), ones);
  if (status == KRY_OK) status = kry_mat_mult(ctx, A, ones, *b);
  kry_vec_destroy(ones);
  return status;
}
