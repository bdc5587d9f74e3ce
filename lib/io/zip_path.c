#include "io/zip_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/number.h"
#include "base/utf8.h"

enum { MAX_LISTED = 10, MAGIC_BYTES = 4 };

static bool starts_zip(struct mt_str head)
{
    return mt_str_starts(head, "PK\3\4") || mt_str_starts(head, "PK\5\6");
}

static struct mt_error *open_if_zip(const char *path, uint64_t size, struct mt_zip **out)
{
    struct mt_file file = {.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .size = size};
    file.open = file.fd >= 0;
    char head[MAGIC_BYTES];
    bool is_zip = file.open && pread(file.fd, head, sizeof head, 0) == MAGIC_BYTES &&
                  starts_zip((struct mt_str){head, sizeof head});
    struct mt_error *error = is_zip ? mt_zip_open(&file, path, out) : NULL;
    mt_file_close(&file);
    return error;
}

size_t mt_zip_path_size(const char *path)
{
    char start[PATH_MAX];
    struct stat status;
    if (strlen(path) >= sizeof start)
        return strlen(path);
    memcpy(start, path, strlen(path) + 1);
    for (char *slash; stat(start, &status) && errno == ENOTDIR && (slash = strrchr(start, '/'));)
        *slash = '\0';
    return strlen(start);
}

struct mt_error *mt_zip_open_path(const struct mt_context *context, const char *path,
                                  struct mt_zip **out, struct mt_str *inside)
{
    *out = NULL;
    char *archive = strndup(path, mt_zip_path_size(path));
    if (!archive)
        return mt_error_no_memory();
    struct stat status;
    bool exists = !stat(archive, &status);
    *inside = mt_str_of(path + strlen(archive));
    while (mt_str_eat(inside, "/") || mt_str_eat(inside, "./"))
        continue;
    inside->size -= mt_str_ends(*inside, "/");
    struct mt_error *error = NULL;
    if (exists && S_ISREG(status.st_mode) && !(*out = mt_zip_find_kept(context, &status)))
        error = open_if_zip(archive, (uint64_t)status.st_size, out);
    free(archive);
    return error;
}

bool mt_zip_is_below(struct mt_str name, struct mt_str directory)
{
    return !directory.size || (mt_str_equal(mt_str_head(name, directory.size), directory) &&
                               mt_str_starts(mt_str_tail(name, directory.size), "/"));
}

/* Lists the first files below the directory, and returns the number of all. */
static int64_t list_files(const struct mt_zip *zip, struct mt_str directory, struct mt_buf *list,
                          uint32_t *first)
{
    int64_t count = 0;
    for (uint32_t number = 1; number < mt_intern_limit(mt_zip_names(zip)); number++) {
        struct mt_str name = mt_intern_text(mt_zip_names(zip), number);
        if (!mt_zip_is_below(name, directory) || count++ >= MAX_LISTED)
            continue;
        if (count == 1)
            *first = number;
        mt_buf_puts(list, count > 1 ? ", " : "");
        mt_utf8_add_printable(list, name);
    }
    if (count > MAX_LISTED)
        mt_buf_printf(list, " and %s more", mt_label_count(count - MAX_LISTED).text);
    return count;
}

struct mt_error *mt_zip_choose(const struct mt_zip *zip, struct mt_str inside, bool has_path,
                               uint32_t *number)
{
    const char *name = mt_zip_name(zip);
    if (!mt_zip_names(zip)->strings.count)
        return mt_error_of(MT_ERROR_NO_MATCH, "%s: the zip archive has no files; make it again",
                           name);
    if ((*number = mt_intern_find(mt_zip_names(zip), inside)))
        return NULL;
    struct mt_buf list = {0};
    struct mt_error *error = NULL;
    int64_t count = list_files(zip, inside, &list, number);
    if (!count) {
        list_files(zip, MT_STR(""), &list, number);
        error = mt_error_new("%s: the zip archive has no file '%.*s'; choose one of: %s", name,
                             MT_STR_ARG(inside), mt_buf_c_str(&list));
    } else if (count > 1) {
        error = mt_error_of(
            MT_ERROR_NO_MATCH,
            "%s: this zip archive has %s files%s%.*s: %s; %schoose one with a path "
            "such as '%s/%s'",
            name, mt_label_count(count).text, inside.size ? " in " : "", MT_STR_ARG(inside),
            mt_buf_c_str(&list), has_path ? "" : "save it as a file of its own, and ",
            has_path ? name : "FILE.zip", mt_intern_text(mt_zip_names(zip), *number).data);
    }
    mt_buf_deinit(&list);
    return error;
}
