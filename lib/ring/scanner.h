/* scanner.h: finds where dumps and streams begin and end in the bytes of a recording, without
 * decoding their events. */
#ifndef MT_RING_SCANNER_H
#define MT_RING_SCANNER_H

#include "ring/block.h"
#include "ring/facts.h"

struct mt_scanned_dump {
    bool seen;
    bool ended; /* it has ended, and is included in the scanner's counts */
    bool damaged;
    uint32_t id;
    uint32_t next_block;
    int64_t first_at; /* the scanner's count of blocks at its first block, and at its latest */
    int64_t latest_at;
};

/* One core's part of a stream. */
struct mt_scanned_stream {
    bool seen;
    bool ended;
    bool synced; /* a sync block has arrived */
    uint32_t id;
    uint32_t next_block;
    uint64_t events; /* as in its latest block */
    uint64_t dropped;
};

struct mt_scanned_core {
    struct mt_scanned_dump dumps[2]; /* the two most recent ones, newest first */
    struct mt_scanned_stream stream;
};

/* The caller zeroes this before the first call. */
struct mt_dump_scanner {
    struct mt_scanned_core cores[MT_RING_CORES];
    unsigned latest_core; /* of the dump that began last */
    int64_t blocks;
    int64_t begun_dumps;
    int64_t dumps; /* those that have ended */
    int64_t damaged_dumps;

    int64_t streams; /* the cores that stream together count as one */
    int64_t ended_streams;
    unsigned open_cores; /* of the latest stream */
    uint32_t stream_id;
    int64_t streamed_events; /* those sent, up to the start of each core's latest block */
    int64_t dropped_events;
    int64_t lost_blocks;

    bool binary; /* the first block was a binary frame */
    bool utf16;  /* a line was in UTF-16 */
    bool odd;    /* an odd number of bytes has been read */
};

/* Describes bytes that the scanner has read. The three members after `begins` apply only if it is
 * set. */
struct mt_scanned_piece {
    size_t size;      /* 0 if more bytes are needed to tell */
    bool begins;      /* the piece is the first block of a dump */
    bool independent; /* nothing from here on can belong to an earlier dump */
    bool lacks_start; /* the dump's first blocks did not arrive */
    bool repeats;     /* the previous dump was undamaged and had the same events */
    bool ends;        /* the piece ends with the last block of a dump or a stream */
    bool streamed;    /* the piece is one block of a stream; the rest applies only then */
    bool sync;        /* it is a sync block */
    int64_t sync_ns;  /* its time on the device's clock */
    bool opens;       /* it is the first of a stream, on any of its cores */
};

/* Describes the piece at the front of `bytes`. The caller must drop that many bytes before it calls
 * again. */
struct mt_scanned_piece mt_dump_scanner_next(struct mt_dump_scanner *scanner, struct mt_str bytes);

bool mt_dump_scanner_in_dump(const struct mt_dump_scanner *scanner);

static inline bool mt_dump_scanner_in_stream(const struct mt_dump_scanner *scanner)
{
    return scanner->open_cores > 0;
}

/* Leaves the dump that has just begun out of the counts. */
void mt_dump_scanner_forget_dump(struct mt_dump_scanner *scanner);

/* Counts any unfinished dumps as damaged. Call this at the end of the recording. */
void mt_dump_scanner_finish(struct mt_dump_scanner *scanner);

#endif
