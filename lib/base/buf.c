#include "base/buf.h"

#include <stdio.h>

#include "base/number.h"
#include "base/vec.h"

bool mt_buf_grow(struct mt_buf *buf, size_t extra)
{
    if (extra > SIZE_MAX / 2 ||
        mt_vec_grow(&buf->data, &buf->capacity, buf->size + extra + 32, 1)) {
        buf->failed = true;
        return false;
    }
    return true;
}

void mt_buf_repeat(struct mt_buf *buf, char c, size_t count)
{
    if (mt_buf_reserve(buf, count)) {
        memset(buf->data + buf->size, c, count);
        buf->size += count;
    }
}

void mt_buf_hex(struct mt_buf *buf, struct mt_str bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        mt_buf_printf(buf, "%02x", (unsigned char)bytes.data[i]);
}

void mt_buf_int(struct mt_buf *buf, int64_t value)
{
    if (mt_buf_reserve(buf, MT_NUMBER_SIZE))
        buf->size += mt_format_int(buf->data + buf->size, value);
}

void mt_buf_vprintf(struct mt_buf *buf, const char *format, va_list args)
{
    size_t wanted = 64;
    while (mt_buf_reserve(buf, wanted)) {
        size_t room = buf->capacity - buf->size;
        va_list copy;
        va_copy(copy, args);
        int length = vsnprintf(buf->data + buf->size, room, format, copy);
        va_end(copy);
        if (length < 0)
            return;
        wanted = (size_t)length;
        if (wanted < room) {
            buf->size += wanted;
            return;
        }
    }
}

void mt_buf_printf(struct mt_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    mt_buf_vprintf(buf, format, args);
    va_end(args);
}

const char *mt_buf_c_str(struct mt_buf *buf)
{
    if (!mt_buf_reserve(buf, 0))
        return "";
    buf->data[buf->size] = '\0';
    return buf->data;
}

void mt_buf_deinit(struct mt_buf *buf)
{
    free(buf->data);
    *buf = (struct mt_buf){0};
}
