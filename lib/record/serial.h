/* serial.h: uses a terminal device as a serial port: raw mode, 8N1, no flow control, and any baud
 * rate. */
#ifndef MT_RECORD_SERIAL_H
#define MT_RECORD_SERIAL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { MT_SERIAL_DEFAULT_BAUD = 115200 };

enum mt_serial_line { MT_SERIAL_LINE_DEFAULT, MT_SERIAL_LINE_ON, MT_SERIAL_LINE_OFF };

/* Returns the name of an enum mt_serial_line, or NULL past the last one. */
const char *mt_serial_line_name(size_t index);

/* A zeroed struct selects the default rate, and leaves the rest as the system has it. */
struct mt_serial_options {
    size_t baud;
    enum mt_serial_line dtr, rts;
    bool no_hangup; /* closing the port does not turn DTR and RTS off */
    bool exclusive; /* the system refuses to open the port again, except for root */
};

size_t mt_serial_baud(const struct mt_serial_options *options);

/* Returns the name of one option that is set, such as "--baud", or NULL if none is. */
const char *mt_serial_given_option(const struct mt_serial_options *options);

/* Opens a character device in non-blocking mode. On failure, *fd is -1. */
struct mt_error *mt_serial_open(const char *path, bool writes, int *fd);

/* Locks the port against other recorders and configures it. Bytes that have already been received
 * are kept. */
struct mt_error *mt_serial_claim(int fd, const char *path, const struct mt_serial_options *options);

/* Ends the exclusive use of a claimed port. Call it before closing the port: the setting would
 * last for as long as any program has the port, or the other end of a pseudo-terminal, open. */
void mt_serial_release(int fd, const struct mt_serial_options *options);

/* Returns whether the descriptor is a pseudo-terminal. */
bool mt_serial_is_pseudo(int fd);

#endif
