#include "hitrace/page.h"

/* From the kernel's ring_buffer.h and ring_buffer.c. */
enum {
    LONG_EVENT = 0,
    PADDING = 29,
    TIME_EXTEND = 30,
    TIME_STAMP = 31,
    DELTA_BITS = 27,
    STAMP_BITS = 59
};
#define MISSED_EVENTS (1U << 31)
#define MISSED_STORED (1U << 30)
#define COMMIT_MASK ((1U << 27) - 1)

void mt_page_open(struct mt_page *page, enum mt_page_kind kind, size_t page_size,
                  struct mt_str bytes)
{
    *page = (struct mt_page){.kind = kind, .cursor = {.rest = bytes}};
    page->ts_ns = page->page_ns = mt_cursor_uint(&page->cursor, 8);
    if (kind == MT_PAGE_HONGMENG) {
        /* Its length field holds the page's capacity, not the bytes in use, so it is ignored. */
        page->cursor = mt_cursor_at(bytes, MT_HONGMENG_CPU_AT + 1);
        return;
    }
    size_t word_size = kind == MT_PAGE_LINUX_32 ? 4 : 8;
    uint32_t commit = (uint32_t)mt_cursor_uint(&page->cursor, word_size);
    size_t used = commit & COMMIT_MASK;
    page->has_loss = commit & MISSED_EVENTS;
    if (page->has_loss && commit & MISSED_STORED) {
        struct mt_cursor count = mt_cursor_at(page->cursor.rest, used);
        page->lost = (int64_t)(mt_cursor_uint(&count, word_size) & INT64_MAX);
    }
    page->cursor.failed |= 8 + word_size + used > page_size;
    page->cursor.rest = mt_str_head(page->cursor.rest, page->cursor.failed ? 0 : used);
}

static bool next_hongmeng(struct mt_page *page)
{
    struct mt_cursor *cursor = &page->cursor;
    if (cursor->rest.size < 6)
        return false;
    page->ts_ns = page->page_ns + mt_cursor_u32(cursor);
    size_t size = mt_cursor_u16(cursor);
    page->payload = mt_cursor_bytes(cursor, size);
    cursor->rest = mt_str_tail(cursor->rest, size ? -size & 3 : cursor->rest.size);
    return size && !cursor->failed;
}

static bool next_linux(struct mt_page *page)
{
    struct mt_cursor *cursor = &page->cursor;
    while (cursor->rest.size) {
        uint32_t header = mt_cursor_u32(cursor);
        unsigned type = header & 31;
        uint64_t delta = header >> 5;
        if (type == PADDING && !delta)
            break;
        uint64_t extra = type == LONG_EVENT || type >= PADDING ? mt_cursor_u32(cursor) : 0;
        if (type == TIME_STAMP)
            page->ts_ns = page->ts_ns >> STAMP_BITS << STAMP_BITS | extra << DELTA_BITS | delta;
        else
            page->ts_ns += delta + (type == TIME_EXTEND ? extra << DELTA_BITS : 0);
        if (type >= TIME_EXTEND)
            continue;
        /* An explicit length includes the four bytes that store it. */
        size_t size = type == LONG_EVENT || type == PADDING ? extra - 4 : type * 4U;
        page->payload = mt_cursor_bytes(cursor, size);
        cursor->rest = mt_str_tail(cursor->rest, -size & 3);
        if (type != PADDING)
            return !cursor->failed;
    }
    cursor->rest.size = 0;
    return false;
}

bool mt_page_next(struct mt_page *page)
{
    return page->kind == MT_PAGE_HONGMENG ? next_hongmeng(page) : next_linux(page);
}
