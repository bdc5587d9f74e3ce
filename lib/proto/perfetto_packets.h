/* perfetto_packets.h: gives the packets of a Perfetto trace one by one, with those that are
 * compressed in their place. Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_PACKETS_H
#define MT_PROTO_PERFETTO_PACKETS_H

#include "event/source.h"
#include "io/protobuf_reader.h"

/* The caller sets the first two members and zeroes the rest. */
struct mt_perfetto_packets {
    struct mt_input *input;
    struct mt_source *source;
    uint64_t offset;    /* of the latest packet, or of the compressed one that holds it */
    struct mt_str view; /* the rest of what was peeked at */
    size_t view_size;
    struct mt_buf unpacked;
    struct mt_cursor inner; /* the packets in `unpacked` that have not been given */
    bool is_inner;          /* the latest packet is one of them */
    bool ended;
    bool is_cut; /* the input ended in a packet, or could not be read to its end */
};

/* A trace has no magic number, so this checks that its start consists of well-formed packets. */
struct mt_error *mt_perfetto_probe(struct mt_input *input, bool *matches);

/* Gives the next packet, which is valid until the next call. At the end, packet->data is NULL. */
struct mt_error *mt_perfetto_next_packet(struct mt_perfetto_packets *packets,
                                         struct mt_str *packet);

/* Makes the packets in a field of the latest packet the next ones. */
struct mt_error *mt_perfetto_unpack(struct mt_perfetto_packets *packets, struct mt_str compressed,
                                    bool is_zstd);

/* Counts the latest packet as damaged. */
void mt_perfetto_count_damage(const struct mt_perfetto_packets *packets);

void mt_perfetto_packets_deinit(struct mt_perfetto_packets *packets);

#endif
