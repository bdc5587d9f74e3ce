#include "postmortem/backtrace.h"

#include "postmortem/expression.h"

static struct mt_error *keep(struct mt_arena *arena, struct mt_str *text)
{
    text->data = mt_arena_copy(arena, *text);
    return text->data ? NULL : mt_error_no_memory();
}

static struct mt_error *add_arguments(struct mt_call_frame *call, const struct mt_device *device,
                                      const struct mt_scopes *scopes, const struct mt_scope *scope,
                                      struct mt_arena *arena)
{
    if (!scope->count)
        return NULL;
    struct mt_argument *arguments = mt_arena_alloc(arena, scope->count * sizeof *arguments);
    if (!arguments)
        return mt_error_no_memory();
    for (size_t i = 0; i < scope->count; i++) {
        const struct mt_variable *parameter = &scope->parameters[i];
        arguments[i] = (struct mt_argument){
            parameter->name, mt_argument_value(device, call->frame, scopes, parameter)};
    }
    call->arguments = arguments;
    call->argument_count = scope->count;
    return NULL;
}

/* GCC splits off a part of a function, and may inline it back. The call that it makes up for that
 * is at the function's name, where no real one can be, unless a macro has put everything there. */
static bool is_part_of_next(const struct mt_locations *found, const struct mt_scopes *scopes,
                            size_t i)
{
    if (scopes->count != found->list.count || i + 1 == found->list.count)
        return false;
    const struct mt_location *inner = &found->list.items[i], *outer = inner + 1;
    return scopes->items[i].is_called_at_name && mt_str_equal(inner->function, outer->function) &&
           (inner->line != outer->line || inner->column != outer->column);
}

static struct mt_error *add_calls(struct mt_call_frames *calls, const struct mt_device *device,
                                  const struct mt_stack_frame *frame, struct mt_arena *arena,
                                  struct mt_locations *found)
{
    const struct mt_program *program = device->program;
    if (mt_image_is_code(program->image, frame->lookup))
        MT_TRY(mt_image_locate(program->image, frame->lookup, found));
    if (!found->list.count)
        return MT_VEC_PUSH(&calls->list, (struct mt_call_frame){.location = {.function = MT_STR(""),
                                                                             .file = MT_STR("")},
                                                                .frame = frame});
    struct mt_scopes scopes = {0};
    /* GCC says where a value is during a call at the last byte of the call instruction. */
    uint32_t pc = frame->registers.values[MT_PC];
    /* The arguments of a guessed frame would be guesses too. */
    bool has_arguments = !frame->is_guess && frame->found_by != MT_BY_TAIL_CALL;
    if (has_arguments || found->list.count > 1)
        MT_TRY(mt_debug_scopes(program->debug, frame->lookup == pc ? pc : pc - 1, &scopes));
    for (size_t i = 0; i < found->list.count; i++) {
        struct mt_call_frame call = {.location = found->list.items[i], .frame = frame};
        while (is_part_of_next(found, &scopes, i))
            i++;
        call.inlined = i + 1 < found->list.count;
        MT_TRY(keep(arena, &call.location.function));
        MT_TRY(keep(arena, &call.location.file));
        if (has_arguments && scopes.count == found->list.count)
            MT_TRY(add_arguments(&call, device, &scopes, &scopes.items[i], arena));
        MT_TRY(MT_VEC_PUSH(&calls->list, call));
    }
    return NULL;
}

static struct mt_error *add_tail_call(struct mt_call_frames *calls, const struct mt_device *device,
                                      const struct mt_stack_frame *caller, struct mt_arena *arena,
                                      struct mt_locations *found)
{
    struct mt_stack_frame *frame = mt_arena_alloc(arena, sizeof *frame);
    if (!frame)
        return mt_error_no_memory();
    *frame = (struct mt_stack_frame){.lookup = caller->tail_call.address,
                                     .found_by = MT_BY_TAIL_CALL,
                                     .is_guess = caller->is_guess,
                                     .exception = -1,
                                     .in_handler = caller->in_handler};
    mt_register_set(&frame->registers, MT_PC, frame->lookup);
    size_t first = calls->list.count;
    MT_TRY(add_calls(calls, device, frame, arena, found));
    found->list.count = 0;
    if (!caller->tail_call.at_jump) {
        struct mt_str function = MT_VEC_LAST(&calls->list)->location.function;
        calls->list.items[first] = (struct mt_call_frame){
            .location = {.function = function, .file = MT_STR("")}, .frame = frame};
        calls->list.count = first + 1;
    }
    return NULL;
}

struct mt_error *mt_call_frames_add(struct mt_call_frames *calls, const struct mt_device *device,
                                    const struct mt_stack_frame *frame, struct mt_arena *arena)
{
    struct mt_locations found = {0};
    struct mt_error *error =
        frame->tail_call.is_known ? add_tail_call(calls, device, frame, arena, &found) : NULL;
    if (!error)
        error = add_calls(calls, device, frame, arena, &found);
    MT_VEC_FREE(&found.list);
    return error;
}
