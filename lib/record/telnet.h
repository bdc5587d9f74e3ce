/* telnet.h: removes Telnet's commands (RFC 854) from what a TCP server sends, and answers them.
 * A connection that does not begin with an option's negotiation is passed on unchanged. */
#ifndef MT_RECORD_TELNET_H
#define MT_RECORD_TELNET_H

#include "base/buf.h"

enum mt_telnet_mode {
    MT_TELNET_UNDECIDED,
    MT_TELNET_NONE,
    MT_TELNET_STANDARD,
    MT_TELNET_QEMU, /* QEMU negotiates, but then sends its data without escapes */
};

/* A zeroed struct is ready for a new connection. */
struct mt_telnet {
    enum mt_telnet_mode mode;
    bool refused_binary; /* the server may alter bytes */
    bool unescaped;      /* it sent a byte 255 that began no command */

    unsigned char state, verb;
    unsigned char greeting; /* how many bytes matched QEMU's greeting */
    bool other_greeting, after_return;
    bool answered[2][256]; /* by the side that has the option: the server, or we */
};

/* Takes the next bytes from the server. Appends its data to `data`, and what must be sent back to
 * `replies`. */
void mt_telnet_receive(struct mt_telnet *telnet, struct mt_str bytes, struct mt_buf *data,
                       struct mt_buf *replies);

/* Appends the bytes that were held back because they might have begun a negotiation. Call it once,
 * when the connection has ended. */
void mt_telnet_finish(struct mt_telnet *telnet, struct mt_buf *data);

#endif
