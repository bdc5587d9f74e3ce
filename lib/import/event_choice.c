#include "import/event_choice.h"

#include "base/number.h"
#include "event/sampling.h"
#include "import/event_name.h"

enum { MAX_LISTED = 8 };

static const struct mt_option option_table[] = {
    {"event", "NAME", mt_option_text, 0,
     "use the samples of this event, such as cycles (default: the profile's first)", NULL, 0},
    {0},
};

const struct mt_option_group mt_event_choice_option_group = {"Sampled profiles", option_table,
                                                             sizeof(const char *)};

void mt_event_choice_init(struct mt_event_choice *choice, const struct mt_read_options *options,
                          struct mt_source *source)
{
    *choice = (struct mt_event_choice){.source = source};
    mt_option_values_get(&options->of_formats, &mt_event_choice_option_group,
                         (void *)&choice->wanted);
}

bool mt_event_choice_wants(const struct mt_event_choice *choice, struct mt_str spelling)
{
    if (!choice->wanted)
        return false;
    struct mt_event_name wanted = mt_event_name_parse(mt_str_of(choice->wanted));
    struct mt_event_name name = mt_event_name_parse(spelling);
    return mt_event_name_matches(&wanted, &name);
}

/* The empty spelling has the id 0, so a variant's number is one more than the id. */
static struct mt_str spelling_of(const struct mt_event_choice *choice, uint32_t number)
{
    return mt_intern_text(&choice->spellings, number - 1);
}

/* Returns a hash of all but the kind of core and the precision, which may depend on it. */
static uint64_t hash_event(const struct mt_event_name *name)
{
    uint64_t hash = mt_hash_mix(mt_hash_text(name->counted)) ^ mt_hash_text(name->settings);
    for (size_t i = 0; i < name->modifiers.size; i++)
        if (name->modifiers.data[i] != 'p' && name->modifiers.data[i] != 'P')
            hash += mt_hash_mix((unsigned char)name->modifiers.data[i]);
    return hash;
}

/* Finds the event that a new variant belongs to. Two spellings on one kind of core have sampled the
 * same work side by side, so they are two events. */
static struct mt_error *find_event(struct mt_event_choice *choice, uint32_t number)
{
    struct mt_str spelling = spelling_of(choice, number);
    struct mt_event_name name = mt_event_name_parse(spelling);
    uint32_t event = number;
    if (name.core.size && !mt_event_choice_is_exact(choice, spelling)) {
        uint64_t key = mt_hash_mix(hash_event(&name)) + mt_event_choice_wants(choice, spelling);
        uint64_t core = mt_hash_mix(key) ^ mt_hash_text(name.core);
        if (!mt_map_get(&choice->first_variant, key))
            MT_TRY(mt_map_put(&choice->first_variant, key, number));
        if (!mt_map_get(&choice->cores, core))
            event = mt_map_get(&choice->first_variant, key);
        MT_TRY(mt_map_put(&choice->cores, core, 1));
    }
    if (choice->chosen && !choice->wanted) {
        struct mt_event_name first = mt_event_name_parse(spelling_of(choice, choice->chosen));
        choice->variants.items[number].resembles = mt_str_equal(name.counted, first.counted) &&
                                                   mt_str_equal(name.settings, first.settings);
    }
    choice->variants.items[number].first_place = choice->places;
    choice->variants.items[number].event = event;
    choice->variants.items[event].has_others |= event != number;
    return event == number ? mt_map_count_up(&choice->events_counting, mt_hash_text(name.counted))
                           : NULL;
}

struct mt_error *mt_event_choice_count(struct mt_event_choice *choice, struct mt_str spelling,
                                       int64_t samples, int64_t weight, bool *chosen)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&choice->spellings, spelling, &number));
    number++;
    MT_TRY(MT_VEC_COVER(&choice->variants, number));
    struct mt_event_variant *variant = &choice->variants.items[number];
    if (!variant->event) {
        MT_TRY(find_event(choice, number));
        if (choice->chosen ? mt_event_choice_is_exact(choice, spelling)
                           : !choice->wanted || mt_event_choice_wants(choice, spelling))
            choice->chosen = variant->event;
    }
    variant->samples += samples;
    variant->weight = mt_add_clamped(variant->weight, weight);
    choice->variants.items[variant->event].last_place = choice->places++;
    choice->latest = number;
    *chosen = mt_event_choice_has(choice, number);
    return NULL;
}

void mt_event_choice_share(struct mt_event_choice *choice, int64_t weight)
{
    choice->shared_samples++;
    choice->shared_weight = mt_add_clamped(choice->shared_weight, weight);
}

void mt_event_choice_join_consecutive(struct mt_event_choice *choice)
{
    for (uint32_t number = 1; number < choice->variants.count; number++) {
        struct mt_event_variant *variant = &choice->variants.items[number];
        struct mt_event_variant *chosen = &choice->variants.items[choice->chosen];
        if (variant->event != number) {
            variant->event = choice->variants.items[variant->event].event;
        } else if (variant->resembles && variant->first_place > chosen->last_place) {
            variant->event = choice->chosen;
            chosen->last_place = variant->last_place;
            chosen->has_others = true;
            mt_map_count_down(
                &choice->events_counting,
                mt_hash_text(mt_event_name_parse(spelling_of(choice, number)).counted));
        }
    }
}

/* An event is named after what it counts, unless the profile or the user needs more to tell it from
 * another. */
static struct mt_error *name_event(const struct mt_event_choice *choice, uint32_t event,
                                   mt_name_id *id)
{
    struct mt_trace *trace = choice->source->trace;
    struct mt_str spelling = spelling_of(choice, event);
    struct mt_event_name name = mt_event_name_parse(spelling);
    struct mt_str asked = mt_str_of(choice->wanted ? choice->wanted : "");
    struct mt_event_name wanted = mt_event_name_parse(asked);
    if (event == choice->chosen &&
        (wanted.core.size || wanted.settings.size || wanted.modifiers.size))
        return mt_trace_intern(trace, asked, id);
    if (mt_map_get(&choice->events_counting, mt_hash_text(name.counted)) == 1)
        return mt_trace_intern(trace, name.counted, id);
    if (!choice->variants.items[event].has_others)
        return mt_trace_intern(trace, spelling, id);
    struct mt_buf text = {0};
    mt_buf_add(&text, name.counted);
    if (name.settings.size)
        mt_buf_printf(&text, "/%.*s/", MT_STR_ARG(name.settings));
    else if (name.modifiers.size)
        mt_buf_char(&text, ':');
    mt_buf_add(&text, name.modifiers);
    struct mt_error *error =
        mt_error_first(mt_buf_error(&text), mt_trace_intern(trace, mt_buf_str(&text), id));
    mt_buf_deinit(&text);
    return error;
}

/* Appends the spellings of the variants that are chosen, or of those that are not, and returns how
 * many there are. */
static size_t list_variants(const struct mt_event_choice *choice, bool chosen, struct mt_buf *list)
{
    size_t count = 0;
    for (uint32_t number = 1; number < choice->variants.count; number++) {
        if (!spelling_of(choice, number).size || mt_event_choice_has(choice, number) != chosen ||
            count++ > MAX_LISTED)
            continue;
        mt_buf_puts(list, count > 1 ? ", " : "");
        if (count > MAX_LISTED)
            mt_buf_puts(list, "and more");
        else
            mt_buf_printf(list, "'%s'", spelling_of(choice, number).data);
    }
    return count;
}

static struct mt_error *explain_no_match(const struct mt_event_choice *choice)
{
    struct mt_buf list = {0};
    struct mt_error *error =
        list_variants(choice, false, &list)
            ? mt_error_new("%s: no sample is of the event '%s'; give --event one of %s",
                           choice->source->name, choice->wanted, mt_buf_c_str(&list))
            : mt_error_new("%s: no sample names its event, so none is of '%s'; leave out --event",
                           choice->source->name, choice->wanted);
    mt_buf_deinit(&list);
    return error;
}

static void warn_about_variants(const struct mt_event_choice *choice)
{
    struct mt_buf list = {0};
    if (list_variants(choice, true, &list) > 1)
        mt_source_warn(
            choice->source, "%s are added up as '%s'; --event chooses one of them",
            mt_buf_c_str(&list),
            mt_trace_name(choice->source->trace, choice->source->trace->sampling.event).data);
    mt_buf_deinit(&list);
}

static const char *label_of(const struct mt_event_choice *choice, mt_name_id event)
{
    return event ? mt_trace_name(choice->source->trace, event).data : "[unnamed]";
}

struct mt_error *mt_event_choice_finish(struct mt_event_choice *choice)
{
    struct mt_source *source = choice->source;
    struct mt_sampling *sampling = &source->trace->sampling;
    if (choice->wanted && !choice->chosen)
        return explain_no_match(choice);
    if (choice->chosen)
        MT_TRY(name_event(choice, choice->chosen, &sampling->event));
    warn_about_variants(choice);
    for (uint32_t number = 1; number < choice->variants.count; number++) {
        const struct mt_event_variant *variant = &choice->variants.items[number];
        if (!variant->samples)
            continue;
        mt_name_id event;
        MT_TRY(name_event(choice, variant->event, &event));
        MT_TRY(mt_sampling_add(source->trace, mt_trace_name(source->trace, event), variant->samples,
                               variant->weight));
        if (variant->event == choice->chosen)
            continue;
        if (!choice->wanted)
            mt_source_count(source, MT_UNKNOWN_EVENTS, variant->samples,
                            "only the first event type, '%s', counts; left out: %s of '%s'. "
                            "--event chooses another",
                            label_of(choice, sampling->event),
                            mt_label_count(variant->samples).text, label_of(choice, event));
        else if (mt_event_choice_wants(choice, spelling_of(choice, number)) &&
                 !mt_event_choice_is_exact(choice, spelling_of(choice, choice->chosen)))
            mt_source_warn(source,
                           "--event '%s' takes '%s', and leaves out '%s', which it matches too",
                           choice->wanted, spelling_of(choice, choice->chosen).data,
                           spelling_of(choice, number).data);
    }
    for (size_t i = 0; i < sampling->events.count; i++)
        MT_TRY(mt_sampling_add(source->trace,
                               mt_trace_name(source->trace, sampling->events.items[i].name),
                               choice->shared_samples, choice->shared_weight));
    if (choice->shared_samples && sampling->events.count > 1)
        mt_source_warn(source, "the events divide the time on the CPU among them, so its share is "
                               "too low; record --offcpu with one event");
    return NULL;
}

void mt_event_choice_deinit(struct mt_event_choice *choice)
{
    mt_intern_deinit(&choice->spellings);
    MT_VEC_FREE(&choice->variants);
    mt_map_deinit(&choice->first_variant);
    mt_map_deinit(&choice->cores);
    mt_map_deinit(&choice->events_counting);
}
