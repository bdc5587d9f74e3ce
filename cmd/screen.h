/* screen.h: lines at the bottom of the terminal that are drawn again and again, below the messages.
 */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "record/live_table.h"

/* Returns NULL unless the context has a status line. Otherwise it makes the context's messages
 * appear above the screen. Call it at most once. */
const struct mt_screen *cli_screen_open(struct mt_context *context);

#endif
