#include "export/perfetto_ftrace.h"

#include "export/perfetto_fields.h"
#include "export/profile.h"
#include "export/protobuf.h"

enum { BUNDLE_BYTES = 16 * 1024, COMM_BYTES = 64 };

/* The process under which the ids are claimed. No real one has this id. */
#define ALL_PROCESSES UINT32_MAX

struct mt_error *mt_perfetto_ftrace_tid(struct mt_perfetto_ftrace *ftrace, mt_track_id track,
                                        uint32_t *tid)
{
    MT_TRY(MT_VEC_COVER(&ftrace->tids, track));
    if (track && !ftrace->tids.items[track]) {
        const struct mt_track *thread = mt_trace_track(ftrace->trace, track);
        MT_TRY(mt_viewer_claim_id(ftrace->ids, ALL_PROCESSES,
                                  thread->kind == MT_TRACK_THREAD ? thread->id : 0,
                                  &ftrace->tids.items[track]));
    }
    *tid = ftrace->tids.items[track];
    return NULL;
}

static struct mt_str name_of(const struct mt_perfetto_ftrace *self, mt_track_id id)
{
    if (!id)
        return MT_STR("swapper");
    const struct mt_track *track = mt_trace_track(self->trace, id);
    return track->kind == MT_TRACK_CPU ? MT_STR(MT_MISSING_NAME)
                                       : mt_trace_name(self->trace, track->name);
}

/* Returns the bits of Linux 4.4, which Perfetto assumes for a trace that names no kernel. */
static unsigned state_bits(const struct mt_perfetto_ftrace *self,
                           const struct mt_sched_record *record)
{
    static const char *const usual[MT_THREAD_STATES] = {
        [MT_STATE_UNKNOWN] = "N", [MT_RUNNING] = "R", [MT_RUNNABLE] = "R",
        [MT_SLEEPING] = "S",      [MT_BLOCKED] = "D", [MT_ABSENT] = "X"};
    static const uint16_t bits_of[UINT8_MAX + 1] = {
        ['S'] = 0x1,   ['D'] = 0x2,   ['T'] = 0x4,  ['t'] = 0x8,   ['X'] = 0x10,
        ['Z'] = 0x20,  ['x'] = 0x40,  ['K'] = 0x80, ['W'] = 0x100, ['P'] = 0x200,
        ['N'] = 0x400, ['I'] = 0x402, ['+'] = 0x800};
    unsigned bits = 0;
    for (const char *letter = mt_trace_name(self->trace, record->name).data; *letter; letter++)
        bits |= bits_of[(uint8_t)*letter];
    if (record->state == MT_STATE_UNKNOWN) /* the letters count only if they tell of its end */
        bits &= bits_of['X'] | bits_of['Z'] | bits_of['x'];
    bits &= record->state == MT_RUNNABLE ? bits_of['+'] : bits_of['+'] - 1U;
    return bits ? bits : bits_of[(uint8_t)*usual[record->state]];
}

static size_t open_packet(struct mt_perfetto_ftrace *self)
{
    size_t start = mt_protobuf_open(self->out, TRACE_PACKET);
    mt_protobuf_int(self->out, PACKET_SEQUENCE, 1);
    return start;
}

static struct mt_error *write_bundle(struct mt_perfetto_ftrace *self, uint32_t cpu)
{
    struct mt_buf *events = &self->bundles.items[cpu];
    MT_TRY(mt_buf_error(events));
    size_t packet = open_packet(self);
    size_t bundle = mt_protobuf_open(self->out, PACKET_FTRACE);
    mt_protobuf_int(self->out, BUNDLE_CPU, cpu);
    mt_buf_add(self->out, mt_buf_str(events));
    mt_protobuf_close(self->out, bundle);
    mt_protobuf_close(self->out, packet);
    events->size = 0;
    return NULL;
}

static struct mt_error *define_symbol(struct mt_perfetto_ftrace *self, mt_name_id name)
{
    if (!name || mt_map_get(&self->symbols, name))
        return NULL;
    size_t packet = open_packet(self);
    size_t interned = mt_protobuf_open(self->out, PACKET_INTERNED);
    size_t entry = mt_protobuf_open(self->out, KERNEL_SYMBOLS);
    mt_protobuf_int(self->out, ENTRY_ID, name);
    mt_protobuf_text(self->out, ENTRY_TEXT, mt_trace_name(self->trace, name));
    mt_protobuf_close(self->out, entry);
    mt_protobuf_close(self->out, interned);
    mt_protobuf_close(self->out, packet);
    return mt_map_put(&self->symbols, name, 1);
}

/* Writes a thread's name, id and priority as three fields in a row. The process tree has the name
 * in full. */
static void put_thread(const struct mt_perfetto_ftrace *self, struct mt_buf *buf, unsigned field,
                       mt_track_id track, int32_t priority)
{
    mt_protobuf_text(buf, field, mt_str_head(name_of(self, track), COMM_BYTES));
    mt_protobuf_int(buf, field + 1, self->tids.items[track]);
    mt_protobuf_int(buf, field + 2, priority);
}

static void put_fields(const struct mt_perfetto_ftrace *self, struct mt_buf *buf,
                       const struct mt_sched_record *record)
{
    if (record->kind == MT_SCHED_SWITCH) {
        put_thread(self, buf, SWITCH_PREVIOUS, record->from, record->from_priority);
        mt_protobuf_int(buf, SWITCH_STATE, state_bits(self, record));
        put_thread(self, buf, SWITCH_NEXT, record->thread, record->priority);
    } else if (record->kind == MT_SCHED_WAKING) {
        put_thread(self, buf, WAKING_THREAD, record->thread, record->priority);
    } else {
        mt_protobuf_int(buf, REASON_TID, self->tids.items[record->thread]);
        mt_protobuf_int(buf, REASON_CALLER, record->name);
        mt_protobuf_int(buf, REASON_IO_WAIT, record->io_wait);
    }
}

struct mt_error *mt_perfetto_ftrace_write(void *state, const struct mt_sched_record *record)
{
    static const unsigned fields[] = {[MT_SCHED_SWITCH] = FTRACE_SWITCH,
                                      [MT_SCHED_WAKING] = FTRACE_WAKING,
                                      [MT_SCHED_REASON] = FTRACE_REASON};
    struct mt_perfetto_ftrace *self = state;
    uint32_t writer;
    MT_TRY(mt_perfetto_ftrace_tid(self, record->from, &writer));
    MT_TRY(mt_perfetto_ftrace_tid(self, record->thread, &(uint32_t){0}));
    if (record->kind == MT_SCHED_REASON)
        MT_TRY(define_symbol(self, record->name));
    MT_TRY(MT_VEC_COVER(&self->bundles, record->cpu));
    struct mt_buf *buf = &self->bundles.items[record->cpu];
    size_t event = mt_protobuf_open(buf, BUNDLE_EVENT);
    mt_protobuf_int(buf, FTRACE_TIME, record->ts_ns);
    mt_protobuf_int(buf, FTRACE_TID, writer);
    size_t body = mt_protobuf_open(buf, fields[record->kind]);
    put_fields(self, buf, record);
    mt_protobuf_close(buf, body);
    mt_protobuf_close(buf, event);
    return buf->size >= BUNDLE_BYTES ? write_bundle(self, record->cpu) : mt_buf_error(buf);
}

void mt_perfetto_ftrace_put_thread(struct mt_perfetto_ftrace *ftrace, mt_track_id track,
                                   uint32_t pid)
{
    size_t packet = open_packet(ftrace);
    size_t tree = mt_protobuf_open(ftrace->out, PACKET_PROCESS_TREE);
    size_t thread = mt_protobuf_open(ftrace->out, TREE_THREAD);
    mt_protobuf_int(ftrace->out, TREE_TID, ftrace->tids.items[track]);
    mt_protobuf_text(ftrace->out, TREE_NAME, name_of(ftrace, track));
    mt_protobuf_int(ftrace->out, TREE_PID, (int32_t)pid);
    mt_protobuf_close(ftrace->out, thread);
    mt_protobuf_close(ftrace->out, tree);
    mt_protobuf_close(ftrace->out, packet);
}

struct mt_error *mt_perfetto_ftrace_finish(struct mt_perfetto_ftrace *ftrace)
{
    for (uint32_t cpu = 0; cpu < ftrace->bundles.count; cpu++)
        if (ftrace->bundles.items[cpu].size)
            MT_TRY(write_bundle(ftrace, cpu));
    return NULL;
}

void mt_perfetto_ftrace_deinit(struct mt_perfetto_ftrace *ftrace)
{
    for (size_t cpu = 0; cpu < ftrace->bundles.count; cpu++)
        mt_buf_deinit(&ftrace->bundles.items[cpu]);
    MT_VEC_FREE(&ftrace->bundles);
    MT_VEC_FREE(&ftrace->tids);
    mt_map_deinit(&ftrace->symbols);
}
