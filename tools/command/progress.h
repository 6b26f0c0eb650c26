// One line on standard error, if that is a terminal, that says what has been going on for more than half a second.
#pragma once

void progress_start(bool is_wanted);
// NULL clears the line, so that something else can be printed.
void progress_say(const char *activity);
void progress_stop(void);

double clock_seconds(void);
