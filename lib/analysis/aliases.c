#include "analysis/aliases.h"

struct mt_error *mt_aliases_find(struct mt_aliases *aliases, const struct mt_trace *trace,
                                 mt_name_id name, mt_name_id *alias)
{
    for (; aliases->seen < trace->tracks.count; aliases->seen++) {
        const struct mt_track *track = mt_trace_track(trace, aliases->seen);
        if (mt_track_alias(track))
            MT_TRY(mt_map_put(&aliases->of_name, track->name, mt_track_alias(track)));
    }
    *alias = mt_map_get(&aliases->of_name, name);
    return NULL;
}

void mt_aliases_deinit(struct mt_aliases *aliases)
{
    mt_map_deinit(&aliases->of_name);
    aliases->seen = 0;
}
