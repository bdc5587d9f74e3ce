#include "sql/source_tables.h"

#ifdef MT_HAVE_SQLITE

/* A single input's path is left out, so that a file and a pipe give the same database. */
struct mt_error *mt_sql_fill_sources(struct mt_sql_filler *self)
{
    for (mt_source_id id = 0; id < self->trace->sources.count; id++) {
        const struct mt_source *source = mt_trace_source(self->trace, id);
        struct mt_extent extent = mt_source_extent(source);
        mt_put_int(self, id);
        if (self->trace->sources.count > 1)
            mt_put_text(self, mt_str_of(source->name));
        else
            mt_put_null(self);
        mt_put_word(self, source->format);
        mt_put_int(self, source->machine);
        mt_put_word(self, mt_alignment_name(source->clock.alignment));
        mt_put_int(self, source->clock.offset_ns);
        mt_put_int_if(self, extent.events, extent.begin_ns);
        mt_put_int_if(self, extent.events, extent.end_ns);
        mt_put_int(self, extent.events);
        mt_put_word(self, mt_quality_name(mt_source_quality(source)));
        mt_put_word(self, mt_elf_check_name(source->health.elf));
        MT_TRY(mt_end_row(self));
    }
    return NULL;
}

struct mt_error *mt_sql_fill_source_health(struct mt_sql_filler *self)
{
    for (mt_source_id id = 0; id < self->trace->sources.count; id++) {
        const struct mt_health *health = &mt_trace_source(self->trace, id)->health;
        for (int item = 0; item < MT_HEALTH_ITEMS; item++) {
            if (!health->counts[item])
                continue;
            mt_put_int(self, id);
            mt_put_word(self, mt_health_row(item)->key);
            mt_put_int(self, health->counts[item]);
            MT_TRY(mt_end_row(self));
        }
    }
    return NULL;
}

#endif
