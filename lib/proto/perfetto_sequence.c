#include "proto/perfetto_sequence.h"

#include "io/protobuf_reader.h"

enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK = 58 };
enum { EVENT_TRACK = 11, EVENT_EXTRA_TRACK = 31, EVENT_EXTRA_REAL_TRACK = 45 };

void mt_perfetto_sequence_clear(struct mt_perfetto_sequence *sequence, uint32_t generation)
{
    sequence->generation = generation;
    sequence->clock = 0;
    sequence->track = 0;
    for (size_t i = 0; i < MT_COUNT(sequence->extra_tracks); i++)
        MT_VEC_FREE(&sequence->extra_tracks[i].list);
    for (size_t i = 0; i < MT_COUNT(sequence->interned); i++)
        mt_map_deinit(&sequence->interned[i]);
    mt_intern_deinit(&sequence->texts);
    sequence->texts = (struct mt_intern){0};
}

struct mt_error *mt_perfetto_sequence_intern(struct mt_perfetto_sequence *sequence,
                                             struct mt_trace *trace, struct mt_cursor *message)
{
    for (struct mt_protobuf_field table; mt_protobuf_next(message, &table);) {
        bool is_text = table.number == MT_PERFETTO_ARG_TEXTS;
        if (!is_text && table.number > MT_PERFETTO_ARG_NAMES)
            continue;
        uint64_t iid = 0;
        struct mt_str text = MT_STR("");
        struct mt_cursor entry = {.rest = table.bytes};
        for (struct mt_protobuf_field field; mt_protobuf_next(&entry, &field);) {
            iid = field.number == ENTRY_ID ? field.value : iid;
            text = field.number == ENTRY_TEXT ? field.bytes : text;
        }
        message->failed |= entry.failed;
        uint32_t id;
        MT_TRY(mt_intern_add(is_text ? &sequence->texts : &trace->names, text, &id));
        MT_TRY(mt_map_put(&sequence->interned[is_text ? 0 : table.number], iid, id + 1));
    }
    return NULL;
}

struct mt_error *mt_perfetto_ids_add(struct mt_perfetto_ids *ids,
                                     const struct mt_protobuf_field *field, bool is_fixed)
{
    if (field->type != MT_WIRE_BYTES)
        return MT_VEC_PUSH(&ids->list, field->value);
    for (struct mt_cursor packed = {.rest = field->bytes};;) {
        uint64_t value =
            is_fixed ? mt_cursor_uint(&packed, sizeof value) : mt_protobuf_varint(&packed);
        if (packed.failed)
            return NULL;
        MT_TRY(MT_VEC_PUSH(&ids->list, value));
    }
}

struct mt_error *mt_perfetto_sequence_set_defaults(struct mt_perfetto_sequence *sequence,
                                                   struct mt_cursor *message)
{
    sequence->clock = 0;
    sequence->track = 0;
    sequence->extra_tracks[0].list.count = sequence->extra_tracks[1].list.count = 0;
    for (struct mt_protobuf_field field; mt_protobuf_next(message, &field);) {
        if (field.number == DEFAULTS_CLOCK)
            sequence->clock = (uint32_t)field.value;
        if (field.number != DEFAULTS_EVENT)
            continue;
        struct mt_cursor event = {.rest = field.bytes};
        while (mt_protobuf_next(&event, &field)) {
            if (field.number == EVENT_TRACK)
                sequence->track = field.value;
            else if (field.number == EVENT_EXTRA_TRACK || field.number == EVENT_EXTRA_REAL_TRACK)
                MT_TRY(mt_perfetto_ids_add(
                    &sequence->extra_tracks[field.number == EVENT_EXTRA_REAL_TRACK], &field,
                    false));
        }
        message->failed |= event.failed;
    }
    return NULL;
}

void mt_perfetto_sequence_deinit(struct mt_perfetto_sequence *sequence)
{
    mt_perfetto_sequence_clear(sequence, 0);
    mt_map_deinit(&sequence->open_spans);
}
