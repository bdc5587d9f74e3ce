/* origin.h: where a recording's bytes come from: a serial port, a command, a pipe or a file.
 * No call waits for data; the caller polls the descriptor. */
#ifndef MT_CAPTURE_ORIGIN_H
#define MT_CAPTURE_ORIGIN_H

#include "base/buf.h"
#include "base/context.h"
#include "base/list.h"

struct mt_origin_options {
    const char *path;            /* NULL or "-" is standard input */
    struct mt_text_list command; /* in place of a path: a program and its arguments */
    size_t baud;                 /* 0 for the usual rate */
    bool sends;                  /* mt_origin_send() will be called */
};

enum mt_origin_news {
    MT_ORIGIN_QUIET, /* nothing for now */
    MT_ORIGIN_DATA,
    MT_ORIGIN_LOST, /* a serial port went away */
    MT_ORIGIN_BACK, /* and was opened again */
    MT_ORIGIN_ENDED,
};

struct mt_origin;

/* Borrows both. */
struct mt_error *mt_origin_open(struct mt_context *context, const struct mt_origin_options *options,
                                struct mt_origin **out);

/* In words, such as "/dev/ttyUSB0 at 921600 baud". */
const char *mt_origin_name(const struct mt_origin *origin);
bool mt_origin_is_port(const struct mt_origin *origin);

/* To be polled for reading; -1 while a port is away. */
int mt_origin_fd(const struct mt_origin *origin);

/* The longest that the next poll should wait, 0 to 100. Sending to a port goes a byte a call. */
int mt_origin_wait_ms(const struct mt_origin *origin);

/* Call it after every poll, and at least ten times a second: it also reconnects, goes on with
 * what is being sent, and keeps the deadlines of stopping. */
struct mt_error *mt_origin_read(struct mt_origin *origin, char *out, size_t room, size_t *size,
                                enum mt_origin_news *news);

/* Queues a line and its line end. It is dropped while the port is away, or too much is queued. */
void mt_origin_send(struct mt_origin *origin, const char *line);

/* Whether queued lines are still going out. */
bool mt_origin_is_sending(const struct mt_origin *origin);

/* Asks the source to stop. Reading then gives what is left, and reaches the end in bounded time.
 * If a signal `interrupted` us, a pipe's writer may have got it too, and has time to finish. */
void mt_origin_stop(struct mt_origin *origin, bool interrupted);

/* After the end: how a command failed by itself, such as "exited with status 2", or NULL. */
const char *mt_origin_failure(const struct mt_origin *origin);

/* Leaves no process behind. Accepts NULL. */
void mt_origin_close(struct mt_origin *origin);

#endif
