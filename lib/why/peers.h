/* peers.h: the calls that a slow one is compared with. It keeps their distribution, and the callees
 * of a few that lie near the median so far, of which one serves as the typical call. */
#ifndef MT_WHY_PEERS_H
#define MT_WHY_PEERS_H

#include "analysis/stats.h"
#include "why/callees.h"
#include "why/cpu_use.h"

struct mt_peer {
    struct mt_span call;
    struct mt_callees callees;
    struct mt_cpu_use cpu_use;
};

/* A zeroed struct is empty. */
struct mt_peers {
    struct mt_stats stats; /* of the whole calls, as in a report */
    MT_VEC(struct mt_peer) kept;
    int64_t median_ns;
    int64_t median_count; /* of the calls from which it was worked out */
};

/* Adds a whole call that has just ended. Reading its callees uses up *allowance, and is left out
 * if none remains. */
struct mt_error *mt_peers_add(struct mt_peers *peers, const struct mt_history *history,
                              const struct mt_span *call, int64_t *allowance);

/* Returns the kept call that is nearest to this duration and is not `call`, or `nearest` if that is
 * nearer. Unless `name` is 0, it must have that name. */
const struct mt_peer *mt_peers_nearest(const struct mt_peers *peers, int64_t dur_ns,
                                       const struct mt_span *call, mt_name_id name,
                                       const struct mt_peer *nearest);

void mt_peers_deinit(struct mt_peers *peers);

#endif
