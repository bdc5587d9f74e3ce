/* source_kind.h: the interface between live_source.c and the files that implement each kind of
 * source. */
#ifndef MT_RECORD_SOURCE_KIND_H
#define MT_RECORD_SOURCE_KIND_H

#include <sys/types.h>

#include "base/buf.h"
#include "base/context.h"
#include "base/list.h"
#include "base/number.h"
#include "record/sender.h"
#include "record/serial.h"

#define MT_MS(count) ((count) * (MT_NS_PER_SECOND / 1000))
#define MT_NEVER INT64_MAX

enum {
    MT_SOURCE_RETRY_MS = 200,
    MT_SOURCE_FLUSH_MS = 3000, /* for a writer that was interrupted along with us */
};

struct mt_live_source_options {
    const char *path;            /* NULL or "-" is standard input; tcp://HOST:PORT is a server */
    struct mt_text_list command; /* in place of a path: a program and its arguments */
    struct mt_serial_options serial;
    struct mt_time_bound wait; /* for a TCP server's first answer */
    bool sends;                /* mt_live_source_send() will be called */
};

struct mt_live_source {
    struct mt_context *context;
    const struct mt_live_source_options *options;
    const struct mt_source_kind *kind;
    void *state; /* the kind's own, from malloc(); freed with the source */
    struct mt_buf name;
    int fd; /* -1 while disconnected, and at the end of the data */
    struct mt_sender sender;
    bool warned_dropped;
    int64_t unnoticed_ns; /* how long the last disconnection took to show */

    bool stopping, ended;
    bool awaits_writer; /* waiting for a pipe's writer to close it */
    bool flushing;      /* bytes came after the stop */
    int64_t quiet_since_ns;
    int64_t deadline_ns; /* of the next step of stopping */
    bool final_read;     /* only the final_bytes that were waiting at the deadline are read */
    size_t final_bytes;
};

/* Any function may be NULL, and none may block. */
struct mt_source_kind {
    /* Replaces read(2) on `fd`. */
    ssize_t (*read)(struct mt_live_source *source, char *out, size_t room);

    /* A kind with these two outlasts the end of its data. `disconnect` sets `fd` to -1, and
     * `reconnect` is then called repeatedly until it sets `fd` and returns true. */
    void (*disconnect)(struct mt_live_source *source, int64_t now_ns);
    bool (*reconnect)(struct mt_live_source *source, int64_t now_ns);

    /* A kind with these two is a process. `watch` is called after each read and decides when the
     * source has ended. `stop` is called for a stop and at `deadline_ns`; it sets the next
     * deadline, or returns false if it has nothing left to try. */
    void (*watch)(struct mt_live_source *source, int64_t now_ns);
    bool (*stop)(struct mt_live_source *source, int64_t now_ns);
    const char *(*failure)(const struct mt_live_source *source);

    /* Returns the descriptor that takes sent lines, or -1. Without it, that is `fd`. */
    int (*input)(const struct mt_live_source *source);
    void (*input_failed)(struct mt_live_source *source);

    /* Releases what `state` holds. It is called before `fd` is closed. */
    void (*close)(struct mt_live_source *source);
};

/* Each function sets `kind`, `state`, `name` and `fd`. The source is closed even if it fails. */
struct mt_error *mt_command_source_open(struct mt_live_source *source);
struct mt_error *mt_tcp_source_open(struct mt_live_source *source);
/* `fd` is already open, and is a terminal device. */
struct mt_error *mt_port_source_open(struct mt_live_source *source);

extern const struct mt_source_kind mt_port_source_kind;

#endif
