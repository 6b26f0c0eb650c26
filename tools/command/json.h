// Members of a JSON object, each after a comma.
#pragma once

#include <stdint.h>
#include <stdio.h>

// null if it is not finite.
void json_real(FILE *out, const char *key, double value);
void json_integer(FILE *out, const char *key, int64_t value);
// Any byte that is not printable ASCII becomes a question mark.
void json_string(FILE *out, const char *key, const char *value);
void json_bool(FILE *out, const char *key, bool value);
