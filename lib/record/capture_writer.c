#include "record/capture_writer.h"

#include <stdio.h>

#include "capture/summarize.h"
#include "hitrace/line.h"

enum { JOURNAL_LINE_BYTES = 256, LAST_LINE_BYTES = 2048 };

/* A timestamp that goes back by more than this means a reboot. Lines from different CPUs are out of
 * order by less. */
#define REBOOT_NS (10 * MT_NS_PER_SECOND)

/* Finds how many of `wanted` more bytes fit within the size limit, even if they do not compress. */
static struct mt_error *find_room(struct mt_capture_writer *writer, int64_t wanted, int64_t *room)
{
    int64_t limit = (int64_t)writer->limits.size_bytes;
    if (limit && mt_store_size(writer->store) + wanted > limit)
        MT_TRY(mt_store_flush(writer->store));
    *room = limit ? MT_MIN(MT_MAX(limit - mt_store_size(writer->store), 0), wanted) : wanted;
    return NULL;
}

static struct mt_error *analyze(struct mt_capture_writer *writer, struct mt_str bytes)
{
    int64_t skipped = writer->summary ? mt_live_analysis_skipped(writer->analysis) : 0;
    mt_live_analysis_put(writer->analysis, bytes);
    bool accepted = writer->summary && !mt_live_analysis_has_stopped(writer->analysis) &&
                    mt_live_analysis_skipped(writer->analysis) == skipped;
    return accepted ? mt_live_summary_add_bytes(writer->summary, bytes) : NULL;
}

static struct mt_error *store_raw(struct mt_capture_writer *writer, struct mt_str bytes)
{
    while (bytes.size && !writer->stopped_by) {
        int64_t room = 0;
        MT_TRY(find_room(writer, (int64_t)bytes.size + 2 * LAST_LINE_BYTES, &room));
        size_t line_end = mt_str_find_char(mt_str_head(bytes, (size_t)room), '\n');
        if (room >= 2 * LAST_LINE_BYTES) {
            room = MT_MIN(room - LAST_LINE_BYTES, (int64_t)bytes.size);
        } else if (line_end != MT_STR_NOWHERE || room < (int64_t)bytes.size) {
            room = (int64_t)(line_end + 1); /* 0 if no line end fits */
            writer->stopped_by = "--max-size";
        } else {
            room = (int64_t)bytes.size;
        }
        if (room)
            writer->mid_line = !mt_str_ends(mt_str_head(bytes, (size_t)room), "\n");
        MT_TRY(mt_store_pack(writer->store, mt_str_head(bytes, (size_t)room)));
        MT_TRY(analyze(writer, mt_str_head(bytes, (size_t)room)));
        bytes = mt_str_tail(bytes, (size_t)room);
        writer->raw_bytes += room;
        writer->store->manifest.counts.received_bytes += room;
    }
    return NULL;
}

static void drop_live_summary(struct mt_capture_writer *writer)
{
    if (writer->summary && !mt_live_summary_shares_analysis(writer->summary))
        writer->analysis = NULL;
    writer->summary = NULL;
}

/* The offsets of UTF-16 are not those of the bytes, so it gets no snapshots. */
static void start_live_summary(struct mt_capture_writer *writer, bool streamed)
{
    if (writer->scanner.utf16)
        drop_live_summary(writer);
    if (writer->summary)
        mt_live_summary_start(writer->summary, streamed);
    else if (streamed && writer->store->manifest.keep == MT_KEEP_DERIVED &&
             !writer->warned_unsummarized) {
        writer->warned_unsummarized = true;
        mt_warn(writer->context,
                "this stream is in UTF-16 or follows many dumps, so it is kept whole until the "
                "recording stops; start a new recording to have it summarized as it comes");
    }
}

static struct mt_error *store_snapshot(struct mt_capture_writer *writer)
{
    if (!mt_live_summary_is_active(writer->summary))
        return NULL;
    MT_TRY(mt_live_summary_store(writer->summary, writer->analysis, writer->store,
                                 &writer->raw_bytes));
    if (writer->store->manifest.keep == MT_KEEP_RAW)
        drop_live_summary(writer);
    return NULL;
}

/* Dumps are summarized from the stored bytes, where the reader can look ahead. */
static struct mt_error *summarize(struct mt_capture_writer *writer)
{
    drop_live_summary(writer);
    MT_TRY(mt_capture_summarize(writer->context, writer->store, true));
    if (writer->store->manifest.keep == MT_KEEP_DERIVED)
        writer->raw_bytes = 0;
    return mt_store_checkpoint(writer->store);
}

/* Arrivals are offsets into the stored bytes, which a reader of UTF-16 does not see. */
static bool is_on_host_clock(const struct mt_capture_writer *writer)
{
    return !writer->from_file && !writer->scanner.utf16;
}

static void note_format(struct mt_capture_writer *writer)
{
    struct mt_manifest *manifest = &writer->store->manifest;
    if (manifest->keep == MT_KEEP_DERIVED && !*manifest->input_format &&
        !*manifest->files[MT_ROLE_ELF].name)
        mt_warn(writer->context, "--keep derived discards the raw data, so functions cannot be "
                                 "named later; give --elf to store names instead of addresses");
    snprintf(manifest->input_format, sizeof manifest->input_format, "%s",
             writer->scanner.binary ? "ring-binary" : "ring");
    manifest->has_clock_offset = is_on_host_clock(writer);
    manifest->clock_offset_ns = 0;
}

/* Notes a place from which the bytes can be read. Unless a dump or a stream `begins` there, it
 * matters only to the raw bytes that follow a snapshot. */
static struct mt_error *note_arrival(struct mt_capture_writer *writer, int64_t host_ns, bool begins)
{
    bool stored = begins && is_on_host_clock(writer);
    if (stored)
        mt_live_analysis_put_arrival(writer->analysis, writer->pending_stored, host_ns);
    bool wanted = false;
    if (writer->summary && (stored || !begins))
        MT_TRY(mt_live_summary_add_arrival(writer->summary, writer->pending_stored, host_ns, begins,
                                           &wanted));
    int64_t offset = begins ? MT_MAX(writer->raw_bytes - (int64_t)writer->pending_stored, 0) : 0;
    return stored || wanted
               ? mt_journal_add_arrival(writer->store, (struct mt_arrival){offset, host_ns})
               : NULL;
}

/* A stream has the device's clock throughout, so it needs only one arrival. */
static struct mt_error *begin_stream_block(struct mt_capture_writer *writer,
                                           struct mt_scanned_piece piece, int64_t host_ns)
{
    if (!*writer->store->manifest.input_format)
        note_format(writer);
    start_live_summary(writer, true);
    MT_TRY(store_snapshot(writer));
    int64_t wanted = (int64_t)piece.size + 3 * LAST_LINE_BYTES;
    int64_t room = 0;
    MT_TRY(find_room(writer, wanted, &room));
    if (room < wanted && !writer->pending_stored) { /* stop between two blocks */
        writer->stopped_by = "--max-size";
        return NULL;
    }
    if (piece.opens) {
        writer->awaits_sync = true;
        writer->stream_arrival_ns = host_ns;
        MT_TRY(note_arrival(writer, host_ns, true));
    }
    if (!piece.sync)
        return NULL;
    if (writer->awaits_sync && is_on_host_clock(writer))
        writer->stream_offset_ns = writer->stream_arrival_ns - piece.sync_ns;
    writer->awaits_sync = false;
    int64_t sync_ns = mt_add_clamped(piece.sync_ns, writer->stream_offset_ns);
    return note_arrival(writer, MT_MAX(sync_ns, 0), false);
}

static struct mt_error *begin_dump(struct mt_capture_writer *writer, struct mt_scanned_piece piece,
                                   int64_t host_ns)
{
    struct mt_manifest *manifest = &writer->store->manifest;
    note_format(writer);
    start_live_summary(writer, false);
    MT_TRY(store_snapshot(writer));
    if (piece.repeats && !writer->warned_repeat)
        mt_warn(
            writer->context,
            "the device sent the same events in two dumps, and they are counted once; to get new "
            "ones, have it run 'trace start' after each 'trace save'");
    writer->warned_repeat |= piece.repeats;
    writer->joined_late |= piece.lacks_start && writer->scanner.begun_dumps == 1;

    int64_t wanted =
        writer->largest_dump + writer->largest_dump / 8 + JOURNAL_LINE_BYTES + 2 * LAST_LINE_BYTES;
    int64_t room = 0;
    /* The raw data can be summarized only before a dump that is independent of the earlier ones, so
     * try well before the space runs out. */
    int64_t ample = MT_MAX(wanted, (int64_t)writer->limits.size_bytes / 4);
    MT_TRY(find_room(writer, manifest->keep == MT_KEEP_DERIVED ? ample + wanted : wanted, &room));
    if (manifest->keep == MT_KEEP_DERIVED && piece.independent && !writer->pending_stored &&
        writer->scanner.dumps && !mt_live_summary_is_active(writer->summary) &&
        (writer->raw_bytes >= MT_SUMMARIZE_EVERY_BYTES || room < ample + wanted)) {
        MT_TRY(summarize(writer));
        MT_TRY(find_room(writer, wanted, &room));
    }
    if (room < wanted) { /* stop now, not in the middle of the dump */
        writer->stopped_by = "--max-size";
        return NULL;
    }
    writer->dump_start = manifest->counts.received_bytes;
    return note_arrival(writer, host_ns, true);
}

static void count_dumps(struct mt_capture_writer *writer)
{
    struct mt_capture_counts *counts = &writer->store->manifest.counts;
    counts->dumps = writer->scanner.dumps;
    counts->damaged_dumps = writer->scanner.damaged_dumps;
    if (writer->stopped_by) /* the latest block may not have been stored */
        return;
    counts->streams = writer->scanner.streams;
    counts->streamed_events = writer->scanner.streamed_events;
    counts->dropped_events = writer->scanner.dropped_events;
    counts->lost_blocks = writer->scanner.lost_blocks;
}

/* Stores the outage that is in doubt if it has `cost` data, and otherwise forgets it. */
static struct mt_error *settle_outage(struct mt_capture_writer *writer, bool cost)
{
    struct mt_doubtful_outage outage = writer->doubtful;
    writer->doubtful.exists = false;
    if (!outage.exists)
        return NULL;
    writer->store->manifest.counts.outages += cost - outage.in_stream;
    if (!cost)
        return NULL;
    MT_TRY(mt_journal_add_outage(writer->store, outage.from_ns, true));
    return outage.to_ns < 0 ? NULL : mt_journal_add_outage(writer->store, outage.to_ns, false);
}

static struct mt_error *take_piece(struct mt_capture_writer *writer, struct mt_str bytes,
                                   struct mt_scanned_piece piece, int64_t host_ns)
{
    if (piece.begins || piece.streamed) {
        writer->follows_stream = piece.streamed;
        MT_TRY(
            settle_outage(writer, piece.begins || piece.opens ||
                                      writer->scanner.lost_blocks > writer->doubtful.lost_blocks));
    }
    if (piece.begins)
        MT_TRY(begin_dump(writer, piece, host_ns));
    if (piece.streamed)
        MT_TRY(begin_stream_block(writer, piece, host_ns));
    if (writer->stopped_by) { /* no part of this piece was stored */
        if (piece.begins)
            mt_dump_scanner_forget_dump(&writer->scanner);
        return NULL;
    }
    MT_TRY(store_raw(writer, mt_str_tail(bytes, writer->pending_stored)));
    writer->pending_stored -= MT_MIN(writer->pending_stored, bytes.size);
    writer->scanner.damaged_dumps += writer->stopped_by && piece.ends && !piece.streamed;
    count_dumps(writer);
    if (!piece.ends || writer->stopped_by)
        return NULL;
    int64_t size = writer->store->manifest.counts.received_bytes - writer->dump_start;
    writer->largest_dump = MT_MAX(writer->largest_dump, piece.streamed ? 0 : size);
    int64_t ended = writer->scanner.dumps + writer->scanner.ended_streams - writer->joined_late;
    if (writer->limits.dumps && (size_t)ended >= writer->limits.dumps)
        writer->stopped_by = "--dumps";
    return NULL;
}

/* Estimates the offset between the kernel's clock and the host's. A record always arrives after it
 * happened, so the record with the least delay gives the best estimate. */
static void follow_kernel_clock(struct mt_capture_writer *writer, struct mt_str bytes,
                                int64_t host_ns)
{
    struct mt_manifest *manifest = &writer->store->manifest;
    size_t end = mt_str_find_last(bytes, '\n');
    if (*manifest->input_format || end == MT_STR_NOWHERE)
        return;
    struct mt_str line = mt_str_head(bytes, end);
    line = mt_str_trim_end(mt_str_tail(line, mt_str_find_last(line, '\n') + 1));
    struct mt_record record;
    struct mt_line_layout layout;
    if (!mt_line_parse(line, &record, &layout))
        return;
    manifest->counts.clock_resets += record.ts_ns < writer->kernel_ns - REBOOT_NS;
    writer->kernel_ns = MT_MAX(record.ts_ns, 0);
    int64_t offset_ns = mt_add_clamped(record.ts_ns, -host_ns);
    if (!manifest->has_clock_offset || offset_ns > manifest->clock_offset_ns)
        manifest->clock_offset_ns = offset_ns;
    manifest->has_clock_offset = true;
}

static void warn_if_busy(struct mt_capture_writer *writer, struct mt_str bytes)
{
    if (writer->warned_busy || !mt_str_has(bytes, "trace: error: busy"))
        return;
    writer->warned_busy = true;
    mt_warn(writer->context, "the device refuses 'trace save' while it is recording; give --send "
                             "'trace stop' --send 'trace save uart' --send 'trace start'");
}

struct mt_error *mt_capture_writer_take(struct mt_capture_writer *writer, struct mt_str bytes,
                                        int64_t host_ns)
{
    struct mt_buf *pending = &writer->pending;
    int64_t first_ns = pending->size ? writer->pending_ns : host_ns;
    if (!writer->from_file)
        follow_kernel_clock(writer, bytes, host_ns);
    warn_if_busy(writer, bytes);
    mt_buf_add(pending, bytes);
    MT_TRY(mt_buf_error(pending));
    struct mt_str rest = mt_buf_str(pending);
    while (!writer->stopped_by) {
        struct mt_scanned_piece piece = mt_dump_scanner_next(&writer->scanner, rest);
        if (!piece.size)
            break;
        MT_TRY(take_piece(writer, mt_str_head(rest, piece.size), piece, first_ns));
        rest = mt_str_tail(rest, piece.size);
        first_ns = host_ns;
    }
    pending->size = writer->stopped_by ? 0 : rest.size;
    if (pending->size)
        memmove(pending->data, rest.data, rest.size);
    writer->pending_ns = first_ns;
    return NULL;
}

struct mt_error *mt_capture_writer_take_image(struct mt_capture_writer *writer,
                                              const struct mt_picture *image)
{
    struct mt_store *store = writer->store;
    int64_t wanted = (int64_t)image->bytes.size + JOURNAL_LINE_BYTES;
    int64_t room = 0;
    MT_TRY(find_room(writer, wanted, &room));
    if (room == wanted && store->files[MT_ROLE_PICTURES].file.size + image->bytes.size <=
                              writer->limits.images_bytes) {
        store->manifest.counts.pictures++;
        return mt_journal_add_picture(store, image);
    }
    if (!store->manifest.counts.pictures_dropped++)
        mt_warn(writer->context, "the images have reached their size limit, so further ones are "
                                 "counted but not stored; raise it with --max-images-size");
    return NULL;
}

static struct mt_error *store_pending(struct mt_capture_writer *writer)
{
    MT_TRY(store_raw(writer, mt_str_tail(mt_buf_str(&writer->pending), writer->pending_stored)));
    writer->pending_stored = writer->pending.size;
    return NULL;
}

struct mt_error *mt_capture_writer_take_outage(struct mt_capture_writer *writer, int64_t host_ns,
                                               bool begins)
{
    if (writer->stopped_by)
        return NULL;
    struct mt_doubtful_outage *doubtful = &writer->doubtful;
    if (begins && writer->follows_stream && !doubtful->exists) {
        *doubtful =
            (struct mt_doubtful_outage){.exists = true,
                                        .in_stream = mt_dump_scanner_in_stream(&writer->scanner),
                                        .from_ns = host_ns,
                                        .lost_blocks = writer->scanner.lost_blocks};
        writer->store->manifest.counts.outages += doubtful->in_stream;
    }
    if (doubtful->exists) {
        doubtful->to_ns = begins ? -1 : host_ns;
        return NULL;
    }
    /* End an incomplete line of ftrace text, or it would be joined to the first line after the
     * outage. */
    if (begins && writer->kernel_ns && (writer->mid_line || writer->pending.size))
        MT_TRY(mt_capture_writer_take(writer, MT_STR("\n"), host_ns));
    writer->store->manifest.counts.outages += begins;
    return mt_journal_add_outage(writer->store, host_ns, begins);
}

struct mt_error *mt_capture_writer_tick(struct mt_capture_writer *writer, int64_t host_ns)
{
    if (!writer->stopped_by)
        MT_TRY(store_snapshot(writer));
    int64_t period_ns = writer->limits.checkpoint_ns;
    if (!period_ns || host_ns / period_ns <= writer->published_ns / period_ns)
        return NULL;
    writer->published_ns = writer->store->manifest.counts.duration_ns = host_ns;
    MT_TRY(store_pending(writer));
    return mt_store_checkpoint(writer->store);
}

struct mt_error *mt_capture_writer_finish(struct mt_capture_writer *writer)
{
    MT_TRY(store_pending(writer));
    MT_TRY(settle_outage(writer, writer->doubtful.in_stream));
    mt_dump_scanner_finish(&writer->scanner);
    count_dumps(writer);
    const struct mt_manifest *manifest = &writer->store->manifest;
    if (manifest->keep == MT_KEEP_DERIVED)
        MT_TRY(mt_store_checkpoint(writer->store));
    if (mt_live_summary_is_active(writer->summary))
        MT_TRY(mt_live_summary_finish(writer->summary, writer->analysis, writer->store));
    if (manifest->keep == MT_KEEP_DERIVED && *manifest->files[MT_ROLE_RAW].name)
        MT_TRY(mt_capture_summarize(writer->context, writer->store, false));
    return mt_store_seal(writer->store);
}

void mt_capture_writer_deinit(struct mt_capture_writer *writer)
{
    mt_buf_deinit(&writer->pending);
}
