/* perfetto_trace.h: reads all packets of a Perfetto trace, and passes each to whatever decodes its
 * kind. Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_TRACE_H
#define MT_PROTO_PERFETTO_TRACE_H

#include "chrome/rows.h"
#include "proto/ftrace.h"

/* Kernel events go to `ftrace`, and track events to `rows`. If that is NULL, track events are left
 * out with a warning. */
struct mt_error *mt_perfetto_read_trace(struct mt_input *input, struct mt_source *source,
                                        struct mt_proto_ftrace *ftrace,
                                        struct mt_chrome_file *rows);

#endif
