/* Ctrl-C and its kin: the signals that ask us to end. */
#ifndef FABER_DRIVER_SYSTEM_INTERRUPTS_H
#define FABER_DRIVER_SYSTEM_INTERRUPTS_H

#include <signal.h>
#include <stdbool.h>

/* Has each say that it came, and then end the process as it would have. */
void interrupts_announce(void);

/* Between these two they wait, so that temporary files and child processes can be removed first. */
sigset_t interrupts_hold(void);
void interrupts_release(sigset_t held);
bool interrupt_is_pending(void);

#endif
