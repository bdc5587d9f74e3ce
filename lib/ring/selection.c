#include "ring/selection.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "ring/options.h"
#include "ring/overhead.h"
#include "ring/overlap.h"
#include "ring/stream_losses.h"

/* Dumps are read ahead to find the ends of open calls. The queue is filled to twice this size. */
enum { READ_AHEAD_BYTES = 4 * 1024 * 1024 };

static void report_hole(struct mt_source *source, const char *where,
                        const struct mt_ring_hole *hole)
{
    char blocks[96];
    if (hole->open_ended)
        snprintf(blocks, sizeof blocks, "the save stops before block %" PRIu32, hole->first);
    else if (hole->count == 1)
        snprintf(blocks, sizeof blocks, "block %" PRIu32 " is damaged or missing", hole->first);
    else
        snprintf(blocks, sizeof blocks, "blocks %" PRIu32 " to %" PRIu32 " are damaged or missing",
                 hole->first, hole->first + hole->count - 1);
    source->health.counts[MT_LOST_EVENTS] += hole->events;
    if (hole->events)
        mt_source_count(source, MT_BAD_BLOCKS, hole->count,
                        "%s%s: %s event%s lost; save the ring again to get them", where, blocks,
                        mt_label_count(hole->events).text, mt_plural(hole->events));
    else
        mt_source_count(source, MT_BAD_BLOCKS, hole->count, "%s%s", where, blocks);
}

static void report_losses(struct mt_source *source, const char *where,
                          const struct mt_ring_dump *dump)
{
    for (size_t i = 0; i < dump->holes.count; i++)
        report_hole(source, where, &dump->holes.items[i]);
    mt_source_count(source, MT_OVERWRITTEN_EVENTS, dump->overwritten,
                    "%sthe ring wrapped and overwrote %s older event%s", where,
                    mt_label_count(dump->overwritten).text, mt_plural(dump->overwritten));
    mt_source_count(source, MT_DROPPED_EVENTS, dump->dropped,
                    "%sthe ring was full and did not store %s later event%s", where,
                    mt_label_count(dump->dropped).text, mt_plural(dump->dropped));
}

/* Returns what is wrong with the timestamps, or NULL. A counter that counts down seems to wrap
 * almost fully between any two events. */
static const char *clock_fault(const struct mt_ring_dump *dump)
{
    enum { ENOUGH_EVENTS = 32 };
    uint64_t half_range = UINT64_C(1) << (dump->bits - 1 < 32 ? dump->bits - 1 : 31);
    size_t steps = 0;
    size_t long_steps = 0;
    struct mt_ring_place place = {0};
    struct mt_ring_record record;
    uint64_t before = mt_ring_records_peek(&dump->records, place).ticks;
    for (; mt_ring_records_next(&dump->records, &place, &record); before = record.ticks) {
        uint64_t step = record.ticks - before;
        steps += step > 0;
        long_steps += step > half_range + half_range / 2 && record.kind != MT_RING_TICK;
    }
    if (dump->events >= ENOUGH_EVENTS && !steps)
        return "never changes; start the counter before recording";
    if (steps >= ENOUGH_EVENTS / 4 && long_steps * 4 > steps * 3)
        return "seems to count down; return its complement, and check timestamp_bits";
    return NULL;
}

static void report_faults(struct mt_source *source, const struct mt_ring_dump *dump,
                          bool among_others)
{
    char where[MT_NUMBER_SIZE] = "";
    if (among_others)
        snprintf(where, sizeof where, "dump %" PRId64 ": ", dump->number);
    /* A full ring only cuts off the end of a dump, but it leaves a hole in a stream. */
    if (dump->streamed && dump->dropped)
        source->health.counts[MT_OVERFLOWED_STREAMS] = 1;
    if (dump->streamed)
        mt_stream_report_losses(source, dump);
    else
        report_losses(source, where, dump);
    mt_source_count(source, MT_BAD_BLOCKS, dump->stream_crc_differs,
                    "%sthe CRC of the whole save is wrong, so it may mix two saves; save again",
                    where);
    const char *fault = dump->link == MT_RING_SEAMLESS ? NULL : clock_fault(dump);
    if (fault)
        mt_source_count(source, MT_CLOCK_FAULTS, 1, "%sthe timestamp %s", where, fault);
    for (size_t i = 0; i < dump->names.count; i++)
        if (dump->names.items[i].changed)
            mt_source_warn(
                source,
                "%s'%s' had another name earlier in the recording, so its track may hold two tasks",
                where, dump->names.items[i].text);
    mt_source_count(source, MT_UNKNOWN_EVENTS, dump->unknown_blocks,
                    "%sskipped blocks of a newer type; a newer mtrace reads them", where);
    mt_source_count(source, MT_UNKNOWN_EVENTS, dump->unknown,
                    "%sskipped %s event%s of a newer kind; a newer mtrace reads them", where,
                    mt_label_count(dump->unknown).text, mt_plural(dump->unknown));
    mt_source_count(source, MT_TORN_EVENTS, dump->torn,
                    "%sleft out %s event%s that the device had not finished writing", where,
                    mt_label_count(dump->torn).text, mt_plural(dump->torn));
    mt_source_count(source, MT_REPEATED_LINES, dump->repeated_lines, "%signored %s repeated line%s",
                    where, mt_label_count(dump->repeated_lines).text,
                    mt_plural(dump->repeated_lines));
    mt_source_count(source, MT_REPAIRED_LINES, dump->repaired_lines,
                    "%srejoined %s line%s that had been interrupted or wrapped", where,
                    mt_label_count(dump->repaired_lines).text, mt_plural(dump->repaired_lines));
}

/* Ranks a dump for the default selection, which takes the last dump of the highest rank. */
static int rank(const struct mt_ring_dump *dump)
{
    return !dump->events ? 0 : mt_ring_dump_is_intact(dump) ? 2 : 1;
}

static bool has_gap(const struct mt_ring_dump *dump)
{
    for (size_t i = 0; i < dump->records.whole.count; i++)
        if (mt_ring_is_gap(dump->records.whole.items[i].kind))
            return true;
    return false;
}

size_t mt_ring_dump_bytes(const struct mt_ring_dump *dump)
{
    return sizeof *dump + dump->names.count * sizeof *dump->names.items +
           dump->kernel.tasks.count * sizeof *dump->kernel.tasks.items +
           dump->kernel.objects.count * sizeof *dump->kernel.objects.items +
           dump->records.packed.count * sizeof *dump->records.packed.items +
           dump->records.whole.count * sizeof *dump->records.whole.items;
}

static void note_cores(struct mt_dump_selection *selection, const struct mt_ring_dump *dump)
{
    if (dump->records.packed.count)
        selection->facts->cores |= UINT64_C(1) << dump->core;
    if (dump->cores > 1 && dump->core < dump->cores && selection->wanted <= 0)
        selection->facts->cores |= UINT64_MAX >> (MT_RING_CORES - dump->cores);
}

/* Prepares the dump that has just been added to the queue. */
static struct mt_error *prepare(struct mt_dump_selection *selection, struct mt_ring_dump *dump)
{
    note_cores(selection, dump);
    dump->overhead_ns = mt_ring_overhead_ns(selection->source, selection->facts, dump->frequency);
    if (!dump->streamed && (selection->wanted == MT_DUMP_ALL || selection->streams))
        MT_TRY(mt_ring_overlap_remove(&selection->facts->overlap, dump));
    if (dump->streamed) {
        /* The first piece that has records starts the recording. */
        uint64_t core = UINT64_C(1) << dump->core;
        if (dump->link != MT_RING_SEAMLESS)
            selection->running &= ~core;
        else if (!(selection->running & core))
            dump->link = MT_RING_UNRELATED;
        selection->running |= dump->records.packed.count ? core : 0;
    }
    MT_TRY(mt_ring_interrupts_move_handlers(selection->interrupts, dump));
    selection->queued_bytes += mt_ring_dump_bytes(dump);
    return NULL;
}

static struct mt_error *prepare_chosen(struct mt_dump_selection *selection)
{
    for (size_t i = 0; i < selection->queue.count; i++)
        note_cores(selection, &selection->queue.items[i]);
    for (size_t i = 0; i < selection->queue.count; i++)
        MT_TRY(prepare(selection, &selection->queue.items[i]));
    return NULL;
}

/* Adds the next dump of the input to the queue, or sets `ended`. */
static struct mt_error *read_dump(struct mt_dump_selection *selection)
{
    MT_TRY(MT_VEC_COVER(&selection->queue, selection->queue.count));
    struct mt_ring_dump *dump = MT_VEC_LAST(&selection->queue);
    *dump = (struct mt_ring_dump){0};
    bool found;
    MT_TRY(selection->dump_reader->next(selection->dump_reader, dump, &found));
    selection->ended = !found;
    dump->core %= MT_RING_CORES;
    if (!found)
        mt_ring_dump_deinit(&selection->queue.items[--selection->queue.count]);
    return NULL;
}

/* Removes a dump from the queue, and puts the last one in its place. */
static void discard(struct mt_dump_selection *selection, size_t index)
{
    mt_ring_dump_deinit(&selection->queue.items[index]);
    selection->queue.items[index] = selection->queue.items[--selection->queue.count];
}

/* Of the dump that was just read and the one that was chosen for its core, keeps the better. */
static void keep_better(struct mt_dump_selection *selection)
{
    size_t last = selection->queue.count - 1;
    const struct mt_ring_dump *dumps = selection->queue.items;
    size_t rival = 0;
    while (dumps[rival].core != dumps[last].core)
        rival++;
    if (selection->wanted && dumps[last].number != selection->wanted)
        discard(selection, last);
    else if (rival != last && selection->prefers_crash &&
             (dumps[last].flags | dumps[rival].flags) & MT_RING_FROZEN)
        discard(selection, dumps[last].flags & MT_RING_FROZEN ? rival : last);
    else if (rival != last)
        discard(selection, rank(&dumps[last]) >= rank(&dumps[rival]) ? rival : last);
}

/* A dump without events says nothing of its core, whose number may even be lost. */
static void drop_empty(struct mt_dump_selection *selection)
{
    for (size_t i = selection->queue.count; i-- && selection->queue.count > 1;)
        if (!rank(&selection->queue.items[i]))
            discard(selection, i);
}

/* The dumps of other cores stay, since they may be of the same time. */
static struct mt_error *start_stream(struct mt_dump_selection *selection, int64_t dumps_before)
{
    selection->streams = true;
    struct mt_ring_dump piece = selection->queue.items[--selection->queue.count];
    for (size_t i = selection->queue.count; i--;)
        if (selection->queue.items[i].core == piece.core || !rank(&selection->queue.items[i]))
            discard(selection, i);
    if (!selection->wanted && dumps_before > (int64_t)selection->queue.count)
        mt_source_warn(selection->source,
                       "the dumps before the stream are left out; read them with --dump all");
    selection->queue.items[selection->queue.count++] = piece;
    return prepare_chosen(selection);
}

static void report_choice(struct mt_dump_selection *selection, int64_t total)
{
    const struct mt_ring_dump *chosen = selection->queue.items;
    if (selection->queue.count > 1)
        mt_source_warn(selection->source,
                       "there are %" PRId64 " dumps, and these are the last whole ones of each "
                       "core; choose with --dump N or --dump all",
                       total);
    else
        mt_source_warn(selection->source,
                       "there are %" PRId64 " dumps, and this is dump %" PRId64
                       ", the last%s; choose with --dump N or --dump all",
                       total, chosen->number,
                       chosen->number == total ? ""
                       : rank(chosen) == 2     ? " whole one with events"
                                               : " with events");
}

/* Leaves the wanted dump of each core in the queue, or the first piece of a stream. */
static struct mt_error *choose(struct mt_dump_selection *selection)
{
    int64_t total = 0;
    for (;;) {
        MT_TRY(read_dump(selection));
        if (selection->ended)
            break;
        const struct mt_ring_dump *dump = MT_VEC_LAST(&selection->queue);
        total = MT_MAX(total + !dump->streamed, dump->streamed ? dump->number : 0);
        if (dump->streamed && (!selection->wanted || dump->number == selection->wanted))
            return start_stream(selection, total - 1);
        keep_better(selection);
    }
    if (!selection->queue.count)
        return mt_error_new("%s: there is no dump %" PRId64 ", only %" PRId64
                            "; give --dump a lower number, or 'all'",
                            selection->source->name, selection->wanted, total);
    drop_empty(selection);
    if (total > (int64_t)selection->queue.count && !selection->wanted)
        report_choice(selection, total);
    selection->among_others = total > 1;
    return prepare_chosen(selection);
}

static struct mt_error *queue_dump(struct mt_dump_selection *selection)
{
    MT_TRY(read_dump(selection));
    if (selection->ended)
        return NULL;
    struct mt_ring_dump *dump = MT_VEC_LAST(&selection->queue);
    if (selection->wanted <= 0 || dump->number == selection->wanted)
        return prepare(selection, dump);
    discard(selection, selection->queue.count - 1);
    return NULL;
}

static bool wants_more(const struct mt_dump_selection *selection)
{
    return !selection->ended && (selection->live ? !selection->queue.count
                                                 : selection->queued_bytes < 2 * READ_AHEAD_BYTES);
}

static struct mt_error *fill_queue(struct mt_dump_selection *selection)
{
    size_t scanned = selection->queue.count -= selection->next;
    if (scanned)
        memmove(selection->queue.items, selection->queue.items + selection->next,
                scanned * sizeof *selection->queue.items);
    selection->next = 0;
    bool is_first = !selection->started;
    selection->started = true;
    if (is_first && selection->wanted != MT_DUMP_ALL)
        MT_TRY(choose(selection));
    while (wants_more(selection))
        MT_TRY(queue_dump(selection));
    /* The usual input is one dump without a gap, which no call can outlast. */
    if (is_first && !selection->given && selection->ended && selection->queue.count == 1 &&
        !has_gap(selection->queue.items))
        return NULL;
    for (; scanned < selection->queue.count && !mt_ring_has_several_cores(selection->facts);
         scanned++) {
        const struct mt_ring_dump *dump = &selection->queue.items[scanned];
        MT_TRY(mt_ring_later_ends_scan(&selection->later_ends, dump, has_gap(dump)));
    }
    return NULL;
}

static void report_repeats(struct mt_source *source, const struct mt_ring_dump *dump)
{
    if (dump->repeated_events && !dump->records.packed.count)
        mt_source_warn(source,
                       "some dumps only repeat the one before, as when a ring is saved again or "
                       "two runs give the same dump; each event is counted once");
    else if (dump->repeated_events)
        mt_source_warn(source,
                       "some dumps repeat events of the one before, as when the ring is not reset "
                       "in between; each event is counted once");
}

struct mt_error *mt_dump_selection_next(struct mt_dump_selection *selection,
                                        struct mt_ring_dump *dump, bool *found)
{
    assert(selection->wanted >= MT_DUMP_ALL && !dump->number);
    if (!selection->ended && selection->queued_bytes < READ_AHEAD_BYTES)
        MT_TRY(fill_queue(selection));
    *found = selection->next < selection->queue.count;
    if (!*found)
        return NULL;
    *dump = selection->queue.items[selection->next++];
    selection->queued_bytes -= mt_ring_dump_bytes(dump);
    mt_link_use_add(&selection->facts->link, dump->link_use);
    if (dump->may_hide_wraps && !selection->warned_of_wraps) {
        selection->warned_of_wraps = true;
        mt_source_warn(selection->source,
                       "the gaps of dropped events may be longer by whole wraps of the timestamp, "
                       "which makes the trace too short and its rates too high; call "
                       "ram_trace_stream() at least once in each wrap, which takes %s",
                       mt_label_duration((int64_t)((UINT64_C(1) << dump->bits) * MT_NS_PER_SECOND /
                                                   dump->frequency))
                           .text);
    }
    report_repeats(selection->source, dump);
    report_faults(selection->source, dump,
                  !dump->streamed && (selection->given++ > 0 || selection->among_others));
    return NULL;
}

void mt_dump_selection_deinit(struct mt_dump_selection *selection)
{
    selection->dump_reader->close(selection->dump_reader);
    for (size_t i = selection->next; i < selection->queue.count; i++)
        mt_ring_dump_deinit(&selection->queue.items[i]);
    MT_VEC_FREE(&selection->queue);
    mt_ring_later_ends_deinit(&selection->later_ends);
}
