#include "io/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/zip_path.h"

struct walk {
    struct mt_context *context;
    mt_file_fn *visit;
    void *state;
    struct mt_buf path;
};

bool mt_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

size_t mt_path_archive_size(const char *path)
{
    size_t size = mt_zip_path_size(path);
    return path[size] ? size : 0;
}

bool mt_path_status(const struct mt_context *context, const char *path, struct stat *status)
{
    if (!stat(path, status))
        return true;
    if (errno != ENOTDIR)
        return false;
    struct mt_zip *zip;
    struct mt_str inside;
    mt_error_destroy(mt_zip_open_path(context, path, &zip, &inside));
    uint32_t number = zip ? mt_intern_find(mt_zip_names(zip), inside) : 0;
    if (number)
        *status = mt_zip_status(zip, number);
    mt_zip_close(zip);
    errno = ENOTDIR;
    return number;
}

struct mt_error *mt_path_resolve(struct mt_context *context, const char *path, bool *is_tree,
                                 struct mt_buf *file)
{
    struct mt_zip *zip = NULL;
    struct mt_str inside;
    file->size = 0;
    mt_buf_puts(file, path);
    *is_tree = mt_is_directory(path);
    if (!*is_tree && strcmp(path, "-") != 0)
        MT_TRY(mt_zip_open_path(context, path, &zip, &inside));
    if (!zip)
        return mt_buf_error(file);
    mt_zip_keep(context, zip);
    uint32_t number = 0;
    struct mt_error *error = mt_zip_choose(zip, inside, true, &number);
    if (!error) {
        file->size = mt_zip_path_size(path);
        mt_buf_printf(file, "/%s", mt_intern_text(mt_zip_names(zip), number).data);
        error = mt_zip_check_index(zip);
    } else if (error->kind == MT_ERROR_NO_MATCH && number) {
        *is_tree = true;
        mt_error_destroy(error);
        error = NULL;
    }
    mt_zip_close(zip);
    return error ? error : mt_buf_error(file);
}

struct mt_error *mt_directory_lock(const char *directory, int *fd)
{
    *fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return mt_error_system(errno, "open", directory);
    /* Any other failure means that the file system has no locks. */
    if (!flock(*fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
        return NULL;
    close(*fd);
    *fd = -1;
    return mt_error_new("%s: another mtrace is using the directory; wait for it to finish, or name "
                        "another directory",
                        directory);
}

static int is_inside(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
}

struct mt_error *mt_directory_list(const char *directory, mt_file_fn *visit, void *state)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_inside, alphasort);
    if (count < 0)
        return mt_error_system(errno, "search", directory);
    struct mt_error *error = NULL;
    for (int i = 0; i < count && !error; i++)
        error = visit(state, entries[i]->d_name);
    free_entries(entries, count);
    return error;
}

static bool is_of_version_control(struct mt_str name)
{
    return mt_str_is(name, ".git") || mt_str_is(name, ".svn");
}

static int is_wanted(const struct dirent *entry)
{
    return is_inside(entry) && !is_of_version_control(mt_str_of(entry->d_name));
}

static struct mt_error *walk_directory(struct walk *walk, bool is_top);

/* Visits or descends into one entry of the directory that the path names. */
static struct mt_error *walk_entry(struct walk *walk, const struct dirent *entry)
{
    mt_buf_puts(&walk->path, entry->d_name);
    const char *path = mt_buf_c_str(&walk->path);
    MT_TRY(mt_buf_error(&walk->path));
    struct stat file;
    if (entry->d_type == DT_DIR ||
        (entry->d_type == DT_UNKNOWN && !lstat(path, &file) && S_ISDIR(file.st_mode)))
        return walk_directory(walk, false);
    if (entry->d_type == DT_REG || (!stat(path, &file) && S_ISREG(file.st_mode)))
        return walk->visit(walk->state, path);
    return NULL;
}

/* The depth is bounded by the longest path that the system opens. */
static struct mt_error *walk_directory(struct walk *walk, bool is_top)
{
    MT_TRY(mt_context_check(walk->context));
    struct dirent **entries;
    int count = scandir(mt_buf_c_str(&walk->path), &entries, is_wanted, alphasort);
    if (count < 0 && is_top)
        return mt_error_system(errno, "search", mt_buf_c_str(&walk->path));
    if (count < 0) {
        mt_warn(walk->context, "%s: not searched: %s", mt_buf_c_str(&walk->path), strerror(errno));
        return NULL;
    }
    mt_buf_repeat(&walk->path, '/', !mt_str_ends(mt_buf_str(&walk->path), "/"));
    size_t directory_size = walk->path.size;
    struct mt_error *error = NULL;
    for (int i = 0; i < count && !error; i++) {
        walk->path.size = directory_size;
        error = walk_entry(walk, entries[i]);
    }
    free_entries(entries, count);
    return error;
}

static bool has_wanted_parts(struct mt_str path)
{
    while (path.size)
        if (is_of_version_control(mt_str_split(&path, '/')))
            return false;
    return true;
}

/* Orders paths as a walk of directories does, so "a/b" comes before "a.b". */
static int compare_paths(const void *left, const void *right)
{
    struct mt_str a = *(const struct mt_str *)left;
    struct mt_str b = *(const struct mt_str *)right;
    int order = 0;
    while (!order && (a.size || b.size))
        order = mt_str_compare(mt_str_split(&a, '/'), mt_str_split(&b, '/'));
    return order;
}

/* An archive that cannot be read whole is refused before any of its files is visited. */
static struct mt_error *walk_zip(struct walk *walk, struct mt_zip *zip, struct mt_str inside)
{
    MT_TRY(mt_zip_check_index(zip));
    struct stat archive = mt_zip_status(zip, 0);
    MT_TRY(mt_context_add_input(walk->context, &archive));
    mt_zip_keep(walk->context, zip);
    mt_zip_warn_of_links(walk->context, zip);
    const struct mt_intern *all = mt_zip_names(zip);
    MT_VEC(struct mt_str) names = {0};
    struct mt_error *error = NULL;
    for (uint32_t number = 1; number < mt_intern_limit(all) && !error; number++) {
        struct mt_str name = mt_intern_text(all, number);
        if (!mt_zip_is_below(name, inside) || !has_wanted_parts(name))
            continue;
        error = mt_zip_check_file(zip, number);
        if (!error)
            error = MT_VEC_PUSH(&names, name);
    }
    MT_VEC_SORT(&names, compare_paths);
    mt_buf_repeat(&walk->path, '/', !mt_str_ends(mt_buf_str(&walk->path), "/"));
    size_t directory_size = walk->path.size;
    for (size_t i = 0; i < names.count && !error; i++) {
        walk->path.size = directory_size;
        mt_buf_add(&walk->path, mt_str_tail(names.items[i], inside.size + (inside.size > 0)));
        const char *path = mt_buf_c_str(&walk->path);
        error = mt_buf_error(&walk->path);
        if (!error)
            error = walk->visit(walk->state, path);
    }
    MT_VEC_FREE(&names);
    return error;
}

struct mt_error *mt_directory_walk(struct mt_context *context, const char *directory,
                                   mt_file_fn *visit, void *state)
{
    struct walk walk = {.context = context, .visit = visit, .state = state};
    struct mt_zip *zip;
    struct mt_str inside;
    MT_TRY(mt_zip_open_path(context, directory, &zip, &inside));
    mt_buf_puts(&walk.path, directory);
    struct mt_error *error = zip ? walk_zip(&walk, zip, inside) : walk_directory(&walk, true);
    mt_zip_close(zip);
    mt_buf_deinit(&walk.path);
    return error;
}

struct mt_error *mt_path_search(struct mt_context *context, const char *path, mt_file_fn *named,
                                mt_file_fn *found, void *state)
{
    bool is_tree = false;
    struct mt_buf file = {0};
    struct stat status;
    struct mt_error *error = mt_path_resolve(context, path, &is_tree, &file);
    if (!error && is_tree)
        error = mt_directory_walk(context, path, found, state);
    else if (!error)
        error = mt_path_status(context, mt_buf_c_str(&file), &status)
                    ? named(state, mt_buf_c_str(&file))
                    : mt_error_system(errno, "search", path);
    mt_buf_deinit(&file);
    return error;
}
