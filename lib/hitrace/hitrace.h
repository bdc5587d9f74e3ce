/* hitrace.h: reads kernel traces, both ftrace text and HarmonyOS's binary .sys files.
 *
 * A kernel trace is read in two layers. A format's `open_records` function makes a record reader
 * (record.h), which gives the kernel's records as they are: text.c reads them from lines, and sys.c
 * from ring buffer pages. `hitrace parse`, `hitrace filter` and `decode` work on that layer, with
 * filter.h. For everything else, mt_timeline_open() turns the records into the events of
 * event/event.h: scheduler records become switches and states, and trace marks (mark.h) become
 * spans and counters.
 *
 * Callers normally reach both layers through open/open.h. */
#ifndef MT_HITRACE_HITRACE_H
#define MT_HITRACE_HITRACE_H

#include "hitrace/record.h"

extern const struct mt_format mt_ftrace_text_format;
extern const struct mt_format mt_function_graph_format;
extern const struct mt_format mt_hitrace_sys_format;

/* Makes a reader of events out of a reader of records, which it takes over. If it sets *out, the
 * caller closes that reader even after an error. */
struct mt_error *mt_timeline_open(struct mt_record_reader *records, struct mt_reader **out);

/* Returns the tracks of such a reader, for a format that has other events on the same threads. */
struct mt_kernel_tracks *mt_timeline_tracks(struct mt_reader *reader);

#endif
