// From the profile's totals to the rows that are shown.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"
#include "runtime/report/report.h"

static bool lies_in(const char *stage, const char *outer) {
  size_t length = strlen(outer);
  return length == 0 || (strncmp(stage, outer, length) == 0 && (stage[length] == '\0' || stage[length] == '/'));
}

static void sum_stage(const kry_profile_row *rows, int count, kry_profile_row *stage) {
  int64_t begins = stage->count;
  double least_seconds = 0;
  for (const kry_profile_row *row = rows; row < rows + count; row++) {
    if (row->kind != KRY_PROFILE_OPERATION || !lies_in(row->stage, stage->stage)) continue;
    profile_row_add(row, stage);
    least_seconds += row->bandwidth_share * row->seconds;
  }
  stage->count = begins;
  stage->bandwidth_share = stage->seconds > 0 ? least_seconds / stage->seconds : 0;
}

kry_status rows_take(double (*find_bandwidth)(bool of_gpu), kry_profile_row **rows, int *count) {
  KRY_TRY(profile_copy_rows(rows, count));
  for (kry_profile_row *row = *rows; row < *rows + *count; row++) {
    if (row->kind != KRY_PROFILE_OPERATION || row->bytes == 0 || row->seconds == 0) continue;
    double bandwidth = find_bandwidth(strcmp(row->detail, kry_device_name(KRY_DEVICE_CUDA)) == 0);
    row->bandwidth_share = bandwidth > 0 ? row->bytes / row->seconds / bandwidth : 0;
  }
  for (kry_profile_row *row = *rows; row < *rows + *count; row++)
    if (row->kind == KRY_PROFILE_STAGE) sum_stage(*rows, *count, row);
  return KRY_OK;
}

// A row with its own texts.
typedef struct {
  kry_profile_row row;
  char stage[STAGE_SIZE], call[64], detail[DETAIL_SIZE];
} Parcel;

static int by_stage(const kry_profile_row *a, const kry_profile_row *b) {
  return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->stage, b->stage);
}

static int by_names(const void *left, const void *right) {
  const kry_profile_row *a = left, *b = right;
  int order = by_stage(a, b);
  if (order == 0) order = strcmp(a->call, b->call);
  return order != 0 ? order : strcmp(a->detail, b->detail);
}

static int as_shown(const void *left, const void *right) {
  const kry_profile_row *a = left, *b = right;
  int order = by_stage(a, b);
  if (order == 0) order = (a->seconds < b->seconds) - (a->seconds > b->seconds);
  if (order == 0) order = (a->count < b->count) - (a->count > b->count);
  return order != 0 ? order : by_names(a, b);
}

static kry_profile_row merge(const kry_profile_row *rows, int count) {
  kry_profile_row sum = {rows->kind, rows->stage, rows->call, rows->detail}, most = sum;
  for (const kry_profile_row *row = rows; row < rows + count; row++) {
    profile_row_add(row, &sum);
    sum.bandwidth_share += row->bandwidth_share * row->seconds;
    most.count = max64(most.count, row->count);
    most.reductions = max64(most.reductions, row->reductions);
    most.seconds = fmax(most.seconds, row->seconds);
    most.wall_seconds = fmax(most.wall_seconds, row->wall_seconds);
  }
  if (sum.seconds > 0) sum.bandwidth_share /= sum.seconds;
  sum.count = most.count;
  sum.reductions = most.reductions;
  sum.seconds = most.seconds;
  sum.wall_seconds = most.wall_seconds;
  return sum;
}

[[nodiscard]] static kry_status unpack(int count, Summary *summary) {
  kry_profile_row *rows = summary->rows = allocate(count, sizeof *rows);
  if (!rows) return out_of_memory();
  for (int k = 0; k < count; k++) {
    const Parcel *parcel = (const Parcel *)summary->texts + k;
    rows[k] = parcel->row;
    rows[k].stage = parcel->stage;
    rows[k].call = parcel->call;
    rows[k].detail = parcel->detail;
  }
  qsort(rows, count, sizeof *rows, by_names);
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && by_names(&rows[first], &rows[end]) == 0) end++;
    rows[summary->count++] = merge(rows + first, end - first);
  }
  qsort(rows, summary->count, sizeof *rows, as_shown);
  return KRY_OK;
}

kry_status summary_gather(const Comm *comm, const kry_profile_row *rows, int count, Summary *summary) {
  *summary = (Summary){.ranks = comm->ranks};
  Parcel *parcels = allocate(count, sizeof *parcels);
  int *counts = allocate(comm->ranks, sizeof *counts), received = 0;
  kry_status status = comm_agree(comm, parcels && counts ? KRY_OK : out_of_memory());
  if (status == KRY_OK && parcels && counts) {
    for (int k = 0; k < count; k++) {
      parcels[k].row = rows[k];
      snprintf(parcels[k].stage, sizeof parcels->stage, "%s", rows[k].stage);
      snprintf(parcels[k].call, sizeof parcels->call, "%s", rows[k].call);
      snprintf(parcels[k].detail, sizeof parcels->detail, "%s", rows[k].detail);
    }
    counts[0] = count;
    status = comm_deliver(comm, parcels, counts, sizeof *parcels, &summary->texts, &received);
  }
  free(parcels);
  free(counts);
  return comm_agree(comm, status == KRY_OK ? unpack(received, summary) : status);
}

void summary_free(Summary *summary) {
  free(summary->rows);
  free(summary->texts);
  *summary = (Summary){0};
}
