// This rank's devices, measured when they are first asked about.
#pragma once

#include <kryloom/devices.h>

[[nodiscard]] kry_status survey_own_device(bool is_gpu, kry_device_info *info);
void surveys_forget(void);
