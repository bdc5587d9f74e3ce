/* live_source.h: the source of a recording's bytes: a serial port, a TCP server, a command, a pipe
 * or a file. No call waits for data. The caller polls mt_live_source_fd() and calls
 * mt_live_source_read() in a loop, until that reports MT_LIVE_SOURCE_ENDED. */
#ifndef MT_RECORD_LIVE_SOURCE_H
#define MT_RECORD_LIVE_SOURCE_H

#include "record/source_kind.h"

enum mt_live_source_change {
    MT_LIVE_SOURCE_QUIET, /* nothing for now */
    MT_LIVE_SOURCE_DATA,
    MT_LIVE_SOURCE_LOST, /* the serial port or the server has disappeared */
    MT_LIVE_SOURCE_BACK, /* it has been reopened */
    MT_LIVE_SOURCE_ENDED,
};

/* Opens the source, and waits for a TCP server to answer. The context and the options must outlive
 * it. On failure, *out is NULL. */
struct mt_error *mt_live_source_open(struct mt_context *context,
                                     const struct mt_live_source_options *options,
                                     struct mt_live_source **out);

/* Returns a description for messages, such as "/dev/ttyUSB0 at 921600 baud". */
const char *mt_live_source_name(const struct mt_live_source *source);
bool mt_live_source_is_port(const struct mt_live_source *source);

/* After MT_LIVE_SOURCE_LOST, returns how long ago the source was last known to work. That is 0
 * except for a server that stopped responding. */
int64_t mt_live_source_unnoticed_ns(const struct mt_live_source *source);

/* Returns the descriptor to poll for reading, or -1 while a port is disconnected. */
int mt_live_source_fd(const struct mt_live_source *source);

/* Returns the timeout for the next poll, from 0 to 100 ms. It is short while lines are being sent
 * to a port, because each read call sends only one byte. */
int mt_live_source_wait_ms(const struct mt_live_source *source);

/* Reads up to `room` bytes that are waiting. Call it after every poll, and at least ten times a
 * second, because it also reconnects a lost port, sends queued lines and enforces the timeouts of a
 * stop. */
struct mt_error *mt_live_source_read(struct mt_live_source *source, char *out, size_t room,
                                     size_t *size, enum mt_live_source_change *change);

/* Queues a line, and adds the line end. The line is dropped if the port is disconnected or the
 * queue is full. The source must have been opened with `sends`. */
void mt_live_source_send(struct mt_live_source *source, const char *line);

/* Says that the device is streaming, so that lines do not wait for it to fall silent. */
void mt_live_source_note_stream(struct mt_live_source *source);

/* Returns whether queued lines are still being sent. */
bool mt_live_source_is_sending(const struct mt_live_source *source);

/* Asks the source to stop. Further reads return the remaining data and reach the end within a
 * bounded time. Set `interrupted` if a signal caused the stop: the process that writes to a pipe
 * may have received it too, and is given time to finish. */
void mt_live_source_stop(struct mt_live_source *source, bool interrupted);

/* Returns how a command failed, such as "exited with status 2", or NULL if it succeeded or we
 * stopped it. Call it only after the source has ended. */
const char *mt_live_source_failure(const struct mt_live_source *source);

/* Ends all of a command's processes and frees the source. Accepts NULL. */
void mt_live_source_close(struct mt_live_source *source);

#endif
