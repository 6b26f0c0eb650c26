#include "tools/command/json.h"

#include <math.h>

void json_real(FILE *out, const char *key, double value) {
  if (isfinite(value))
    fprintf(out, ", \"%s\": %.17g", key, value);
  else
    fprintf(out, ", \"%s\": null", key);
}

void json_integer(FILE *out, const char *key, int64_t value) {
  fprintf(out, ", \"%s\": %lld", key, (long long)value);
}

void json_string(FILE *out, const char *key, const char *value) {
  fprintf(out, ", \"%s\": \"", key);
  for (; *value; value++) {
    if (*value == '"' || *value == '\\') fputc('\\', out);
    fputc(*value >= ' ' && *value <= '~' ? *value : '?', out);
  }
  fputc('"', out);
}

void json_bool(FILE *out, const char *key, bool value) {
  fprintf(out, ", \"%s\": %s", key, value ? "true" : "false");
}
