#include "import/open.h"

#include "ring/formats.h"

/* Probed in this order. The one without a probe comes last. */
static const struct mt_format *const formats[] = {
    &mt_ring_ram_format, /* before the saves, since RAM can hold what is left of one */
    &mt_ring_binary_format,
    &mt_ring_log_format,
};

const char *mt_input_format_name(size_t index)
{
    return index < MT_COUNT(formats) ? formats[index]->name : NULL;
}

static struct mt_error *find_format(struct mt_input *input, const char *name,
                                    const struct mt_format **format)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 18, &head));
    /* Type 4 is a debugger's core file, which holds RAM. */
    if (!name && mt_str_starts(head, "\177ELF") && !mt_str_starts(mt_str_tail(head, 16), "\4"))
        return mt_error_new(
            "%s: this is an ELF file, not a trace; give it with --elf, beside the trace",
            mt_input_name(input));
    for (size_t i = 0; i < MT_COUNT(formats); i++) {
        *format = formats[i];
        bool matches = !name || strcmp(name, formats[i]->name) == 0;
        if (!name && formats[i]->probe)
            MT_TRY(formats[i]->probe(input, &matches));
        if (matches)
            return NULL;
    }
    return mt_error_usage("there is no input format '%s'; see --help", name ? name : "");
}

/* Adds what every format has in common: the input itself can end too early. */
static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_opened *opened = (struct mt_opened *)reader;
    MT_TRY(opened->format_reader->next(opened->format_reader, event));
    const char *damage = *event ? NULL : mt_input_damage(opened->input);
    if (damage)
        mt_health_count(&opened->trace.health, MT_DAMAGED_INPUTS, 1,
                        "%s; what came before was read. Copy the file again for the rest", damage);
    return NULL;
}

static struct mt_error *scout(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_reader *inner = ((struct mt_opened *)reader)->format_reader;
    return inner->scout(inner, visit, state);
}

struct mt_error *mt_open_trace(struct mt_context *context, const char *path,
                               const struct mt_read_options *options, struct mt_opened *opened)
{
    *opened = (struct mt_opened){0};
    MT_TRY(mt_input_open(context, path, &opened->input));
    mt_trace_init(&opened->trace, context, mt_input_name(opened->input));
    const struct mt_format *format = formats[0];
    MT_TRY(find_format(opened->input, options->format, &format));
    opened->trace.format = format->name;
    MT_TRY(format->open(opened->input, options, &opened->trace, &opened->format_reader));
    opened->reader = (struct mt_reader){next, opened->format_reader->scout ? scout : NULL, NULL};
    return NULL;
}

void mt_close_trace(struct mt_opened *opened)
{
    if (opened->format_reader)
        opened->format_reader->close(opened->format_reader);
    mt_input_close(opened->input);
    mt_trace_deinit(&opened->trace);
}
