#include "tools/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  return fuzz_reader(KRY_FILE_MATRIX_MARKET, bytes, size);
}
