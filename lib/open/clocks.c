#include "open/clocks.h"

#include "open/formats.h"

static struct mt_source *source_of(const struct mt_inputs_member *member)
{
    return member->opened.source;
}

static bool has(const struct mt_inputs_member *member, enum mt_input_feature feature)
{
    return mt_format_features(member->opened.format) & feature;
}

static bool is_profile(const struct mt_inputs_member *member)
{
    return has(member, MT_HAS_SAMPLES);
}

static bool has_kernel_clock(const struct mt_inputs_member *member)
{
    return member->opened.format->open_records || has(member, MT_HAS_KERNEL_CLOCK);
}

/* Joining takes only records, so it does not suit a format that can hold events too. */
static bool can_be_joined(const struct mt_inputs_member *member)
{
    const struct mt_format *format = member->opened.format;
    return !is_profile(member) && format->open_records && !format->open_either;
}

static struct mt_error *check_member(const struct mt_inputs_member *member)
{
    const struct mt_format *format = member->opened.format;
    const char *name = source_of(member)->name;
    if (format->content != MT_HOLDS_EVENTS)
        return mt_error_new("%s: this is %s, which cannot be joined with other inputs; give the "
                            "trace that it was made from",
                            name, mt_format_title(format));
    if (!has(member, MT_HAS_TIMES))
        return mt_error_new("%s: this is %s, which has no timestamps to put on a timeline; give "
                            "the recording that it was made from",
                            name, mt_format_title(format));
    return NULL;
}

/* A mark is there to align something. If every input has a kernel's clock, each trace among them is
 * therefore of another machine. */
static bool are_all_of_a_kernel(const struct mt_inputs_members *members)
{
    for (size_t i = 0; i < members->list.count; i++)
        if (!has_kernel_clock(members->list.items[i]))
            return false;
    return true;
}

/* Returns the first member that has a kernel's clock, preferring a trace to a profile, and then one
 * that is not moved. */
static struct mt_inputs_member *find_main_kernel(const struct mt_inputs_members *members)
{
    struct mt_inputs_member *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < members->list.count; i++) {
        struct mt_inputs_member *member = members->list.items[i];
        int score = 1 + 2 * !is_profile(member) + !member->offset.given;
        if (has_kernel_clock(member) && score > best_score) {
            best = member;
            best_score = score;
        }
    }
    return best;
}

static bool same_offset(const struct mt_inputs_member *a, const struct mt_inputs_member *b)
{
    return a->offset.given == b->offset.given && a->offset.ns == b->offset.ns;
}

static void place(const struct mt_inputs_members *members, size_t index, bool splits_kernels)
{
    struct mt_inputs_member *member = members->list.items[index];
    member->clock = member;
    for (size_t i = 0; has_kernel_clock(member) && i < index && member->clock == member; i++) {
        struct mt_inputs_member *other = members->list.items[i];
        if (has_kernel_clock(other) && same_offset(member, other) &&
            (!splits_kernels || is_profile(member) || is_profile(other)) &&
            !(splits_kernels && !is_profile(member) && member != find_main_kernel(members)))
            member->clock = other->clock;
    }
    source_of(member)->machine = source_of(member)->id;
    for (size_t i = 0; can_be_joined(member) && i < index && !member->joined_to; i++) {
        struct mt_inputs_member *other = members->list.items[i];
        if (other->clock == member->clock && can_be_joined(other)) {
            member->joined_to = other;
            source_of(member)->machine = source_of(other)->id;
        }
    }
}

/* Lets a trace stand for the clock that it shares with a profile, so that the profile is what moves
 * if their clocks turn out to differ. */
static void prefer_traces(const struct mt_inputs_members *members)
{
    for (size_t i = 0; i < members->list.count; i++) {
        struct mt_inputs_member *member = members->list.items[i];
        const struct mt_inputs_member *first = member->clock;
        for (size_t k = 0; !is_profile(member) && is_profile(first) && k < members->list.count; k++)
            if (members->list.items[k]->clock == first)
                members->list.items[k]->clock = member;
    }
}

/* A profile is of the machine whose trace has its clock, or else of the main one. */
static void find_machine(const struct mt_inputs_members *members, struct mt_inputs_member *profile)
{
    const struct mt_inputs_member *host = find_main_kernel(members);
    for (size_t i = members->list.count; i--;)
        if (members->list.items[i]->clock == profile->clock && !is_profile(members->list.items[i]))
            host = members->list.items[i];
    source_of(profile)->machine = source_of(host)->machine;
}

/* Returns the member whose clock the timeline has: the first without an offset. */
static const struct mt_inputs_member *find_reference(const struct mt_inputs_members *members)
{
    for (size_t i = 0; i < members->list.count; i++)
        if (!members->list.items[i]->offset.given)
            return members->list.items[i]->clock;
    return NULL;
}

static struct mt_error *no_shared_clock(const struct mt_inputs_member *member,
                                        const struct mt_inputs_member *reference)
{
    const char *name = source_of(member)->name;
    return mt_error_new("%s: it shares no clock with %s; add --align MARK, with the name of a span "
                        "or an instant that both have, or --offset %s=TIME, where a TIME of 0 "
                        "keeps its timestamps",
                        name, source_of(reference)->name, name);
}

struct mt_error *mt_clocks_plan(const struct mt_inputs_members *members, const char *mark)
{
    bool splits_kernels = mark && are_all_of_a_kernel(members);
    for (size_t i = 0; i < members->list.count; i++) {
        MT_TRY(check_member(members->list.items[i]));
        place(members, i, splits_kernels);
    }
    prefer_traces(members);
    const struct mt_inputs_member *reference = find_reference(members);
    bool needs_mark = false;
    for (size_t i = 0; i < members->list.count; i++) {
        struct mt_inputs_member *member = members->list.items[i];
        if (is_profile(member) && has_kernel_clock(member))
            find_machine(members, member);
        member->mark = member->offset.given ? NULL : mark;
        if (member->offset.given || member->clock == reference)
            continue;
        needs_mark = true;
        /* Its reader will say what is wrong with an input that nothing has recognized. */
        if (!mark && !member->opened.unrecognized && !reference->opened.unrecognized)
            return no_shared_clock(member, reference);
    }
    if (mark && !needs_mark)
        return mt_error_usage("--align has no input to move, as each has an --offset or shares the "
                              "clock of %s; leave it out, or move a profile with --offset",
                              source_of(reference ? reference : members->list.items[0])->name);
    return NULL;
}

/* Finds the marks among the inputs that have this clock. */
static struct mt_error *find_marks(const struct mt_inputs_members *members,
                                   const struct mt_inputs_member *clock, struct mt_extent *marks)
{
    *marks = (struct mt_extent){0};
    for (size_t i = 0; i < members->list.count; i++) {
        const struct mt_inputs_member *member = members->list.items[i];
        if (member->clock == clock && member->marks.events &&
            (!marks->events || member->marks.begin_ns < marks->begin_ns))
            *marks = member->marks;
    }
    if (marks->events)
        return NULL;
    const char *name = source_of(clock)->name;
    return mt_error_new("%s: it has no span or instant '%s' to align it by; 'mtrace decode %s' "
                        "lists what it has, and --offset needs no mark",
                        name, clock->mark, name);
}

static struct mt_error *align_by_mark(const struct mt_inputs_members *members,
                                      struct mt_inputs_member *member,
                                      const struct mt_inputs_member *reference)
{
    struct mt_extent own;
    struct mt_extent fixed;
    MT_TRY(find_marks(members, reference, &fixed));
    MT_TRY(find_marks(members, member->clock, &own));
    struct mt_source *source = source_of(member);
    source->clock.alignment = MT_BY_MARK;
    if (__builtin_sub_overflow(fixed.begin_ns, own.begin_ns, &source->clock.offset_ns))
        return mt_trace_overflow_error(source->trace);
    if (member->clock != member)
        return NULL;
    const char *other = source_of(reference)->name;
    mt_source_warn(source,
                   "it is moved by %s s, so that its first '%s' meets that of %s; its times are "
                   "estimated",
                   mt_label_seconds(source->clock.offset_ns).text, member->mark, other);
    int64_t apart_ns =
        mt_add_clamped(mt_add_clamped(own.end_ns, source->clock.offset_ns), -fixed.end_ns);
    if (own.events != fixed.events)
        mt_source_warn(source,
                       "it has %s of that mark and %s has %s, so the first ones may not be the "
                       "same event; choose a mark that happens once",
                       mt_label_count(own.events).text, other, mt_label_count(fixed.events).text);
    else if (apart_ns)
        mt_source_warn(
            source, "the last of its %s marks is then %s %s that of %s",
            mt_label_count(own.events).text,
            mt_label_duration(apart_ns < 0 ? -MT_MAX(apart_ns, -INT64_MAX) : apart_ns).text,
            apart_ns < 0 ? "before" : "after", other);
    return NULL;
}

static int64_t reading_of(const struct mt_source *source, const char *clock)
{
    for (size_t i = 0; i < MT_COUNT(source->clock.readings); i++)
        if (source->clock.readings[i].name && strcmp(source->clock.readings[i].name, clock) == 0)
            return source->clock.readings[i].ns;
    return 0;
}

/* Moves the source to the other's clock, if either has read both clocks at one instant. */
static bool convert_clock(struct mt_source *source, const struct mt_source *other)
{
    const struct mt_source *const both[] = {other, source};
    for (size_t i = 0; i < MT_COUNT(both); i++) {
        int64_t from_ns = reading_of(both[i], source->clock.name);
        int64_t to_ns = reading_of(both[i], other->clock.name);
        if (from_ns > 0 && to_ns > 0) {
            source->clock.offset_ns = mt_add_clamped(source->clock.offset_ns, to_ns - from_ns);
            return true;
        }
    }
    return false;
}

/* Files of one kernel have the same clock only if their recorders were told to use the same. */
static struct mt_error *check_kernel_clock(const struct mt_inputs_member *member)
{
    struct mt_source *source = source_of(member);
    const struct mt_source *other = source_of(member->clock);
    const char *own = source->clock.name;
    if (!source->extent.events || !other->extent.events)
        return NULL;
    if (own && other->clock.name && strcmp(own, other->clock.name) != 0) {
        if (!member->joined_to && convert_clock(source, other))
            return NULL;
        if (!member->embedded_in)
            return mt_error_new("%s: its clock is '%s', and that of %s is '%s'; record both with "
                                "one clock, or add --offset %s=TIME",
                                source->name, own, other->name, other->clock.name, source->name);
        source->clock.alignment = MT_BY_OFFSET;
        mt_source_warn(source,
                       "its clock is '%s', and that of %s is '%s', so its place on the "
                       "timeline is estimated",
                       own, other->name, other->clock.name);
    } else if (!member->joined_to && (!own || !other->clock.name)) {
        mt_source_warn(source,
                       "it is taken to have the clock of %s, which the files do not confirm; "
                       "clocks of one kernel can differ by the time that the device has slept%s",
                       other->name, member->embedded_in ? "" : ", and --offset corrects that");
    }
    return NULL;
}

static void warn_if_apart(const struct mt_inputs_members *members,
                          const struct mt_inputs_member *member)
{
    struct mt_source *source = source_of(member);
    struct mt_extent own = mt_extent_moved(member->stored, source->clock.offset_ns);
    const struct mt_inputs_member *nearest = NULL;
    int64_t least_ns = INT64_MAX;
    for (size_t i = 0; i < members->list.count; i++) {
        const struct mt_inputs_member *other = members->list.items[i];
        struct mt_extent its = mt_extent_moved(other->stored, source_of(other)->clock.offset_ns);
        int64_t apart_ns = mt_add_clamped(MT_MAX(own.begin_ns, its.begin_ns),
                                          -MT_MAX(MT_MIN(own.end_ns, its.end_ns), -INT64_MAX));
        if (other != member && its.events && apart_ns <= least_ns) {
            nearest = other;
            least_ns = apart_ns;
        }
    }
    if (own.events && nearest && least_ns > 0)
        mt_source_warn(source,
                       "its time does not overlap that of any other input, and %s is %s away; "
                       "check that they are of the same run, or move one with --offset",
                       source_of(nearest)->name, mt_label_duration(least_ns).text);
}

struct mt_error *mt_clocks_align(const struct mt_inputs_members *members, const char *mark)
{
    const struct mt_inputs_member *reference = find_reference(members);
    for (size_t i = 0; i < members->list.count; i++) {
        struct mt_inputs_member *member = members->list.items[i];
        struct mt_source_clock *clock = &source_of(member)->clock;
        if (member->offset.given) {
            clock->offset_ns = member->offset.ns;
            clock->alignment = MT_BY_OFFSET;
            continue;
        }
        if (member->clock != reference)
            MT_TRY(mark ? align_by_mark(members, member, reference)
                        : no_shared_clock(member, reference));
        if (member->clock != member)
            MT_TRY(check_kernel_clock(member));
    }
    for (size_t i = 1; i < members->list.count; i++)
        warn_if_apart(members, members->list.items[i]);
    return NULL;
}
