/* annotation.h: what is said about a timeline from outside it. Annotations are in no figure, and do
 * not pass through the pairing; writers take them from the trace when they finish. */
#ifndef MT_EVENT_ANNOTATION_H
#define MT_EVENT_ANNOTATION_H

#include "base/list.h"
#include "event/event.h"

enum mt_annotation_kind {
    MT_REMARK,
    MT_PHASE,
    MT_PICTURE, /* its text is the media type */
    MT_OUTAGE,  /* the recorder had lost its source */
};

struct mt_annotation {
    enum mt_annotation_kind kind;
    enum mt_quality quality; /* estimated, where the times were mapped from the host's clock */
    mt_name_id text;
    /* Equal for a remark or a picture. Once the trace is complete, neither is relative. */
    struct mt_time_bound from;
    struct mt_time_bound to;
    /* Of a picture, in the trace's file of pictures. */
    uint64_t offset;
    size_t size;
};

#endif
