#include "why/search.h"

#include "event/track_labels.h"

/* The callees of peers may be read from this many changes of the history for each one that is
 * added, so that deeply nested calls cannot take quadratic time. */
enum { ALLOWANCE_FOR_EACH = 8, ENOUGH_PEERS = 3 };

static struct mt_error *add_peers(struct mt_search *search, uint32_t *number)
{
    MT_TRY(MT_VEC_COVER(&search->peers, search->peers.count));
    *number = (uint32_t)search->peers.count;
    return NULL;
}

/* Sets *family to the number of the name without its numbers. That is 0 if it has none, or if the
 * family is new and `creates` is false. */
static struct mt_error *find_family(struct mt_search *search, struct mt_str name, bool creates,
                                    uint32_t *family)
{
    *family = 0;
    search->scratch.size = 0;
    mt_add_without_numbers(&search->scratch, name);
    MT_TRY(mt_buf_error(&search->scratch));
    struct mt_str key = mt_buf_str(&search->scratch);
    if (mt_str_equal(key, name))
        return NULL;
    *family = mt_intern_find(&search->families, key);
    if (*family || !creates)
        return NULL;
    MT_TRY(mt_intern_add(&search->families, key, family));
    MT_TRY(MT_VEC_COVER(&search->peers_of_family, *family));
    return add_peers(search, &search->peers_of_family.items[*family]);
}

/* A name that is spelled out with its numbers is compared with the rest of its family too. */
static struct mt_error *meet_name(struct mt_search *search, mt_name_id id)
{
    if (!search->names.count)
        MT_TRY(find_family(search, mt_str_of(search->question.name), true, &(uint32_t){0}));
    MT_TRY(MT_VEC_COVER(&search->names, id));
    struct mt_search_name *name = &search->names.items[id];
    struct mt_str text = mt_trace_name(search->history.trace, id);
    name->known = true;
    name->matches = mt_name_matches(search->question.name, text.data);
    name->is_exact = mt_str_is(text, search->question.name);
    if (name->matches)
        MT_TRY(add_peers(search, &name->peers));
    if (name->matches || search->families.strings.count)
        MT_TRY(find_family(search, text, name->matches, &name->family));
    return NULL;
}

static bool is_on_wanted_track(struct mt_search *search, mt_track_id id)
{
    const struct mt_trace *trace = search->history.trace;
    struct mt_search_track *track = &search->tracks.items[id];
    if (!search->question.track || track->wanted)
        return true;
    const struct mt_track *named = mt_trace_track(trace, id);
    if (!track->judged_name || track->judged_name != named->name)
        track->wanted = mt_track_matches(trace, id, search->question.track) == MT_MATCHES_TRACK;
    track->judged_name = named->name;
    return track->wanted;
}

static bool is_open_in_time(const struct mt_search *search, const struct mt_found_call *call)
{
    if (!search->question.at.given)
        return true;
    int64_t at_ns = mt_time_bound_ns(search->question.at, search->history.trace->begin_ns);
    return call->span.begin_ns == at_ns ||
           (call->span.begin_ns < at_ns &&
            (at_ns < call->end_ns || (at_ns == call->end_ns && !call->end_seen)));
}

/* Of equally slow calls, the earlier one is kept, as in a report. */
static struct mt_error *offer(struct mt_search *search, const struct mt_found_call *call)
{
    struct mt_heap_entry entry = {call->span.total_ns, (uint64_t)--search->offers,
                                  search->found.count};
    if (search->found.count < MT_MAX(search->question.top, 1)) {
        MT_TRY(MT_VEC_PUSH(&search->found, *call));
        return mt_heap_push(&search->fastest, entry);
    }
    const struct mt_heap_entry *fastest = search->fastest.entries.items;
    if (entry.key <= fastest->key)
        return NULL;
    entry.stream = fastest->stream;
    search->found.items[entry.stream] = *call;
    mt_heap_replace_top(&search->fastest, entry);
    return NULL;
}

static struct mt_error *end_call(struct mt_search *search, struct mt_search_name name,
                                 const struct mt_found_call *call)
{
    const struct mt_span *span = &call->span;
    struct mt_peers *peers = search->peers.items;
    search->matches += name.matches;
    if (!is_on_wanted_track(search, span->track))
        return NULL;
    if (span->whole && name.family)
        MT_TRY(mt_peers_add(&peers[search->peers_of_family.items[name.family] - 1],
                            &search->history, span, &search->allowance));
    if (!name.matches)
        return NULL;
    if (span->whole) { /* most names with numbers have one call, which its family has kept */
        bool is_first = name.family && !peers[name.peers - 1].stats.count;
        MT_TRY(mt_peers_add(&peers[name.peers - 1], &search->history, span,
                            is_first ? &(int64_t){0} : &search->allowance));
    }
    if (search->question.finished && !(call->begin_seen && call->end_seen))
        return NULL;
    if (span->nested || !is_open_in_time(search, call))
        return NULL;
    /* A command that a report prints must not lead to an overload that calls this one. */
    if (search->question.at.given && name.is_exact && !search->has_exact) {
        search->has_exact = true;
        search->found.count = search->fastest.entries.count = 0;
    }
    return search->has_exact && !name.is_exact ? NULL : offer(search, call);
}

struct mt_error *mt_search_add(struct mt_search *search, const struct mt_event *event,
                               const struct mt_span *span)
{
    MT_TRY(mt_history_add(&search->history, event, span));
    if (event->kind > MT_EVENT_END || !search->question.name)
        return NULL;
    search->allowance += ALLOWANCE_FOR_EACH;
    mt_name_id id = span ? span->name : event->name;
    if (id >= search->names.count || !search->names.items[id].known)
        MT_TRY(meet_name(search, id));
    struct mt_search_name name = search->names.items[id];
    if (!span)
        search->unmatched_ends += id && name.matches;
    if (!span || (!name.matches && !name.family))
        return NULL;

    MT_TRY(MT_VEC_COVER(&search->tracks, span->track));
    struct mt_search_track *track = &search->tracks.items[span->track];
    bool seen = !(event->flags & MT_EVENT_SYNTHETIC) || event->quality == MT_VALID;
    if (event->kind == MT_EVENT_BEGIN) {
        if (!track->begins_seen.count)
            track->open_since_ns = event->ts_ns;
        return MT_VEC_PUSH(&track->begins_seen, seen);
    }
    bool begin_seen = track->begins_seen.items[--track->begins_seen.count];
    return end_call(search, name, &(struct mt_found_call){*span, event->ts_ns, begin_seen, seen});
}

struct mt_window mt_search_stretch(const struct mt_search *search)
{
    const struct mt_why_question *question = &search->question;
    const struct mt_trace *trace = search->history.trace;
    return (struct mt_window){
        question->from.given ? mt_time_bound_ns(question->from, trace->begin_ns) : trace->begin_ns,
        question->to.given ? mt_time_bound_ns(question->to, trace->begin_ns) : trace->end_ns};
}

struct mt_error *mt_search_trim(struct mt_search *search)
{
    search->windows.count = 0;
    struct mt_window open = {INT64_MAX, INT64_MAX};
    for (size_t id = 0; id < search->tracks.count; id++)
        if (search->tracks.items[id].begins_seen.count)
            open.from_ns = MT_MIN(open.from_ns, search->tracks.items[id].open_since_ns);
    MT_TRY(MT_VEC_PUSH(&search->windows, search->question.name ? open : mt_search_stretch(search)));
    for (size_t i = 0; i < search->found.count; i++)
        MT_TRY(MT_VEC_PUSH(&search->windows, mt_found_call_window(&search->found.items[i])));
    mt_history_trim(&search->history, search->windows.items, search->windows.count);
    return NULL;
}

static int compare_slowest(const void *left, const void *right)
{
    const struct mt_span *a = &((const struct mt_found_call *)left)->span;
    const struct mt_span *b = &((const struct mt_found_call *)right)->span;
    if (a->total_ns != b->total_ns)
        return MT_COMPARE(b->total_ns, a->total_ns);
    return a->begin_ns != b->begin_ns ? MT_COMPARE(a->begin_ns, b->begin_ns)
                                      : MT_COMPARE(a->path, b->path);
}

void mt_search_finish(struct mt_search *search)
{
    MT_VEC_SORT(&search->found, compare_slowest);
}

const struct mt_peers *mt_search_peers(const struct mt_search *search, const struct mt_span *call,
                                       struct mt_str *name)
{
    struct mt_search_name known = search->names.items[call->name];
    const struct mt_peers *peers = &search->peers.items[known.peers - 1];
    if (known.family && peers->stats.count < ENOUGH_PEERS) {
        const struct mt_peers *family =
            &search->peers.items[search->peers_of_family.items[known.family] - 1];
        if (family->stats.count > peers->stats.count)
            *name = mt_intern_text(&search->families, known.family);
        peers = family;
    }
    return peers->stats.count > call->whole ? peers : NULL;
}

const struct mt_peer *mt_search_typical(const struct mt_search *search,
                                        const struct mt_peers *peers, const struct mt_span *call)
{
    int64_t median_ns = mt_stats_percentile(&peers->stats, 50);
    const struct mt_peer *nearest = mt_peers_nearest(peers, median_ns, call, 0, NULL);
    uint32_t family = search->names.items[call->name].family;
    if (!family)
        return nearest;
    return mt_peers_nearest(&search->peers.items[search->peers_of_family.items[family] - 1],
                            median_ns, call, call->name, nearest);
}

void mt_search_deinit(struct mt_search *search)
{
    mt_history_deinit(&search->history);
    MT_VEC_FREE(&search->found);
    MT_VEC_FREE(&search->fastest.entries);
    MT_VEC_FREE(&search->names);
    for (size_t id = 0; id < search->tracks.count; id++)
        MT_VEC_FREE(&search->tracks.items[id].begins_seen);
    MT_VEC_FREE(&search->tracks);
    for (size_t i = 0; i < search->peers.count; i++)
        mt_peers_deinit(&search->peers.items[i]);
    MT_VEC_FREE(&search->peers);
    mt_intern_deinit(&search->families);
    MT_VEC_FREE(&search->peers_of_family);
    mt_buf_deinit(&search->scratch);
    MT_VEC_FREE(&search->windows);
}
