/* The UTF-16 decoder of a stream. PowerShell's `>` writes that encoding. */
#include "base/utf8.h"
#include "io/stream.h"

enum { SAMPLE_BYTES = 1024 };

struct decoder {
    struct mt_stream stream;
    bool big_endian;
};

static uint32_t unit_at(struct mt_str bytes, size_t at, bool big_endian)
{
    const unsigned char *pair = (const unsigned char *)bytes.data + at;
    return (uint32_t)pair[!big_endian] << 8 | pair[big_endian];
}

/* Our formats are mostly ASCII. The content has a say even after a byte order mark, since a RAM
 * dump can start with the same two bytes. */
static bool is_utf16(struct mt_str head, bool big_endian)
{
    size_t units = MT_MIN(head.size, SAMPLE_BYTES) / 2;
    size_t ascii = 0;
    size_t zeros = 0;
    bool has_line_end = false;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = unit_at(head, i * 2, big_endian);
        ascii += (unit >= ' ' && unit <= '~') || unit == '\n' || unit == '\r' || unit == '\t';
        zeros += !unit;
        has_line_end |= unit == '\n';
    }
    if (zeros * 5 > units * 2) /* UTF-32 */
        return false;
    if (units && unit_at(head, 0, big_endian) == 0xFEFF)
        return ascii * 4 >= units - 1;
    return has_line_end && ascii * 4 >= units * 3;
}

static struct mt_error *read_decoded(struct mt_stream *stream, char *out, size_t room, size_t *size)
{
    bool big_endian = ((const struct decoder *)stream)->big_endian;
    struct mt_stream *below = stream->below;
    MT_TRY(mt_stream_fill(below, 4));
    struct mt_str bytes = mt_stream_view(below);
    size_t at = 0;
    for (*size = 0; at + 2 <= bytes.size && *size + 4 <= room; at += 2) {
        uint32_t code = unit_at(bytes, at, big_endian);
        if ((code & 0xFC00) == 0xD800) {
            if (at + 4 > bytes.size && !below->ended)
                break;
            uint32_t low = at + 4 <= bytes.size ? unit_at(bytes, at + 2, big_endian) : 0;
            if ((low & 0xFC00) == 0xDC00) {
                code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
                at += 2;
            }
        }
        *size += mt_utf8_put(out + *size, code);
    }
    below->start += at;
    if (bytes.size == 1 && bytes.data[0] != '\n') /* some tools end any file with a plain one */
        stream->damage = "the UTF-16 text is cut off";
    return NULL;
}

struct mt_error *mt_stream_decode_utf16(struct mt_stream **stream)
{
    MT_TRY(mt_stream_fill(*stream, 2));
    struct mt_str head = mt_stream_view(*stream);
    if (head.size < 2 ||
        ((signed char)head.data[0] > 0 && (signed char)head.data[1] > 0)) /* starts as ASCII */
        return NULL;
    MT_TRY(mt_stream_fill(*stream, SAMPLE_BYTES));
    head = mt_stream_view(*stream);
    bool big_endian = is_utf16(head, true);
    if (!big_endian && !is_utf16(head, false))
        return NULL;
    struct decoder *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct decoder){{.read = read_decoded, .below = *stream}, big_endian};
    *stream = &self->stream;
    return NULL;
}
