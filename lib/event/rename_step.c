#include "event/rename_step.h"

static struct mt_error *new_name(struct mt_rename_step *self, mt_name_id name, mt_name_id *renamed)
{
    MT_TRY(MT_VEC_COVER(&self->names, name));
    if (name && !self->names.items[name]) {
        struct mt_str text;
        MT_TRY(mt_renamer_apply(&self->renamer, mt_trace_name(self->step.trace, name), &text));
        MT_TRY(mt_trace_intern(self->step.trace, text, &self->names.items[name]));
    }
    *renamed = self->names.items[name];
    return NULL;
}

/* Returns the key that an argument has after the renaming. That of a subname is the span's name,
 * and follows it. An end may have a subname but no name. */
static mt_name_id new_key(const struct mt_rename_step *self, mt_name_id key, mt_name_id name)
{
    bool follows = (key == name || !name) && key < self->names.count && self->names.items[key];
    return follows ? self->names.items[key] : key;
}

static struct mt_error *rename_event(struct mt_rename_step *self, struct mt_event *event)
{
    struct mt_trace *trace = self->step.trace;
    mt_name_id name = event->name;
    MT_TRY(new_name(self, name, &event->name));
    if (name && event->name == name)
        return NULL;
    if (!self->original_key)
        MT_TRY(mt_trace_intern(trace, MT_STR("original_name"), &self->original_key));
    bool adds_original = name && (event->kind != MT_EVENT_END || event->flags & MT_EVENT_UNMATCHED);
    self->args.count = 0;
    for (uint32_t i = 0; i < event->arg_count; i++) {
        struct mt_arg arg = event->args[i];
        adds_original &= arg.key != self->original_key; /* an earlier renaming was exported */
        arg.key = new_key(self, arg.key, name);
        MT_TRY(MT_VEC_PUSH(&self->args, arg));
    }
    if (adds_original)
        MT_TRY(MT_VEC_PUSH(&self->args, (struct mt_arg){.key = self->original_key,
                                                        .type = MT_ARG_TEXT,
                                                        .text = mt_trace_name(trace, name)}));
    event->args = self->args.items;
    event->arg_count = (uint32_t)self->args.count;
    return NULL;
}

static struct mt_error *rename_frames(struct mt_rename_step *self, struct mt_event *event)
{
    MT_TRY(MT_VEC_RESERVE(&self->frames, event->frame_count));
    for (uint32_t i = 0; i < event->frame_count; i++)
        MT_TRY(new_name(self, event->frames[i], &self->frames.items[i]));
    event->frames = self->frames.items;
    return NULL;
}

struct mt_error *mt_rename_step_event(void *state, const struct mt_event *lent)
{
    struct mt_rename_step *self = state;
    struct mt_event event = *lent;
    if (event.kind == MT_EVENT_SAMPLE)
        MT_TRY(rename_frames(self, &event));
    else if (event.kind == MT_EVENT_ALLOC)
        MT_TRY(new_name(self, event.name, &event.name));
    else if (event.kind == MT_EVENT_BEGIN || event.kind == MT_EVENT_END ||
             event.kind == MT_EVENT_INSTANT || event.kind == MT_EVENT_FLOW)
        MT_TRY(rename_event(self, &event));
    return self->step.emit(self->step.emit_state, &event);
}

void mt_rename_step_finish(const struct mt_rename_step *rename)
{
    for (size_t i = 0; i < rename->renamer.rules.count; i++)
        if (!mt_renamer_used(&rename->renamer, i))
            mt_trace_warn(rename->step.trace, "--rename '%s' renames nothing",
                          rename->renamer.renaming->rules.items[i]);
}

void mt_rename_step_deinit(struct mt_rename_step *rename)
{
    mt_renamer_deinit(&rename->renamer);
    MT_VEC_FREE(&rename->names);
    MT_VEC_FREE(&rename->args);
    MT_VEC_FREE(&rename->frames);
}
