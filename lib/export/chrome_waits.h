/* chrome_waits.h: writes what waits.h draws as Chrome JSON. Private to chrome.c. */
#ifndef MT_EXPORT_CHROME_WAITS_H
#define MT_EXPORT_CHROME_WAITS_H

#include "export/chrome_output.h"

/* Draws an event for which mt_is_wait_event() is true, and writes it for replay. */
struct mt_error *mt_chrome_put_wait_event(struct mt_export_file *file, const struct mt_event *event,
                                          const struct mt_span *span);

/* Writes such an event, or a gap of no length, only for replay; see chrome_replay.h. */
struct mt_error *mt_chrome_put_replay(struct mt_chrome_output *chrome,
                                      const struct mt_event *event);

/* Likewise for a state, a priority, a wait's reason or a dependency of a source without waits. */
struct mt_error *mt_chrome_put_sched(struct mt_chrome_output *chrome, const struct mt_event *event);

/* Says that the begin or end that is written next is not a record of the input. */
void mt_chrome_put_inferred(struct mt_chrome_output *chrome, const struct mt_event *event);

/* Writes the trace's time range, which records that give no event may have set. */
void mt_chrome_put_bounds(struct mt_chrome_output *chrome);

/* Marks the findings, and names the rows of states. */
struct mt_error *mt_chrome_finish_waits(struct mt_export_file *file);

#endif
