#include "capture/standing.h"

#include "event/held.h"

/* They are visited in this order, because what a wait means depends on how its object stands. */
enum slot { OBJECT, PRIORITY, ACTIVITY, GAP, SLOTS };

struct mt_standing_track {
    MT_VEC(struct mt_event) open;
    struct mt_event latest[SLOTS];
    bool has[SLOTS];
};

static void clear(struct mt_standing_track *track, enum slot slot)
{
    mt_event_release(&track->latest[slot]);
    track->has[slot] = false;
}

static struct mt_error *set(struct mt_standing_track *track, enum slot slot,
                            const struct mt_event *event)
{
    clear(track, slot);
    track->latest[slot] = *event;
    track->has[slot] = true;
    return mt_event_hold(&track->latest[slot]);
}

static void pass_gap(struct mt_standing *standing)
{
    for (size_t id = 0; id < standing->tracks.count; id++) {
        clear(&standing->tracks.items[id], OBJECT);
        clear(&standing->tracks.items[id], ACTIVITY);
    }
}

static struct mt_error *follow_heap(struct mt_heap *heap, const struct mt_event *event)
{
    struct mt_block block;
    mt_heap_remove(heap, event->address, &block);
    if (event->kind == MT_EVENT_FREE || !event->address)
        return NULL;
    struct mt_span life = {.track = event->track, .name = event->name, .begin_ns = event->ts_ns};
    return mt_heap_add(
        heap, (struct mt_block){.life = life, .address = event->address, .size = event->size});
}

struct mt_error *mt_standing_add(void *state, const struct mt_event *event)
{
    struct mt_standing *standing = state;
    MT_TRY(MT_VEC_COVER(&standing->tracks, event->track));
    struct mt_standing_track *track = &standing->tracks.items[event->track];
    switch (event->kind) {
    case MT_EVENT_BEGIN:
        MT_TRY(MT_VEC_PUSH(&track->open, *event));
        return mt_event_hold(MT_VEC_LAST(&track->open));
    case MT_EVENT_END:
        if (!(event->flags & MT_EVENT_UNMATCHED))
            mt_event_release(&track->open.items[--track->open.count]);
        return NULL;
    case MT_EVENT_GAP:
        if (event->track)
            return set(track, GAP, event);
        pass_gap(standing);
        return NULL;
    case MT_EVENT_SWITCH:
        return event->flags & MT_EVENT_NO_HANDOVER ? NULL : set(track, ACTIVITY, event);
    case MT_EVENT_STATE:
    case MT_EVENT_COUNTER:
        return set(track, ACTIVITY, event);
    case MT_EVENT_PRIORITY:
        return set(track, PRIORITY, event);
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
        return set(track, OBJECT, event);
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        return follow_heap(&standing->heap, event);
    default:
        return NULL;
    }
}

struct mt_error *mt_standing_visit(struct mt_standing *standing, mt_visit_fn *visit, void *state)
{
    mt_heap_sort(&standing->heap);
    for (size_t i = standing->heap.blocks.count; i--;) {
        const struct mt_block *block = &standing->heap.blocks.items[i];
        MT_TRY(visit(state, &(struct mt_event){.kind = MT_EVENT_ALLOC,
                                               .track = block->life.track,
                                               .name = block->life.name,
                                               .ts_ns = block->life.begin_ns,
                                               .address = block->address,
                                               .size = block->size}));
    }
    for (size_t id = 0; id < standing->tracks.count; id++)
        for (size_t i = 0; i < standing->tracks.items[id].open.count; i++)
            MT_TRY(visit(state, &standing->tracks.items[id].open.items[i]));
    for (enum slot slot = 0; slot < SLOTS; slot++)
        for (size_t id = 0; id < standing->tracks.count; id++)
            if (standing->tracks.items[id].has[slot])
                MT_TRY(visit(state, &standing->tracks.items[id].latest[slot]));
    return NULL;
}

void mt_standing_deinit(struct mt_standing *standing)
{
    for (size_t id = 0; id < standing->tracks.count; id++) {
        struct mt_standing_track *track = &standing->tracks.items[id];
        for (size_t i = 0; i < track->open.count; i++)
            mt_event_release(&track->open.items[i]);
        for (enum slot slot = 0; slot < SLOTS; slot++)
            clear(track, slot);
        MT_VEC_FREE(&track->open);
    }
    MT_VEC_FREE(&standing->tracks);
    mt_heap_deinit(&standing->heap);
}
