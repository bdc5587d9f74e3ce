#include "proto/perfetto_packets.h"

#include "base/number.h"
#include "symbol/decompress.h"

enum {
    HEAD_BYTES = 64 * 1024,
    LARGEST_FIRST_PACKET = 4 * 1024 * 1024,
    LARGEST_PACKET = 256 * 1024 * 1024, /* Perfetto's own limit */
    CONVINCING_PACKETS = 3,
};

static bool is_message(struct mt_str bytes)
{
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        continue;
    return !message.failed;
}

static bool is_text_byte(char c)
{
    return (unsigned char)c >= ' ' || mt_is_space(c) || c == '\033';
}

/* Every packet is in field 1, whose tag is a line feed, so text must be told apart. */
static bool is_trace(struct mt_str head)
{
    size_t binary_packets = 0;
    struct mt_cursor trace = {.rest = head};
    while (mt_str_eat(&trace.rest, "\n")) {
        struct mt_str packet = mt_cursor_bytes(&trace, mt_protobuf_varint(&trace));
        if (trace.failed)
            return binary_packets;
        if (!is_message(packet))
            return binary_packets >= CONVINCING_PACKETS;
        mt_str_take(&packet, is_text_byte);
        binary_packets += packet.size > 0;
    }
    return trace.rest.size ? binary_packets >= CONVINCING_PACKETS : binary_packets > 0;
}

struct mt_error *mt_perfetto_probe(struct mt_input *input, bool *matches)
{
    struct mt_cursor head = {0};
    *matches = false;
    MT_TRY(mt_input_peek(input, 1 + MT_VARINT_SIZE, &head.rest));
    if (!mt_str_eat(&head.rest, "\n"))
        return NULL;
    uint64_t first_size = mt_protobuf_varint(&head);
    size_t size = HEAD_BYTES + (first_size <= LARGEST_FIRST_PACKET ? first_size : 0);
    MT_TRY(mt_input_peek(input, size, &head.rest));
    *matches = is_trace(mt_str_head(head.rest, size));
    return NULL;
}

void mt_perfetto_count_damage(const struct mt_perfetto_packets *packets)
{
    mt_source_count(packets->source, MT_BAD_BLOCKS, 1,
                    "the packet at byte %s is damaged, and is left out; copy the file again",
                    mt_label_count((int64_t)packets->offset).text);
}

static struct mt_error *peek(struct mt_perfetto_packets *self, size_t wanted)
{
    mt_input_skip(self->input, self->view_size - self->view.size);
    self->view.size = self->view_size = 0;
    MT_TRY(mt_input_peek(self->input, wanted, &self->view));
    self->view_size = self->view.size;
    return NULL;
}

static struct mt_error *stop(struct mt_perfetto_packets *self, bool is_cut)
{
    self->ended = self->is_cut = true;
    if (is_cut && mt_input_damage(self->input)) /* whoever opened the input reports that */
        return NULL;
    mt_source_count(self->source, MT_DAMAGED_INPUTS, 1,
                    is_cut ? "the file is cut off in the packet at byte %s; the packets before "
                             "that were read"
                           : "there is no packet at byte %s, so the rest is left out; copy the "
                             "file again, in binary mode",
                    mt_label_count((int64_t)self->offset).text);
    return NULL;
}

static bool take_inner(struct mt_perfetto_packets *self, struct mt_str *packet)
{
    struct mt_protobuf_field field;
    if (mt_protobuf_next(&self->inner, &field) && field.number == 1) {
        *packet = field.bytes;
        return true;
    }
    mt_perfetto_count_damage(self);
    self->inner = (struct mt_cursor){0};
    return false;
}

struct mt_error *mt_perfetto_next_packet(struct mt_perfetto_packets *packets, struct mt_str *packet)
{
    *packet = (struct mt_str){0};
    packets->is_inner = packets->inner.rest.size && take_inner(packets, packet);
    if (packets->is_inner || packets->ended)
        return NULL;
    if (packets->view.size <= MT_VARINT_SIZE)
        MT_TRY(peek(packets, 1 + MT_VARINT_SIZE));
    packets->ended = !packets->view.size;
    if (packets->ended)
        return NULL;
    packets->offset = mt_input_offset(packets->input) + packets->view_size - packets->view.size;
    struct mt_cursor head = {.rest = mt_str_tail(packets->view, 1)};
    uint64_t size = mt_protobuf_varint(&head);
    if (packets->view.data[0] != '\n' || size > LARGEST_PACKET)
        return stop(packets, false);
    if (head.failed)
        return stop(packets, packets->view.size <= MT_VARINT_SIZE);
    size_t head_size = packets->view.size - head.rest.size;
    if (size > head.rest.size)
        MT_TRY(peek(packets, head_size + size));
    if (head_size + size > packets->view.size)
        return stop(packets, true);
    *packet = (struct mt_str){packets->view.data + head_size, size};
    packets->view = mt_str_tail(packets->view, head_size + size);
    return NULL;
}

struct mt_error *mt_perfetto_unpack(struct mt_perfetto_packets *packets, struct mt_str compressed,
                                    bool is_zstd)
{
    if (packets->is_inner) {
        mt_perfetto_count_damage(packets);
        return NULL;
    }
#ifndef MT_HAVE_ZSTD
    if (is_zstd)
        return mt_error_new("%s: its packets are compressed with zstd, and this mtrace was built "
                            "without libzstd; install libzstd-dev, then run ./configure and make",
                            packets->source->name);
#endif
    MT_TRY(mt_context_check(packets->source->context));
    packets->unpacked.size = 0;
    if (mt_decompress_unsized(compressed, is_zstd, &packets->unpacked))
        packets->inner = (struct mt_cursor){.rest = mt_buf_str(&packets->unpacked)};
    else
        mt_perfetto_count_damage(packets);
    return mt_buf_error(&packets->unpacked);
}

void mt_perfetto_packets_deinit(struct mt_perfetto_packets *packets)
{
    mt_buf_deinit(&packets->unpacked);
}
