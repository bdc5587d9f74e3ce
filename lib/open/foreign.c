#include "open/foreign.h"

enum { TAR_NAME_SIZE = 100, TAR_MAGIC_AT = 257, ELF_TYPE_AT = 16, HEAD_SIZE = 64 * 1024 };

static const struct {
    const char *magic;
    const char *what;
} kinds[] = {
    {"{\"$schema\":\"https://www.speedscope.app/",
     "a Speedscope profile, which mtrace only writes; give mtrace the trace that it was exported "
     "from"},
    {"PK\3\4", "a zip archive inside other archives or compression; unpack it, and give mtrace the "
               "trace inside"},
    {"7z\xBC\xAF\x27\x1C", "a 7z archive; unpack it, and give mtrace the trace inside"},
    {"\x1F\x8B\x08", "compressed more than twice; pipe it through 'gzip -d'"},
    {"\xFD\x37zXZ", "compressed more than twice; pipe it through 'xz -d'"},
    {"\x28\xB5\x2F\xFD", "compressed more than twice; pipe it through 'zstd -d'"},
    {"\x04\x22\x4D\x18", "compressed with LZ4; pipe it through 'lz4 -d'"},
    {"Rar!\x1A\x07", "a RAR archive; unpack it, and give mtrace the trace inside"},
    {"{\\rtf", "rich text; save it as plain text"},
};

/* A RAM dump can start with the same bytes as a byte order mark, so this also requires ASCII
 * characters after the mark. */
static bool is_utf32(struct mt_str head)
{
    enum { CHECKED_BYTES = 20 };
    bool little = mt_str_equal(mt_str_head(head, 4), MT_STR("\xFF\xFE\0\0"));
    if (head.size < CHECKED_BYTES ||
        (!little && !mt_str_equal(mt_str_head(head, 4), MT_STR("\0\0\xFE\xFF"))))
        return false;
    for (size_t i = 4; i < CHECKED_BYTES; i++)
        if ((head.data[i] != 0) != (i % 4 == (little ? 0 : 3)))
            return false;
    return true;
}

/* Removes a varint from the bytes. Returns false if it does not end in them. */
static bool take_varint(struct mt_str *bytes, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < MT_MIN(bytes->size, MT_VARINT_SIZE); i++) {
        *value |= (uint64_t)(bytes->data[i] & 0x7F) << 7 * i;
        if (!(bytes->data[i] & 0x80)) {
            *bytes = mt_str_tail(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

/* Tells whether the bytes are exactly the fields of a Protocol Buffers message. */
static bool is_message(struct mt_str bytes)
{
    enum { VARINT, FIXED64, BYTES, FIXED32 = 5 };
    while (bytes.size) {
        uint64_t tag;
        uint64_t size = 0;
        if (!take_varint(&bytes, &tag) || tag < 8)
            return false;
        uint64_t type = tag & 7;
        if (type == FIXED64 || type == FIXED32)
            size = type == FIXED64 ? 8 : 4;
        else if ((type != VARINT && type != BYTES) || !take_varint(&bytes, &size))
            return false;
        if (type != VARINT && size > bytes.size)
            return false;
        bytes = mt_str_tail(bytes, type == VARINT ? 0 : size);
    }
    return true;
}

static bool is_text_byte(char c)
{
    return (unsigned char)c >= ' ' || mt_is_space(c) || c == '\033';
}

/* A Perfetto trace has no magic number: it is one message after another in field 1, whose tag is a
 * line feed. */
static bool is_perfetto(struct mt_str head)
{
    size_t packets = 0;
    struct mt_str rest = head;
    bool is_binary = false;
    for (uint64_t size; mt_str_eat(&rest, "\n"); packets++) {
        if (!take_varint(&rest, &size) || size > rest.size)
            return packets && is_binary;
        struct mt_str packet = mt_str_head(rest, size);
        if (!is_message(packet))
            return false;
        mt_str_take(&packet, is_text_byte);
        is_binary |= packet.size > 0;
        rest = mt_str_tail(rest, size);
    }
    return !rest.size && is_binary;
}

static const char *describe(struct mt_str head)
{
    /* ELF type 4 is a debugger's core file, which holds RAM. */
    if (mt_str_starts(head, "\177ELF") && !mt_str_starts(mt_str_tail(head, ELF_TYPE_AT), "\4"))
        return "an ELF file, not a trace; give the trace as the input, and this file with --elf";
    if (mt_str_starts(mt_str_tail(head, TAR_MAGIC_AT), "ustar") &&
        head.data[TAR_NAME_SIZE - 1] == '\0')
        return "a tar archive; unpack it, and give mtrace the trace inside";
    for (size_t i = 0; i < MT_COUNT(kinds); i++)
        if (mt_str_starts(head, kinds[i].magic))
            return kinds[i].what;
    if (mt_str_starts(head, "BZh") && mt_str_starts(mt_str_tail(head, 4), "1AY&SY"))
        return "compressed with bzip2; pipe it through 'bzip2 -d'";
    if (is_perfetto(head))
        return "Perfetto's protobuf, which mtrace writes but does not read; convert it with "
               "Perfetto's 'traceconv systrace' for kernel events, or 'traceconv json' for others";
    return is_utf32(head) ? "UTF-32 text; save it as UTF-8" : NULL;
}

struct mt_error *mt_refuse_foreign(struct mt_input *input)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, HEAD_SIZE, &head));
    const char *what = describe(mt_str_head(head, HEAD_SIZE));
    return what ? mt_error_new("%s: this is %s", mt_input_name(input), what) : NULL;
}
