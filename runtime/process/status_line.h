/* status_line.h: one line at the foot of the terminal that is redrawn in place, such as a progress bar. */
#ifndef FABER_PROCESS_STATUS_LINE_H
#define FABER_PROCESS_STATUS_LINE_H

#include "text/text.h"

/* Whether stderr is a terminal that can redraw a line. */
bool faber_status_line_is_possible(void);
/* Control characters show as spaces, and what does not fit is cut off. */
void faber_status_line_show(const FaberText *text);
/* Whatever else writes to the terminal calls this first. */
void faber_status_line_erase(void);
bool faber_status_line_is_shown(void);

#endif
