#include "registry/registry.h"

#include <assert.h>

#include "base/intern.h"
#include "io/embedded.h"
#include "registry/compile.h"
#include "registry/files.h"
#include "registry/key_value.h"
#include "registry/keys.h"
#include "registry/match.h"
#include "registry/pick.h"
#include "registry/render.h"

enum {
    MAX_WARNINGS = 5,
    MAX_CANDIDATES = 16, /* how many formats of one ID, or of one name and rank, are tried */
};

struct mt_event_format {
    struct mt_block block;
    enum mt_format_rank rank;
    bool has_linux_header; /* flags, preempt_count and pid follow the ID as they do in Linux */
    struct mt_event_format *next_of_id;
    struct mt_event_format *next_of_name;
    struct mt_program *program; /* NULL until the format is first used */
};

struct mt_registry {
    struct mt_context *context;
    struct mt_arena arena;
    MT_VEC(struct mt_event_format *) by_id;
    struct mt_intern names;
    MT_VEC(struct mt_event_format *) by_name; /* by the name's number */
    unsigned word_size;
    enum mt_format_rank word_size_rank;
    size_t block_count;
    int warnings;
    struct mt_buf picked; /* the texts that the last pick computed */
    struct mt_environment env;
};

struct mt_error *mt_registry_create(struct mt_context *context, struct mt_registry **out)
{
    assert(context);
    *out = NULL;
    struct mt_registry *registry = calloc(1, sizeof *registry);
    if (!registry)
        return mt_error_no_memory();
    registry->context = context;
    registry->env.cpu = -1;
    struct mt_error *error = mt_registry_add_formats(registry, mt_embedded("profiles/event-texts"),
                                                     "the default profile", MT_RANK_BUILT_IN);
    if (error)
        mt_registry_destroy(registry);
    else
        *out = registry;
    return error;
}

void mt_registry_destroy(struct mt_registry *registry)
{
    if (!registry)
        return;
    mt_arena_deinit(&registry->arena);
    MT_VEC_FREE(&registry->by_id);
    mt_intern_deinit(&registry->names);
    MT_VEC_FREE(&registry->by_name);
    mt_tables_deinit(&registry->env.tables);
    mt_buf_deinit(&registry->env.work);
    mt_buf_deinit(&registry->picked);
    free(registry);
}

static void warn(struct mt_registry *registry, const char *origin, const struct mt_block *block,
                 const char *what, const char *why)
{
    if (registry->warnings > MAX_WARNINGS)
        return;
    if (registry->warnings++ == MAX_WARNINGS)
        mt_warn(registry->context, "%s: more format blocks have problems, which are not listed",
                origin);
    else
        mt_warn(registry->context,
                "%s: line %zu of the formats: '%.*s' %s: %s; give a correct block with "
                "--formats",
                origin, block->line, MT_STR_ARG(mt_str_head(block->name, 80)), what, why);
}

/* If two formats have the same ID and rank, the later is tried first, as in OpenHarmony's
 * converter. */
static struct mt_error *index_by_id(struct mt_registry *registry, struct mt_event_format *format,
                                    const char *origin)
{
    MT_TRY(MT_VEC_COVER(&registry->by_id, format->block.id));
    struct mt_event_format **first = &registry->by_id.items[format->block.id];
    if (*first && (*first)->rank > format->rank)
        return NULL;
    if (*first && (*first)->rank == format->rank) {
        format->next_of_id = *first;
        if (!mt_str_equal((*first)->block.name, format->block.name))
            warn(registry, origin, &format->block, "may be mistaken for another event",
                 "an earlier block has the same ID");
    }
    *first = format;
    return NULL;
}

/* Higher ranks are tried first. Formats of the same rank are tried in the order they were added. */
static struct mt_error *index_by_name(struct mt_registry *registry, struct mt_event_format *format)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&registry->names, format->block.shown_name, &number));
    MT_TRY(MT_VEC_COVER(&registry->by_name, number));
    struct mt_event_format **link = &registry->by_name.items[number];
    for (size_t candidates = 0; *link && (*link)->rank >= format->rank;
         link = &(*link)->next_of_name)
        if ((*link)->rank == format->rank && ++candidates == MAX_CANDIDATES)
            return NULL;
    format->next_of_name = *link;
    *link = format;
    return NULL;
}

static bool lies_at(const struct mt_member *member, uint32_t offset, uint32_t size)
{
    return member->offset == offset && member->size == size;
}

static struct mt_error *add_format(struct mt_registry *registry, const struct mt_block *block,
                                   const char *origin, enum mt_format_rank rank)
{
    if (block->problem) {
        warn(registry, origin, block, "is left out", block->problem);
        return NULL;
    }
    struct mt_event_format *format = mt_arena_alloc(&registry->arena, sizeof *format);
    if (!format)
        return mt_error_no_memory();
    *format = (struct mt_event_format){.block = *block, .rank = rank};
    registry->block_count++;
    format->has_linux_header = lies_at(&block->flags, 2, 1) &&
                               lies_at(&block->preempt_count, 3, 1) && lies_at(&block->pid, 4, 4);
    /* The capture's own formats are the best evidence of its kernel's word size. */
    if (block->word_size &&
        (!registry->word_size || (rank == MT_RANK_CAPTURE && registry->word_size_rank != rank))) {
        registry->word_size = block->word_size;
        registry->word_size_rank = rank;
    }
    if (block->id >= 0)
        MT_TRY(index_by_id(registry, format, origin));
    return index_by_name(registry, format);
}

struct mt_error *mt_registry_add_formats(struct mt_registry *registry, struct mt_str text,
                                         const char *origin, enum mt_format_rank rank)
{
    assert(origin);
    assert(rank <= MT_RANK_USER);
    struct mt_block_reader reader = {.rest = {mt_arena_copy(&registry->arena, text), text.size}};
    if (!reader.rest.data)
        return mt_error_no_memory();
    for (;;) {
        struct mt_block block;
        MT_TRY(mt_block_next(&reader, &registry->arena, &block));
        if (!block.line)
            return NULL;
        MT_TRY(add_format(registry, &block, origin, rank));
    }
}

static struct mt_error *add_file(void *registry, const char *path, struct mt_str text)
{
    return mt_registry_add_formats(registry, text, path, MT_RANK_USER);
}

struct mt_error *mt_registry_add_path(struct mt_registry *registry, const char *path)
{
    assert(path);
    size_t before = registry->block_count;
    MT_TRY(
        mt_format_files_visit(registry->context, path, MT_FORMAT_TEXT_LIMIT, add_file, registry));
    if (registry->block_count == before)
        return mt_error_new("%s: no format block found; give a file of blocks that each start with "
                            "'name:', or a copy of /sys/kernel/tracing/events",
                            path);
    return NULL;
}

struct mt_error *mt_registry_add_table(struct mt_registry *registry, enum mt_registry_table table,
                                       struct mt_str text)
{
    struct mt_tables *tables = &registry->env.tables;
    if (table == MT_TABLE_CMDLINES)
        return mt_tables_add_cmdlines(tables, text);
    if (table == MT_TABLE_KALLSYMS)
        return mt_tables_add_kallsyms(tables, text);
    assert(table == MT_TABLE_PRINTK_FORMATS);
    return mt_tables_add_printk_formats(tables, text);
}

struct mt_error *mt_registry_borrow_tables(struct mt_registry *registry,
                                           const struct mt_registry *other)
{
    return mt_tables_borrow(&registry->env.tables, &other->env.tables);
}

struct mt_str mt_registry_task_name(const struct mt_registry *registry, int64_t pid)
{
    return mt_tables_task(&registry->env.tables, pid);
}

unsigned mt_registry_word_size(const struct mt_registry *registry)
{
    return registry->word_size;
}

void mt_registry_set_cpu(struct mt_registry *registry, int cpu)
{
    registry->env.cpu = cpu;
}

static struct mt_error *compile(struct mt_registry *registry, struct mt_event_format *format)
{
    if (format->program)
        return NULL;
    unsigned word_size = format->block.word_size ? format->block.word_size : registry->word_size;
    return mt_program_compile(&format->block, word_size ? word_size : 8, &registry->arena,
                              &format->program);
}

struct mt_error *mt_registry_find(struct mt_registry *registry, struct mt_str payload,
                                  const struct mt_event_format **format)
{
    *format = NULL;
    struct mt_cursor cursor = mt_cursor_at(payload, 0);
    size_t id = mt_cursor_u16(&cursor);
    struct mt_event_format *found = id < registry->by_id.count ? registry->by_id.items[id] : NULL;
    if (cursor.failed || !found)
        return NULL;
    /* If several formats have this ID, take the first whose fields fit in the event. */
    struct mt_event_format *candidate = found;
    for (size_t i = 0; candidate && candidate->block.fixed_size > payload.size; i++)
        candidate = i < MAX_CANDIDATES ? candidate->next_of_id : NULL;
    found = candidate ? candidate : found;
    MT_TRY(compile(registry, found));
    *format = found;
    return NULL;
}

struct mt_str mt_event_format_name(const struct mt_event_format *format)
{
    return format->block.shown_name;
}

bool mt_event_format_fits(const struct mt_event_format *format, struct mt_str payload)
{
    return mt_block_fits(&format->block, payload);
}

static uint64_t read_common(const struct mt_member *member, struct mt_str payload, bool is_signed)
{
    uint64_t bits;
    struct mt_ctype type = {.size = (uint8_t)member->size, .is_signed = is_signed};
    return mt_integer_read(payload, member->offset, type, &bits) ? bits : 0;
}

struct mt_common_fields mt_event_format_common(const struct mt_event_format *format,
                                               struct mt_str payload)
{
    if (format->has_linux_header && payload.size >= 8) {
        struct mt_cursor head = {.rest = {payload.data + 2, 6}};
        struct mt_common_fields common;
        common.flags = mt_cursor_u8(&head);
        common.preempt_count = mt_cursor_u8(&head);
        common.pid = mt_sign_extend(mt_cursor_u32(&head), 32);
        return common;
    }
    return (struct mt_common_fields){
        .pid = (int64_t)read_common(&format->block.pid, payload, format->block.pid.size >= 4),
        .flags = (unsigned)read_common(&format->block.flags, payload, false),
        .preempt_count = (unsigned)read_common(&format->block.preempt_count, payload, false),
    };
}

struct mt_error *mt_registry_render(struct mt_registry *registry,
                                    const struct mt_event_format *format, struct mt_str payload,
                                    struct mt_buf *content, struct mt_fields *fields)
{
    assert(format && format->program);
    if (fields)
        mt_fields_clear(fields);
    registry->env.payload = payload;
    return mt_program_render(format->program, &registry->env, content, fields);
}

/* The result of matching a text with the first format of its name that fits. */
struct match {
    struct mt_program *program; /* NULL if none does */
    struct mt_str rest;
    struct mt_extent extents[MT_MAX_STEPS];
};

static struct mt_error *match_text(struct mt_registry *registry, struct mt_str name,
                                   struct mt_str content, struct match *match)
{
    uint32_t number = mt_intern_find(&registry->names, name);
    struct mt_event_format *format = number ? registry->by_name.items[number] : NULL;
    for (match->program = NULL; format && !match->program; format = format->next_of_name) {
        MT_TRY(compile(registry, format));
        if (mt_program_match(format->program, content, match->extents, &match->rest))
            match->program = format->program;
    }
    return NULL;
}

struct mt_error *mt_registry_parse(struct mt_registry *registry, struct mt_str name,
                                   struct mt_str content, struct mt_fields *fields)
{
    struct match match;
    mt_fields_clear(fields);
    MT_TRY(match_text(registry, name, content, &match));
    fields->guessed = !match.program;
    if (match.program)
        MT_TRY(mt_program_fields(match.program, content, match.extents, fields));
    return mt_key_value_read(match.program ? match.rest : content, fields);
}

static struct mt_error *prepare_pick(struct mt_registry *registry, struct mt_program *program,
                                     const struct mt_pick *pick)
{
    if (!program->accessors)
        program->accessors = mt_arena_alloc(&registry->arena, sizeof *program->accessors);
    if (!program->accessors)
        return mt_error_no_memory();
    if (program->accessors->pick != pick)
        mt_accessors_compile(program->accessors, program, pick);
    return NULL;
}

struct mt_error *mt_registry_pick(struct mt_registry *registry,
                                  const struct mt_event_format *format, struct mt_str payload,
                                  const struct mt_pick *pick, struct mt_field *values, bool *picked)
{
    struct mt_program *program = format->program;
    *picked = false;
    MT_TRY(prepare_pick(registry, program, pick));
    registry->env.payload = payload;
    *picked =
        mt_accessors_read(program->accessors, program, &registry->env, &registry->picked, values);
    return NULL;
}

struct mt_error *mt_registry_pick_text(struct mt_registry *registry, struct mt_str name,
                                       struct mt_str content, const struct mt_pick *pick,
                                       struct mt_field *values, bool *picked)
{
    struct match match;
    *picked = false;
    MT_TRY(match_text(registry, name, content, &match));
    if (!match.program)
        return NULL;
    MT_TRY(prepare_pick(registry, match.program, pick));
    *picked = mt_accessors_read_text(match.program->accessors, content, match.extents, match.rest,
                                     values);
    return NULL;
}

bool mt_registry_has_name(const struct mt_registry *registry, struct mt_str name)
{
    return mt_intern_find(&registry->names, name);
}
