#include "registry/compile.h"

#include <assert.h>

#include "registry/expression.h"
#include "registry/fast_paths.h"
#include "registry/keys.h"
#include "registry/lexer.h"

/* Replacements for each `print fmt` that does not give the text that readers of a trace expect. The
 * kernel prints ftrace's own events with special code, and ignores their `print fmt`. For
 * HongMeng's events, other tools expect the text of OpenHarmony's converter. */
static const struct {
    const char *name;
    const char *marker; /* the original print fmt must contain this */
    const char *print_fmt;
} rewrites[] = {
    {"print", "REC->buf", "\"%s\", REC->buf"},
    {"function", "REC->parent_ip", "\"%ps <-%ps\", REC->ip, REC->parent_ip"},
    {"funcgraph_entry", "REC->depth", "\"func=%ps depth=%d\", REC->func, REC->depth"},
    {"funcgraph_exit", "REC->retval",
     "\"func=%ps depth=%d calltime=%llu rettime=%llu retval=0x%lx\", REC->func, REC->depth, "
     "REC->calltime, REC->rettime, REC->retval"},
    {"funcgraph_exit", "REC->rettime",
     "\"func=%ps depth=%d calltime=%llu rettime=%llu\", REC->func, REC->depth, REC->calltime, "
     "REC->rettime"},
    {"bputs", "REC->str", "\"%ps: %s\", REC->ip, REC->str"},
    {"bprint", "REC->fmt", "\"%ps: %s\", REC->ip, mt_print_packed(REC->fmt, REC->buf)"},
    {"tracing_mark_write", "\"%c|%d|%s\", \"EB\"[REC->start], REC->pid, REC->start ? REC->name",
     "\"%c|%u|%s\", \"EB\"[REC->start == 1], REC->pid, REC->start == 1 ? REC->name : \"\""},
    {"sched_blocked_reason", "hm_trace_sched_blocked_reason_of(REC->cnode_idx, REC->caller)",
     "\"pid=%d iowait=%d caller=%p cnode_idx=%llu delay=%llu\", REC->pid, REC->iowait, "
     "REC->caller, REC->cnode_idx, REC->delay >> 10"},
    {"sched_switch",
     "REC->nname, REC->next_tid, REC->nprio, hm_trace_tcb_unpack_schedinfo("
     "REC->ninfo, sizeof(REC->ninfo)), REC->cg",
     "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d "
     "next_prio=%d next_info=%s cg=%s\", REC->pname, REC->prev_tid, REC->pprio, "
     "hm_trace_tcb_state2str(REC->pstate), REC->nname, REC->next_tid, REC->nprio, "
     "mt_short_schedinfo(REC->ninfo), REC->cg"},
};

static struct mt_str print_fmt_of(const struct mt_block *block)
{
    if (mt_str_is(block->name, "print") && !mt_block_member(block, MT_STR("buf")))
        return block->print_fmt;
    if (mt_str_has(block->print_fmt, "__get_str(func)")) /* a name, not an address */
        return block->print_fmt;
    for (size_t i = 0; i < MT_COUNT(rewrites); i++)
        if (mt_str_is(block->name, rewrites[i].name) &&
            mt_str_has(block->print_fmt, rewrites[i].marker))
            return mt_str_of(rewrites[i].print_fmt);
    return block->print_fmt;
}

/* Returns the name of the first member that an argument mentions, or an empty string. */
static struct mt_str source_of(struct mt_str argument)
{
    struct mt_lexer lexer = mt_lexer_start(argument);
    while (lexer.kind != MT_TOKEN_END) {
        bool introduces = mt_str_is(lexer.token, "->") || mt_str_starts(lexer.token, "__get_");
        mt_lexer_next(&lexer);
        if (introduces) {
            mt_lexer_eat(&lexer, "(");
            struct mt_str name = mt_str_take(&lexer.token, mt_is_word);
            if (!mt_str_eat(&name, "__data_loc_"))
                mt_str_eat(&name, "__rel_loc_");
            return name;
        }
    }
    return MT_STR("");
}

/* Splits the format string into steps. In their literals, %% has become %. */
static struct mt_error *split_format(struct mt_program *program, struct mt_str format,
                                     struct mt_arena *arena)
{
    size_t max_steps = 0;
    for (size_t i = 0; i < format.size; i++)
        max_steps += format.data[i] == '%';
    max_steps = MT_MIN(max_steps, MT_MAX_STEPS);
    program->steps = mt_arena_alloc(arena, max_steps * sizeof *program->steps);
    char *literals = mt_arena_alloc(arena, format.size + MT_LITERAL_SLACK);
    if (!program->steps || !literals)
        return mt_error_no_memory();
    size_t size = 0;
    while (format.size) {
        struct mt_conversion conversion;
        struct mt_str part = mt_conversion_take(&format, program->word_size, &conversion);
        memcpy(literals + size, part.data, part.size);
        size += part.size;
        if (!conversion.letter)
            continue;
        if (program->step_count == max_steps)
            return NULL;
        program->steps[program->step_count++] =
            (struct mt_step){.literal = {literals, size}, .conversion = conversion};
        literals += size;
        size = 0;
    }
    program->last_literal = (struct mt_str){literals, size};
    program->usable = true;
    return NULL;
}

static struct mt_error *read_format(struct mt_program *program, struct mt_str argument,
                                    struct mt_arena *arena)
{
    struct mt_lexer lexer = mt_lexer_start(argument);
    if (lexer.kind != MT_TOKEN_STRING || !mt_str_ends(argument, "\"") ||
        mt_lexer_start(lexer.rest).kind == MT_TOKEN_IDENTIFIER) /* a macro, such as PRIu64 */
        return NULL;
    /* The kernel does not always escape the quotes within a format: "name="%s"" */
    struct mt_str text = lexer.rest.size ? mt_str_tail(mt_str_head(argument, argument.size - 1), 1)
                                         : mt_lexer_unquote(lexer.token, arena);
    if (!text.data)
        return mt_error_no_memory();
    return split_format(program, mt_until_nul(text), arena);
}

struct mt_error *mt_program_compile(const struct mt_block *block, unsigned word_size,
                                    struct mt_arena *arena, struct mt_program **out)
{
    assert(word_size == 4 || word_size == 8);
    struct mt_program *program = mt_arena_alloc(arena, sizeof *program);
    if (!program)
        return mt_error_no_memory();
    program->block = block;
    program->word_size = word_size;
    program->trims_end_mark = mt_str_has(block->print_fmt, "REC->__data_loc_buffer") &&
                              mt_str_is(block->shown_name, "tracing_mark_write");
    struct mt_lexer lexer = mt_lexer_start(print_fmt_of(block));
    MT_TRY(read_format(program, mt_lexer_argument(&lexer), arena));
    for (size_t i = 0; program->usable && i < program->step_count; i++) {
        struct mt_step *step = &program->steps[i];
        for (unsigned star = 0; star < mt_conversion_stars(&step->conversion); star++)
            MT_TRY(mt_expression_parse(mt_lexer_argument(&lexer), block, word_size, arena,
                                       &step->stars[star]));
        struct mt_str argument = mt_lexer_argument(&lexer);
        MT_TRY(mt_expression_parse(argument, block, word_size, arena, &step->argument));
        step->source = source_of(argument);
    }
    if (program->usable) {
        mt_program_find_fast_paths(program);
        MT_TRY(mt_program_find_keys(program, arena));
    }
    *out = program;
    return NULL;
}
