/* binder_spans.h: turns binder records into spans, with the names and extents that Perfetto uses.
 *
 * A call lasts from when the client sends it until the client receives the reply. The server's span
 * lasts from when it receives the call until it sends the reply. A one-way call is two instants. */
#ifndef MT_HITRACE_BINDER_SPANS_H
#define MT_HITRACE_BINDER_SPANS_H

#include "hitrace/thread_spans.h"

/* A transaction that has been sent. */
struct mt_transaction {
    int64_t id, node, process, thread, is_reply, flags, code;
    int64_t sender;
    struct mt_span_origin origin;
    bool knows_call; /* of a reply: `call` is the transaction that it answers */
    uint64_t call;
};

/* The caller sets `threads` and zeroes the rest. */
struct mt_binder_spans {
    struct mt_thread_spans *threads;
    struct mt_slots slots;
    MT_VEC(struct mt_transaction) sent; /* by slot; not received yet */
};

/* These read binder_transaction, binder_transaction_received, binder_command and binder_return. */
struct mt_error *mt_binder_send(struct mt_binder_spans *binder);
struct mt_error *mt_binder_receive(struct mt_binder_spans *binder);
struct mt_error *mt_binder_command(struct mt_binder_spans *binder);
struct mt_error *mt_binder_return(struct mt_binder_spans *binder);

void mt_binder_spans_deinit(struct mt_binder_spans *binder);

#endif
