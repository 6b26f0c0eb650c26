// What the two libFuzzer targets share.
#pragma once

#include <kryloom/io.h>

// Reads the bytes as a file of that format, as far as the sorted rows, and aborts if the result cannot be right.
// Returns what libFuzzer expects.
int fuzz_reader(kry_file_format format, const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
