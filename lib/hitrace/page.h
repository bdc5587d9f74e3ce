/* page.h: iterates over the events in one page of a kernel's ring buffer. It gives each event's
 * time and raw payload, and leaves the decoding to the registry. */
#ifndef MT_HITRACE_PAGE_H
#define MT_HITRACE_PAGE_H

#include "base/cursor.h"

enum { MT_PAGE_BYTES = 4096, MT_HONGMENG_CPU_AT = 16 };

enum mt_page_kind { MT_PAGE_HONGMENG, MT_PAGE_LINUX_32, MT_PAGE_LINUX_64 };

struct mt_page {
    enum mt_page_kind kind;
    struct mt_cursor cursor; /* its `failed` is set if an event runs past the end of the page */
    uint64_t page_ns;
    bool has_loss; /* events were dropped before this page */
    int64_t lost;  /* the number of dropped events, or 0 if the page does not store it */
    /* The current event. */
    uint64_t ts_ns;
    struct mt_str payload;
};

/* Reads the page's header. `bytes` must outlive the page, and may be shorter than `page_size` if
 * the file was cut off. */
void mt_page_open(struct mt_page *page, enum mt_page_kind kind, size_t page_size,
                  struct mt_str bytes);

/* Moves to the next event. Returns false if no complete event is left. */
bool mt_page_next(struct mt_page *page);

#endif
