#include "chrome/prepass.h"

#include <assert.h>

#include "base/number.h"
#include "chrome/open_ids.h"

/* An open span. The open spans of one thread or id form a linked list, innermost first. */
struct node {
    uint32_t outer;
    uint32_t depth;
    mt_name_id name;
    uint64_t place;
    int64_t begin_ns;
    uint32_t entries[2]; /* in `open_ids`, under its id alone and with its name */
};

/* A span that another process has ended. */
struct handover {
    uint64_t begin_place;
    uint64_t end_place;
};

/* A thread's CPU time, rebuilt from the CPU tracks so that it can be compared with "tts". */
struct clock {
    uint32_t partner; /* a thread's CPU, or a CPU's thread */
    int64_t since_ns;
    uint64_t ran_ns;
};

struct prepass_state {
    struct mt_chrome_prepass *prepass;
    struct mt_chrome_file *file;
    MT_VEC(struct node) nodes; /* item 0 stands for none */
    uint32_t first_free;
    struct mt_map open_names; /* counts by name_key() */
    struct mt_map open_on_thread;
    struct mt_map open_with_id;
    struct mt_map strays_with_id; /* by id and name */
    struct mt_chrome_open_ids open_ids;
    MT_VEC(struct handover) handovers;
    struct mt_map handover_of; /* by id and name, as in `strays_with_id`; the index + 1 */
    uint64_t async_rows;
    uint32_t stray_count;
    MT_VEC(struct clock) clocks; /* by thread */
    bool clocks_agree;
};

static uint64_t name_key(const struct prepass_state *self, const struct mt_map *lists, uint64_t key,
                         mt_name_id name)
{
    uint32_t which = lists == &self->open_with_id ? 1 : lists == &self->open_on_thread ? 2 : 0;
    return mt_hash_mix(mt_hash_mix(key) + mt_map_key(which, name));
}

static struct mt_error *push(struct prepass_state *self, struct mt_map *lists, uint64_t key,
                             struct node node)
{
    node.outer = mt_map_get(lists, key);
    node.depth = self->nodes.items[node.outer].depth + 1;
    if (node.depth > MT_STACK_LIMIT)
        return mt_error_new("%s: at %s, '%s' is nested deeper than the limit of 65,536; check "
                            "that the program ends every span that it begins",
                            self->file->source->name, mt_label_duration(node.begin_ns).text,
                            mt_trace_name(self->file->source->trace, node.name).data);
    uint32_t at = self->first_free ? self->first_free : (uint32_t)self->nodes.count;
    MT_TRY(MT_VEC_COVER(&self->nodes, at));
    self->first_free = self->nodes.items[at].outer;
    self->nodes.items[at] = node;
    MT_TRY(mt_map_count_up(&self->open_names, name_key(self, lists, key, node.name)));
    return mt_map_put(lists, key, at);
}

/* Removes and returns the innermost span of a list, which must not be empty. */
static struct node pop(struct prepass_state *self, struct mt_map *lists, uint64_t key)
{
    struct mt_map_slot *slot = mt_map_slot(lists, key);
    uint32_t at = slot->value;
    assert(at);
    struct node node = self->nodes.items[at];
    self->nodes.items[at].outer = self->first_free;
    self->first_free = at;
    mt_map_count_down(&self->open_names, name_key(self, lists, key, node.name));
    if (node.outer)
        slot->value = node.outer;
    else
        mt_map_remove(lists, key);
    return node;
}

/* Returns how many spans an end of this name closes: the matching span and those inside it. Returns
 * 0 if no open span matches. */
static size_t count_closed_spans(const struct prepass_state *self, const struct mt_map *lists,
                                 uint64_t key, mt_name_id name)
{
    bool is_open = !name || mt_map_get(&self->open_names, name_key(self, lists, key, name));
    uint32_t at = is_open ? mt_map_get(lists, key) : 0;
    for (size_t count = 1; at; at = self->nodes.items[at].outer, count++)
        if (!name || self->nodes.items[at].name == name)
            return count;
    return 0;
}

static struct mt_error *visit_pair(struct prepass_state *self, const struct mt_chrome_row *row)
{
    struct mt_chrome_prepass *prepass = self->prepass;
    uint32_t thread = row->head.thread;
    size_t place = prepass->ends.count;
    MT_TRY(MT_VEC_PUSH(&prepass->ends, MT_CHROME_NEVER));
    if (row->head.kind == MT_CHROME_BEGIN)
        return push(self, &self->open_on_thread, thread,
                    (struct node){.name = row->head.name, .place = place, .begin_ns = row->ts_ns});
    size_t count = count_closed_spans(self, &self->open_on_thread, thread, row->head.name);
    while (count--) {
        struct node node = pop(self, &self->open_on_thread, thread);
        prepass->ends.items[node.place] = row->ts_ns;
        prepass->ends.items[place] = node.begin_ns == row->ts_ns ? row->ts_ns : MT_CHROME_NEVER;
    }
    return NULL;
}

/* The key of the spans of one name, or of any if `name` is 0, under an id. */
static uint64_t with_name(uint64_t id, mt_name_id name)
{
    return mt_hash_mix(id) + name;
}

static uint64_t in_any_process(const struct mt_chrome_row *row, mt_name_id name)
{
    return with_name((uint64_t)row->head.value >> 1, name);
}

static struct mt_error *begin_async(struct prepass_state *self, const struct mt_chrome_row *row,
                                    uint64_t place)
{
    struct node node = {.name = row->head.name, .place = place, .begin_ns = row->ts_ns};
    uint32_t owner = row->head.value & MT_CHROME_GLOBAL_ID ? MT_CHROME_NO_OWNER : row->head.thread;
    for (int named = 0; self->file->shares_async_ids && named <= (node.name != 0); named++)
        MT_TRY(mt_chrome_open_ids_add(&self->open_ids, in_any_process(row, named ? node.name : 0),
                                      owner, &node.entries[named]));
    return push(self, &self->open_with_id, mt_chrome_async_key(self->file, row, 0), node);
}

/* Ends the span of this name under an id, and sets *ended to it. Its `depth` is 0 if there is none.
 * Spans that are still open inside it become strays. */
static struct mt_error *close_async(struct prepass_state *self, uint64_t id, mt_name_id name,
                                    uint64_t place, struct node *ended)
{
    struct mt_map *strays = &self->prepass->strays;
    size_t count = count_closed_spans(self, &self->open_with_id, id, name);
    *ended = (struct node){0};
    if (!count && mt_map_get(&self->strays_with_id, with_name(id, name))) {
        *ended = pop(self, &self->strays_with_id, with_name(id, name));
        MT_TRY(mt_map_put(strays, place, mt_map_get(strays, ended->place)));
    }
    for (; count > 1; count--) {
        struct node node = pop(self, &self->open_with_id, id);
        MT_TRY(mt_map_put(strays, node.place, ++self->stray_count));
        MT_TRY(push(self, &self->strays_with_id, with_name(id, node.name), node));
    }
    if (count)
        *ended = pop(self, &self->open_with_id, id);
    for (size_t i = 0; i < MT_COUNT(ended->entries); i++)
        mt_chrome_open_ids_remove(&self->open_ids, ended->entries[i]);
    return NULL;
}

/* Gives a span back to the end in its own process. The end that took it has no beginning, as when a
 * ring buffer has overwritten that. */
static struct mt_error *undo_handover(struct prepass_state *self, uint64_t key, uint64_t place)
{
    struct mt_map *strays = &self->prepass->strays;
    struct handover handover = self->handovers.items[mt_map_get(&self->handover_of, key) - 1];
    mt_map_remove(&self->handover_of, key);
    MT_TRY(mt_map_put(strays, handover.end_place, ++self->stray_count));
    MT_TRY(mt_map_put(strays, handover.begin_place, ++self->stray_count));
    mt_map_remove(&self->prepass->owners, handover.end_place);
    return mt_map_put(strays, place, self->stray_count);
}

/* An end takes a span of its own process if it can, and otherwise the newest of any. */
static struct mt_error *end_async(struct prepass_state *self, const struct mt_chrome_row *row,
                                  uint64_t place)
{
    mt_name_id name = row->head.name;
    uint64_t id = mt_chrome_async_key(self->file, row, 0);
    struct node ended;
    MT_TRY(close_async(self, id, name, place, &ended));
    if (ended.depth)
        return NULL;
    uint32_t owner;
    if (mt_chrome_open_ids_find(&self->open_ids, in_any_process(row, name), &owner)) {
        uint64_t other = mt_chrome_async_key(self->file, row, owner);
        MT_TRY(close_async(self, other, name, place, &ended));
        if (ended.depth) {
            MT_TRY(MT_VEC_PUSH(&self->handovers, (struct handover){ended.place, place}));
            MT_TRY(mt_map_put(&self->handover_of, with_name(other, name),
                              (uint32_t)self->handovers.count));
            return mt_map_put(&self->prepass->owners, place, owner);
        }
    }
    if (mt_map_get(&self->handover_of, with_name(id, name)))
        return undo_handover(self, with_name(id, name), place);
    return mt_map_get(&self->open_with_id, id)
               ? mt_map_put(&self->prepass->strays, place, ++self->stray_count)
               : NULL;
}

static struct mt_error *visit_async(struct prepass_state *self, const struct mt_chrome_row *row)
{
    uint64_t place = self->async_rows++;
    if (row->head.kind == MT_CHROME_ASYNC_BEGIN)
        return begin_async(self, row, place);
    if (row->head.kind == MT_CHROME_ASYNC_END)
        return end_async(self, row, place);
    uint32_t owner;
    bool elsewhere = !mt_map_get(&self->open_with_id, mt_chrome_async_key(self->file, row, 0)) &&
                     mt_chrome_open_ids_find(&self->open_ids, in_any_process(row, 0), &owner);
    return elsewhere ? mt_map_put(&self->prepass->owners, place, owner) : NULL;
}

/* Adds a thread that has no events, and that only the CPU tracks tell of. */
static struct mt_error *add_runner(struct prepass_state *self, const struct mt_chrome_row *row,
                                   uint32_t *thread)
{
    struct mt_chrome_file *file = self->file;
    struct mt_chrome_thread runner = {.name = row->head.name};
    struct mt_arg arg;
    for (struct mt_str args = row->args; mt_chrome_take_arg(&args, &arg);) {
        struct mt_str key = mt_trace_name(file->source->trace, arg.key);
        if (arg.type == MT_ARG_INT && mt_str_is(key, "tid"))
            runner.tid = arg.integer;
    }
    *thread = (uint32_t)file->threads.count;
    MT_TRY(MT_VEC_PUSH(&file->threads, runner));
    MT_TRY(MT_VEC_COVER(&self->clocks, *thread));
    return mt_map_put(&self->prepass->runners,
                      mt_chrome_runner_key(row->head.value, row->head.name), *thread);
}

static struct mt_error *visit_switch(struct prepass_state *self, const struct mt_chrome_row *row)
{
    uint32_t thread = 0;
    if (row->head.kind == MT_CHROME_RUN) {
        thread = mt_map_get(&self->prepass->runners,
                            mt_chrome_runner_key(row->head.value, row->head.name));
        if (!thread)
            MT_TRY(add_runner(self, row, &thread));
    }
    struct clock *clocks = self->clocks.items;
    struct clock *last = &clocks[clocks[row->head.thread].partner];
    if (last->partner)
        last->ran_ns += (uint64_t)row->ts_ns - (uint64_t)last->since_ns;
    last->partner = 0;
    clocks[row->head.thread].partner = thread;
    if (thread) {
        self->clocks_agree &= !clocks[thread].partner;
        clocks[thread].partner = row->head.thread;
        clocks[thread].since_ns = row->ts_ns;
    }
    return NULL;
}

static struct mt_error *visit_row(struct prepass_state *self, const struct mt_chrome_row *row)
{
    const struct clock *clock = &self->clocks.items[row->head.thread];
    switch (row->head.kind) {
    case MT_CHROME_BEGIN:
    case MT_CHROME_END:
        self->clocks_agree &=
            self->file->threads.items[row->head.thread].on_cpu || /* it has no clock */
            (uint64_t)row->head.value - clock->ran_ns ==
                (clock->partner ? (uint64_t)row->ts_ns - (uint64_t)clock->since_ns : 0);
        return self->file->threads.items[row->head.thread].has_completes ? visit_pair(self, row)
                                                                         : NULL;
    case MT_CHROME_ASYNC_BEGIN:
    case MT_CHROME_ASYNC_END:
    case MT_CHROME_ASYNC_INSTANT:
        return visit_async(self, row);
    case MT_CHROME_RUN:
    case MT_CHROME_IDLE:
        return self->clocks_agree ? visit_switch(self, row) : NULL;
    default:
        return NULL;
    }
}

static struct mt_error *visit_rows(struct prepass_state *self)
{
    struct mt_chrome_file *file = self->file;
    MT_TRY(MT_VEC_COVER(&self->nodes, 0));
    MT_TRY(MT_VEC_COVER(&self->clocks, file->threads.count));
    for (uint32_t i = 1; file->has_runs && i < file->threads.count; i++) {
        const struct mt_chrome_thread *thread = &file->threads.items[i];
        if (file->has_runs_by_name ? thread->latest_ns == INT64_MIN || !thread->name
                                   : !thread->number)
            continue;
        uint64_t key =
            mt_chrome_runner_key(file->has_runs_by_name ? 0 : thread->number, thread->name);
        self->clocks_agree &= !mt_map_get(&self->prepass->runners, key);
        MT_TRY(mt_map_put(&self->prepass->runners, key, i));
    }
    for (;;) {
        struct mt_chrome_row row;
        MT_TRY(mt_chrome_take_row(file, &row));
        if (!row.args.data)
            return NULL;
        MT_TRY(visit_row(self, &row));
    }
}

struct mt_error *mt_chrome_prepass(struct mt_chrome_prepass *prepass, struct mt_chrome_file *file)
{
    bool needed = file->has_runs || file->has_async_names || file->shares_async_ids;
    for (size_t i = 1; i < file->threads.count; i++)
        needed |= file->threads.items[i].has_pairs && file->threads.items[i].has_completes;
    if (!needed)
        return NULL;
    struct prepass_state self = {
        .prepass = prepass, .file = file, .clocks_agree = file->has_runs && !file->has_completes};
    struct mt_error *error = visit_rows(&self);
    mt_sorter_rewind(&file->sorter);
    mt_trace_set_cpu_time(file->source, self.clocks_agree);
    if (!error && file->has_runs && !self.clocks_agree)
        mt_source_warn(file->source,
                       "the CPU tracks are left out and CPU time is unknown, since %s; read the "
                       "trace that this was exported from",
                       file->has_runs_by_name ? "their names do not tell the threads apart"
                                              : "they do not account for the threads' clocks");
    mt_chrome_open_ids_deinit(&self.open_ids);
    MT_VEC_FREE(&self.handovers);
    mt_map_deinit(&self.handover_of);
    MT_VEC_FREE(&self.nodes);
    MT_VEC_FREE(&self.clocks);
    mt_map_deinit(&self.open_names);
    mt_map_deinit(&self.open_on_thread);
    mt_map_deinit(&self.open_with_id);
    mt_map_deinit(&self.strays_with_id);
    return error;
}

void mt_chrome_prepass_deinit(struct mt_chrome_prepass *prepass)
{
    MT_VEC_FREE(&prepass->ends);
    mt_map_deinit(&prepass->strays);
    mt_map_deinit(&prepass->owners);
    mt_map_deinit(&prepass->runners);
}
