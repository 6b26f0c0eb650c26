// The profile for programs.
#include "runtime/core/common.h"
#include "runtime/report/report.h"

static const struct {
  const char *name, *detail;
} lists[] = {
    {"stages", NULL}, {"operations", "device"}, {"transfers", "what"}, {"waits", "what"}, {"not_fused", "why"}};

static void add_row(const kry_profile_row *row, Text *text) {
  text_add(text, "{\"stage\": ");
  text_add_json(text, row->stage);
  if (row->kind != KRY_PROFILE_STAGE) {
    text_add(text, ", \"call\": ");
    text_add_json(text, row->call);
    text_add(text, ", \"%s\": ", lists[row->kind].detail);
    text_add_json(text, row->detail);
  }
  text_add(text, ", \"count\": %lld", (long long)row->count);
  if (row->kind != KRY_PROFILE_SPLIT) text_add(text, ", \"seconds\": %.9f", row->seconds);
  if (row->kind == KRY_PROFILE_STAGE) text_add(text, ", \"wall_seconds\": %.9f", row->wall_seconds);
  if (row->kind <= KRY_PROFILE_TRANSFER) text_add(text, ", \"bytes\": %.0f", row->bytes);
  if (row->kind == KRY_PROFILE_TRANSFER) text_add(text, ", \"largest_bytes\": %.0f", row->largest_bytes);
  if (row->kind <= KRY_PROFILE_OPERATION)
    text_add(text, ", \"flops\": %.0f, \"bandwidth_share\": %.4f, \"messages\": %lld, \"reductions\": %lld", row->flops,
             row->bandwidth_share, (long long)row->messages, (long long)row->reductions);
  text_add(text, "}");
}

void summary_as_json(const Summary *summary, Text *text) {
  locale_t former = uselocale(plain_locale());
  text_add(text, "{\"ranks\": %d", summary->ranks);
  for (int kind = 0; kind < LENGTH(lists); kind++) {
    const char *separator = "";
    text_add(text, ", \"%s\": [", lists[kind].name);
    for (const kry_profile_row *row = summary->rows; row < summary->rows + summary->count; row++) {
      if ((int)row->kind != kind) continue;
      text_add(text, "%s", separator);
      add_row(row, text);
      separator = ", ";
    }
    text_add(text, "]");
  }
  text_add(text, "}");
  uselocale(former);
}
