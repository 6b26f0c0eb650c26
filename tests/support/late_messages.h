// Stands between Kryloom and MPI, in the program that links it, and has messages end late. It never sleeps: a request
// just goes on saying that it is not done, so work can hide the delay.
#pragma once

typedef struct {
  double reductions, halos; // seconds, from when MPI is first seen to have ended one
  bool is_random;           // each delay is then anything up to that
} Lateness;

// At first, and with {0}, nothing is late. No message may be in flight.
void make_messages_late(Lateness lateness);
// How many have been, so far.
long late_messages(void);
