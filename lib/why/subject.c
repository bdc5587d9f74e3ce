#include "why/subject.h"

#include <inttypes.h>

#include "base/suggest.h"
#include "base/utf8.h"
#include "event/track_labels.h"

enum { MOST_LISTED = 8, NAME_WIDTH = 80 };

static struct mt_error *error_from(struct mt_buf *text)
{
    struct mt_error *error = mt_error_new("%s", mt_buf_c_str(text));
    mt_buf_deinit(text);
    return error;
}

static struct mt_error *no_track(const struct mt_search *search)
{
    const struct mt_trace *trace = search->history.trace;
    struct mt_suggestion suggestion = {.typed = mt_str_of(search->question.track)};
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        mt_suggest(&suggestion, mt_trace_track_name(trace, id).data);
    if (suggestion.best)
        return mt_error_new("%s: there is no track '%s'; did you mean '%s'?", trace->name,
                            search->question.track, suggestion.best);
    return mt_error_new("%s: there is no track '%s'; 'mtrace report' lists the threads",
                        trace->name, search->question.track);
}

/* Of threads that had one name or number in turn, only one has a history in the window. */
static bool exists_in(const struct mt_search *search, mt_track_id id, struct mt_window window)
{
    if (id >= search->history.tracks.count)
        return false;
    const struct mt_track_history *track = &search->history.tracks.items[id];
    size_t first = MT_CHANGES_UNTIL(&track->states, window.from_ns);
    for (size_t i = first ? first - 1 : 0; i < track->states.count; i++) {
        const struct mt_state_change *change = &track->states.items[i];
        if (change->ts_ns < window.to_ns && change->state != MT_STATE_UNKNOWN &&
            change->state != MT_ABSENT)
            return true;
    }
    return false;
}

/* A track's own name counts before its process's, and a thread before another kind of track. */
static int rank_of(const struct mt_search *search, mt_track_id id, struct mt_window window)
{
    const struct mt_trace *trace = search->history.trace;
    const struct mt_track *track = mt_trace_track(trace, id);
    bool is_thread = track->kind == MT_TRACK_THREAD;
    if (track->home ||
        (!is_thread && track->kind != MT_TRACK_INTERRUPT && track->kind != MT_TRACK_ASYNC))
        return 0;
    int match = (int)mt_track_matches(trace, id, search->question.track);
    return match ? 4 * match + 2 * is_thread + exists_in(search, id, window) : 0;
}

static struct mt_error *several_tracks(const struct mt_search *search, struct mt_window window,
                                       int rank, size_t count)
{
    const struct mt_trace *trace = search->history.trace;
    struct mt_buf text = {0};
    mt_buf_printf(&text, "%s: --track '%s' fits %zu tracks; give one name or number:", trace->name,
                  search->question.track, count);
    size_t listed = 0;
    for (mt_track_id id = 1; id < trace->tracks.count && listed < MOST_LISTED; id++)
        if (rank_of(search, id, window) == rank)
            mt_buf_printf(&text, "%s %" PRId64 " (%.*s)", listed++ ? "," : "",
                          mt_trace_track(trace, id)->id,
                          MT_STR_ARG(mt_utf8_fit(mt_trace_track_name(trace, id), NAME_WIDTH)));
    mt_buf_puts(&text, listed < count ? ", ..." : "");
    return error_from(&text);
}

static struct mt_error *outside(const struct mt_trace *trace, const char *what)
{
    return mt_error_new("%s: %s outside the trace, which runs from %s s to %s s; a time such as "
                        "+1.5s counts from its start",
                        trace->name, what, mt_label_seconds(trace->begin_ns).text,
                        mt_label_seconds(trace->end_ns).text);
}

/* An edge that was not given is where the thread was created, or where it ended. */
static void fit_to_life(const struct mt_search *search, struct mt_found_call *stretch)
{
    const struct mt_track_history *track = &search->history.tracks.items[stretch->span.track];
    struct mt_window life = {INT64_MAX, INT64_MIN};
    bool has_absence = false;
    for (size_t i = 0; i + 1 < track->states.count; i++) {
        const struct mt_state_change *change = &track->states.items[i];
        has_absence |= change->state == MT_ABSENT;
        if (change->state != MT_ABSENT && change->state != MT_STATE_UNKNOWN)
            life = (struct mt_window){MT_MIN(life.from_ns, change->ts_ns), change[1].ts_ns};
    }
    if (!has_absence || life.from_ns >= stretch->end_ns || life.to_ns <= stretch->span.begin_ns)
        return;
    if (!search->question.from.given)
        stretch->span.begin_ns = life.from_ns;
    if (!search->question.to.given)
        stretch->end_ns = life.to_ns;
    stretch->span.total_ns = stretch->end_ns - stretch->span.begin_ns;
}

struct mt_error *mt_subject_stretch(const struct mt_search *search, struct mt_found_call *stretch)
{
    const struct mt_trace *trace = search->history.trace;
    struct mt_window window = mt_search_stretch(search);
    if (window.from_ns >= trace->end_ns || window.to_ns <= trace->begin_ns)
        return outside(trace, "the stretch from --from to --to is");
    int64_t dur_ns;
    if (__builtin_sub_overflow(window.to_ns, window.from_ns, &dur_ns))
        return outside(trace, "the stretch reaches too far");
    if (dur_ns <= 0)
        return mt_error_usage("--to must be later than --from");
    *stretch = (struct mt_found_call){
        {.begin_ns = window.from_ns, .total_ns = dur_ns}, window.to_ns, true, true};
    int best = 0;
    size_t count = 0;
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        int rank = rank_of(search, id, window);
        if (rank > best) {
            best = rank;
            count = 0;
            stretch->span.track = id;
        }
        count += rank == best;
    }
    if (!best)
        return no_track(search);
    if (count > 1)
        return several_tracks(search, window, best, count);
    fit_to_life(search, stretch);
    return NULL;
}

static struct mt_error *no_name(const struct mt_search *search)
{
    const struct mt_trace *trace = search->history.trace;
    const char *name = search->question.name;
    struct mt_buf text = {0};
    mt_buf_printf(&text, "%s: ", trace->name);
    struct mt_suggestion suggestion = {.typed = mt_str_of(name)};
    const char *longer = NULL;
    const char *part = mt_str_starts(suggestion.typed, "H:") ? name + 2 : name;
    for (mt_name_id id = 1; id < search->names.count; id++) {
        if (!search->names.items[id].known)
            continue;
        const char *other = mt_trace_name(trace, id).data;
        mt_suggest(&suggestion, other);
        longer = !longer && strstr(other, part) ? other : longer;
    }
    bool names_track = false;
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        names_track |= mt_name_matches(name, mt_trace_track_name(trace, id).data);
    if (names_track && search->names.count && !search->unmatched_ends)
        mt_buf_printf(&text,
                      "'%s' names a track, and no call; for the slowest call on it, give the name "
                      "'*' and --track",
                      name);
    else if (search->unmatched_ends)
        mt_buf_printf(&text,
                      "the trace has the end of a call of '%s' but not its start; explain "
                      "a stretch with --track, --from and --to",
                      name);
    else if (!search->names.count)
        mt_buf_puts(&text,
                    trace->has_samples
                        ? "it has samples, but no calls to explain; try 'mtrace report'"
                        : "it has no calls; explain a stretch with --track, --from and --to");
    else if (mt_trace_source(trace, 0)->summarized)
        mt_buf_printf(&text,
                      "the capture keeps only its slowest calls, and none of '%s'; record "
                      "with --keep raw",
                      name);
    else if (longer)
        mt_buf_printf(&text, "there is no call of '%s', but there is '%.*s'; try '%s%s*'", name,
                      MT_STR_ARG(mt_utf8_fit(mt_str_of(longer), NAME_WIDTH)),
                      mt_str_starts(mt_str_of(longer), part) ? "" : "*", part);
    else if (suggestion.best)
        mt_buf_printf(&text, "there is no call of '%s'; did you mean '%s'?", name, suggestion.best);
    else
        mt_buf_printf(&text, "there is no call of '%s'; 'mtrace report' lists the names", name);
    return error_from(&text);
}

struct mt_error *mt_subject_no_call(const struct mt_search *search)
{
    const struct mt_trace *trace = search->history.trace;
    const struct mt_why_question *question = &search->question;
    if (!search->matches)
        return no_name(search);
    bool has_track = !question->track;
    for (mt_track_id id = 1; id < trace->tracks.count && !has_track; id++)
        has_track = mt_track_matches(trace, id, question->track) == MT_MATCHES_TRACK;
    if (!has_track)
        return no_track(search);
    int64_t at_ns = mt_time_bound_ns(question->at, trace->begin_ns);
    if (question->at.given && (at_ns < trace->begin_ns || at_ns > trace->end_ns))
        return outside(trace, "--at is");
    struct mt_buf text = {0};
    mt_buf_printf(&text, "%s: '%s' has %s call%s, but none", trace->name, question->name,
                  mt_label_count(search->matches).text, mt_plural(search->matches));
    mt_buf_puts(&text, question->finished ? " with a start and an end" : "");
    if (question->track)
        mt_buf_printf(&text, " on '%s'", question->track);
    if (question->at.given)
        mt_buf_printf(&text, " that is open at %s s", mt_label_seconds(at_ns).text);
    mt_buf_printf(&text, "; leave out %s to explain the slowest",
                  question->at.given ? "--at"
                  : question->track  ? "--track"
                                     : "--finished");
    return error_from(&text);
}
