#include "ring/nesting.h"

#include <string.h>

#include "event/trace.h"

static void forget_all(struct mt_ring_nesting *nesting)
{
    nesting->calls.count = nesting->pauses.count = 0;
}

/* Without this, a call that never ends would gather pauses for as long as the input lasts. */
static void forget_old_pauses(struct mt_ring_nesting *nesting, uint32_t reached)
{
    struct mt_ring_pauses *items = nesting->pauses.items;
    size_t half = nesting->pauses.count / 2;
    if (!half || items[half].before > reached)
        return;
    nesting->pauses.count -= half;
    memmove(items, items + half, nesting->pauses.count * sizeof *items);
}

struct mt_error *mt_ring_nesting_move_to(struct mt_ring_nesting *nesting, uint32_t stretch,
                                         uint32_t since, uint32_t reached)
{
    /* If `since` is 0, the input continues an earlier one, in which the track may have events. */
    bool is_new = !nesting->stretch && since;
    if (nesting->stretch < since)
        forget_all(nesting);
    forget_old_pauses(nesting, reached);
    struct mt_ring_pauses pauses = {MT_MAX(nesting->stretch, since), stretch,
                                    (uint32_t)nesting->calls.count};
    nesting->stretch = stretch;
    return is_new || pauses.after == stretch ? NULL : MT_VEC_PUSH(&nesting->pauses, pauses);
}

struct mt_error *mt_ring_nesting_enter(struct mt_ring_nesting *nesting, uint32_t word)
{
    if (nesting->calls.count == MT_STACK_LIMIT)
        forget_all(nesting);
    return MT_VEC_PUSH(&nesting->calls, (struct mt_ring_open_call){word, nesting->stretch});
}

/* Removes the pauses in which at least `depth` calls were open, and returns their number. */
static size_t take_pauses(struct mt_ring_nesting *nesting, size_t depth)
{
    size_t before = nesting->pauses.count;
    while (nesting->pauses.count && MT_VEC_LAST(&nesting->pauses)->depth >= depth)
        nesting->pauses.count--;
    return before - nesting->pauses.count;
}

void mt_ring_nesting_unwind(struct mt_ring_nesting *nesting, uint32_t word)
{
    while (nesting->calls.count && MT_VEC_LAST(&nesting->calls)->word != word)
        nesting->calls.count--;
    take_pauses(nesting, nesting->calls.count + 1);
}

size_t mt_ring_nesting_exit(struct mt_ring_nesting *nesting, uint32_t word)
{
    if (!nesting->calls.count) /* The call began before the events that are known. */
        return take_pauses(nesting, 0);
    struct mt_ring_open_call innermost = *MT_VEC_LAST(&nesting->calls);
    if (innermost.word != word) {
        mt_ring_nesting_unwind(nesting, word);
        /* Within a stretch, a longjmp explains it. */
        if (innermost.stretch != nesting->stretch) {
            nesting->ran_in_a_pause = true;
            nesting->pauses.count = 0;
        }
    }
    size_t confirmed = take_pauses(nesting, nesting->calls.count);
    nesting->calls.count -= nesting->calls.count > 0;
    return confirmed;
}

void mt_ring_nesting_end(struct mt_ring_nesting *nesting, uint32_t stretch)
{
    forget_all(nesting);
    nesting->stretch = stretch;
}

void mt_ring_nesting_deinit(struct mt_ring_nesting *nesting)
{
    MT_VEC_FREE(&nesting->calls);
    MT_VEC_FREE(&nesting->pauses);
}
