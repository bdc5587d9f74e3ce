/* capture_writer.h: writes the bytes, images and outages of a recording into a capture. It finds
 * where dumps begin and end, enforces the limits, summarizes raw data for --keep derived, and
 * publishes checkpoints. Only one thread may use a writer at a time. */
#ifndef MT_RECORD_CAPTURE_WRITER_H
#define MT_RECORD_CAPTURE_WRITER_H

#include "capture/journal.h"
#include "record/live_summary.h"
#include "ring/scanner.h"

struct mt_capture_writer_limits {
    size_t dumps;      /* the number of dumps and streams to record; 0 for no limit */
    size_t size_bytes; /* the size of the capture directory; 0 for no limit */
    size_t images_bytes;
    int64_t checkpoint_ns; /* the interval between checkpoints; 0 for none */
};

/* An outage after a block of a stream. Only the next block shows whether it has cost any data. */
struct mt_doubtful_outage {
    bool exists;
    bool in_stream; /* the stream had not ended, so it is counted meanwhile */
    int64_t from_ns;
    int64_t to_ns;       /* -1 while it lasts */
    int64_t lost_blocks; /* the scanner's count before it */
};

/* The caller sets the first six members and zeroes the rest. */
struct mt_capture_writer {
    struct mt_context *context;
    struct mt_store *store; /* must already have a raw file */
    struct mt_capture_writer_limits limits;
    bool from_file;                    /* the source is a file, so arrival times are meaningless */
    struct mt_live_analysis *analysis; /* gets the stored bytes; may be NULL */
    struct mt_live_summary *summary;   /* a client of the analysis, for --keep derived; or NULL */
    const char *stopped_by; /* the limit that was reached, after which no bytes are stored */
    struct mt_dump_scanner scanner;

    struct mt_buf pending; /* received bytes that may be the start of a ring block */
    size_t pending_stored; /* how many of those a checkpoint has already stored */
    int64_t pending_ns;
    int64_t raw_bytes; /* in the current raw file */
    int64_t dump_start;
    int64_t stream_arrival_ns;
    bool awaits_sync;
    int64_t stream_offset_ns; /* converts the latest stream's clock to the timeline */
    int64_t largest_dump;
    int64_t published_ns;
    int64_t kernel_ns; /* the timestamp of a recent line of ftrace text, or 0 */
    struct mt_doubtful_outage doubtful;
    bool follows_stream; /* the latest block was a stream's */
    bool mid_line;
    bool joined_late; /* recording began inside a dump, which --dumps does not count */
    bool warned_repeat;
    bool warned_busy;
    bool warned_unsummarized;
};

/* These three store what happened at `host_ns`, the time since the recording began. */
struct mt_error *mt_capture_writer_take(struct mt_capture_writer *writer, struct mt_str bytes,
                                        int64_t host_ns);
struct mt_error *mt_capture_writer_take_image(struct mt_capture_writer *writer,
                                              const struct mt_picture *image);
struct mt_error *mt_capture_writer_take_outage(struct mt_capture_writer *writer, int64_t host_ns,
                                               bool begins);

/* Makes a checkpoint if one is due. */
struct mt_error *mt_capture_writer_tick(struct mt_capture_writer *writer, int64_t host_ns);

/* Stores the pending bytes and seals the store. Afterwards, only deinit may be called. */
struct mt_error *mt_capture_writer_finish(struct mt_capture_writer *writer);

void mt_capture_writer_deinit(struct mt_capture_writer *writer);

#endif
