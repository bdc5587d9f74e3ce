#include "event/held.h"

#include <stdlib.h>

struct mt_error *mt_event_hold(struct mt_event *event)
{
    size_t args_size = event->arg_count * sizeof *event->args;
    size_t frames_size = event->frame_count * sizeof *event->frames;
    size_t size = args_size + frames_size;
    for (uint32_t i = 0; i < event->arg_count; i++)
        size += event->args[i].type == MT_ARG_TEXT ? event->args[i].text.size : 0;
    const struct mt_arg *lent = event->args;
    struct mt_arg *args = size ? malloc(size) : NULL;
    event->args = args;
    if (!args)
        return size ? mt_error_no_memory() : NULL;
    char *next = (char *)args + args_size;
    if (frames_size)
        event->frames = memcpy(next, event->frames, frames_size);
    next += frames_size;
    for (uint32_t i = 0; i < event->arg_count; i++) {
        args[i] = lent[i];
        if (args[i].type == MT_ARG_TEXT && args[i].text.size) {
            args[i].text.data = memcpy(next, lent[i].text.data, lent[i].text.size);
            next += lent[i].text.size;
        }
    }
    return NULL;
}

void mt_event_release(struct mt_event *event)
{
    free((void *)event->args);
    event->args = NULL;
}
