/* writer_thread.h: runs a capture writer in its own thread, behind a bounded queue, so that a slow
 * disk or an update of the summary does not keep the recorder from reading its port. */
#ifndef MT_RECORD_WRITER_THREAD_H
#define MT_RECORD_WRITER_THREAD_H

#include "record/capture_writer.h"
#include "record/image_helper.h"

struct mt_writer_message {
    enum { MT_MESSAGE_BYTES, MT_MESSAGE_IMAGE, MT_MESSAGE_LOST, MT_MESSAGE_BACK } kind;
    struct mt_picture content; /* every kind of message uses its bytes and host_ns */
};

/* The writer's state after the last message that it processed. */
struct mt_writer_thread_status {
    struct mt_capture_counts counts;
    int64_t stored_bytes;
    bool in_dump;
    bool in_stream;
    bool done; /* a limit or an error has ended the recording */
};

struct mt_writer_thread;

/* Starts the thread. Until it is closed, no other thread may use the writer or its store.
 * `start_ns` is the time on the steady clock at which the recording began. */
struct mt_error *mt_writer_thread_open(struct mt_capture_writer *writer, int64_t start_ns,
                                       struct mt_writer_thread **out);

/* Queues a copy of the message and its bytes. Waits while the queue is full. */
void mt_writer_thread_put(struct mt_writer_thread *thread, const struct mt_writer_message *message);

/* Wakes the thread, hands it the image helper's counts for the next checkpoint, and returns its
 * status. Call it after every poll, because queueing a message does not wake the thread. */
struct mt_writer_thread_status
mt_writer_thread_exchange(struct mt_writer_thread *thread,
                          struct mt_image_helper_counts image_counts);

/* Waits until every message is processed, frees the thread, and returns the writer's first error.
 * Accepts NULL. */
struct mt_error *mt_writer_thread_close(struct mt_writer_thread *thread);

#endif
