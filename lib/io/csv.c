#include "io/csv.h"

#include "base/utf8.h"

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

void mt_csv_text(struct mt_buf *buf, struct mt_str text)
{
    bool quoted = false;
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = is_one_of(text.data[i], "\",;\t\r\n");
    if (quoted)
        mt_buf_char(buf, '"');

    struct mt_str trimmed = mt_str_trim(text);
    if ((trimmed.size && is_one_of(trimmed.data[0], "=+-@")) ||
        (text.size && is_one_of(text.data[0], "\t\r")))
        mt_buf_char(buf, '\'');
    while (text.size) {
        uint32_t code = mt_utf8_take(&text);
        if (code == '"')
            mt_buf_char(buf, '"');
        mt_utf8_add(buf, code ? code : MT_UTF8_REPLACEMENT);
    }
    mt_buf_puts(buf, quoted ? "\"," : ",");
}

void mt_csv_int(struct mt_buf *buf, int64_t value)
{
    mt_csv_int_if(buf, true, value);
}

void mt_csv_int_if(struct mt_buf *buf, bool known, int64_t value)
{
    if (known)
        mt_buf_int(buf, value);
    mt_buf_char(buf, ',');
}

void mt_csv_number(struct mt_buf *buf, const char *digits)
{
    mt_buf_puts(buf, digits);
    mt_buf_char(buf, ',');
}

void mt_csv_end_row(struct mt_buf *buf)
{
    if (buf->size)
        buf->data[buf->size - 1] = '\n';
}
