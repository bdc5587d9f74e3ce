/* replay.h: reads back the states, priorities, reasons for waits, dependencies, uses of objects and
 * allocations that export/chrome_replay.c writes as metadata events. Private to the Chrome reader.
 */
#ifndef MT_CHROME_REPLAY_H
#define MT_CHROME_REPLAY_H

#include "chrome/rows.h"

/* Takes what a "thread_name" event says about its track, from its packed arguments. */
void mt_chrome_replay_track(const struct mt_trace *trace, struct mt_str args,
                            struct mt_chrome_thread *thread);

/* Makes the event of a row of the kind MT_CHROME_REPLAY, or of MT_CHROME_DEPENDENCY without its
 * track. If the row makes no sense, it is counted as skipped, and *usable is false. */
struct mt_error *mt_chrome_replay_event(struct mt_chrome_file *file,
                                        const struct mt_chrome_row *row, struct mt_event *event,
                                        bool *usable);

#endif
