/* chrome_replay.h: writes what Chrome JSON has no place for as arguments of metadata events, which
 * viewers ignore. chrome/replay.c reads them back. Tracks are referred to by their ids, which each
 * "thread_name" event has as the argument "track". */
#ifndef MT_EXPORT_CHROME_REPLAY_H
#define MT_EXPORT_CHROME_REPLAY_H

#include "event/trace.h"
#include "io/json_writer.h"

/* Sets `others` to the further tracks that an event refers to, or to 0. */
void mt_replay_other_tracks(const struct mt_event *event, mt_track_id others[2]);

/* These write members of the open object. */
void mt_replay_put_event(struct mt_json *json, const struct mt_trace *trace,
                         const struct mt_event *event);
void mt_replay_put_track(struct mt_json *json, const struct mt_track *track);

#endif
