#include "hitrace/sys_index.h"

#include <assert.h>
#include <inttypes.h>

#include "base/number.h"
#include "hitrace/console.h"
#include "io/directory.h"

#define MAGIC "\x49\xDF"

enum { HEADER_BYTES = 12, SEGMENT_HEAD_BYTES = 8, FILE_TYPE_AT = 2, HONGMENG = 1 };
enum { MAX_BANNER_BYTES = 4096 };

/* ContentType in OpenHarmony's hiviewdfx_hitrace. New types have been numbered upwards. */
enum {
    FORMATS = 1,
    CMDLINES,
    TGIDS,
    FIRST_CPU,
    LAST_CPU = 29,
    HEADER_PAGE,
    PRINTK_FORMATS,
    KALLSYMS,
    BASE_INFO,
    LAST_PLAUSIBLE = 63
};

struct indexer {
    struct mt_sys_index *index;
    struct mt_registry *registry;
    enum mt_format_rank rank;
    const char *name;
    bool hongmeng;
    unsigned word_size; /* from header_page, or failing that the first page */
    struct mt_buf text;
    struct mt_buf symbols; /* of all segments, so that they are sorted once */
};

static bool is_header(struct mt_str bytes)
{
    return mt_str_eat(&bytes, MAGIC) && bytes.size && (unsigned char)bytes.data[0] <= HONGMENG;
}

/* Returns the size of the text that precedes the file header, or 0 if there is none. */
static size_t banner_size(struct mt_str head)
{
    struct mt_str text = mt_str_head(head, MAX_BANNER_BYTES);
    size_t at = mt_str_find(mt_str_head(text, mt_str_find_char(text, '\0')), MT_STR("\n" MAGIC));
    return at != MT_STR_NOWHERE && is_header(mt_str_tail(head, at + 1)) ? at + 1 : 0;
}

struct mt_error *mt_sys_probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, MAX_BANNER_BYTES + HEADER_BYTES, &head));
    *matches = mt_str_starts(head, MAGIC) || banner_size(head);
    return NULL;
}

/* Bytes 12 to 15 of a 64-bit page are the sign extension of its commit word. Any other value there
 * is the first event of a 32-bit page. */
static struct mt_error *detect_word_size(struct indexer *indexer, uint64_t page)
{
    uint32_t high = 0;
    MT_TRY(mt_file_read(&indexer->index->file, page + 12, sizeof high, (char *)&high));
    if (!indexer->word_size && high && high != UINT32_MAX)
        indexer->word_size = 4;
    return NULL;
}

static struct mt_error *add_pages(struct indexer *indexer, unsigned type, uint64_t offset,
                                  uint64_t end)
{
    struct mt_sys_index *index = indexer->index;
    for (; offset + MT_HONGMENG_CPU_AT < end; offset += MT_PAGE_BYTES) {
        unsigned char cpu = (unsigned char)(type - FIRST_CPU);
        if (indexer->hongmeng)
            MT_TRY(mt_file_read(&index->file, offset + MT_HONGMENG_CPU_AT, 1, (char *)&cpu));
        else if (!index->cpus.count)
            MT_TRY(detect_word_size(indexer, offset));
        MT_TRY(MT_VEC_COVER(&index->cpus, cpu));
        MT_TRY(MT_VEC_PUSH(&index->cpus.items[cpu].pages,
                           offset << MT_SYS_SIZE_BITS | MT_MIN(end - offset, MT_PAGE_BYTES)));
    }
    return NULL;
}

static struct mt_error *add_tgids(struct mt_sys_index *index, struct mt_str text)
{
    while (text.size) {
        struct mt_str line = mt_str_trim(mt_str_split(&text, '\n'));
        int64_t tid;
        int64_t tgid;
        if (mt_take_int(&line, &tid) && mt_parse_int(mt_str_trim(line), &tgid) && tgid >= 0 &&
            tgid < UINT32_MAX)
            MT_TRY(mt_map_put(&index->tgids, (uint64_t)tid, (uint32_t)tgid + 1));
    }
    return NULL;
}

/* Returns an attribute of a field in the header_page segment, such as its size, or 0 if it is
 * absent. */
static int64_t page_attribute(struct mt_str text, const char *field, const char *key)
{
    int64_t value;
    text = mt_str_tail(text, mt_str_find(text, mt_str_of(field)));
    text = mt_str_tail(text, mt_str_find(text, mt_str_of(key)));
    return mt_str_eat(&text, key) && mt_take_int(&text, &value) ? value : 0;
}

static struct mt_error *read_header_page(struct indexer *indexer, struct mt_str text)
{
    int64_t word_size = page_attribute(text, " commit;", "size:");
    if (word_size == 4 || word_size == 8)
        indexer->word_size = (unsigned)word_size;
    int64_t page_bytes = mt_add_clamped(page_attribute(text, " data;", "offset:"),
                                        page_attribute(text, " data;", "size:"));
    if (page_bytes <= MT_PAGE_BYTES || indexer->hongmeng)
        return NULL;
    return mt_error_new(
        "%s: its kernel has trace pages of %" PRId64
        " bytes, but mtrace reads only pages of 4096 bytes; capture the trace as text instead",
        indexer->name, page_bytes);
}

/* After the kernel's list of names, hitrace adds each process from /proc/PID/status, where a tab
 * precedes the name. This removes all tabs, as hitrace's converter does. */
static struct mt_str without_tabs(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++)
        if (text[i] != '\t')
            text[kept++] = text[i];
    return (struct mt_str){text, kept};
}

static struct mt_error *add_text(struct indexer *indexer, unsigned type, uint64_t offset,
                                 size_t size)
{
    if (size > MT_FORMAT_TEXT_LIMIT)
        return mt_error_new("%s: the segment at offset %" PRIu64
                            " is past the limit of 256 MiB for formats and names, so the file is "
                            "probably damaged; copy it again in binary mode",
                            indexer->name, offset - SEGMENT_HEAD_BYTES);
    /* A file given with --formats is from another run, so its names do not apply. */
    if (indexer->rank != MT_RANK_CAPTURE && type != FORMATS)
        return NULL;
    indexer->text.size = 0;
    MT_TRY(mt_file_read_into(&indexer->index->file, offset, size, &indexer->text));
    struct mt_str text = mt_buf_str(&indexer->text);
    if (type == CMDLINES && text.size)
        text = without_tabs(indexer->text.data, text.size);
    /* Drop an incomplete last line, whose number or name could be mistaken for a whole one. */
    if (indexer->index->cut_off)
        text.size = mt_str_find_last(text, '\n') + 1;
    switch (type) {
    case FORMATS:
        return mt_registry_add_formats(indexer->registry, text, indexer->name, indexer->rank);
    case TGIDS:
        return add_tgids(indexer->index, text);
    case HEADER_PAGE:
        return read_header_page(indexer, text);
    case KALLSYMS:
        mt_buf_add(&indexer->symbols, text);
        mt_buf_char(&indexer->symbols, '\n');
        return mt_buf_error(&indexer->symbols);
    default:
        return mt_registry_add_table(indexer->registry,
                                     type == CMDLINES ? MT_TABLE_CMDLINES : MT_TABLE_PRINTK_FORMATS,
                                     text);
    }
}

static struct mt_error *index_segments(struct indexer *indexer)
{
    const struct mt_file *file = &indexer->index->file;
    for (uint64_t offset = HEADER_BYTES; offset < file->size;) {
        char head[SEGMENT_HEAD_BYTES] = "";
        indexer->index->cut_off = file->size - offset < sizeof head;
        if (indexer->index->cut_off)
            break;
        MT_TRY(mt_file_read(file, offset, sizeof head, head));
        if (is_header((struct mt_str){head, sizeof head}))
            return mt_error_new(
                "%s: a second capture starts at offset %" PRIu64
                "; pass the original files separately, or extract the first with 'head -c %" PRIu64
                "'",
                indexer->name, offset, offset);
        /* The type is one byte. The three after it are padding that may hold anything. */
        unsigned type = (unsigned char)head[0];
        if (!type || type > LAST_PLAUSIBLE) {
            indexer->index->stray_offset = offset;
            break;
        }
        offset += sizeof head;
        struct mt_cursor length = mt_cursor_at((struct mt_str){head, sizeof head}, 4);
        uint64_t size = mt_cursor_u32(&length);
        indexer->index->cut_off = size > file->size - offset;
        size = MT_MIN(size, file->size - offset);
        if (type >= FIRST_CPU && type <= LAST_CPU)
            MT_TRY(add_pages(indexer, type, offset, offset + size));
        else if (type <= KALLSYMS)
            MT_TRY(add_text(indexer, type, offset, size));
        else if (type > BASE_INFO)
            indexer->index->unknown_type = type;
        offset += size;
    }
    return mt_registry_add_table(indexer->registry, MT_TABLE_KALLSYMS,
                                 mt_buf_str(&indexer->symbols));
}

struct mt_error *mt_sys_index_read(struct mt_sys_index *index, struct mt_input *input,
                                   struct mt_registry *registry, enum mt_format_rank rank)
{
    assert(index->cpus.count == 0);
    struct indexer indexer = {
        .index = index, .registry = registry, .rank = rank, .name = mt_input_name(input)};
    struct mt_str head;
    MT_TRY(mt_input_peek(input, MAX_BANNER_BYTES + HEADER_BYTES, &head));
    if (!is_header(head) && banner_size(head))
        return mt_error_new("%s: %zu bytes of text precede the header of this .sys file; copy it "
                            "again with 'hdc file recv', or remove the text with 'tail -c +%zu'",
                            indexer.name, banner_size(head), banner_size(head) + 1);
    if (!is_header(head) || head.size < HEADER_BYTES)
        return mt_error_new("%s: the file does not start with a valid Linux or HongMeng .sys "
                            "header; copy it again in binary mode",
                            indexer.name);
    indexer.hongmeng = head.data[FILE_TYPE_AT] == HONGMENG;
    MT_TRY(mt_input_to_file(input, &index->file));
    struct mt_error *error = index_segments(&indexer);
    mt_buf_deinit(&indexer.text);
    mt_buf_deinit(&indexer.symbols);

    /* The header's own flag gives the word size of the writer, not of the kernel. */
    unsigned word_size = indexer.word_size ? indexer.word_size : mt_registry_word_size(registry);
    index->page_kind = indexer.hongmeng ? MT_PAGE_HONGMENG
                       : word_size == 4 ? MT_PAGE_LINUX_32
                                        : MT_PAGE_LINUX_64;
    return error;
}

void mt_sys_index_deinit(struct mt_sys_index *index)
{
    mt_file_close(&index->file);
    for (size_t i = 0; i < index->cpus.count; i++)
        MT_VEC_FREE(&index->cpus.items[i].pages);
    MT_VEC_FREE(&index->cpus);
    mt_map_deinit(&index->tgids);
}

struct mt_error *mt_hitrace_add_formats(struct mt_context *context, struct mt_registry *registry,
                                        const char *path)
{
    struct stat file;
    if (!mt_path_status(context, path, &file) || !S_ISREG(file.st_mode))
        return mt_registry_add_path(registry, path);
    struct mt_input *input;
    struct mt_sys_index index = {0};
    bool is_capture = false;
    struct mt_error *error = mt_hitrace_open_input(context, path, &input);
    if (error && error->kind == MT_ERROR_NO_MATCH) { /* an archive, to be searched */
        mt_error_destroy(error);
        return mt_registry_add_path(registry, path);
    }
    if (!error)
        error = mt_sys_probe(input, &is_capture);
    if (!error)
        error = is_capture ? mt_sys_index_read(&index, input, registry, MT_RANK_USER)
                           : mt_registry_add_path(registry, path);
    mt_sys_index_deinit(&index);
    mt_input_close(input);
    return error;
}
