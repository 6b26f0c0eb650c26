// The names of devices, and the resource strings that libCEED's users know them by.
#pragma once

#include <kryloom/types.h>

// One item of a list, which ends at a comma. The GPU is NO_GPU unless it is named.
bool parse_device(const char *item, kry_device *device, int *named_gpu);
