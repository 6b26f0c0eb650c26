// Numbers as text: the bytes that printf would give, several times faster. Each call returns where its text ends.
#pragma once

#include <stdint.h>

enum { MOST_NUMBER_BYTES = 32 };

char *digits_of_integer(uint64_t number, char *text);
// As %.17g, which names a double exactly.
char *digits_of_real(double number, char *text);
