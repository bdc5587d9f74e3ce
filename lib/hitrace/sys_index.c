#include "hitrace/sys_index.h"

#include "base/number.h"
#include "hitrace/formats.h"

enum { HEADER_BYTES = 12, SEGMENT_HEAD_BYTES = 8, FILE_TYPE_AT = 2, HONGMENG = 1 };
enum {
    FORMATS = 1,
    CMDLINES,
    TGIDS,
    FIRST_CPU,
    LAST_CPU = 29,
    HEADER_PAGE,
    PRINTK_FORMATS,
    KALLSYMS
};

struct walk {
    struct mt_sys_index *index;
    struct mt_registry *registry;
    enum mt_format_rank rank;
    const char *name;
    bool hongmeng;
    unsigned word_size; /* from header_page, or failing that the first page */
    struct mt_buf text;
};

bool mt_sys_has_magic(struct mt_str head)
{
    return mt_str_starts(head, "\x49\xDF");
}

/* Where a 64-bit page has the sign extension of its commit word, a 32-bit one has an event. */
static struct mt_error *look_at_commit(struct walk *walk, uint64_t page)
{
    uint32_t high = 0;
    MT_TRY(mt_file_read(&walk->index->file, page + 12, sizeof high, (char *)&high));
    if (!walk->word_size && high && high != UINT32_MAX)
        walk->word_size = 4;
    return NULL;
}

static struct mt_error *add_pages(struct walk *walk, unsigned type, uint64_t offset, uint64_t end)
{
    struct mt_sys_index *index = walk->index;
    for (; offset + MT_HONGMENG_CPU_AT < end; offset += MT_PAGE_BYTES) {
        unsigned char cpu = (unsigned char)(type - FIRST_CPU);
        if (walk->hongmeng)
            MT_TRY(mt_file_read(&index->file, offset + MT_HONGMENG_CPU_AT, 1, (char *)&cpu));
        else if (!index->cpus.count)
            MT_TRY(look_at_commit(walk, offset));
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

static unsigned commit_size(struct mt_str header_page)
{
    header_page = mt_str_tail(header_page, mt_str_find(header_page, MT_STR(" commit;")));
    header_page = mt_str_tail(header_page, mt_str_find(header_page, MT_STR("size:")));
    return mt_str_starts(header_page, "size:4;")   ? 4
           : mt_str_starts(header_page, "size:8;") ? 8
                                                   : 0;
}

static struct mt_error *add_text(struct walk *walk, unsigned type, uint64_t offset, size_t size)
{
    walk->text.size = 0;
    if (!mt_buf_reserve(&walk->text, size))
        return mt_error_no_memory();
    MT_TRY(mt_file_read(&walk->index->file, offset, size, walk->text.data));
    struct mt_str text = {walk->text.data, size};
    if (walk->index->cut_off) /* half a number or name would pass for a whole one */
        text.size = mt_str_find_last(text, '\n') + 1;
    switch (type) {
    case FORMATS:
        return mt_registry_add_formats(walk->registry, text, walk->name, walk->rank);
    case TGIDS:
        return add_tgids(walk->index, text);
    case HEADER_PAGE:
        walk->word_size = commit_size(text);
        return NULL;
    default:
        if (walk->rank != MT_RANK_CAPTURE) /* another capture's threads are not ours */
            return NULL;
        return mt_registry_add_table(walk->registry,
                                     type == CMDLINES   ? MT_TABLE_CMDLINES
                                     : type == KALLSYMS ? MT_TABLE_KALLSYMS
                                                        : MT_TABLE_PRINTK_FORMATS,
                                     text);
    }
}

static struct mt_error *walk_segments(struct walk *walk)
{
    const struct mt_file *file = &walk->index->file;
    for (uint64_t offset = HEADER_BYTES; offset < file->size;) {
        char head[SEGMENT_HEAD_BYTES] = "";
        walk->index->cut_off = file->size - offset < sizeof head;
        if (walk->index->cut_off)
            break;
        MT_TRY(mt_file_read(file, offset, sizeof head, head));
        offset += sizeof head;
        /* The type is one byte. The three after it are padding that may hold anything. */
        unsigned type = (unsigned char)head[0];
        struct mt_cursor length = mt_cursor_at((struct mt_str){head, sizeof head}, 4);
        uint64_t size = mt_cursor_u32(&length);
        walk->index->cut_off = size > file->size - offset;
        size = MT_MIN(size, file->size - offset);
        if (type >= FIRST_CPU && type <= LAST_CPU)
            MT_TRY(add_pages(walk, type, offset, offset + size));
        else if (type >= FORMATS && type <= KALLSYMS)
            MT_TRY(add_text(walk, type, offset, size));
        offset += size;
    }
    return NULL;
}

struct mt_error *mt_sys_index_read(struct mt_sys_index *index, struct mt_input *input,
                                   struct mt_registry *registry, enum mt_format_rank rank)
{
    struct walk walk = {
        .index = index, .registry = registry, .rank = rank, .name = mt_input_name(input)};
    struct mt_str head;
    MT_TRY(mt_input_peek(input, HEADER_BYTES, &head));
    if (!mt_sys_has_magic(head) || head.size < HEADER_BYTES ||
        (unsigned char)head.data[FILE_TYPE_AT] > HONGMENG)
        return mt_error_new("%s: it does not start with the header of a Linux or HongMeng .sys "
                            "capture; copy it again, in binary mode",
                            walk.name);
    walk.hongmeng = head.data[FILE_TYPE_AT] == HONGMENG;
    MT_TRY(mt_input_to_file(input, &index->file));
    struct mt_error *error = walk_segments(&walk);
    mt_buf_deinit(&walk.text);

    /* The header's own flag gives the word size of the writer, not of the kernel. */
    unsigned word_size = walk.word_size ? walk.word_size : mt_registry_word_size(registry);
    index->page_kind = walk.hongmeng    ? MT_PAGE_HONGMENG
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
    if (stat(path, &file) || !S_ISREG(file.st_mode))
        return mt_registry_add_path(registry, path);
    struct mt_input *input;
    MT_TRY(mt_input_open(context, path, &input));
    struct mt_sys_index index = {0};
    struct mt_str head;
    struct mt_error *error = mt_input_peek(input, HEADER_BYTES, &head);
    if (!error)
        error = mt_sys_has_magic(head) ? mt_sys_index_read(&index, input, registry, MT_RANK_USER)
                                       : mt_registry_add_path(registry, path);
    mt_sys_index_deinit(&index);
    mt_input_close(input);
    return error;
}
