/* sources.h: prints the inputs of a timeline and their health, as a part of the report. */
#ifndef MT_PRINT_SOURCES_H
#define MT_PRINT_SOURCES_H

#include "event/trace.h"
#include "io/json_writer.h"

/* These two print nothing if the trace has only one source. The second appends the member "sources"
 * to an open object. */
void mt_sources_put_text(struct mt_buf *buf, const struct mt_trace *trace);
void mt_sources_put_json(struct mt_json *json, const struct mt_trace *trace);

/* Appends the member "health" to an open object. */
void mt_health_put_json(struct mt_json *json, const struct mt_health *health);

#endif
