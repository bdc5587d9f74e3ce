/* itm.h: takes a trace out of the packets of Arm's Instrumentation Trace Macrocell (ITM), which is
 * what a capture of the SWO pin holds. The trace is what one stimulus port carried.
 * Synchronization, overflow, timestamp and hardware packets, and the other ports, are skipped. */
#ifndef MT_RING_ITM_H
#define MT_RING_ITM_H

#include "base/buf.h"

enum { MT_ITM_PORTS = 32 };

/* Set `port`, and zero the rest. It may start inside a packet, and falls into step after a few. */
struct mt_itm_decoder {
    unsigned port;
    unsigned left;  /* the most bytes that the current packet can still have */
    bool continues; /* the packet ends early, with a byte whose top bit is clear */
    bool wanted;    /* the packet is from the port */
};

/* Writes the port's bytes to `out`, and returns their number. `out` has room for packets.size, and
 * may be the packets' own memory. */
size_t mt_itm_decode(struct mt_itm_decoder *decoder, struct mt_str packets, char *out);

enum mt_itm_verdict { MT_ITM_UNKNOWN, MT_ITM_ABSENT, MT_ITM_FOUND };

/* Looks for the first intact block of a trace, to learn whether it is inside packets. It starts
 * zeroed. */
struct mt_itm_search {
    enum mt_itm_verdict verdict;
    unsigned port; /* with MT_ITM_FOUND, the port that carries the trace */
    size_t start;  /* and the offset of the packet at which to start decoding */
    size_t settled;
    size_t first_marker[MT_ITM_PORTS]; /* offset + 1 */
};

/* Call this again with more of the same bytes for as long as the verdict is MT_ITM_UNKNOWN. */
void mt_itm_search(struct mt_itm_search *search, struct mt_str head);

/* Unwraps a live source without delaying it. It starts zeroed. */
struct mt_itm_filter {
    struct mt_itm_search search;
    struct mt_itm_decoder decoder;
    struct mt_buf bytes;
};

/* Leaves *bytes as they are until they complete a block inside packets. From then on, it replaces
 * them with the port's bytes, starting with that block. Those are valid until the next call. */
struct mt_error *mt_itm_filter_take(struct mt_itm_filter *filter, struct mt_str *bytes);

void mt_itm_filter_deinit(struct mt_itm_filter *filter);

#endif
