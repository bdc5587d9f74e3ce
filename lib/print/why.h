/* why.h: prints the answers of `mtrace why`. */
#ifndef MT_PRINT_WHY_H
#define MT_PRINT_WHY_H

#include "io/output.h"
#include "why/why.h"

struct mt_error *mt_why_print_text(const struct mt_why *why, struct mt_output *output);
struct mt_error *mt_why_print_json(const struct mt_why *why, struct mt_output *output);
/* One row for each segment of each answer. */
struct mt_error *mt_why_print_csv(const struct mt_why *why, struct mt_output *output);

#endif
