/* file.h: bytes that can be read at any offset: an input as it is, or a temporary file. */
#ifndef MT_IO_FILE_H
#define MT_IO_FILE_H

#include "base/buf.h"
#include "base/context.h"

/* A zeroed one is an empty temporary file, which is made at the first append and has no name. */
struct mt_file {
    bool open;
    int fd;
    const char *name; /* for messages; borrowed */
    uint64_t base;    /* where offset 0 is in the descriptor */
    uint64_t size;
};

struct mt_error *mt_file_append(struct mt_file *file, struct mt_str bytes);

/* The range must lie within the file's size. */
struct mt_error *mt_file_read(const struct mt_file *file, uint64_t offset, size_t size, char *out);

/* Appends the range to `buf`, or after an error nothing. */
struct mt_error *mt_file_read_into(const struct mt_file *file, uint64_t offset, size_t size,
                                   struct mt_buf *buf);

void mt_file_close(struct mt_file *file);

/* A large allocation starts 16 bytes into a page, and AMD processors copy from the page cache to
 * such an address at a fifth of their speed. */
enum { MT_READ_ALIGNMENT = 64 };

static inline size_t mt_read_padding(const char *target)
{
    return (0 - (uintptr_t)target) % MT_READ_ALIGNMENT;
}

#endif
