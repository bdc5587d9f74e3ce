/* live_budgets.h: what `record --budget` says: a message for each broken limit while it records,
 * and the verdicts at the end. */
#ifndef MT_RECORD_LIVE_BUDGETS_H
#define MT_RECORD_LIVE_BUDGETS_H

#include "record/live_analysis.h"

struct mt_live_budgets;

/* Borrows the context and the budgets. */
struct mt_error *mt_live_budgets_open(struct mt_context *context, struct mt_budgets *budgets,
                                      struct mt_live_budgets **out);

/* Warns if a budget is about a span by name, for a recording that has no ELF file. */
void mt_live_budgets_warn_without_elf(const struct mt_live_budgets *live);

struct mt_live_client mt_live_budgets_client(struct mt_live_budgets *live);

/* Names the finished capture, which the commands that explain broken budgets then read. If it may
 * have only a summary, this opens it to see which calls it has kept. It borrows the name. */
void mt_live_budgets_set_capture(struct mt_live_budgets *live, const char *directory, bool derived);

/* Ends the analysis, finishes its report, and writes the verdicts to standard output. Sets *failed
 * unless every budget is met. */
struct mt_error *mt_live_budgets_judge(struct mt_live_budgets *live,
                                       struct mt_live_analysis *analysis, bool *failed);

/* Close the analysis first. Accepts NULL. */
void mt_live_budgets_close(struct mt_live_budgets *live);

#endif
