/* sender.h: queues and paces the lines sent to a firmware's shell or to a command. A small shell
 * polls a UART that holds only one byte, and does not poll while it prints a reply. A port is
 * therefore sent one byte at a time, and each line waits until the reply to the previous one has
 * ended. */
#ifndef MT_RECORD_SENDER_H
#define MT_RECORD_SENDER_H

#include "base/buf.h"

struct mt_sender {
    size_t baud;  /* 0 for a pipe, which takes lines as fast as they come */
    bool telnet;  /* a byte 255 is sent twice */
    bool streams; /* the device never falls silent, so a reply gets a fixed time */
    struct mt_buf queue;
    bool overflowed; /* nothing is queued until the queue has emptied */
    bool in_line;
    int64_t wrote_ns, received_ns;
    int64_t received_bytes; /* bytes received since wrote_ns */
};

/* Empties the queue. Call it when a port has been connected or lost. */
void mt_sender_reset(struct mt_sender *sender, int64_t now_ns);

/* Queues a line and its line end. Returns false if the line was dropped because the queue is
 * full. */
bool mt_sender_add(struct mt_sender *sender, const char *line);

/* Records that `size` bytes arrived from the other end, which delays the next line. */
void mt_sender_note_received(struct mt_sender *sender, size_t size, int64_t now_ns);

/* Returns the time at which the next write is due, or INT64_MAX if nothing is queued. */
int64_t mt_sender_due_ns(const struct mt_sender *sender);

/* Writes what is due, without blocking. Returns false if the other end is gone. */
bool mt_sender_write(struct mt_sender *sender, int fd, int64_t now_ns);

void mt_sender_deinit(struct mt_sender *sender);

#endif
