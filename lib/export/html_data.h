/* html_data.h: encodes the data of trace.html, which share/viewer/page/decode.js reads. Each page
 * contains its own decoder, so the layout needs no version number. */
#ifndef MT_EXPORT_HTML_DATA_H
#define MT_EXPORT_HTML_DATA_H

#include "analysis/level_of_detail.h"
#include "export/writer.h"

/* What a kernel trace has said about a thread's present state. */
struct mt_html_wait {
    enum mt_thread_state state;
    bool was_blocked;      /* it is runnable, and its latest row is the wait before that */
    struct mt_event cause; /* the wakeup that made it runnable, or the reason why it is blocked */
};

/* The data collected so far. The caller zeroes it first. */
struct mt_html_data {
    struct mt_lod lod;
    struct mt_intern args; /* each entry is the inside of a JSON array: key, value, key, value */
    size_t args_bytes;
    int64_t args_left_out;
    struct mt_buf scratch;
    MT_VEC(struct mt_html_wait) waits; /* by track */
};

/* Adds one paired event. Past a size limit, its arguments are counted instead of stored. */
struct mt_error *mt_html_data_add(struct mt_html_data *data, const struct mt_trace *trace,
                                  const struct mt_event *event, const struct mt_span *span);

/* Appends the data to `packed` as a gzip stream. The stream holds a line of JSON, and then the
 * binary sections whose sizes that line gives. Call it once, after the last event. */
struct mt_error *mt_html_data_pack(struct mt_html_data *data, const struct mt_export_job *job,
                                   struct mt_buf *packed);

void mt_html_data_deinit(struct mt_html_data *data);

#endif
