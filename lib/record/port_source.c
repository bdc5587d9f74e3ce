/* port_source.c: a serial port as a source. A port that disappears is opened again by its path. */
#include <stdlib.h>
#include <unistd.h>

#include "record/child.h"
#include "record/source_kind.h"

enum { RETRIES_BEFORE_WARNING = 25 }; /* a new device node gets its permissions a little late */

struct port {
    /* A pseudo-terminal is kept open even after a hang-up. Otherwise its number would be given to
     * the next terminal window that anyone opens, and we would reconnect to that. */
    bool pseudo;
    int dead_fd;
    bool claimed;
    int64_t retry_ns, retries;
};

static struct mt_error *claim(struct mt_live_source *source)
{
    struct port *port = source->state;
    MT_TRY(mt_serial_claim(source->fd, source->options->path, &source->options->serial));
    port->claimed = true;
    port->pseudo = mt_serial_is_pseudo(source->fd);
    return NULL;
}

static void release(struct mt_live_source *source)
{
    struct port *port = source->state;
    if (port->claimed && source->fd >= 0)
        mt_serial_release(source->fd, &source->options->serial);
    port->claimed = false;
}

static void disconnect(struct mt_live_source *source, int64_t now_ns)
{
    struct port *port = source->state;
    release(source);
    if (port->pseudo) {
        port->dead_fd = source->fd;
        source->fd = -1;
    }
    /* If it stayed open, a USB adapter would come back under another name. */
    mt_fd_close(&source->fd);
    port->retry_ns = now_ns + MT_MS(MT_SOURCE_RETRY_MS);
    port->retries = 0;
}

static bool reconnect(struct mt_live_source *source, int64_t now_ns)
{
    struct port *port = source->state;
    if (now_ns < port->retry_ns)
        return false;
    port->retry_ns = now_ns + MT_MS(MT_SOURCE_RETRY_MS);
    const char *path = source->options->path;
    struct mt_error *error = mt_serial_open(path, source->options->sends, &source->fd);
    if (!error)
        error = claim(source);
    if (!error) {
        mt_fd_close(&port->dead_fd);
        return true;
    }
    if (access(path, F_OK) == 0 && ++port->retries == RETRIES_BEFORE_WARNING)
        mt_warn(source->context, "still trying to reconnect: %s", error->message);
    mt_error_destroy(error);
    mt_fd_close(&source->fd);
    return false;
}

static void close_port(struct mt_live_source *source)
{
    struct port *port = source->state;
    release(source);
    mt_fd_close(&port->dead_fd);
}

const struct mt_source_kind mt_port_source_kind = {
    .disconnect = disconnect, .reconnect = reconnect, .close = close_port};

struct mt_error *mt_port_source_open(struct mt_live_source *source)
{
    struct port *port = source->state = calloc(1, sizeof *port);
    if (!port)
        return mt_error_no_memory();
    port->dead_fd = -1;
    source->kind = &mt_port_source_kind;
    source->sender.baud = mt_serial_baud(&source->options->serial);
    mt_buf_printf(&source->name, "%s at %zu baud", source->options->path, source->sender.baud);
    return claim(source);
}
