/* proto.h: reads traces in Protocol Buffers: SmartPerf's .htrace and Perfetto's.
 *
 * Both hold kernel events as one message for each, with different field numbers. ftrace.h turns
 * either kind into kernel records (hitrace/record.h). htrace.c reads SmartPerf's container, and
 * perfetto.c opens Perfetto's.
 *
 * Callers reach the formats through open/open.h. */
#ifndef MT_PROTO_PROTO_H
#define MT_PROTO_PROTO_H

#include "event/format.h"

extern const struct mt_format mt_htrace_format;
extern const struct mt_format mt_perfetto_format;

#endif
