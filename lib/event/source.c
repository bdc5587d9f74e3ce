#include "event/source.h"

#include <assert.h>

#include "base/number.h"

enum { MAX_WARNINGS_PER_ITEM = 8 };

void mt_source_warn(struct mt_source *source, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    mt_warnings_add(source->warnings, source->name, format, args);
    va_end(args);
}

void mt_source_count(struct mt_source *source, enum mt_health_item item, int64_t count,
                     const char *format, ...)
{
    if (!count)
        return;
    source->health.counts[item] = mt_add_clamped(source->health.counts[item], count);
    int *warnings = &source->warnings_on[item];
    if (*warnings > MAX_WARNINGS_PER_ITEM || (*warnings)++ == MAX_WARNINGS_PER_ITEM)
        return;
    va_list args;
    va_start(args, format);
    mt_warnings_add(source->warnings, source->name, format, args);
    va_end(args);
}

void mt_source_check_input(struct mt_source *source, const struct mt_input *input)
{
    const char *damage = mt_input_damage(input);
    if (damage && !source->input_checked)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "%s; what came before was read. Copy the file again for the rest", damage);
    source->input_checked = true;
}

void mt_source_warn_totals(struct mt_source *source)
{
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (source->warnings_on[item] > MAX_WARNINGS_PER_ITEM)
            mt_source_warn(source, "%s: %s in all; only the first are listed",
                           mt_health_label(&source->health, item),
                           mt_label_count(source->health.counts[item]).text);
}

struct mt_error *mt_source_add_facts(struct mt_source *source, const struct mt_facts_type *type)
{
    assert(!source->facts_type || source->facts_type == type);
    if (!source->facts)
        source->facts = calloc(1, type->size);
    if (!source->facts)
        return mt_error_no_memory();
    source->facts_type = type;
    return NULL;
}

void mt_source_narrow(struct mt_source *source, int64_t kept, int64_t seen)
{
    if (source->facts_type && source->facts_type->narrow)
        source->facts_type->narrow(source->facts, kept, seen);
}

struct mt_extent mt_extent_moved(struct mt_extent extent, int64_t offset_ns)
{
    return (struct mt_extent){extent.events, mt_add_clamped(extent.begin_ns, offset_ns),
                              mt_add_clamped(extent.end_ns, offset_ns)};
}

const char *mt_alignment_name(enum mt_alignment alignment)
{
    static const char *const names[] = {"clock", "offset", "mark"};
    return names[alignment];
}

void mt_source_destroy(struct mt_source *source)
{
    if (source->facts_type)
        source->facts_type->release(source->facts);
    free(source->facts);
    free(source);
}
