#include "hitrace/binder_spans.h"

#define CATEGORY "binder"
#define CALL "binder transaction"
#define REPLY "binder reply"
#define ONE_WAY_CALL "binder transaction async"

/* From the kernel's binder.h. Of a command, these are the low 16 bits, which omit its size. */
enum {
    TF_ONE_WAY = 1,
    BC_REPLY = 'c' << 8 | 1,
    BC_REPLY_SG = 'c' << 8 | 18,
    BR_DEAD_REPLY = 'r' << 8 | 5,
    BR_TRANSACTION_COMPLETE = 'r' << 8 | 6,
    BR_FAILED_REPLY = 'r' << 8 | 17,
    BR_FROZEN_REPLY = 'r' << 8 | 18,
};

static struct mt_error *add_args(struct mt_span_reading *reading, const struct mt_transaction *sent)
{
    MT_TRY(mt_span_add_int(reading, "transaction id", sent->id));
    MT_TRY(mt_span_add_int(reading, "flags", sent->flags));
    MT_TRY(mt_span_add_int(reading, "destination process", sent->process));
    if (sent->is_reply)
        return mt_span_add_int(reading, "destination thread", sent->thread);
    MT_TRY(mt_span_add_int(reading, "destination node", sent->node));
    MT_TRY(mt_span_add_int(reading, "code", sent->code));
    return mt_span_add_int(reading, "calling tid", sent->sender);
}

static struct mt_error *send_reply(struct mt_binder_spans *self, struct mt_transaction *sent)
{
    struct mt_span_reading *reading = self->threads->reading;
    const struct mt_thread_span *span = mt_thread_span_top(self->threads, MT_BINDER_REPLY);
    /* After a loss, the open span may be that of an earlier call. */
    if (!span || (sent->thread && span->peer != sent->thread)) {
        reading->unbegun++;
        return mt_thread_span_give_up(self->threads, MT_BINDER_REPLY);
    }
    sent->knows_call = true;
    sent->call = span->id;
    sent->origin.track = span->track ? span->track : reading->thread;
    MT_TRY(add_args(reading, sent));
    return mt_thread_span_end(self->threads, MT_VALID);
}

static struct mt_error *send_call(struct mt_binder_spans *self, struct mt_transaction *sent)
{
    struct mt_span_reading *reading = self->threads->reading;
    MT_TRY(add_args(reading, sent));
    if (sent->flags & TF_ONE_WAY)
        return mt_span_start(reading, MT_EVENT_INSTANT, reading->thread, CATEGORY,
                             MT_STR(ONE_WAY_CALL));
    struct mt_thread_span span = {.kind = MT_BINDER_CALL, .id = (uint64_t)sent->id};
    return mt_thread_span_begin(self->threads, span, CATEGORY, MT_STR(CALL), &sent->origin.track);
}

struct mt_error *mt_binder_send(struct mt_binder_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_transaction sent = {.sender = reading->record->pid,
                                  .origin = {reading->thread, reading->record->ts_ns}};
    if (!reading->thread ||
        !mt_record_number(reading->record, MT_BINDER_ID, "transaction=", &sent.id) ||
        !mt_record_number(reading->record, MT_BINDER_NODE, " dest_node=", &sent.node) ||
        !mt_record_number(reading->record, MT_BINDER_PROCESS, " dest_proc=", &sent.process) ||
        !mt_record_number(reading->record, MT_BINDER_THREAD, " dest_thread=", &sent.thread) ||
        !mt_record_number(reading->record, MT_BINDER_IS_REPLY, " reply=", &sent.is_reply) ||
        !mt_record_number(reading->record, MT_BINDER_FLAGS, " flags=", &sent.flags) ||
        !mt_record_number(reading->record, MT_BINDER_CODE, " code=", &sent.code))
        return mt_span_skip_record(reading);
    /* A thread that sends is not waiting for a reply. */
    MT_TRY(mt_thread_span_give_up(self->threads, MT_BINDER_CALL));
    MT_TRY(sent.is_reply ? send_reply(self, &sent) : send_call(self, &sent));
    uint32_t slot;
    MT_TRY(mt_slots_put(&self->slots, (uint64_t)sent.id, &slot));
    MT_TRY(MT_VEC_COVER(&self->sent, slot));
    self->sent.items[slot] = sent;
    return NULL;
}

static struct mt_error *receive_reply(struct mt_binder_spans *self,
                                      const struct mt_transaction *sent)
{
    struct mt_span_reading *reading = self->threads->reading;
    struct mt_thread_span *call = mt_thread_span_top(self->threads, MT_BINDER_CALL);
    if (sent->knows_call)
        MT_TRY(mt_thread_span_surface(self->threads, MT_BINDER_CALL, sent->call, &call));
    if (!call) {
        reading->unbegun++;
        return mt_thread_span_give_up(self->threads, MT_BINDER_CALL);
    }
    MT_TRY(mt_span_arrow(reading, sent->origin, call->track, REPLY));
    MT_TRY(mt_span_add_int(reading, "destination thread", sent->sender));
    return mt_thread_span_end(self->threads, MT_VALID);
}

static struct mt_error *receive_call(struct mt_binder_spans *self,
                                     const struct mt_transaction *sent)
{
    struct mt_span_reading *reading = self->threads->reading;
    /* A server gets another call only while it waits for a reply itself. */
    MT_TRY(mt_thread_span_give_up(self->threads, MT_BINDER_REPLY));
    mt_track_id track = reading->thread;
    if (sent->flags & TF_ONE_WAY) {
        MT_TRY(add_args(reading, sent));
        MT_TRY(
            mt_span_start(reading, MT_EVENT_INSTANT, track, CATEGORY, MT_STR("binder async rcv")));
        return mt_span_arrow(reading, sent->origin, track, ONE_WAY_CALL);
    }
    MT_TRY(mt_span_add_int(reading, "call id", sent->id));
    MT_TRY(mt_span_add_int(reading, "code", sent->code));
    struct mt_thread_span span = {
        .kind = MT_BINDER_REPLY, .id = (uint64_t)sent->id, .peer = sent->sender};
    MT_TRY(mt_thread_span_begin(self->threads, span, CATEGORY, MT_STR(REPLY), &track));
    return mt_span_arrow(reading, sent->origin, track, CALL);
}

struct mt_error *mt_binder_receive(struct mt_binder_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    int64_t id;
    if (!reading->thread || !mt_record_number(reading->record, MT_BINDER_ID, "transaction=", &id))
        return mt_span_skip_record(reading);
    uint32_t slot;
    MT_TRY(mt_slots_take(&self->slots, (uint64_t)id, &slot));
    if (slot) {
        const struct mt_transaction *sent = &self->sent.items[slot];
        return sent->is_reply ? receive_reply(self, sent) : receive_call(self, sent);
    }
    /* The sender was not recorded. What a waiting client receives is nearly always its reply. */
    if (mt_thread_span_top(self->threads, MT_BINDER_CALL))
        return mt_thread_span_end(self->threads, MT_ESTIMATED);
    reading->unbegun++;
    return mt_thread_span_give_up(self->threads, MT_BINDER_REPLY);
}

/* Returns the command without its size and direction, or 0 if the record has none. */
static int64_t command_of(struct mt_span_reading *reading)
{
    int64_t command = 0;
    reading->unreadable += !mt_record_number(reading->record, MT_NOT_PICKED, "cmd=", &command);
    return command & 0xFFFF;
}

struct mt_error *mt_binder_command(struct mt_binder_spans *self)
{
    int64_t command = command_of(self->threads->reading);
    struct mt_thread_span *span = mt_thread_span_top(self->threads, MT_BINDER_REPLY);
    if (span && (command == BC_REPLY || command == BC_REPLY_SG))
        span->replying = true;
    return NULL;
}

struct mt_error *mt_binder_return(struct mt_binder_spans *self)
{
    struct mt_span_reading *reading = self->threads->reading;
    int64_t command = command_of(reading);
    const char *error = command == BR_DEAD_REPLY     ? "BR_DEAD_REPLY"
                        : command == BR_FAILED_REPLY ? "BR_FAILED_REPLY"
                        : command == BR_FROZEN_REPLY ? "BR_FROZEN_REPLY"
                                                     : NULL;
    const struct mt_thread_span *reply = mt_thread_span_top(self->threads, MT_BINDER_REPLY);
    /* A reply that the driver refuses has no binder_transaction record. */
    bool refused = reply && reply->replying && (error || command == BR_TRANSACTION_COMPLETE);
    if (!refused && !(error && mt_thread_span_top(self->threads, MT_BINDER_CALL)))
        return NULL;
    MT_TRY(mt_span_add_text(reading, "error", mt_str_of(error ? error : "not sent")));
    return mt_thread_span_end(self->threads, MT_VALID);
}

void mt_binder_spans_deinit(struct mt_binder_spans *self)
{
    mt_slots_deinit(&self->slots);
    MT_VEC_FREE(&self->sent);
}
