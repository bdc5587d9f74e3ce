#include "tracedat/salvage.h"

#include "base/cursor.h"

/* A number that the file does not hold is 0. */
static struct mt_error *number_at(const struct mt_file *file, uint64_t offset, size_t size,
                                  uint64_t *number)
{
    char bytes[8] = {0};
    if (offset + size <= file->size)
        MT_TRY(mt_file_read(file, offset, size, bytes));
    *number = mt_cursor_uint(&(struct mt_cursor){.rest = {bytes, size}}, size);
    return NULL;
}

struct mt_error *mt_tracedat_find_cpu_end(const struct mt_file *file, bool is_packed,
                                          uint32_t page_size, uint64_t start, uint64_t limit,
                                          uint64_t *end)
{
    limit = MT_MIN(limit, file->size + 1);
    uint64_t number;
    if (is_packed) {
        MT_TRY(number_at(file, start, 4, &number));
        *end = start + 4;
        for (uint64_t left = number; left && *end < limit; left--) {
            MT_TRY(number_at(file, *end, 4, &number));
            *end += 8 + number;
        }
        return NULL;
    }
    *end = start;
    for (uint64_t latest = 0; *end < limit; *end += page_size, latest = number) {
        MT_TRY(number_at(file, *end, 8, &number));
        if (number < latest && *end + 8 <= file->size)
            break;
    }
    return NULL;
}
