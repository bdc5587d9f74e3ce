/* The step that selects by track, name and depth. */
#include <inttypes.h>

#include "event/select.h"
#include "event/track_labels.h"

enum { NAME_KNOWN = 1, EXCLUDED = 2, FOCUS = 4, BY_SUBNAME = 8, KEPT = 16 };

/* Sets *matches if any pattern matches the text, and records each such pattern as used. */
static struct mt_error *match(struct mt_select_shape *select, struct mt_text_list patterns,
                              const char *text, bool *matches)
{
    for (size_t i = 0; i < patterns.count; i++) {
        uint32_t number;
        size_t count = mt_names_match_at(patterns, i, text);
        *matches |= count > 0;
        if (count)
            MT_TRY(mt_intern_add(&select->used, mt_names_joined(patterns, i, count), &number));
    }
    return NULL;
}

static struct mt_error *lists_of(struct mt_select_shape *select, mt_name_id name, unsigned *lists)
{
    MT_TRY(MT_VEC_COVER(&select->names, name));
    *lists = select->names.items[name];
    if (*lists)
        return NULL;
    const struct mt_selection *selection = select->step.selection;
    const char *text = mt_trace_name(select->step.trace, name).data;
    bool on[3] = {false};
    MT_TRY(match(select, selection->excluded, text, &on[0]));
    MT_TRY(match(select, selection->focus, text, &on[1]));
    MT_TRY(match(select, selection->by_subname, text, &on[2]));
    *lists = NAME_KNOWN | (on[0] ? EXCLUDED : 0) | (on[1] ? FOCUS : 0) | (on[2] ? BY_SUBNAME : 0);
    select->names.items[name] = (uint8_t)*lists;
    return NULL;
}

static struct mt_error *match_track(struct mt_select_shape *select, mt_track_id id, bool *matches)
{
    struct mt_track_labels labels;
    mt_track_labels(select->step.trace, id, &labels);
    for (size_t i = 0; i < labels.count; i++)
        MT_TRY(match(select, select->step.selection->tracks, labels.texts[i], matches));
    return NULL;
}

static struct mt_error *is_wanted(struct mt_select_shape *select, mt_track_id id, bool *wanted)
{
    MT_TRY(MT_VEC_COVER(&select->tracks, id));
    *wanted = !id || !select->step.selection->tracks.count ||
              select->tracks.items[id].choice == MT_WANTED;
    if (*wanted || select->tracks.items[id].choice == MT_UNWANTED)
        return NULL;
    MT_TRY(match_track(select, id, wanted));
    select->tracks.items[id].choice = *wanted ? MT_WANTED : MT_UNWANTED;
    return NULL;
}

/* Counts a call as open on its track. Returns `lists`, with KEPT added if the call is kept. */
static unsigned enter(const struct mt_selection *selection, struct mt_shape_track *track,
                      unsigned lists)
{
    track->focused += (lists & FOCUS) != 0;
    bool kept = !(lists & EXCLUDED) && (!selection->focus.count || track->focused) &&
                (!selection->depth || track->kept < selection->depth);
    track->kept += kept;
    return lists | (kept ? KEPT : 0);
}

static struct mt_error *begin(struct mt_select_shape *select, struct mt_event *event, bool *kept)
{
    unsigned lists = 0;
    MT_TRY(lists_of(select, event->name, &lists));
    /* The runs of an interrupt have the name of its track, and answer to its other name too. */
    const struct mt_track *own = mt_trace_track(select->step.trace, event->track);
    unsigned alias_lists = 0;
    if (own->kind == MT_TRACK_INTERRUPT && own->name == event->name && own->final_name)
        MT_TRY(lists_of(select, own->final_name, &alias_lists));
    lists |= alias_lists;
    struct mt_shape_track *track = &select->tracks.items[event->track];
    lists = enter(select->step.selection, track, lists);
    *kept = lists & KEPT;
    MT_TRY(MT_VEC_PUSH(&track->open, (uint8_t)lists));
    mt_name_id subname = 0;
    if (lists & BY_SUBNAME)
        MT_TRY(mt_trace_subname(select->step.trace, event, event->name, &subname));
    event->name = subname ? subname : event->name;
    return NULL;
}

static bool end(struct mt_shape_track *track)
{
    unsigned lists = track->open.items[--track->open.count];
    track->focused -= (lists & FOCUS) != 0;
    track->kept -= (lists & KEPT) != 0;
    return lists & KEPT;
}

static bool is_in_kept_span(const struct mt_shape_track *track)
{
    return track->open.count && *MT_VEC_LAST(&track->open) & KEPT;
}

static struct mt_error *sample(struct mt_select_shape *select, struct mt_event *event, bool *kept)
{
    struct mt_shape_track stack = {0};
    select->frames.count = 0;
    for (uint32_t i = 0; i < event->frame_count; i++) {
        unsigned lists = 0;
        MT_TRY(lists_of(select, event->frames[i], &lists));
        if (enter(select->step.selection, &stack, lists) & KEPT)
            MT_TRY(MT_VEC_PUSH(&select->frames, event->frames[i]));
    }
    *kept = select->frames.count || (!event->frame_count && !select->step.selection->focus.count);
    if (!*kept && event->weight && (!select->step.selection->focus.count || stack.focused))
        mt_trace_warn(
            select->step.trace,
            "--exclude leaves no frame of some stacks, so their weight is left out of the total");
    event->frames = select->frames.items;
    event->frame_count = (uint32_t)select->frames.count;
    return NULL;
}

static struct mt_error *point(struct mt_select_shape *select, const struct mt_event *event,
                              bool *kept)
{
    unsigned lists = 0;
    MT_TRY(lists_of(select, event->name, &lists));
    const struct mt_shape_track *track = &select->tracks.items[event->track];
    *kept = !(lists & EXCLUDED) && (!select->step.selection->focus.count || track->focused ||
                                    event->kind == MT_EVENT_COUNTER);
    if (*kept && event->kind == MT_EVENT_FLOW)
        return is_wanted(select, event->from_track, kept);
    return NULL;
}

struct mt_error *mt_select_shape_event(void *state, const struct mt_event *lent)
{
    struct mt_select_shape *select = state;
    struct mt_event event = *lent;
    bool kept = true;
    if (event.kind == MT_EVENT_SWITCH) { /* CPU times need every switch */
        MT_TRY(is_wanted(select, event.thread, &kept));
        event.thread = kept ? event.thread : 0;
        return select->step.emit(select->step.emit_state, &event);
    }
    /* A thread that is kept can wait for any object, and any thread can free its blocks. */
    if (event.kind == MT_EVENT_FREE ||
        (event.track && mt_trace_track(select->step.trace, event.track)->kind == MT_TRACK_OBJECT))
        return select->step.emit(select->step.emit_state, &event);
    if (event.kind != MT_EVENT_GAP || mt_trace_gap_is_in_calls(select->step.trace, &event))
        MT_TRY(is_wanted(select, event.track, &kept));
    if (!kept)
        return NULL;
    if (event.kind == MT_EVENT_BEGIN)
        MT_TRY(begin(select, &event, &kept));
    else if (event.kind == MT_EVENT_END && !(event.flags & MT_EVENT_UNMATCHED))
        kept = end(&select->tracks.items[event.track]);
    else if (event.kind == MT_EVENT_SAMPLE)
        MT_TRY(sample(select, &event, &kept));
    else if (event.kind == MT_EVENT_INSTANT || event.kind == MT_EVENT_COUNTER ||
             event.kind == MT_EVENT_FLOW)
        MT_TRY(point(select, &event, &kept));
    else if (event.kind == MT_EVENT_DEPENDENCY)
        kept = is_in_kept_span(&select->tracks.items[event.track]);
    return kept ? select->step.emit(select->step.emit_state, &event) : NULL;
}

/* Tells whether the item is the name of one span, such as "operator*", and as a glob matches
 * another. */
static bool is_name_and_glob(const struct mt_select_shape *select, struct mt_str item)
{
    const struct mt_trace *trace = select->step.trace;
    mt_name_id own = strpbrk(item.data, "*?") ? mt_intern_find(&trace->names, item) : 0;
    if (!own || own >= select->names.count || !select->names.items[own])
        return false;
    for (mt_name_id name = 1; name < select->names.count; name++)
        if (name != own && select->names.items[name] &&
            mt_name_matches(item.data, mt_trace_name(trace, name).data))
            return true;
    return false;
}

static void warn_about_list(const struct mt_select_shape *select, const char *option,
                            struct mt_text_list list)
{
    const struct mt_selection *selection = select->step.selection;
    bool by_time = selection->from.given || selection->to.given || selection->min_time.given;
    for (size_t first = 0, count = 1; first < list.count; first += count) {
        count = mt_selection_items_of_name(list, first, &select->used);
        for (size_t at = first; at < first + count; at++) {
            struct mt_str item = mt_str_of(list.items[at]);
            bool used = mt_intern_find(&select->used, item);
            if (is_name_and_glob(select, item))
                mt_trace_warn(select->step.trace,
                              "--%s '%s' matches that name, and others as a glob; write [*] or [?] "
                              "for a sign that is part of a name",
                              option, item.data);
            if (count > 1 && used)
                mt_trace_warn(select->step.trace,
                              "--%s '%.*s' matches that name, and also '%s' as an item of a list; "
                              "write \\, for a comma that is part of a name",
                              option, MT_STR_ARG(mt_names_joined(list, first, count)),
                              list.items[at]);
            else if (count == 1 && !used)
                mt_trace_warn(
                    select->step.trace, "--%s '%s' matches nothing%s", option, list.items[at],
                    by_time ? " among the calls that --from, --to and --min-time keep" : "");
        }
    }
}

struct mt_error *mt_select_shape_finish(struct mt_select_shape *select)
{
    for (mt_track_id id = 1; id < select->tracks.count; id++) {
        bool late = false;
        if (select->tracks.items[id].choice == MT_UNWANTED)
            MT_TRY(match_track(select, id, &late));
        if (late)
            mt_trace_warn(select->step.trace,
                          "--track left out '%s', whose name or process came after its first "
                          "event; add its number, %" PRId64,
                          mt_trace_track_name(select->step.trace, id).data,
                          mt_trace_track(select->step.trace, id)->id);
    }
    const struct mt_selection *selection = select->step.selection;
    warn_about_list(select, "track", selection->tracks);
    warn_about_list(select, "exclude", selection->excluded);
    warn_about_list(select, "focus", selection->focus);
    warn_about_list(select, "show-subnames", selection->by_subname);
    return NULL;
}

void mt_select_shape_deinit(struct mt_select_shape *select)
{
    for (size_t i = 0; i < select->tracks.count; i++)
        MT_VEC_FREE(&select->tracks.items[i].open);
    MT_VEC_FREE(&select->tracks);
    MT_VEC_FREE(&select->names);
    MT_VEC_FREE(&select->frames);
    mt_intern_deinit(&select->used);
}
