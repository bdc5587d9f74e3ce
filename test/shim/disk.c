/* disk.c: preloaded into mtrace, it logs each change to one folder, and can spoil one of them.
 *
 *   DISK_FOLDER  the folder, as an absolute path with no link in it; nothing else is touched
 *   DISK_LOG     gets a line "call name result start_ns end_ns detail" for each call
 *   DISK_STEP    the number of the call to spoil, from 1
 *   DISK_FAULT   kill-before, kill-halfway, kill-after, fail-once or fail-always
 *   DISK_ERRNO   what a call fails with
 *   DISK_READ    makes runs repeat exactly: standard input is read this many bytes at a time, time
 *                passes only with bytes, and a checkpoint's thread runs whole as it is started.
 *                Syncs are then only logged, which a kill cannot tell.
 *   DISK_LATE    with DISK_READ, that thread runs as late as it can: when it is waited for
 *
 * Otherwise the log also has "thread" lines, with the time that such a thread took from others. */
#undef _FILE_OFFSET_BITS
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { NS_PER_BYTE = 10000, NS_PER_SECOND = 1000000000, MANIFEST_BYTES = 4096 };

struct call {
    const char *kind;
    char name[PATH_MAX]; /* within the folder, which is itself "." */
    long start_ns;
};

static const char *folder = "";
static const char *fault = "";
static long fault_step, fault_errno, read_bytes, late, step;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* with a fault, one call at a time */
static int log_fd;
static int (*real_deflate)(z_streamp, int);
static int (*real_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
static int (*real_join)(pthread_t, void **);
static void *(*commit)(void *);
static void *commit_state;

/* Each thread's time is the bytes that it has read or compressed, so no race shows in it. */
static _Thread_local long bytes_handled, bytes_when_asked;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void set_up(void)
{
    folder = setting("DISK_FOLDER");
    fault = setting("DISK_FAULT");
    fault_step = strtol(setting("DISK_STEP"), NULL, 10);
    fault_errno = strtol(setting("DISK_ERRNO"), NULL, 10);
    read_bytes = strtol(setting("DISK_READ"), NULL, 10);
    late = strtol(setting("DISK_LATE"), NULL, 10);
    log_fd = open(setting("DISK_LOG"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    *(void **)&real_deflate = dlsym(RTLD_NEXT, "deflate");
    *(void **)&real_create = dlsym(RTLD_NEXT, "pthread_create");
    *(void **)&real_join = dlsym(RTLD_NEXT, "pthread_join");
    if (*folder != '/' || log_fd < 0)
        abort();
}

static long clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static long real_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static bool is_due(const char *name)
{
    return step == fault_step && strcmp(fault, name) == 0;
}

/* Whether the call is for the folder. Without `entry` it is for `fd` itself. */
static bool begin(struct call *call, const char *kind, int fd, const char *entry)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    size_t size = strlen(folder);
    if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, folder, size) != 0 ||
        (path[size] && path[size] != '/'))
        return false;
    call->kind = kind;
    snprintf(call->name, sizeof call->name, "%s",
             entry        ? entry
             : path[size] ? path + size + 1
                          : ".");
    call->start_ns = real_ns();
    if (*fault) {
        pthread_mutex_lock(&turn);
        step++;
    }
    if (is_due("kill-before"))
        raise(SIGKILL);
    return true;
}

static bool fails(void)
{
    errno = (int)fault_errno;
    return is_due("fail-once") || (step >= fault_step && strcmp(fault, "fail-always") == 0);
}

static long end(const struct call *call, long result, const char *detail)
{
    int number = errno;
    dprintf(log_fd, "%s %s %ld %ld %ld %s\n", call->kind, call->name, result, call->start_ns,
            real_ns(), detail);
    if (is_due("kill-after") || is_due("kill-halfway"))
        raise(SIGKILL);
    if (*fault)
        pthread_mutex_unlock(&turn);
    errno = number;
    return result;
}

int openat64(int at, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    struct call call;
    if (!(flags & O_CREAT) || !begin(&call, "create", at, name))
        return (int)syscall(SYS_openat, at, name, flags, mode);
    return (int)end(&call, fails() ? -1 : syscall(SYS_openat, at, name, flags, mode), "");
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    struct call call;
    if (!begin(&call, "write", fd, NULL))
        return syscall(SYS_write, fd, bytes, size);
    size = is_due("kill-halfway") ? size / 2 : size;
    return end(&call, fails() ? -1 : syscall(SYS_write, fd, bytes, size), "");
}

static int sync_with(long number, int fd)
{
    struct call call;
    if (!begin(&call, "sync", fd, NULL))
        return read_bytes ? 0 : (int)syscall(number, fd);
    return (int)end(&call, fails() ? -1 : read_bytes ? 0 : syscall(number, fd), "");
}

int fsync(int fd)
{
    return sync_with(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return sync_with(SYS_fdatasync, fd);
}

/* The detail is the old name, and then the file's text on one line. */
int renameat(int from_at, const char *from, int to_at, const char *to)
{
    struct call call;
    if (!begin(&call, "rename", to_at, to))
        return (int)syscall(SYS_renameat2, from_at, from, to_at, to, 0);
    char detail[PATH_MAX + MANIFEST_BYTES] = "";
    snprintf(detail, PATH_MAX, "%s ", from);
    int fd = openat(from_at, from, O_RDONLY | O_CLOEXEC);
    if (pread(fd, detail + strlen(detail), MANIFEST_BYTES, 0) < 0)
        abort();
    close(fd);
    for (char *at = detail; (at = strchr(at, '\n'));)
        *at = ' ';
    return (int)end(&call, fails() ? -1 : syscall(SYS_renameat2, from_at, from, to_at, to, 0),
                    detail);
}

/* A full disk still lets files be removed. */
int unlinkat(int at, const char *name, int flags)
{
    struct call call;
    if (!begin(&call, "unlink", at, name))
        return (int)syscall(SYS_unlinkat, at, name, flags);
    bool refused = fails() && step == fault_step;
    return (int)end(&call, refused ? -1 : syscall(SYS_unlinkat, at, name, flags), "");
}

static bool is_standard_input(int fd)
{
    struct stat ours;
    struct stat theirs;
    return !fstat(fd, &ours) && !fstat(STDIN_FILENO, &theirs) && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

ssize_t read(int fd, void *bytes, size_t size)
{
    if (!read_bytes || !is_standard_input(fd))
        return syscall(SYS_read, fd, bytes, size);
    long wanted = size < read_bytes ? (long)size : read_bytes;
    long got = 0;
    for (long part = 1; part > 0 && got < wanted; got += part) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        part = syscall(SYS_read, fd, (char *)bytes + got, wanted - got);
        if (part < 0)
            abort();
    }
    bytes_handled += got;
    return got;
}

int deflate(z_streamp stream, int flush)
{
    bytes_handled += stream->avail_in;
    return real_deflate(stream, flush);
}

static int log_thread(const char *what, int result, long start_ns, long end_ns)
{
    dprintf(log_fd, "thread %s %d %ld %ld \n", what, result, start_ns, end_ns);
    return result;
}

static void *run_commit(void *state)
{
    commit(state);
    log_thread("cpu", 0, 0, clock_ns(CLOCK_THREAD_CPUTIME_ID));
    return NULL;
}

/* The main thread starts the one that compresses, and that starts one for each checkpoint. */
int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *state)
{
    if (gettid() == getpid() || (*fault && !read_bytes))
        return real_create(thread, how, run, state);
    commit = run;
    commit_state = state;
    if (!read_bytes) {
        long start_ns = real_ns();
        int result = real_create(thread, how, run_commit, state);
        return log_thread("start", result, start_ns, real_ns());
    }
    /* What a checkpoint compresses must not make the next one due. */
    bytes_handled = bytes_when_asked;
    if (!late)
        commit(state);
    return 0;
}

int pthread_join(pthread_t thread, void **out)
{
    if (gettid() == getpid() || (*fault && !read_bytes))
        return real_join(thread, out);
    if (!read_bytes) {
        long start_ns = real_ns();
        int result = real_join(thread, out);
        return log_thread("wait", result, start_ns, real_ns());
    }
    if (late)
        commit(commit_state);
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!read_bytes)
        return (int)syscall(SYS_clock_gettime, clock, now);
    bytes_when_asked = bytes_handled;
    long ns = bytes_handled * NS_PER_BYTE;
    *now = (struct timespec){.tv_sec = 1 + ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND};
    return 0;
}
