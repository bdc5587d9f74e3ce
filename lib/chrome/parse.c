#include "chrome/parse.h"

#include "base/number.h"
#include "chrome/damage.h"
#include "chrome/mtrace_events.h"

static struct mt_error *take_metadata(struct mt_chrome_parser *self,
                                      const struct mt_chrome_members *event, bool has_tid)
{
    struct mt_str what = mt_trace_name(self->source->trace, event->name);
    if (mt_str_is(what, "trace_buffer_overflowed"))
        mt_source_count(self->source, MT_LOST_EVENTS, 1,
                        "the trace buffer of process %" PRId64 " filled up, so its later events "
                        "are not in the file; record fewer categories",
                        event->pid);
    if (mt_str_starts(what, "mtrace."))
        return mt_chrome_take_mtrace_metadata(self, event, what);
    if (mt_str_is(what, "thread_name"))
        MT_TRY(mt_chrome_take_track_facts(self));
    struct mt_arg arg;
    if (!mt_chrome_find_arg(self, "name", &arg) || arg.type != MT_ARG_TEXT || !arg.text.size)
        return NULL;
    mt_name_id name;
    MT_TRY(mt_trace_intern(self->source->trace, arg.text, &name));
    if (mt_str_is(what, "process_name"))
        return mt_map_put(&self->file->process_names, (uint64_t)event->pid, name);
    if (mt_str_is(what, "thread_name")) {
        self->file->threads.items[self->thread].name = name;
        self->file->threads.items[self->thread].named_without_tid = !has_tid;
    }
    return NULL;
}

/* Adds a row that is expected in time order within its thread, and counts it if it is not. If the
 * event has a "bind_id", also adds a row for its flow. */
static inline struct mt_error *add_in_order(struct mt_chrome_parser *self,
                                            const struct mt_chrome_members *event,
                                            enum mt_chrome_kind kind, int64_t value)
{
    struct mt_chrome_thread *thread = &self->file->threads.items[self->thread];
    self->reordered += event->ts_ns < thread->latest_ns;
    thread->latest_ns = MT_MAX(thread->latest_ns, event->ts_ns);
    MT_TRY(mt_chrome_add_row(self, event, kind, value));
    if (!event->has_bind_id || (!event->flow_in && !event->flow_out) || kind == MT_CHROME_END)
        return NULL;
    MT_TRY(mt_chrome_start_row(&self->file->sorter));
    self->source->trace->events--;
    return mt_chrome_add_row(self, event,
                             !event->flow_in   ? MT_CHROME_FLOW_START
                             : event->flow_out ? MT_CHROME_FLOW_STEP
                                               : MT_CHROME_FLOW_END,
                             (int64_t)event->bind_id);
}

/* Notes that the thread's current B is left out, so that its E can be too. */
static struct mt_error *skip_begin(struct mt_chrome_parser *self)
{
    uint32_t depth = ++self->file->threads.items[self->thread].pair_depth;
    return mt_map_put(&self->skipped_begins, mt_map_key(self->thread, depth), 1);
}

/* Accounts for an E on the current thread. Returns whether its B was left out. */
static inline bool leave_pair(struct mt_chrome_parser *self)
{
    uint64_t key = mt_map_key(self->thread, self->file->threads.items[self->thread].pair_depth--);
    if (!self->skipped_begins.count || !mt_map_get(&self->skipped_begins, key))
        return false;
    mt_map_remove(&self->skipped_begins, key);
    return true;
}

static inline struct mt_error *take_pair(struct mt_chrome_parser *self,
                                         const struct mt_chrome_members *event)
{
    struct mt_chrome_thread *thread = &self->file->threads.items[self->thread];
    thread->has_pairs = true;
    if (event->phase == 'B')
        thread->pair_depth++;
    else if (leave_pair(self))
        return mt_chrome_skip_unreadable(self, "a readable beginning");
    return add_in_order(self, event, event->phase == 'B' ? MT_CHROME_BEGIN : MT_CHROME_END,
                        MT_MAX(event->tts_ns, MT_UNKNOWN_NS));
}

static inline struct mt_error *take_complete(struct mt_chrome_parser *self,
                                             const struct mt_chrome_members *event)
{
    struct mt_arg arg;
    if (!event->ts_ns && mt_str_starts(mt_trace_name(self->source->trace, event->name), "Total ") &&
        mt_chrome_find_arg(self, "count", &arg) && mt_chrome_find_arg(self, "avg ms", &arg))
        return NULL; /* clang's total of other spans, which is not a span itself */
    /* For a call that was still running, Chrome omits the duration, and Perfetto writes -1. */
    bool running = event->dur_ns == MT_CHROME_ABSENT || event->dur_ns == -1000;
    if (!running && event->dur_ns < 0)
        return mt_chrome_skip_unreadable(self, "a duration of 0 or more");
    int64_t end_ns = running ? MT_CHROME_NEVER : mt_add_clamped(event->ts_ns, event->dur_ns);
    if (!running && end_ns == MT_CHROME_NEVER)
        return mt_chrome_skip_unreadable(self, "an end within 292 years");
    struct mt_chrome_thread *thread = &self->file->threads.items[self->thread];
    int64_t last_begin_ns = thread->complete_begin_ns;
    int64_t last_end_ns = thread->complete_end_ns;
    if (thread->has_completes && last_begin_ns < last_end_ns && event->dur_ns)
        self->file->children_first += (event->ts_ns <= last_begin_ns && end_ns >= last_end_ns) -
                                      (event->ts_ns >= last_begin_ns && end_ns <= last_end_ns);
    thread->complete_begin_ns = event->ts_ns;
    thread->complete_end_ns = end_ns;
    thread->has_completes = self->file->has_completes = true;
    return add_in_order(self, event, MT_CHROME_COMPLETE, end_ns);
}

/* Handles an asynchronous event or a flow event. Both are linked to others by an id. */
static struct mt_error *take_linked(struct mt_chrome_parser *self,
                                    const struct mt_chrome_members *event, enum mt_chrome_kind kind)
{
    if (!event->has_id)
        return mt_chrome_skip_unreadable(self, "an id");
    struct mt_str id = mt_buf_str(&self->scan.id);
    bool flow = kind >= MT_CHROME_FLOW_START;
    uint64_t key =
        flow ? mt_chrome_flow_id(id, event->id_is_string) : mt_hash_text(id) + event->id_is_string;
    key = mt_hash_mix(mt_hash_mix(key) ^ mt_map_key(event->category, flow ? event->name : 0));
    key = mt_hash_mix(key ^ event->id_scope) + (event->local_id ? (uint64_t)event->pid + 1 : 0);
    if (flow)
        return mt_chrome_add_row(self, event, kind, (int64_t)key);
    if (!event->local_id) {
        self->file->shares_async_ids |=
            self->async_thread && self->file->threads.items[self->async_thread].pid != event->pid;
        self->async_thread = self->thread;
    }
    if (kind <= MT_CHROME_ASYNC_END && event->name) {
        self->file->has_async_names |= self->async_name && self->async_name != event->name;
        self->async_name = event->name;
    }
    return add_in_order(self, event, kind,
                        (int64_t)(key << 1 | (event->global_id ? MT_CHROME_GLOBAL_ID : 0)));
}

static struct mt_error *take_counter(struct mt_chrome_parser *self,
                                     const struct mt_chrome_members *event)
{
    mt_name_id id = 0;
    if (event->has_id)
        MT_TRY(mt_trace_intern(self->source->trace, mt_buf_str(&self->scan.id), &id));
    return add_in_order(self, event, MT_CHROME_COUNTER, id);
}

static inline struct mt_error *take_phase(struct mt_chrome_parser *self,
                                          const struct mt_chrome_members *event)
{
    switch (event->phase) {
    case 'B':
    case 'E':
        return take_pair(self, event);
    case 'X':
        return take_complete(self, event);
    case 'C':
        return take_counter(self, event);
    case 'b':
        return take_linked(self, event, MT_CHROME_ASYNC_BEGIN);
    case 'e':
        return take_linked(self, event, MT_CHROME_ASYNC_END);
    case 'n':
        return take_linked(self, event, MT_CHROME_ASYNC_INSTANT);
    case 's':
        return take_linked(self, event, MT_CHROME_FLOW_START);
    case 't':
        return take_linked(self, event, MT_CHROME_FLOW_STEP);
    case 'f':
        return take_linked(self, event,
                           event->enclosed ? MT_CHROME_FLOW_END : MT_CHROME_FLOW_END_AT_NEXT);
    default:
        if (event->scope == 'p') /* a process has async tracks only */
            return add_in_order(self, event, MT_CHROME_ASYNC_INSTANT, 0);
        return add_in_order(self, event,
                            event->scope == 'g' ? MT_CHROME_GLOBAL_INSTANT : MT_CHROME_INSTANT, 0);
    }
}

static inline struct mt_error *find_thread(struct mt_chrome_parser *self,
                                           struct mt_chrome_members *event)
{
    struct mt_chrome_file *file = self->file;
    if (event->pid == MT_CHROME_ABSENT)
        event->pid = 0;
    /* Unlike Perfetto, keep a tid of 0, because Miri writes threads 0 and 1 in process 1. */
    if (event->tid == MT_CHROME_ABSENT)
        event->tid = event->pid;
    if (self->thread && file->threads.items[self->thread].tid == event->tid &&
        file->threads.items[self->thread].pid == event->pid)
        return NULL;
    MT_TRY(mt_chrome_add_thread(file, event->pid, event->tid, &self->thread));
    if (!file->threads.items[self->thread].name)
        file->threads.items[self->thread].name = event->tid_name;
    if (event->pid_name && !mt_map_get(&file->process_names, (uint64_t)event->pid))
        return mt_map_put(&file->process_names, (uint64_t)event->pid, event->pid_name);
    return NULL;
}

static struct mt_error *take_event(struct mt_chrome_parser *self, struct mt_chrome_members *event)
{
    static const bool known[256] = {
        ['B'] = 1, ['E'] = 1, ['X'] = 1, ['i'] = 1, ['I'] = 1, ['R'] = 1, ['C'] = 1,
        ['b'] = 1, ['e'] = 1, ['n'] = 1, ['s'] = 1, ['t'] = 1, ['f'] = 1, ['M'] = 1};
    if (!event->phase)
        return mt_chrome_skip_unreadable(self, "a phase (ph)");
    if (!known[(unsigned char)event->phase]) {
        self->unknown++;
        self->phases_skipped[event->phase > ' ' && event->phase <= '~' ? event->phase : '?'] = true;
        return NULL;
    }
    bool has_tid = event->tid != MT_CHROME_ABSENT;
    MT_TRY(find_thread(self, event));
    if (event->phase == 'M' && event->has_id && event->ts_ns != MT_CHROME_ABSENT &&
        mt_str_is(mt_trace_name(self->source->trace, event->name), "mtrace.dependency"))
        return take_linked(self, event, MT_CHROME_DEPENDENCY);
    if (event->phase == 'M')
        return take_metadata(self, event, has_tid);
    if (event->ts_ns == MT_CHROME_ABSENT && event->phase == 'B')
        MT_TRY(skip_begin(self));
    if (event->ts_ns == MT_CHROME_ABSENT && event->phase == 'E')
        leave_pair(self);
    if (event->ts_ns == MT_CHROME_ABSENT || (event->unreadable && event->phase == 'X'))
        return mt_chrome_skip_unreadable(self, "a readable time in microseconds");
    struct mt_str category = mt_trace_name(self->source->trace, event->category);
    if (!mt_str_eat(&category, "mtrace."))
        return take_phase(self, event);
    enum mt_chrome_action action;
    MT_TRY(mt_chrome_take_mtrace_event(self, event, category, &action));
    if (action == MT_CHROME_ADD_SAMPLE)
        return add_in_order(self, event, MT_CHROME_SAMPLE, 0);
    return action == MT_CHROME_ADD_EVENT ? take_phase(self, event) : NULL;
}

/* Every distinct key stays in memory. So once events with very many arguments have added too many
 * keys, later events keep only their first few arguments. */
static void count_keys(struct mt_chrome_parser *self, size_t args_cost)
{
    enum { NEW_KEYS_LIMIT = 32 * 1024 * 1024 };
    size_t limit = mt_intern_limit(self->scan.names);
    for (size_t id = self->names_before; args_cost > MT_CHROME_FEW_ARGS && id < limit; id++)
        self->key_bytes += mt_chrome_arg_cost(mt_intern_text(self->scan.names, (uint32_t)id));
    if (self->key_bytes > NEW_KEYS_LIMIT)
        self->scan.args.limit = MT_CHROME_FEW_ARGS;
    self->names_before = limit;
}

struct mt_error *mt_chrome_take_event(struct mt_chrome_parser *self,
                                      struct mt_chrome_members *event)
{
    count_keys(self, event->args_cost);
    self->line = event->line;
    if (event->args_left_out && !self->args_left_out)
        self->first_line_of_many_args = event->line;
    self->args_left_out += event->args_left_out;
    self->strings_as_written += event->has_string_as_written;
    self->file->has_raw_backslashes |= event->has_name_as_written;
    return take_event(self, event);
}

/* Only an event whose arguments are damaged is kept. But a B that is left out must take its E with
 * it, and an E must still end its span, or the calls around them would get the wrong ends. */
static struct mt_error *take_salvaged(struct mt_chrome_parser *self,
                                      struct mt_chrome_members *event, bool is_whole, bool *kept)
{
    event->line = self->line;
    *kept = is_whole && event->phase != 'C' && event->phase != 'M';
    if (*kept)
        return mt_chrome_take_event(self, event);
    if (event->phase != 'B' && event->phase != 'E')
        return NULL;
    MT_TRY(find_thread(self, event));
    if (event->phase == 'B')
        return skip_begin(self);
    if (leave_pair(self) || event->ts_ns == MT_CHROME_ABSENT)
        return NULL;
    *kept = self->file->threads.items[self->thread].has_pairs;
    return *kept ? add_in_order(self, event, MT_CHROME_END, MT_UNKNOWN_NS) : NULL;
}

struct mt_error *mt_chrome_take_damaged_event(struct mt_chrome_parser *self, struct mt_str text)
{
    count_keys(self, self->scan.args.cost);
    struct mt_buf members = {0};
    enum mt_chrome_salvage salvage = mt_chrome_salvage(text, &members);
    struct mt_error *error =
        mt_error_first(mt_buf_error(&members), mt_chrome_start_row(&self->file->sorter));
    struct mt_chrome_members event;
    bool kept = false;
    if (!error && salvage != MT_CHROME_NOTHING_SALVAGED &&
        mt_chrome_scan_text(&self->scan, mt_buf_str(&members), &event))
        error = take_salvaged(self, &event, salvage == MT_CHROME_ALL_BUT_ARGS, &kept);
    mt_buf_deinit(&members);
    mt_source_count(self->source, MT_SKIPPED_LINES, 1,
                    "line %" PRId64
                    ": %s; look there for a quote that is not escaped, or for other output",
                    self->line,
                    kept ? "an event is not valid JSON, so its damaged part is left out"
                    : mt_str_starts(text, "{") ? "an event that is not valid JSON is left out"
                                               : "text that is not an event is left out");
    return error;
}

void mt_chrome_report_counts(const struct mt_chrome_parser *self)
{
    struct mt_source *source = self->source;
    char phases[2 * sizeof self->phases_skipped + 1] = "";
    for (size_t phase = 0, size = 0; phase < sizeof self->phases_skipped; phase++) {
        if (self->phases_skipped[phase]) {
            phases[size++] = ' ';
            phases[size++] = (char)phase;
        }
    }
    mt_source_count(source, MT_UNKNOWN_EVENTS, self->unknown,
                    "skipped %s event%s of phases that mtrace does not use:%s",
                    mt_label_count(self->unknown).text, mt_plural(self->unknown), phases);
    mt_source_count(source, MT_REORDERED_EVENTS, self->reordered, "put %s event%s in time order",
                    mt_label_count(self->reordered).text, mt_plural(self->reordered));
    if (self->strings_as_written)
        mt_source_warn(source,
                       "strings with a backslash that is not a JSON escape are taken as written, "
                       "in %s event%s",
                       mt_label_count(self->strings_as_written).text,
                       mt_plural(self->strings_as_written));
    if (self->args_left_out)
        mt_source_warn(
            source,
            "left out %s argument%s of events that have too many, the first at line %" PRId64
            "; see mtrace-inputs(7) for the limit",
            mt_label_count(self->args_left_out).text, mt_plural(self->args_left_out),
            self->first_line_of_many_args);
}
