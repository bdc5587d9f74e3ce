#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct mt_error no_memory = {
    MT_ERROR_FAILED, "out of memory; raise the memory limit or give a smaller input"};

struct mt_error *mt_error_no_memory(void)
{
    return (struct mt_error *)&no_memory;
}

struct mt_error *mt_error_of(enum mt_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);

    struct mt_error *error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + 1);
    if (!error)
        return mt_error_no_memory();
    char *message = (char *)(error + 1);
    va_start(args, format);
    vsnprintf(message, (size_t)length + 1, format, args);
    va_end(args);
    *error = (struct mt_error){kind, message};
    return error;
}

static const char *remedy_for(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return "; check the path";
    case EACCES:
    case EPERM:
    case EROFS:
        return "; check the permissions or choose another place";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "; free some space or choose another place";
    case EISDIR:
        return "; name a file";
    default:
        return "";
    }
}

struct mt_error *mt_error_system(int number, const char *action, const char *path)
{
    if (number == ENOENT && strncmp(path, "tcp://", strlen("tcp://")) == 0)
        return mt_error_usage("%s: only 'mtrace record' reads from a server; run 'mtrace record "
                              "%s -o DIR', and then name DIR",
                              path, path);
    return mt_error_of(number == EPIPE ? MT_ERROR_CLOSED_PIPE : MT_ERROR_FAILED,
                       "%s: cannot %s: %s%s", path, action, strerror(number), remedy_for(number));
}

struct mt_error *mt_error_about(struct mt_error *error, const char *name)
{
    return error == &no_memory ? mt_error_new("%s: %s", name, no_memory.message) : error;
}

struct mt_error *mt_error_first(struct mt_error *first, struct mt_error *second)
{
    if (!first)
        return second;
    mt_error_destroy(second);
    return first;
}

void mt_error_destroy(struct mt_error *error)
{
    if (error != &no_memory)
        free(error);
}
