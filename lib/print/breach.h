/* breach.h: describes one case that breaks a limit. */
#ifndef MT_PRINT_BREACH_H
#define MT_PRINT_BREACH_H

#include "analysis/budget_watch.h"

/* Appends one line, without a newline, with the budget, the figure, the time and the stack. */
void mt_breach_describe(struct mt_buf *buf, const struct mt_report *report,
                        const struct mt_breach *breach);

#endif
