/* perfetto_sequence.h: what the packets of one writer in a Perfetto trace carry over from earlier
 * ones: interned strings and defaults. Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_SEQUENCE_H
#define MT_PROTO_PERFETTO_SEQUENCE_H

#include "base/cursor.h"
#include "event/trace.h"

/* The fields of InternedData. */
enum mt_perfetto_table {
    MT_PERFETTO_CATEGORIES = 1,
    MT_PERFETTO_EVENT_NAMES = 2,
    MT_PERFETTO_ARG_NAMES = 3,
    MT_PERFETTO_ARG_TEXTS = 29,
};

struct mt_perfetto_ids {
    MT_VEC(uint64_t) list;
};

struct mt_perfetto_sequence {
    uint32_t id;
    bool has_packets;
    bool is_valid; /* its state has been cleared, and no packet has been lost since */
    bool has_lost;
    int64_t last_ns;          /* of its latest track event */
    struct mt_map open_spans; /* counts by thread, as the Chrome reader numbers those */
    uint32_t thread;          /* likewise, from a ThreadDescriptor packet; or 0 */
    int64_t reference_us;     /* what the deprecated times in events are relative to */

    /* Clearing the state resets these. */
    uint32_t generation;
    uint32_t clock;
    uint64_t track;
    struct mt_perfetto_ids extra_tracks[2]; /* of the integer and the real extra values */
    struct mt_map interned[MT_PERFETTO_ARG_NAMES + 1]; /* by table, with the texts at 0; id + 1 */
    struct mt_intern texts;
};

/* `generation` must differ from that of every earlier state of any sequence. */
void mt_perfetto_sequence_clear(struct mt_perfetto_sequence *sequence, uint32_t generation);

/* These take InternedData and TracePacketDefaults. Damage shows in the cursor. */
struct mt_error *mt_perfetto_sequence_intern(struct mt_perfetto_sequence *sequence,
                                             struct mt_trace *trace, struct mt_cursor *message);
struct mt_error *mt_perfetto_sequence_set_defaults(struct mt_perfetto_sequence *sequence,
                                                   struct mt_cursor *message);

/* Returns 0 and sets *unknown if the sequence has not defined the name. */
static inline mt_name_id mt_perfetto_name(const struct mt_perfetto_sequence *sequence,
                                          enum mt_perfetto_table table, uint64_t iid, bool *unknown)
{
    uint32_t value = mt_map_get(&sequence->interned[table % MT_PERFETTO_ARG_TEXTS], iid);
    *unknown |= !value;
    return value ? value - 1 : 0;
}

static inline struct mt_str mt_perfetto_text(const struct mt_perfetto_sequence *sequence,
                                             uint64_t iid, bool *unknown)
{
    return mt_intern_text(&sequence->texts,
                          mt_perfetto_name(sequence, MT_PERFETTO_ARG_TEXTS, iid, unknown));
}

/* Appends the number of a repeated field, or all its numbers if it is packed. */
struct mt_protobuf_field;
struct mt_error *mt_perfetto_ids_add(struct mt_perfetto_ids *ids,
                                     const struct mt_protobuf_field *field, bool is_fixed);

void mt_perfetto_sequence_deinit(struct mt_perfetto_sequence *sequence);

#endif
