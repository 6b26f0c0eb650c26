// What the CPU is, and how fast the team reaches memory.
#pragma once

#include <kryloom/devices.h>

[[nodiscard]] kry_status cpu_survey(kry_device_info *info);
