/* page.h: the events in one page of a kernel's trace buffer. It knows no formats. */
#ifndef MT_HITRACE_PAGE_H
#define MT_HITRACE_PAGE_H

#include "base/cursor.h"

enum { MT_PAGE_BYTES = 4096, MT_HONGMENG_CPU_AT = 16 };

enum mt_page_kind { MT_PAGE_HONGMENG, MT_PAGE_LINUX_32, MT_PAGE_LINUX_64 };

struct mt_page {
    enum mt_page_kind kind;
    struct mt_cursor cursor; /* `failed` once an event ran past the page's end */
    uint64_t page_ns;
    bool has_loss; /* events were dropped before this page */
    int64_t lost;  /* how many, or 0 if the page does not say */
    /* The current event. */
    uint64_t ts_ns;
    struct mt_str payload;
};

/* Borrows the bytes, which may be less than a page. */
void mt_page_open(struct mt_page *page, enum mt_page_kind kind, struct mt_str bytes);

/* False past the last whole event. */
bool mt_page_next(struct mt_page *page);

#endif
