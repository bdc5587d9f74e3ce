/* ring.h: reads the ring buffer of the firmware tracer (firmware/ram_trace.c), and turns it into
 * events. ram_trace(5) specifies the formats.
 *
 * A ring reaches the host in one of three forms: text lines in a serial log, binary frames, or a
 * copy of the device's RAM. This header declares a format for each. Callers normally open a file
 * through open/open.h, which detects the format and calls its open(), and then pass the reader to
 * mt_pair_events(). The options are in options.h. The reader works in three steps:
 *
 *   1. A dump reader (dump_reader.h) decodes each dump in the input into records (dump.h,
 *      records.h). For text and binary input, block_reader.c groups checksummed blocks (block.h,
 *      log.h) into dumps, and decode.c decodes them. For RAM, ram.c finds the ring in memory.
 *      streams.h turns the blocks of a stream into a series of bounded pieces instead.
 *   2. selection.h picks the dumps that --dump asks for, and reports their losses. overlap.h
 *      removes the events that a dump repeats, and later_ends.h finds the calls that outlast one.
 *   3. reader.h lays the dumps on one timeline. translate.h turns each record into events, with
 *      names from the ELF file (symbols.h), on the tracks that tracks.h finds. kernel.h adds the
 *      states of tasks and objects.
 *
 * facts.h holds information that is not an event, such as the space that the events took.
 * scanner.h lets the recorder find where dumps begin and end in a live stream. */
#ifndef MT_RING_RING_H
#define MT_RING_RING_H

#include "event/format.h"

extern const struct mt_format mt_ring_log_format;
extern const struct mt_format mt_ring_binary_format;
extern const struct mt_format mt_ring_ram_format;

/* Like the probe of mt_ring_ram_format, but looks only at the first MiB. */
struct mt_error *mt_ring_probe_ram_start(struct mt_input *input, bool *matches);

/* Finds the first ring in a device's memory at or after *offset, and moves *offset to it. The tag
 * is the CRC-32 of the firmware's build ID, or 0 if it has none. */
bool mt_ring_find_in_ram(struct mt_str bytes, size_t *offset, uint32_t *build_tag);

#endif
