/* perfetto_replay.h: reads a Perfetto trace that mtrace wrote, from the events that it stored
 * there for itself (event/stored.h). Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_REPLAY_H
#define MT_PROTO_PERFETTO_REPLAY_H

#include "event/reader.h"

/* Tells whether the input starts as such a trace does. It consumes nothing. */
struct mt_error *mt_perfetto_is_export(struct mt_input *input, bool *matches);

/* Reads the whole input. If it sets *out, the caller closes that reader even after an error. */
struct mt_error *mt_perfetto_open_export(struct mt_input *input, struct mt_source *source,
                                         struct mt_reader **out);

#endif
