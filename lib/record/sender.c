#include "record/sender.h"

#include <errno.h>
#include <unistd.h>

#include "base/number.h"

#define BYTE_GAP_NS (MT_NS_PER_SECOND / 500)
#define QUIET_NS (MT_NS_PER_SECOND / 10)
#define CHATTER_LIMIT_NS (2 * MT_NS_PER_SECOND)
#define ANSWER_LIMIT_NS (60 * MT_NS_PER_SECOND)

enum { PORT_QUEUE_BYTES = 4096, PIPE_QUEUE_BYTES = 1 << 20, BITS_PER_BYTE = 10 };

void mt_sender_reset(struct mt_sender *sender, int64_t now_ns)
{
    *sender = (struct mt_sender){.baud = sender->baud,
                                 .streams = sender->streams,
                                 .telnet = sender->telnet,
                                 .queue = sender->queue,
                                 .wrote_ns = now_ns};
    sender->queue.size = 0;
}

bool mt_sender_add(struct mt_sender *sender, const char *line)
{
    struct mt_buf *queue = &sender->queue;
    size_t limit = sender->baud ? PORT_QUEUE_BYTES : PIPE_QUEUE_BYTES;
    sender->overflowed = queue->size && (sender->overflowed || queue->size > limit);
    if (sender->overflowed || !mt_buf_reserve(queue, strlen(line) + 2))
        return false;
    mt_buf_puts(queue, line);
    mt_buf_puts(queue, sender->baud ? "\r\n" : "\n");
    return true;
}

void mt_sender_note_received(struct mt_sender *sender, size_t size, int64_t now_ns)
{
    sender->received_ns = now_ns;
    sender->received_bytes += (int64_t)size;
}

static int64_t byte_ns(const struct mt_sender *sender)
{
    return BITS_PER_BYTE * MT_NS_PER_SECOND / (int64_t)sender->baud;
}

/* A reply has ended when the device goes silent. A device that logs constantly is never silent, so
 * the wait has a limit. Each received byte extends that limit by twice its transmission time, so a
 * dump that saturates the line is not interrupted. */
static int64_t answer_end_ns(const struct mt_sender *sender)
{
    if (sender->streams)
        return sender->wrote_ns + QUIET_NS;
    int64_t step_ns = 2 * byte_ns(sender);
    int64_t earned_ns = MT_MIN(sender->received_bytes, ANSWER_LIMIT_NS / step_ns) * step_ns;
    int64_t limit_ns = sender->wrote_ns + MT_MAX(earned_ns, CHATTER_LIMIT_NS);
    return MT_MIN(MT_MAX(sender->wrote_ns, sender->received_ns) + QUIET_NS, limit_ns);
}

int64_t mt_sender_due_ns(const struct mt_sender *sender)
{
    if (!sender->queue.size)
        return INT64_MAX;
    if (!sender->baud)
        return sender->wrote_ns + BYTE_GAP_NS;
    return sender->in_line ? sender->wrote_ns + byte_ns(sender) + BYTE_GAP_NS
                           : answer_end_ns(sender);
}

static ssize_t write_escaped(int fd)
{
    ssize_t size = write(fd, "\xff\xff", 2);
    return MT_MIN(size, 1);
}

bool mt_sender_write(struct mt_sender *sender, int fd, int64_t now_ns)
{
    struct mt_buf *queue = &sender->queue;
    if (now_ns < mt_sender_due_ns(sender))
        return true;
    ssize_t size = sender->telnet && queue->data[0] == '\xff'
                       ? write_escaped(fd)
                       : write(fd, queue->data, sender->baud ? 1 : queue->size);
    sender->wrote_ns = now_ns;
    sender->received_bytes = 0;
    if (size <= 0)
        return size == 0 || errno == EAGAIN || errno == EINTR;
    sender->in_line = queue->data[size - 1] != '\n';
    queue->size -= (size_t)size;
    memmove(queue->data, queue->data + size, queue->size);
    return true;
}

void mt_sender_deinit(struct mt_sender *sender)
{
    mt_buf_deinit(&sender->queue);
}
