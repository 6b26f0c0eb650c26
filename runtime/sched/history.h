// StarPU's history of how long each kind of launch has taken on each device, which is kept between runs. With a StarPU
// that the program has started there is none, since that would print warnings and calibrate the program's own models.
#pragma once

#include <stdint.h>

// These two need the model folder to be open.
void history_load(void);
void history_save(void);
bool history_has_changed(void);
void history_stop(void);

// In seconds; 0 if it has not been measured.
double history_expect(uint32_t footprint, bool on_gpu);
void history_add(uint32_t footprint, bool on_gpu, double seconds);
