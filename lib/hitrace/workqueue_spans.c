#include "hitrace/workqueue_spans.h"

static bool is_in_address(char c)
{
    return c != ':' && !mt_is_space(c);
}

static bool is_in_symbol(char c)
{
    return c != '+' && !mt_is_space(c);
}

/* Returns the word after `key` and the space or equals sign that follows it. */
static struct mt_str word_after(const struct mt_span_reading *reading, const char *key,
                                bool (*test)(char))
{
    struct mt_str text = mt_str_tail(mt_record_string(reading->record, MT_NOT_PICKED, key), 1);
    return mt_str_take(&text, test);
}

/* The kernel may print a hash or a placeholder for an address, so the address stays text. */
static struct mt_str address_of(const struct mt_span_reading *reading)
{
    return word_after(reading, "work struct", is_in_address);
}

static struct mt_str function_of(const struct mt_span_reading *reading)
{
    return word_after(reading, " function", is_in_symbol);
}

static uint64_t key_of(struct mt_str address, struct mt_str function)
{
    return mt_hash_mix(mt_hash_text(address)) ^ mt_hash_text(function);
}

struct mt_error *mt_workqueue_queue(struct mt_workqueue_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_str address = address_of(reading);
    if (!address.size)
        return mt_span_skip_record(reading);
    uint32_t slot;
    MT_TRY(mt_slots_put(&self->slots, key_of(address, function_of(reading)), &slot));
    MT_TRY(MT_VEC_COVER(&self->queued, slot));
    self->queued.items[slot] = (struct mt_span_origin){reading->actor, reading->record->ts_ns};
    return NULL;
}

struct mt_error *mt_workqueue_start(struct mt_workqueue_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_str address = address_of(reading);
    struct mt_str function = function_of(reading);
    if (!reading->thread || !address.size || !function.size)
        return mt_span_skip_record(reading);
    MT_TRY(mt_thread_span_give_up(self->threads, MT_WORK_ITEM));
    struct mt_thread_span span = {.kind = MT_WORK_ITEM, .id = mt_hash_text(address)};
    mt_track_id track;
    MT_TRY(mt_span_add_int(reading, "cpu", reading->record->cpu));
    MT_TRY(mt_thread_span_begin(self->threads, span, "workqueue", function, &track));
    uint32_t slot;
    MT_TRY(mt_slots_take(&self->slots, key_of(address, function), &slot));
    return slot ? mt_span_arrow(reading, self->queued.items[slot], track, "queue work") : NULL;
}

struct mt_error *mt_workqueue_end(struct mt_workqueue_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_str address = address_of(reading);
    if (!address.size)
        return mt_span_skip_record(reading);
    struct mt_thread_span *span;
    MT_TRY(mt_thread_span_surface(self->threads, MT_WORK_ITEM, mt_hash_text(address), &span));
    if (span)
        return mt_thread_span_end(self->threads, MT_VALID);
    reading->unbegun++;
    return mt_thread_span_give_up(self->threads, MT_WORK_ITEM);
}

void mt_workqueue_spans_deinit(struct mt_workqueue_spans *self)
{
    mt_slots_deinit(&self->slots);
    MT_VEC_FREE(&self->queued);
}
