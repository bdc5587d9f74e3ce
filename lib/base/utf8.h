/* utf8.h: reading and writing UTF-8. */
#ifndef MT_BASE_UTF8_H
#define MT_BASE_UTF8_H

#include <stdint.h>

#include "base/buf.h"

#define MT_BOM "\xEF\xBB\xBF"

enum { MT_UTF8_REPLACEMENT = 0xFFFD };

/* Removes one character from a text that is not empty. A byte that starts no valid character is
 * removed alone and gives MT_UTF8_REPLACEMENT. */
uint32_t mt_utf8_take(struct mt_str *text);

/* Writes up to four bytes and returns their number. */
size_t mt_utf8_put(char *out, uint32_t code);
void mt_utf8_add(struct mt_buf *buf, uint32_t code);

/* Appends text so that it is valid UTF-8 on one line and cannot steer a terminal:
 * control characters become \xNN. */
void mt_utf8_add_printable(struct mt_buf *buf, struct mt_str text);

/* Columns on a terminal, where East Asian characters take two. */
size_t mt_utf8_width(struct mt_str text);

/* The longest prefix of at most `width` columns. */
struct mt_str mt_utf8_fit(struct mt_str text, size_t width);

#endif
