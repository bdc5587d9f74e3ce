#include "symbol/paged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL_FILE_BYTES = 1 << 20, USUAL_STRING_BYTES = 256 };

struct mt_error *mt_paged_file_init(struct mt_paged_file *paged, int fd, const char *path,
                                    const struct stat *opened, struct mt_error **failure)
{
    size_t size = (size_t)opened->st_size;
    *paged = (struct mt_paged_file){.file = {.open = true, .fd = fd, .name = path, .size = size},
                                    .opened = *opened,
                                    .failure = failure};
    paged->loaded = calloc(size / MT_FILE_PAGE_SIZE + 1, sizeof *paged->loaded);
    if (!paged->loaded)
        return mt_error_system(ENOMEM, "read", path);
    if (!size)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return mt_error_system(errno, "read", path);
    paged->bytes = (struct mt_str){memory, size};
#ifdef MADV_NOHUGEPAGE
    madvise(memory, size, MADV_NOHUGEPAGE); /* or each page that is read would cost 2 MiB */
#endif
    return NULL;
}

void mt_paged_file_deinit(struct mt_paged_file *paged)
{
    if (paged->loaded && paged->bytes.size)
        munmap((void *)paged->bytes.data, paged->bytes.size);
    free(paged->loaded);
    mt_file_close(&paged->file);
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_changed(const struct mt_paged_file *paged, const struct stat *now)
{
    const struct stat *then = &paged->opened;
    if (!same_file(now, then) || now->st_size != then->st_size ||
        !same_time(now->st_mtim, then->st_mtim))
        return true;
    /* cp -p may restore the modification time. The status change time shows the write, but a new
     * name, link or mode sets it too. */
    struct stat named;
    return !same_time(now->st_ctim, then->st_ctim) && now->st_nlink == then->st_nlink &&
           now->st_mode == then->st_mode && !stat(paged->file.name, &named) &&
           same_file(&named, then);
}

static struct mt_error *check(const struct mt_paged_file *paged, int fd)
{
    struct stat now;
    if (fstat(fd, &now))
        return mt_error_system(errno, "read", paged->file.name);
    return has_changed(paged, &now)
               ? mt_error_new("%s: the file changed while it was being read; run the command "
                              "again, or give a copy that no build overwrites",
                              paged->file.name)
               : NULL;
}

struct mt_error *mt_paged_file_check(const struct mt_paged_file *paged)
{
    return paged->file.open ? check(paged, paged->file.fd) : NULL;
}

static struct mt_error *read_unchanged(const struct mt_paged_file *paged, size_t offset,
                                       size_t size, char *out)
{
    struct mt_file file = paged->file;
    if (!file.open)
        file.fd = open(file.name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file.fd < 0)
        return mt_error_system(errno, "open", file.name);
    struct mt_error *error = mt_file_read(&file, offset, size, out);
    error = mt_error_first(check(paged, file.fd), error);
    if (!file.open)
        close(file.fd);
    return error;
}

void mt_paged_file_read(struct mt_paged_file *paged, size_t offset, size_t size)
{
    size_t last = (offset + size - 1) / MT_FILE_PAGE_SIZE;
    for (size_t page = offset / MT_FILE_PAGE_SIZE; page <= last && !*paged->failure; page++) {
        size_t begin = page * MT_FILE_PAGE_SIZE;
        while (page <= last && !paged->loaded[page])
            paged->loaded[page++] = true;
        size_t end = MT_MIN(page * MT_FILE_PAGE_SIZE, paged->bytes.size);
        if (begin == end)
            continue;
        char *out = (char *)paged->bytes.data + begin;
#ifdef MADV_POPULATE_WRITE
        madvise(out, end - begin, MADV_POPULATE_WRITE); /* one call costs less than many faults */
#endif
        *paged->failure = read_unchanged(paged, begin, end - begin, out);
        if (*paged->failure)
            memset(out, 0, end - begin);
    }
}

void mt_paged_file_keep(struct mt_paged_file *paged)
{
    bool small = paged->bytes.size <= SMALL_FILE_BYTES;
    if (small)
        mt_paged_file_load(paged, paged->bytes);
    /* There may be more libraries than descriptors. Such a file is opened again for each read,
     * unless it is a temporary one, which has no name. */
    if (paged->file.open &&
        (small || (paged->opened.st_nlink && paged->file.fd >= sysconf(_SC_OPEN_MAX) / 2))) {
        close(paged->file.fd);
        paged->file.open = false;
    }
}

size_t mt_paged_file_load_string(struct mt_paged_file *paged, struct mt_str part)
{
    for (size_t size = USUAL_STRING_BYTES;; size *= 4) {
        struct mt_str head = mt_str_head(part, size);
        mt_paged_file_load(paged, head);
        size_t end = mt_str_find_char(head, '\0');
        if (end != MT_STR_NOWHERE || head.size == part.size)
            return end;
    }
}
