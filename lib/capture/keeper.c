#include "capture/keeper.h"

#include <stdio.h>

#include "capture/derive.h"
#include "hitrace/line.h"

/* Raw bytes between two folds: enough that loading and saving the summary is little work beside. */
enum { FOLD_BYTES = 8 * 1024 * 1024, JOURNAL_LINE_BYTES = 256, LAST_LINE_BYTES = 2048 };

/* Lines of several CPUs are out of order by less than this. */
#define REBOOT_NS (10 * MT_NS_PER_SECOND)

/* How many of `wanted` more bytes keep the folder within its limit, even uncompressed. */
static struct mt_error *find_room(struct mt_keeper *keeper, int64_t wanted, int64_t *room)
{
    int64_t limit = (int64_t)keeper->limits.size_bytes;
    if (limit && mt_store_size(keeper->store) + wanted > limit)
        MT_TRY(mt_store_flush(keeper->store));
    *room = limit ? MT_MIN(MT_MAX(limit - mt_store_size(keeper->store), 0), wanted) : wanted;
    return NULL;
}

static struct mt_error *keep(struct mt_keeper *keeper, struct mt_str bytes)
{
    while (bytes.size && !keeper->stopped_by) {
        int64_t room = 0;
        MT_TRY(find_room(keeper, (int64_t)bytes.size + 2 * LAST_LINE_BYTES, &room));
        size_t line_end = mt_str_find_char(mt_str_head(bytes, (size_t)room), '\n');
        if (room >= 2 * LAST_LINE_BYTES) {
            room = MT_MIN(room - LAST_LINE_BYTES, (int64_t)bytes.size);
        } else if (line_end != MT_STR_NOWHERE || room < (int64_t)bytes.size) {
            room = (int64_t)(line_end + 1); /* or without a line end, nothing */
            keeper->stopped_by = "--max-size";
        } else {
            room = (int64_t)bytes.size;
        }
        if (room)
            keeper->mid_line = bytes.data[room - 1] != '\n';
        MT_TRY(mt_store_pack(keeper->store, mt_str_head(bytes, (size_t)room)));
        bytes = mt_str_tail(bytes, (size_t)room);
        keeper->raw_bytes += room;
        keeper->store->manifest.counts.received_bytes += room;
    }
    return NULL;
}

static struct mt_error *fold(struct mt_keeper *keeper)
{
    MT_TRY(mt_derive(keeper->context, keeper->store, true));
    if (keeper->store->manifest.keep == MT_KEEP_DERIVED)
        keeper->raw_bytes = 0;
    return mt_store_checkpoint(keeper->store);
}

static struct mt_error *begin_save(struct mt_keeper *keeper, struct mt_ring_sighting sighting,
                                   int64_t host_ns)
{
    struct mt_manifest *manifest = &keeper->store->manifest;
    snprintf(manifest->input_format, sizeof manifest->input_format, "%s",
             keeper->watch.binary ? "ring-binary" : "ring");
    manifest->has_clock_offset = !keeper->from_file; /* dumps are placed on the host's clock */
    manifest->clock_offset_ns = 0;
    if (sighting.repeats && !keeper->said_repeat)
        mt_context_say(keeper->context, "the device saved the same events again, and they count "
                                        "again; have it run 'trace start' after each save");
    keeper->said_repeat |= sighting.repeats;
    if (manifest->keep == MT_KEEP_DERIVED && !keeper->watch.saves[1].seen &&
        !*manifest->files[MT_ROLE_ELF].name)
        mt_context_say(keeper->context,
                       "without --elf, functions stay addresses for good under --keep derived");
    keeper->joined_late |= sighting.is_tail && !keeper->watch.saves[1].seen;

    int64_t wanted =
        keeper->largest_save + keeper->largest_save / 8 + JOURNAL_LINE_BYTES + 2 * LAST_LINE_BYTES;
    int64_t room = 0;
    /* Not every dump allows a fold before it, so one is tried well before the room runs out. */
    int64_t ample = MT_MAX(wanted, (int64_t)keeper->limits.size_bytes / 4);
    MT_TRY(find_room(keeper, manifest->keep == MT_KEEP_DERIVED ? ample + wanted : wanted, &room));
    if (manifest->keep == MT_KEEP_DERIVED && sighting.stands_free && !keeper->unclear_kept &&
        keeper->watch.dumps && (keeper->raw_bytes >= FOLD_BYTES || room < ample + wanted)) {
        MT_TRY(fold(keeper));
        MT_TRY(find_room(keeper, wanted, &room));
    }
    if (room < wanted) { /* rather than end in the middle of a dump */
        keeper->stopped_by = "--max-size";
        return NULL;
    }
    keeper->save_start = manifest->counts.received_bytes;
    if (keeper->from_file)
        return NULL;
    return mt_journal_add_arrival(
        keeper->store,
        (struct mt_arrival){keeper->raw_bytes - (int64_t)keeper->unclear_kept, host_ns});
}

static void count_dumps(struct mt_keeper *keeper)
{
    struct mt_capture_counts *counts = &keeper->store->manifest.counts;
    counts->dumps = keeper->watch.dumps;
    counts->damaged_dumps = keeper->watch.damaged_dumps;
}

static struct mt_error *take_piece(struct mt_keeper *keeper, struct mt_str piece,
                                   struct mt_ring_sighting sighting, int64_t host_ns)
{
    if (sighting.begins)
        MT_TRY(begin_save(keeper, sighting, host_ns));
    if (keeper->stopped_by) { /* nothing of this save was kept */
        keeper->watch.saves[0].seen = false;
        return NULL;
    }
    MT_TRY(keep(keeper, mt_str_tail(piece, keeper->unclear_kept)));
    keeper->unclear_kept -= MT_MIN(keeper->unclear_kept, piece.size);
    keeper->watch.damaged_dumps += keeper->stopped_by && sighting.ends;
    count_dumps(keeper);
    if (!sighting.ends || keeper->stopped_by)
        return NULL;
    keeper->largest_save = MT_MAX(
        keeper->largest_save, keeper->store->manifest.counts.received_bytes - keeper->save_start);
    if (keeper->limits.dumps &&
        (size_t)keeper->watch.dumps - keeper->joined_late >= keeper->limits.dumps)
        keeper->stopped_by = "--dumps";
    return NULL;
}

/* A record cannot come before it happened, so the one that came soonest tells the offset best. */
static void follow_kernel_clock(struct mt_keeper *keeper, struct mt_str bytes, int64_t host_ns)
{
    struct mt_manifest *manifest = &keeper->store->manifest;
    size_t end = mt_str_find_last(bytes, '\n');
    if (*manifest->input_format || end == MT_STR_NOWHERE)
        return;
    struct mt_str line = mt_str_head(bytes, end);
    line = mt_str_trim_end(mt_str_tail(line, mt_str_find_last(line, '\n') + 1));
    struct mt_record record;
    struct mt_line_layout layout;
    if (!mt_line_parse(line, &record, &layout))
        return;
    manifest->counts.clock_resets += record.ts_ns < keeper->kernel_ns - REBOOT_NS;
    keeper->kernel_ns = MT_MAX(record.ts_ns, 0);
    int64_t offset_ns = mt_add_clamped(record.ts_ns, -host_ns);
    if (!manifest->has_clock_offset || offset_ns > manifest->clock_offset_ns)
        manifest->clock_offset_ns = offset_ns;
    manifest->has_clock_offset = true;
}

static void notice_refusal(struct mt_keeper *keeper, struct mt_str bytes)
{
    if (keeper->said_refusal || !mt_str_has(bytes, "trace: error: busy"))
        return;
    keeper->said_refusal = true;
    mt_context_say(keeper->context, "the device is recording and will not save; give --send 'trace "
                                    "stop' --send 'trace save uart' --send 'trace start'");
}

struct mt_error *mt_keeper_take(struct mt_keeper *keeper, struct mt_str bytes, int64_t host_ns)
{
    struct mt_buf *unclear = &keeper->unclear;
    int64_t first_ns = unclear->size ? keeper->unclear_ns : host_ns;
    if (!keeper->from_file)
        follow_kernel_clock(keeper, bytes, host_ns);
    notice_refusal(keeper, bytes);
    mt_buf_add(unclear, bytes);
    MT_TRY(mt_buf_error(unclear));
    struct mt_str rest = mt_buf_str(unclear);
    while (!keeper->stopped_by) {
        struct mt_ring_sighting sighting = mt_ring_watch_next(&keeper->watch, rest);
        if (!sighting.size)
            break;
        MT_TRY(take_piece(keeper, mt_str_head(rest, sighting.size), sighting, first_ns));
        rest = mt_str_tail(rest, sighting.size);
        first_ns = host_ns;
    }
    unclear->size = keeper->stopped_by ? 0 : rest.size;
    if (unclear->size)
        memmove(unclear->data, rest.data, rest.size);
    keeper->unclear_ns = first_ns;
    return NULL;
}

struct mt_error *mt_keeper_take_picture(struct mt_keeper *keeper, const struct mt_picture *picture)
{
    struct mt_store *store = keeper->store;
    int64_t wanted = (int64_t)picture->bytes.size + JOURNAL_LINE_BYTES;
    int64_t room = 0;
    MT_TRY(find_room(keeper, wanted, &room));
    if (room == wanted && store->files[MT_ROLE_PICTURES].file.size + picture->bytes.size <=
                              keeper->limits.pictures_bytes) {
        store->manifest.counts.pictures++;
        return mt_journal_add_picture(store, picture);
    }
    if (!store->manifest.counts.pictures_dropped++)
        mt_context_say(keeper->context,
                       "the pictures have reached their size cap, and more are only "
                       "counted; --max-images-size raises it");
    return NULL;
}

static struct mt_error *keep_unclear(struct mt_keeper *keeper)
{
    MT_TRY(keep(keeper, mt_str_tail(mt_buf_str(&keeper->unclear), keeper->unclear_kept)));
    keeper->unclear_kept = keeper->unclear.size;
    return NULL;
}

struct mt_error *mt_keeper_take_outage(struct mt_keeper *keeper, int64_t host_ns, bool begins)
{
    if (keeper->stopped_by)
        return NULL;
    /* A torn line of ftrace text would swallow the first one after the outage. */
    if (begins && keeper->kernel_ns && (keeper->mid_line || keeper->unclear.size))
        MT_TRY(mt_keeper_take(keeper, MT_STR("\n"), host_ns));
    keeper->store->manifest.counts.outages += begins;
    return mt_journal_add_outage(keeper->store, host_ns, begins);
}

struct mt_error *mt_keeper_tick(struct mt_keeper *keeper, int64_t host_ns)
{
    int64_t period_ns = keeper->limits.checkpoint_ns;
    if (!period_ns || host_ns / period_ns <= keeper->published_ns / period_ns)
        return NULL;
    keeper->published_ns = keeper->store->manifest.counts.duration_ns = host_ns;
    MT_TRY(keep_unclear(keeper));
    return mt_store_checkpoint(keeper->store);
}

struct mt_error *mt_keeper_finish(struct mt_keeper *keeper)
{
    MT_TRY(keep_unclear(keeper));
    mt_ring_watch_finish(&keeper->watch);
    count_dumps(keeper);
    if (keeper->store->manifest.keep == MT_KEEP_DERIVED) {
        MT_TRY(mt_store_checkpoint(keeper->store));
        MT_TRY(mt_derive(keeper->context, keeper->store, false));
    }
    return mt_store_seal(keeper->store);
}

void mt_keeper_deinit(struct mt_keeper *keeper)
{
    mt_buf_deinit(&keeper->unclear);
}
