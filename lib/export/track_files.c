#include "export/track_files.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "base/utf8.h"

enum { TASK_NAME_LIMIT = 64, HEADER_SIZE = 256, MAX_FILES = 256 };

static int compare_tracks(const void *left, const void *right)
{
    const struct mt_track_weight *a = left;
    const struct mt_track_weight *b = right;
    return MT_COMPARE(a->track, b->track);
}

static int compare_weights(const void *left, const void *right)
{
    const struct mt_track_weight *a = left;
    const struct mt_track_weight *b = right;
    return a->weight != b->weight ? MT_COMPARE(b->weight, a->weight) : compare_tracks(a, b);
}

struct mt_error *mt_track_files_choose(struct mt_track_files *files, const struct mt_trace *trace,
                                       bool by_cpu)
{
    files->chosen.count = 0;
    MT_TRY(MT_VEC_COVER(&files->chosen, trace->tracks.count));
    struct mt_track_weight *tracks = files->chosen.items;
    for (size_t id = 1; id < trace->paths.count; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        if (mt_trace_sets_aside(trace, path))
            continue;
        tracks[path->track].weight = mt_add_clamped(
            tracks[path->track].weight, MT_MAX(by_cpu ? path->self_cpu_ns : path->self_ns, 0));
    }
    size_t count = 0;
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (mt_track_runs(mt_trace_track(trace, id)) && mt_trace_root(trace, id))
            tracks[count++] = (struct mt_track_weight){id, tracks[id].weight};
    files->chosen.count = count;
    if (count <= MAX_FILES)
        return NULL;
    MT_VEC_SORT(&files->chosen, compare_weights);
    files->chosen.count = MAX_FILES;
    MT_VEC_SORT(&files->chosen, compare_tracks);
    mt_warn(trace->context,
            "%s: only the %d busiest of %s tracks get a Callgrind file of their own; "
            "trace.callgrind has every track, and you can select others with --track",
            trace->name, MAX_FILES, mt_label_count((int64_t)count).text);
    return NULL;
}

static void add_safe_name(struct mt_buf *buf, struct mt_str name)
{
    if (!name.size)
        name = MT_STR("task");
    for (int length = 0; name.size && length < TASK_NAME_LIMIT; length++) {
        uint32_t code = mt_utf8_take(&name);
        bool safe = code < 0x80 && (mt_is_word((char)code) || code == '-');
        mt_buf_char(buf, (char)(safe ? code : '_'));
    }
}

/* Reserves the path, and sets *number to its id in `paths`. If the path is already in use, *number
 * is left unchanged. */
static struct mt_error *claim(struct mt_track_files *files, const struct mt_buf *path,
                              uint32_t *number)
{
    struct mt_buf lowercase = {0};
    for (size_t i = 0; i < path->size; i++)
        mt_buf_char(&lowercase, (char)(path->data[i] | (mt_is_alpha(path->data[i]) ? 0x20 : 0)));
    struct mt_error *error = mt_error_first(mt_buf_error(path), mt_buf_error(&lowercase));
    if (!error && !mt_intern_find(&files->lowercase, mt_buf_str(&lowercase))) {
        error = mt_intern_add(&files->lowercase, mt_buf_str(&lowercase), number);
        if (!error)
            error = mt_intern_add(&files->paths, mt_buf_str(path), number);
    }
    mt_buf_deinit(&lowercase);
    return error;
}

struct mt_error *mt_track_files_add(struct mt_track_files *files, const struct mt_trace *trace,
                                    mt_track_id track, const char *suffix, const char **path)
{
    assert(files->directory && track);
    struct mt_buf text = {0};
    struct mt_error *error = NULL;
    uint32_t number = 0;
    for (unsigned copy = 1; !error && !number; copy++) {
        text.size = 0;
        mt_buf_printf(&text, "%s/trace.", files->directory);
        add_safe_name(&text, mt_trace_name(trace, mt_track_label(mt_trace_track(trace, track))));
        if (copy > 1)
            mt_buf_printf(&text, ".%u", copy);
        mt_buf_printf(&text, "-%" PRId64 ".%s", mt_trace_track(trace, track)->id, suffix);
        error = claim(files, &text, &number);
    }
    mt_buf_deinit(&text);
    *path = mt_intern_text(&files->paths, error ? 0 : number).data;
    return error;
}

static bool has_our_name(struct mt_str name)
{
    if (!mt_str_eat(&name, "trace."))
        return false;
    size_t dash = mt_str_find_last(name, '-');
    if (dash == MT_STR_NOWHERE || !dash)
        return false;
    name = mt_str_tail(name, dash + 1);
    return mt_str_take(&name, mt_is_digit).size && mt_str_is(name, ".callgrind");
}

static bool has_our_header(int directory, const char *name)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    char bytes[HEADER_SIZE];
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    struct mt_str header = {bytes, (size_t)MT_MAX(size, 0)};
    if (!mt_str_eat(&header, MT_CALLGRIND_OPENING))
        return false;
    mt_str_split(&header, '\n');
    return mt_str_starts(header, MT_CALLGRIND_TRACK_LINE);
}

/* New files are identified by inode, because a file system that ignores case may list one under the
 * spelling of the file that it replaced. */
static struct mt_error *remove_stale_files(const struct mt_track_files *files,
                                           const struct mt_context *context, DIR *directory,
                                           struct mt_map *new_inodes)
{
    struct stat file;
    for (uint32_t i = 1; i < mt_intern_limit(&files->paths); i++)
        if (stat(mt_intern_text(&files->paths, i).data, &file) == 0)
            MT_TRY(mt_map_put(new_inodes, file.st_ino, 1));

    int fd = dirfd(directory);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *name = entry->d_name;
        bool stale = has_our_name(mt_str_of(name)) &&
                     fstatat(fd, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
                     !mt_map_get(new_inodes, file.st_ino) && !mt_context_is_input(context, &file) &&
                     has_our_header(fd, name);
        if (stale && unlinkat(fd, name, 0) && errno != ENOENT)
            return mt_error_new("%s/%s: cannot remove this file, which an earlier export left: %s; "
                                "remove it yourself or choose another directory",
                                files->directory, name, strerror(errno));
    }
    return NULL;
}

struct mt_error *mt_track_files_remove_stale(const struct mt_track_files *files,
                                             const struct mt_context *context)
{
    assert(files->directory);
    DIR *directory = opendir(files->directory);
    if (!directory)
        return mt_error_system(errno, "list the directory", files->directory);
    struct mt_map new_inodes = {0};
    struct mt_error *error = remove_stale_files(files, context, directory, &new_inodes);
    mt_map_deinit(&new_inodes);
    closedir(directory);
    return error;
}

void mt_track_files_deinit(struct mt_track_files *files)
{
    MT_VEC_FREE(&files->chosen);
    mt_intern_deinit(&files->paths);
    mt_intern_deinit(&files->lowercase);
}
