/* report_frames.h: prints a report's frames and app starts. */
#ifndef MT_PRINT_REPORT_FRAMES_H
#define MT_PRINT_REPORT_FRAMES_H

#include "analysis/report.h"
#include "io/json_writer.h"
#include "print/shell_command.h"

/* These append sections of the text report, or nothing if the report has no such data. */
void mt_report_put_frames(struct mt_buf *buf, const struct mt_report *report);
struct mt_error *mt_report_put_startups(struct mt_buf *buf, const struct mt_report *report);

/* Appends the advice to run the command, whose path and options it takes from the report. */
void mt_report_put_why_hint(struct mt_buf *buf, const struct mt_report *report, const char *subject,
                            struct mt_why_command command);

/* Writes the members of the report's JSON object that hold both. */
void mt_report_put_frames_json(struct mt_json *json, const struct mt_report *report);

#endif
