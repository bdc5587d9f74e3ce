#include "why/peers.h"

/* Durations within a sixteenth of each other are alike. Two of a kind are kept, because one of them
 * may be the call that is explained. */
enum { MOST_KEPT = 12, ALIKE_SHARE = 16, MOST_ALIKE = 2 };

static int64_t distance(const struct mt_span *call, int64_t dur_ns)
{
    return call->total_ns > dur_ns ? call->total_ns - dur_ns : dur_ns - call->total_ns;
}

/* Sets *place to where the call should be kept, or to NULL. */
static struct mt_error *find_place(struct mt_peers *peers, const struct mt_span *call,
                                   struct mt_peer **place)
{
    *place = NULL;
    size_t alike = 0;
    struct mt_peer *farthest = peers->kept.items;
    for (size_t i = 0; i < peers->kept.count; i++) {
        struct mt_peer *peer = &peers->kept.items[i];
        alike += distance(&peer->call, call->total_ns) <= call->total_ns / ALIKE_SHARE;
        if (alike == MOST_ALIKE)
            return NULL;
        if (distance(&peer->call, peers->median_ns) > distance(&farthest->call, peers->median_ns))
            farthest = peer;
    }
    if (peers->kept.count < MOST_KEPT) {
        MT_TRY(MT_VEC_COVER(&peers->kept, peers->kept.count));
        *place = MT_VEC_LAST(&peers->kept);
    } else if (distance(call, peers->median_ns) < distance(&farthest->call, peers->median_ns)) {
        *place = farthest;
    }
    return NULL;
}

struct mt_error *mt_peers_add(struct mt_peers *peers, const struct mt_history *history,
                              const struct mt_span *call, int64_t *allowance)
{
    MT_TRY(mt_stats_add(&peers->stats, call->total_ns));
    if (call->nested || *allowance <= 0)
        return NULL;
    if (peers->stats.count > peers->median_count + peers->median_count / 16) {
        peers->median_ns = mt_stats_percentile(&peers->stats, 50);
        peers->median_count = peers->stats.count;
    }
    struct mt_peer *peer;
    MT_TRY(find_place(peers, call, &peer));
    if (!peer)
        return NULL;
    peer->call = *call;
    peer->cpu_use = mt_cpu_use_of(
        history, call->track, (struct mt_window){call->begin_ns, call->begin_ns + call->total_ns});
    peer->callees.rows.count = peer->callees.changes = 0;
    MT_TRY(mt_callees_of(&peer->callees, history, call));
    *allowance -= (int64_t)peer->callees.changes;
    return NULL;
}

const struct mt_peer *mt_peers_nearest(const struct mt_peers *peers, int64_t dur_ns,
                                       const struct mt_span *call, mt_name_id name,
                                       const struct mt_peer *nearest)
{
    for (size_t i = 0; i < peers->kept.count; i++) {
        const struct mt_peer *peer = &peers->kept.items[i];
        if ((peer->call.path != call->path || peer->call.begin_ns != call->begin_ns) &&
            (!name || peer->call.name == name) &&
            (!nearest || distance(&peer->call, dur_ns) < distance(&nearest->call, dur_ns)))
            nearest = peer;
    }
    return nearest;
}

void mt_peers_deinit(struct mt_peers *peers)
{
    mt_stats_deinit(&peers->stats);
    for (size_t i = 0; i < peers->kept.count; i++)
        MT_VEC_FREE(&peers->kept.items[i].callees.rows);
    MT_VEC_FREE(&peers->kept);
}
