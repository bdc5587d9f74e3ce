/* origin.h: works out how another command can read an input as this one did. */
#ifndef MT_CMD_ORIGIN_H
#define MT_CMD_ORIGIN_H

#include "analysis/origin.h"
#include "input_report.h"

/* Describes an input that has been read. The result borrows `path`, which is NULL for standard
 * input, and `options`, an empty buffer that this fills. */
struct mt_error *cli_origin_of(const struct cli_input_report *input, const char *path,
                               struct mt_buf *options, struct mt_origin *origin);

/* If the input shows a crash, says which command explains it. The input may have failed to load. */
void cli_suggest_postmortem(struct cli *cli, const struct cli_input_report *input,
                            const char *path);

#endif
