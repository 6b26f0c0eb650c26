#include "ops/gallery/gallery.h"

#include <stdlib.h>

#include <kryloom/coarsen.h>
#include <kryloom/element.h>
#include <kryloom/options.h>

#include "runtime/cpu/team.h"

enum { MAX_SIDE = 1 << 20, USUAL_DEGREE = 2 };

typedef struct {
  const Gallery *gallery;
  int64_t rows;
  Generated generated;
} Job;

// Leaves each row's length in the start of the next.
static void count_part(void *argument, int part, int parts) {
  const Job *job = argument;
  const Generated *generated = &job->generated;
  int64_t end = part_start(job->rows, part + 1, parts);
  for (int64_t row = part_start(job->rows, part, parts); row < end; row++)
    generated->start[row + 1] = job->gallery->count_entries(generated->side, generated->first_row + row);
}

static void fill_part(void *argument, int part, int parts) {
  const Job *job = argument;
  int64_t end = part_start(job->rows, part + 1, parts);
  for (int64_t row = part_start(job->rows, part, parts); row < end; row++) job->gallery->fill_row(&job->generated, row);
}

[[nodiscard]] static kry_status generate(Job *job) {
  Generated *generated = &job->generated;
  int64_t most_entries = job->rows * job->gallery->longest_row;
  KRY_TRY(check_matrix_size(job->rows, most_entries, generated->type));
  generated->start = allocate(job->rows + 1, sizeof(int64_t));
  generated->column_of = allocate(most_entries, sizeof(int64_t));
  generated->values = allocate(most_entries, type_size(generated->type));
  if (!generated->start || !generated->column_of || !generated->values) return out_of_memory();
  team_run(team_parts_for(job->rows), count_part, job);
  for (int64_t row = 0; row < job->rows; row++) generated->start[row + 1] += generated->start[row];
  team_run(team_parts_for(job->rows), fill_part, job);
  return KRY_OK;
}

[[nodiscard]] static kry_status set_coordinates(kry_context ctx, const Job *job, kry_mat A) {
  double *coordinates = allocate(job->rows, sizeof *coordinates);
  for (int64_t row = 0; row < job->rows && coordinates; row++)
    coordinates[row] = job->gallery->coordinate(job->generated.side, job->generated.first_row + row);
  kry_status status = kry_context_agree(ctx, coordinates ? KRY_OK : out_of_memory());
  if (status == KRY_OK) status = kry_mat_set_coordinates(ctx, job->gallery->block_size, coordinates, A);
  free(coordinates);
  return status;
}

static const Gallery *find_gallery(const char *name) {
  const Gallery *const galleries[] = {&gallery_poisson7, &gallery_poisson27, &gallery_anisotropic, &gallery_elasticity};
  for (int k = 0; k < LENGTH(galleries) && name; k++)
    if (strcmp(name, galleries[k]->name) == 0) return galleries[k];
  return NULL;
}

// 0 for any other name.
static int bake_off_number(const char *name) {
  return name && strncmp(name, "bp", 2) == 0 && name[2] >= '1' && name[2] <= '6' && !name[3] ? name[2] - '0' : 0;
}

[[nodiscard]] static kry_status create_bake_off(kry_context ctx, const char *name, int64_t m, kry_type type,
                                                kry_mat *A) {
  int64_t degree = USUAL_DEGREE;
  KRY_TRY(kry_options_get_int(ctx, "-degree", &degree));
  return kry_mat_create_bake_off(ctx, bake_off_number(name), m, degree > 0 && degree < INT32_MAX ? (int)degree : 0,
                                 type, A);
}

int64_t kry_gallery_rows(const char *name, int64_t m) {
  if (bake_off_number(name)) return kry_bake_off_rows(bake_off_number(name), m, USUAL_DEGREE);
  const Gallery *gallery = find_gallery(name);
  return gallery && m >= 1 && m <= MAX_SIDE ? gallery->count_rows(m) : 0;
}

[[nodiscard]] static kry_status check(kry_context ctx, const char *name, int64_t m, kry_type type, const kry_mat *A) {
  KRY_TRY(begin_collective(ctx, "kry_mat_create_gallery"));
  if (!name || !A) return null_argument("kry_mat_create_gallery");
  if (!find_gallery(name))
    return kry_error(KRY_ERR_ARGUMENT,
                     "there is no gallery '%s'; there are poisson7, poisson27, anisotropic, elasticity and bp1 to bp6",
                     name);
  if (m < 1 || m > MAX_SIDE)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the size %lld is not from 1 to %d", name, (long long)m, MAX_SIDE);
  return is_floating(type) ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "%s: the type must be f32, f64, c32 or c64", name);
}

kry_status kry_mat_create_gallery(kry_context ctx, const char *name, int64_t m, kry_type type, kry_mat *A) {
  if (bake_off_number(name)) return create_bake_off(ctx, name, m, type, A);
  kry_layout layout = NULL;
  kry_mat made = NULL;
  KRY_TRY(kry_context_refuse(ctx, check(ctx, name, m, type, A)));
  const Gallery *gallery = find_gallery(name);
  KRY_TRY(kry_layout_create_blocked(ctx, gallery->count_rows(m), gallery->block_size, &layout));
  Job job = {gallery, kry_layout_local_rows(layout), {m, kry_layout_first_row(layout), type}};
  const Generated *rows = &job.generated;
  kry_status status = kry_context_agree(ctx, generate(&job));
  if (status == KRY_OK)
    status = kry_mat_create_csr(ctx, layout, layout, type, rows->start, rows->column_of, rows->values, &made);
  if (status == KRY_OK && gallery->coordinate) status = set_coordinates(ctx, &job, made);
  free(rows->start);
  free(rows->column_of);
  free(rows->values);
  kry_layout_destroy(layout);
  return matrix_hand_over(ctx, status, made, A);
}
