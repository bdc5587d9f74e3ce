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
    return is_utf32(head) ? "UTF-32 text; save it as UTF-8" : NULL;
}

struct mt_error *mt_refuse_foreign(struct mt_input *input)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, HEAD_SIZE, &head));
    const char *what = describe(mt_str_head(head, HEAD_SIZE));
    return what ? mt_error_new("%s: this is %s", mt_input_name(input), what) : NULL;
}
