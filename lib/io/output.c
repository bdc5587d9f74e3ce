#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "io/folder.h"

static struct mt_error *is_an_input(const char *name)
{
    return mt_error_new(
        "%s: this file is an input and will not be overwritten; choose another output", name);
}

/* It is asked again before a file is replaced, since an input may be opened after the output. */
static struct mt_error *refuse_inputs(struct mt_output *output)
{
    struct stat status;
    if (!stat(mt_buf_c_str(&output->target), &status) &&
        mt_context_is_input(output->context, &status))
        return is_an_input(mt_buf_c_str(&output->name));
    struct mt_str folder = mt_buf_str(&output->target);
    folder = mt_str_head(folder, mt_str_find_last(folder, '/') + 1);
    struct mt_buf path = {0};
    mt_buf_printf(&path, "%.*s.", MT_STR_ARG(folder));
    bool is_input =
        !stat(mt_buf_c_str(&path), &status) && mt_context_is_input(output->context, &status);
    mt_buf_deinit(&path);
    return is_input
               ? mt_error_new(
                     "%s: its folder is an input and will not be changed; choose another output",
                     mt_buf_c_str(&output->name))
               : NULL;
}

static struct mt_error *open_temporary(struct mt_output *output, const char *path,
                                       const struct stat *existing)
{
    char *resolved = existing ? realpath(path, NULL) : NULL;
    mt_buf_puts(&output->target, resolved ? resolved : path);
    free(resolved);

    struct mt_str target = mt_buf_str(&output->target);
    struct mt_str folder = mt_str_head(target, mt_str_find_last(target, '/') + 1);

    MT_TRY(refuse_inputs(output));
    /* The address tells this process's outputs apart without a global counter. */
    for (unsigned attempt = 0; output->fd < 0; attempt++) {
        output->temporary.size = 0;
        mt_buf_printf(&output->temporary, "%.*s.mtrace-%ld-%p-%u.tmp", MT_STR_ARG(folder),
                      (long)getpid(), (void *)output, attempt);
        if (output->temporary.failed || output->target.failed)
            return mt_error_no_memory();
        output->fd =
            open(mt_buf_c_str(&output->temporary), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->fd < 0 && errno != EEXIST) {
            output->temporary.size = 0;
            return mt_error_system(errno, "create", path);
        }
    }
    if (existing)
        fchmod(output->fd, existing->st_mode & 0777);
    return NULL;
}

static struct mt_error *open_target(struct mt_output *output, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    const char *name = standard ? "standard output" : path;
    mt_buf_puts(&output->name, name);

    struct stat file;
    bool exists = (standard ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) == 0;
    if (exists && mt_context_is_input(output->context, &file))
        return is_an_input(name);
    if (!standard && (!exists || S_ISREG(file.st_mode)))
        return open_temporary(output, path, exists ? &file : NULL);
    output->fd = standard ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return output->fd < 0 ? mt_error_system(errno, "write", name) : NULL;
}

struct mt_error *mt_output_open(struct mt_context *context, const char *path,
                                struct mt_output **out)
{
    *out = NULL;
    struct mt_output *output = malloc(sizeof *output);
    if (!output)
        return mt_error_no_memory();
    *output = (struct mt_output){.context = context, .fd = -1};
    struct mt_error *error = open_target(output, path);
    if (error)
        mt_output_close(output);
    else
        *out = output;
    return error;
}

static struct mt_error *failure_of(struct mt_output *output)
{
    if (!output->failure)
        return NULL;
    return mt_error_system(output->failure, "write", mt_buf_c_str(&output->name));
}

struct mt_error *mt_output_flush(struct mt_output *output)
{
    MT_TRY(mt_buf_error(&output->buf));
    if (!output->context && !output->spool)
        return NULL;
    struct mt_str rest = mt_buf_str(&output->buf);
    output->buf.size = 0;
    if (output->spool)
        return mt_file_append(output->spool, rest);
    if (output->context->status && rest.size && isatty(output->fd))
        output->context->status("");
    while (rest.size && !output->failure) {
        MT_TRY(mt_context_check(output->context));
        ssize_t written = write(output->fd, rest.data, rest.size);
        if (written >= 0)
            rest = mt_str_tail(rest, (size_t)written);
        else if (errno != EINTR)
            output->failure = errno;
    }
    return failure_of(output);
}

struct mt_error *mt_output_add_spooled(struct mt_output *output, const struct mt_output *spooled)
{
    enum { STEP_BYTES = 64 * 1024 };
    for (uint64_t at = 0; at < spooled->spool->size; at += STEP_BYTES) {
        size_t size = MT_MIN(spooled->spool->size - at, STEP_BYTES);
        if (!mt_buf_reserve(&output->buf, size))
            return mt_error_no_memory();
        MT_TRY(mt_file_read(spooled->spool, at, size, output->buf.data + output->buf.size));
        output->buf.size += size;
        MT_TRY(mt_output_drain(output));
    }
    MT_TRY(mt_buf_error(&spooled->buf));
    mt_buf_add(&output->buf, mt_buf_str(&spooled->buf));
    return mt_output_drain(output);
}

struct mt_error *mt_output_finish(struct mt_output *output)
{
    MT_TRY(mt_output_flush(output));
    if (output->fd >= 0 && close(output->fd) && errno != EINTR)
        output->failure = errno;
    output->fd = -1;
    mt_buf_deinit(&output->buf);
    return failure_of(output);
}

struct mt_error *mt_output_commit(struct mt_output *output)
{
    MT_TRY(mt_output_finish(output));
    if (output->temporary.size)
        MT_TRY(refuse_inputs(output));
    if (output->temporary.size &&
        rename(mt_buf_c_str(&output->temporary), mt_buf_c_str(&output->target)))
        return mt_error_system(errno, "replace", mt_buf_c_str(&output->name));
    output->temporary.size = 0;
    return NULL;
}

void mt_output_close(struct mt_output *output)
{
    if (!output)
        return;
    if (output->fd >= 0)
        close(output->fd);
    if (output->temporary.size)
        unlink(mt_buf_c_str(&output->temporary));
    mt_buf_deinit(&output->buf);
    mt_buf_deinit(&output->name);
    mt_buf_deinit(&output->target);
    mt_buf_deinit(&output->temporary);
    free(output);
}

struct mt_error *mt_output_end(struct mt_output *output, struct mt_error *error)
{
    if (!error)
        error = mt_output_commit(output);
    mt_output_close(output);
    return error;
}

struct mt_error *mt_make_folder(const char *path)
{
    char *prefix = strdup(path);
    if (!prefix)
        return mt_error_no_memory();
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(prefix, 0777); /* a failure here fails the last step too */
        *slash = '/';
    }
    free(prefix);

    if (mkdir(path, 0777) && errno != EEXIST)
        return mt_error_system(errno, "create the folder", path);
    if (!mt_is_folder(path))
        return mt_error_new("%s: exists and is not a folder; choose another name", path);
    return NULL;
}
