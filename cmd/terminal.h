/* terminal.h: the program's dealings with the person who runs it: messages, the status line and
 * signals. */
#ifndef MT_CMD_TERMINAL_H
#define MT_CMD_TERMINAL_H

#include "base/context.h"

/* Starts catching signals. Work stops at its next read or write, and cleans up. */
struct mt_context cli_terminal_context(void);

/* Ends the program as the signal would have. */
void cli_die_of(int number);

#endif
