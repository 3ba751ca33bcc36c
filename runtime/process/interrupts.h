/* interrupts.h: a program that is interrupted, terminated or hung up on first writes out what it has printed,
 * then says why it stops, and dies of that signal. Private to the runtime. */
#ifndef FABER_PROCESS_INTERRUPTS_H
#define FABER_PROCESS_INTERRUPTS_H

#include <stdbool.h>

/* Runs `body` on a thread with a large stack, while this one waits for it or for such a signal. False, with
 * nothing run, if no thread can be started. */
bool faber_run_watching_interrupts(void (*body)(void));

#endif
