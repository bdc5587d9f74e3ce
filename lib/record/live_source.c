#include "record/live_source.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/child.h"
#include "record/tcp_address.h"

enum {
    LONGEST_WAIT_MS = 100,
    ENDING_WAIT_MS = 5,
    STOP_QUIET_MS = 50, /* after a stop, a silence this long ends a port or pipe */
    STOP_LIMIT_MS = 250,
};

/* These need nothing but read(2). */
static const struct mt_source_kind pipe_kind = {0}, file_kind = {0};

enum { TAKES_SERIAL = 1, TAKES_WAIT = 2, TAKES_SEND = 4 };

static struct mt_error *refuse_options(const struct mt_live_source_options *options,
                                       const char *name, unsigned takes)
{
    const char *given = mt_serial_given_option(&options->serial);
    if (given && !(takes & TAKES_SERIAL))
        return mt_error_usage("%s is for a serial port, and %s is not one; name the port, or "
                              "leave the option out",
                              given, name);
    if (options->wait.given && !(takes & TAKES_WAIT))
        return mt_error_usage("--wait is for a TCP server, and %s is not one; leave the option out",
                              name);
    if (options->sends && !(takes & TAKES_SEND))
        return mt_error_usage(
            "--send needs a serial port, a TCP server or a command, and %s is none of these; name "
            "one, or leave the option out",
            name);
    return NULL;
}

static struct mt_error *adopt_stream(struct mt_live_source *source, const char *name)
{
    struct stat file;
    if (source->fd < 0 || fstat(source->fd, &file) != 0)
        return mt_error_system(errno, "open", name);
    if (S_ISDIR(file.st_mode))
        return mt_error_system(EISDIR, "record", name);
    source->kind = S_ISREG(file.st_mode) ? &file_kind : &pipe_kind;
    mt_buf_puts(&source->name, name);
    return refuse_options(source->options, name, 0);
}

static struct mt_error *open_path(struct mt_live_source *source)
{
    const struct mt_live_source_options *options = source->options;
    struct stat file;
    bool exists = stat(options->path, &file) == 0;
    if (!exists && mt_tcp_address_is_meant(options->path)) {
        MT_TRY(refuse_options(options, options->path, TAKES_WAIT | TAKES_SEND));
        return mt_tcp_source_open(source);
    }
    if (exists && S_ISCHR(file.st_mode))
        MT_TRY(mt_serial_open(options->path, options->sends, &source->fd));
    else
        source->fd = open(options->path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (source->fd < 0 || !isatty(source->fd))
        return adopt_stream(source, options->path);
    MT_TRY(refuse_options(options, options->path, TAKES_SERIAL | TAKES_SEND));
    return mt_port_source_open(source);
}

static struct mt_error *open_command(struct mt_live_source *source)
{
    MT_TRY(refuse_options(source->options, "a command", TAKES_SEND));
    return mt_command_source_open(source);
}

/* The flags of standard input are shared with other processes, so it is left blocking and is polled
 * before each read. */
static struct mt_error *open_standard_input(struct mt_live_source *source)
{
    source->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return adopt_stream(source, "standard input");
}

struct mt_error *mt_live_source_open(struct mt_context *context,
                                     const struct mt_live_source_options *options,
                                     struct mt_live_source **out)
{
    *out = NULL;
    struct mt_live_source *source = malloc(sizeof *source);
    if (!source)
        return mt_error_no_memory();
    *source = (struct mt_live_source){.context = context,
                                      .options = options,
                                      .fd = -1,
                                      .kind = &pipe_kind,
                                      .deadline_ns = MT_NEVER};
    bool named = options->path && strcmp(options->path, "-") != 0;
    struct mt_error *error = options->command.count ? open_command(source)
                             : named                ? open_path(source)
                                                    : open_standard_input(source);
    mt_sender_reset(&source->sender, mt_clock_steady_ns());
    mt_buf_c_str(&source->name);
    error = mt_error_first(error, mt_buf_error(&source->name));
    if (error)
        mt_live_source_close(source);
    else
        *out = source;
    return error;
}

const char *mt_live_source_name(const struct mt_live_source *source)
{
    return source->name.data;
}

bool mt_live_source_is_port(const struct mt_live_source *source)
{
    return source->kind == &mt_port_source_kind;
}

int64_t mt_live_source_unnoticed_ns(const struct mt_live_source *source)
{
    return source->unnoticed_ns;
}

int mt_live_source_fd(const struct mt_live_source *source)
{
    return source->fd;
}

int mt_live_source_wait_ms(const struct mt_live_source *source)
{
    if (source->stopping || source->deadline_ns != MT_NEVER)
        return ENDING_WAIT_MS;
    int64_t wait_ns = mt_sender_due_ns(&source->sender) - mt_clock_steady_ns();
    return (int)((MT_MAX(0, MT_MIN(wait_ns, MT_MS(LONGEST_WAIT_MS))) + MT_MS(1) - 1) / MT_MS(1));
}

static void begin_final_read(struct mt_live_source *source)
{
    int waiting = 0;
    if (source->fd >= 0 && ioctl(source->fd, FIONREAD, &waiting) == 0 && waiting > 0)
        source->final_bytes = (size_t)waiting;
    source->final_read = true;
    source->deadline_ns = MT_NEVER;
}

static void take_stop_step(struct mt_live_source *source, int64_t now_ns)
{
    if (source->flushing && source->fd >= 0 && source->awaits_writer)
        mt_warn(source->context,
                "%s was still writing 3 s after the stop; the rest is not recorded",
                mt_live_source_name(source));
    if (!source->kind->stop || !source->kind->stop(source, now_ns))
        begin_final_read(source);
}

static int sending_fd(const struct mt_live_source *source)
{
    if (source->stopping)
        return -1;
    return source->kind->input ? source->kind->input(source) : source->fd;
}

static void continue_sending(struct mt_live_source *source, int64_t now_ns)
{
    int fd = sending_fd(source);
    if (fd < 0 || mt_sender_write(&source->sender, fd, now_ns))
        return;
    mt_sender_reset(&source->sender, now_ns);
    if (source->kind->input_failed)
        source->kind->input_failed(source);
}

/* Works like read(2), but never blocks, and does not report end of file for a FIFO that has had no
 * writer yet. */
static ssize_t read_waiting(int fd, char *out, size_t room)
{
    struct pollfd request = {.fd = fd, .events = POLLIN};
    if (poll(&request, 1, 0) > 0)
        return read(fd, out, room);
    errno = EAGAIN;
    return -1;
}

static struct mt_error *receive(struct mt_live_source *source, int64_t now_ns, char *out,
                                size_t room, size_t *size, enum mt_live_source_change *change)
{
    const struct mt_source_kind *kind = source->kind;
    ssize_t got = kind->read ? kind->read(source, out, room) : read_waiting(source->fd, out, room);
    if (got > 0) {
        *size = (size_t)got;
        *change = MT_LIVE_SOURCE_DATA;
        source->final_bytes -= MT_MIN(source->final_bytes, *size);
        source->quiet_since_ns = now_ns;
        source->flushing = source->stopping;
        mt_sender_note_received(&source->sender, *size, now_ns);
    } else if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        source->ended =
            source->final_read || (source->stopping && !kind->watch && !source->awaits_writer &&
                                   now_ns - source->quiet_since_ns >= MT_MS(STOP_QUIET_MS));
    } else if (kind->reconnect && !source->stopping) {
        source->unnoticed_ns = 0;
        kind->disconnect(source, now_ns);
        mt_sender_reset(&source->sender, now_ns);
        *change = MT_LIVE_SOURCE_LOST;
    } else if (got < 0 && !kind->reconnect) {
        return mt_error_system(errno, "read", mt_live_source_name(source));
    } else {
        mt_fd_close(&source->fd);
        source->ended = !kind->watch;
    }
    return NULL;
}

static bool reconnect(struct mt_live_source *source, int64_t now_ns)
{
    if (!source->kind->reconnect || !source->kind->reconnect(source, now_ns))
        return false;
    mt_sender_reset(&source->sender, now_ns);
    return true;
}

struct mt_error *mt_live_source_read(struct mt_live_source *source, char *out, size_t room,
                                     size_t *size, enum mt_live_source_change *change)
{
    assert(room > 0);
    int64_t now_ns = mt_clock_steady_ns();
    *size = 0;
    *change = MT_LIVE_SOURCE_QUIET;
    if (now_ns >= source->deadline_ns)
        take_stop_step(source, now_ns);
    if (source->final_read) {
        room = MT_MIN(room, source->final_bytes);
        source->ended |= !source->final_bytes || source->fd < 0;
    }
    if (!source->ended && source->fd >= 0 && room)
        MT_TRY(receive(source, now_ns, out, room, size, change));
    else if (!source->ended && source->fd < 0 && reconnect(source, now_ns))
        *change = MT_LIVE_SOURCE_BACK;
    if (source->kind->watch)
        source->kind->watch(source, now_ns);
    if (source->ended)
        *change = MT_LIVE_SOURCE_ENDED;
    else
        continue_sending(source, now_ns);
    return NULL;
}

void mt_live_source_send(struct mt_live_source *source, const char *line)
{
    assert(source->options->sends);
    if (sending_fd(source) < 0 || mt_sender_add(&source->sender, line) || source->warned_dropped)
        return;
    source->warned_dropped = true;
    mt_warn(source->context,
            "%s accepts lines more slowly than they are sent, so some are dropped; give --every a "
            "longer interval",
            mt_live_source_name(source));
}

void mt_live_source_note_stream(struct mt_live_source *source)
{
    source->sender.streams = true;
}

bool mt_live_source_is_sending(const struct mt_live_source *source)
{
    return sending_fd(source) >= 0 && mt_sender_due_ns(&source->sender) != MT_NEVER;
}

void mt_live_source_stop(struct mt_live_source *source, bool interrupted)
{
    if (source->stopping)
        return;
    int64_t now_ns = mt_clock_steady_ns();
    source->stopping = true;
    source->quiet_since_ns = now_ns;
    mt_sender_reset(&source->sender, now_ns);
    if (source->kind->stop) {
        source->kind->stop(source, now_ns);
    } else if (source->kind == &file_kind || source->fd < 0) {
        source->ended = true;
    } else {
        source->awaits_writer = interrupted && source->kind == &pipe_kind;
        source->deadline_ns =
            now_ns + MT_MS(source->awaits_writer ? MT_SOURCE_FLUSH_MS : STOP_LIMIT_MS);
    }
}

const char *mt_live_source_failure(const struct mt_live_source *source)
{
    assert(source->ended);
    return source->kind->failure ? source->kind->failure(source) : NULL;
}

void mt_live_source_close(struct mt_live_source *source)
{
    if (!source)
        return;
    if (source->kind->close)
        source->kind->close(source);
    mt_fd_close(&source->fd);
    mt_sender_deinit(&source->sender);
    mt_buf_deinit(&source->name);
    free(source->state);
    free(source);
}
