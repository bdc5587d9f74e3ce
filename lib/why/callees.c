#include "why/callees.h"

struct reading {
    struct mt_callees *callees;
    struct mt_map row_of;
    MT_VEC(uint32_t) stack; /* of rows */
    int64_t seen_ns;        /* the time with data so far */
};

/* A row's total is the time in which it has an open call, so recursion counts once. */
static struct mt_error *begin(struct reading *self, mt_name_id name)
{
    struct mt_callees *callees = self->callees;
    uint32_t number = mt_map_get(&self->row_of, name);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&callees->rows, (struct mt_callee){.name = name}));
        number = (uint32_t)callees->rows.count;
        MT_TRY(mt_map_put(&self->row_of, name, number));
    }
    struct mt_callee *row = &callees->rows.items[number - 1];
    row->times.calls++;
    if (!row->open++)
        row->times.total_ns -= self->seen_ns;
    return MT_VEC_PUSH(&self->stack, number - 1);
}

static void end(struct reading *self)
{
    struct mt_callee *row = &self->callees->rows.items[self->stack.items[--self->stack.count]];
    if (!--row->open)
        row->times.total_ns += self->seen_ns;
}

static struct mt_error *read_call(struct reading *self, const struct mt_history *history,
                                  const struct mt_span *call)
{
    const struct mt_track_history *track = &history->tracks.items[call->track];
    const struct mt_call_change *changes = track->calls.items;
    size_t at = MT_CHANGES_UNTIL(&track->calls, call->begin_ns);
    while (at && (changes[at - 1].how != MT_CALL_BEGINS || changes[at - 1].path != call->path))
        at--;
    if (!at)
        return NULL;
    MT_TRY(begin(self, 0));
    for (; at < track->calls.count && self->stack.count; at++) {
        self->callees->changes++;
        if (changes[at - 1].how != MT_CALLS_LOST) {
            int64_t dur_ns = changes[at].ts_ns - changes[at - 1].ts_ns;
            self->seen_ns += dur_ns;
            self->callees->rows.items[*MT_VEC_LAST(&self->stack)].times.self_ns += dur_ns;
        }
        if (changes[at].how == MT_CALL_BEGINS)
            MT_TRY(begin(self, mt_trace_path_name(history->trace, changes[at].path)));
        else if (changes[at].how == MT_CALL_ENDS)
            end(self);
    }
    return NULL;
}

struct mt_error *mt_callees_of(struct mt_callees *callees, const struct mt_history *history,
                               const struct mt_span *call)
{
    struct reading self = {.callees = callees};
    struct mt_error *error = read_call(&self, history, call);
    mt_map_deinit(&self.row_of);
    MT_VEC_FREE(&self.stack);
    return error;
}

struct comparison {
    struct mt_callee_differences *differences;
    const struct mt_trace *trace;
    struct mt_map sides; /* how many of the two calls have each name */
    struct mt_buf key;
};

static struct mt_error *add_callee(struct comparison *self, const struct mt_callee *callee,
                                   bool is_typical)
{
    struct mt_callee_differences *differences = self->differences;
    struct mt_str name = mt_trace_name(self->trace, callee->name);
    self->key.size = 0;
    if (mt_map_get(&self->sides, callee->name) == 2)
        mt_buf_add(&self->key, name);
    else
        mt_add_without_numbers(&self->key, name);
    MT_TRY(mt_buf_error(&self->key));
    uint32_t number;
    MT_TRY(mt_intern_add(&differences->keys, mt_buf_str(&self->key), &number));
    MT_TRY(MT_VEC_COVER(&differences->rows, number));
    struct mt_callee_difference *row = &differences->rows.items[number];
    struct mt_callee_times *times = is_typical ? &row->typical : &row->here;
    if (!is_typical || !row->here.calls)
        row->name = times->calls ? mt_intern_text(&differences->keys, number) : name;
    times->calls += callee->times.calls;
    times->total_ns += callee->times.total_ns;
    times->self_ns += callee->times.self_ns;
    return NULL;
}

static struct mt_error *compare(struct comparison *self, const struct mt_callees *const sides[2])
{
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side]->rows.count; i++)
            MT_TRY(mt_map_count_up(&self->sides, sides[side]->rows.items[i].name));
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side]->rows.count; i++)
            MT_TRY(add_callee(self, &sides[side]->rows.items[i], side == 1));
    return NULL;
}

static int compare_increase(const void *left, const void *right)
{
    const struct mt_callee_difference *a = left;
    const struct mt_callee_difference *b = right;
    int64_t more_a = a->here.total_ns - a->typical.total_ns;
    int64_t more_b = b->here.total_ns - b->typical.total_ns;
    return more_a != more_b ? MT_COMPARE(more_b, more_a) : mt_str_compare(a->name, b->name);
}

struct mt_error *mt_callees_compare(struct mt_callee_differences *differences,
                                    const struct mt_trace *trace, const struct mt_callees *here,
                                    const struct mt_callees *typical)
{
    struct comparison self = {.differences = differences, .trace = trace};
    struct mt_error *error = compare(&self, (const struct mt_callees *const[]){here, typical});
    mt_map_deinit(&self.sides);
    mt_buf_deinit(&self.key);
    MT_VEC_SORT(&differences->rows, compare_increase);
    return error;
}

void mt_callee_differences_deinit(struct mt_callee_differences *differences)
{
    MT_VEC_FREE(&differences->rows);
    mt_intern_deinit(&differences->keys);
}
