/* budget_why.h: writes the `mtrace why` command that explains a broken budget. Each function takes
 * a budget for which mt_budget_has_case() is true. */
#ifndef MT_PRINT_BUDGET_WHY_H
#define MT_PRINT_BUDGET_WHY_H

#include "analysis/budget.h"

/* Tells whether the input has a path from which the command can read its events. */
bool mt_budget_why_can_run(const struct mt_budget *budget);

/* Appends the command. If it cannot run as it is, it has FILE for the path, and a shell comment
 * that says which file to give. */
void mt_budget_add_why(struct mt_buf *buf, const struct mt_budget *budget);

/* Appends the same after a few words that introduce it. */
void mt_budget_add_why_hint(struct mt_buf *buf, const struct mt_budget *budget);

#endif
