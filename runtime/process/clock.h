/* The time of day. */
#ifndef FABER_PROCESS_CLOCK_H
#define FABER_PROCESS_CLOCK_H

/* Seconds since 1970, from a clock that never steps back while the program runs. */
double faber_time_now(void);

#endif
