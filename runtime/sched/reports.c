#include "runtime/sched/reports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/comm/output.h"
#include "runtime/cuda/executor.h"
#include "runtime/graph/explain.h"
#include "runtime/report/report.h"
#include "runtime/sched/devices.h"

// A file's name has a colon before it, as in PETSc: any other word after the flag may be one of the program's own.
[[nodiscard]] static kry_status read_log_option(const Options *options, const char **path) {
  const char *value = NULL;
  bool is_wanted = false;
  if (options_get_bool(options, "-log_view", &is_wanted) == KRY_OK) {
    *path = is_wanted ? "" : NULL;
    return KRY_OK;
  }
  KRY_TRY(options_get_string(options, "-log_view", &value));
  if (value[0] != ':' && name_ends_in(value, ".json"))
    return kry_error(KRY_ERR_ARGUMENT, "-log_view needs a colon before a file's name, as in -log_view :%s", value);
  if (value[0] == ':' && strchr(value + 1, ':'))
    return kry_error(KRY_ERR_UNSUPPORTED, "-log_view %s: there is no format to choose; a name in .json gives JSON",
                     value);
  *path = value[0] == ':' && strcmp(value, ":stdout") != 0 ? value + 1 : "";
  return KRY_OK;
}

kry_status reports_read_options(Family *family) {
  Reports *reports = &family->reports;
  KRY_TRY(read_log_option(&family->options, &reports->log));
  KRY_TRY(options_get_string(&family->options, "-kry_trace", &reports->trace));
  if (reports->log || reports->trace) KRY_TRY(profile_check_built(reports->log ? "-log_view" : "-kry_trace"));
  return options_get_string(&family->options, "-kry_dot", &reports->dot);
}

kry_status reports_check_paths(const Family *family) {
  const Reports *reports = &family->reports;
  const char *const paths[] = {reports->log && *reports->log ? reports->log : NULL, reports->trace, reports->dot};
  for (int k = 0; k < LENGTH(paths); k++) {
    for (int earlier = 0; earlier < k && paths[k]; earlier++)
      if (paths[earlier] && strcmp(paths[earlier], paths[k]) == 0)
        return kry_error(KRY_ERR_ARGUMENT, "two of -log_view, -kry_trace and -kry_dot name %s", paths[k]);
    if (paths[k] && !*paths[k]) return kry_error(KRY_ERR_ARGUMENT, "-kry_trace and -kry_dot need the name of a file");
    if (paths[k]) KRY_TRY(output_check(&family->comm, paths[k]));
  }
  return KRY_OK;
}

void reports_start(const Family *family) {
  if ((family->reports.log || family->reports.trace) && !profile_is_on()) profile_switch_on();
}

void keep_for_drawing(Family *family, Plan *plan) {
  Reports *reports = &family->reports;
  if (!reports->dot || reports->drawn_count == MAX_DRAWN_PLANS) return;
  for (int k = 0; k < reports->drawn_count; k++)
    if (reports->drawn[k] == plan) return;
  plan->references++;
  reports->drawn[reports->drawn_count++] = plan;
}

kry_status save_drawing(const Comm *comm, Plan *const *plans, int count, const char *path) {
  Text dot = {0};
  if (comm->rank == 0) draw_plans(plans, count, &dot);
  kry_status status = output_save_text(comm, path, &dot);
  text_free(&dot);
  return status;
}

// 0 if it cannot be measured, as when memory is short. That must not cost the profile.
static double find_bandwidth(bool of_gpu) {
  kry_device_info info;
  return survey_own_device(of_gpu, &info) == KRY_OK ? info.bandwidth : 0;
}

kry_status take_profile(kry_profile_row **rows, int *count) {
  cuda_collect_measurements(true);
  return rows_take(find_bandwidth, rows, count);
}

kry_status describe_profile(Family *family, bool as_json, Text *text) {
  const Comm *comm = &family->comm;
  // Ranks that share a memory bus must measure it at the same time.
  KRY_TRY(comm_agree(comm, KRY_OK));
  kry_profile_row *rows = NULL;
  int count = 0;
  Summary summary = {0};
  kry_status status = comm_agree(comm, take_profile(&rows, &count));
  if (status == KRY_OK) status = summary_gather(comm, rows, count, &summary);
  free(rows);
  text_add(text, "%s", "");
  if (status == KRY_OK && comm->rank == 0) (as_json ? summary_as_json : summary_as_tables)(&summary, text);
  summary_free(&summary);
  return comm_agree(comm, status == KRY_OK && text->failed ? out_of_memory() : status);
}

kry_status write_profile(Family *family, const char *path) {
  Text text = {0};
  bool as_json = name_ends_in(path, ".json");
  kry_status status = describe_profile(family, as_json, &text);
  if (status == KRY_OK && as_json && family->comm.rank == 0) text_add(&text, "\n");
  if (status == KRY_OK && *path) status = output_save_text(&family->comm, path, &text);
  if (status == KRY_OK && !*path) {
    fputs(text.data, stdout);
    fflush(stdout);
  }
  text_free(&text);
  return status;
}

// One that cannot be written does not cost the others.
static const Failure *write_reports(Family *family) {
  const Reports *reports = &family->reports;
  const Failure *failures[3] = {NULL};
  cuda_collect_measurements(true);
  if (reports->trace) failures[0] = failure_capture(trace_save(&family->comm, reports->trace), NULL);
  if (reports->log) failures[1] = failure_capture(write_profile(family, reports->log), NULL);
  if (reports->dot)
    failures[2] =
        failure_capture(save_drawing(&family->comm, reports->drawn, reports->drawn_count, reports->dot), NULL);
  return failures[0] ? failures[0] : failures[1] ? failures[1] : failures[2];
}

kry_status reports_finish(Family *family) {
  Reports *reports = &family->reports;
  const Failure *failure = family->is_out_of_step ? NULL : write_reports(family);
  while (reports->drawn_count > 0) plan_release(reports->drawn[--reports->drawn_count]);
  return failure_raise(failure);
}
