/* The answers of `mtrace why` as JSON and CSV. */
#include "io/csv.h"
#include "io/json_writer.h"
#include "print/finding_json.h"
#include "print/why.h"
#include "print/why_words.h"

/* Listing every thread of a long chain for each of its segments would take quadratic space. */
enum { MOST_VIA = 32 };

/* The names on the way to a link, as far as they are listed. */
struct route {
    int64_t length;
    uint32_t last_listed; /* the deepest wait whose names are among the first MOST_VIA */
};

struct printer {
    struct mt_json json;
    struct mt_output *output;
    const struct mt_why *why;
    const struct mt_trace *trace;
    MT_VEC(struct route) routes; /* by link */
    struct mt_buf text;
};

static void put_name(struct printer *self, const char *key, mt_name_id name)
{
    if (name)
        mt_json_str(&self->json, key, mt_trace_name(self->trace, name));
    else
        mt_json_text(&self->json, key, NULL);
}

static void put_track(struct printer *self, const char *key, mt_track_id id)
{
    if (id)
        mt_json_str(&self->json, key, mt_trace_track_name(self->trace, id));
    else
        mt_json_text(&self->json, key, NULL);
}

static void put_ids(struct printer *self, mt_track_id id)
{
    const struct mt_track *track = mt_trace_track(self->trace, id);
    mt_json_int_if(&self->json, "tid", id && track->kind == MT_TRACK_THREAD, track->id);
    mt_json_int_if(&self->json, "pid", id && track->pid, track->pid);
}

static void put_cause(struct printer *self, const struct mt_cause *cause, bool counts_calls)
{
    struct mt_json *json = &self->json;
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "kind", mt_cause_kind_name(cause->kind));
    put_track(self, "track", cause->track);
    mt_json_int(json, "dur_ns", cause->dur_ns);
    mt_json_text(json, "quality", mt_quality_name(cause->quality));
    if (counts_calls)
        mt_json_int(json, "calls", (int64_t)cause->chains);
    put_name(self, "span", cause->parts[0].span);
    mt_json_open(json, "parts", '[');
    for (size_t i = 0; i < cause->part_count; i++) {
        const struct mt_cause_part *part = &cause->parts[i];
        mt_json_open(json, NULL, '{');
        put_ids(self, part->track);
        put_name(self, "span", part->span);
        put_track(self, "object", part->object);
        put_name(self, "reason", part->reason);
        mt_json_int(json, "dur_ns", part->dur_ns);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_close(json, '}');
}

static void put_causes(struct printer *self, const struct mt_causes *causes, bool counts_calls)
{
    mt_json_open(&self->json, "causes", '[');
    for (size_t i = 0; i < causes->list.count; i++)
        put_cause(self, &causes->list.items[i], counts_calls);
    mt_json_close(&self->json, ']');
}

static struct mt_error *find_routes(struct printer *self, const struct mt_chain *chain)
{
    self->routes.count = 0;
    MT_TRY(MT_VEC_COVER(&self->routes, chain->links.count));
    for (uint32_t id = 1; id < chain->links.count; id++) {
        const struct mt_thread_activity *is = &chain->links.items[id].is;
        struct route route = self->routes.items[is->parent];
        route.length += 1 + (is->object != 0);
        route.last_listed = route.length <= MOST_VIA ? id : route.last_listed;
        self->routes.items[id] = route;
    }
    return NULL;
}

static void put_via(struct printer *self, const struct mt_chain *chain, uint32_t wait)
{
    struct route route = self->routes.items[wait];
    mt_track_id reversed[MOST_VIA];
    size_t count = 0;
    for (uint32_t id = route.last_listed; id; id = chain->links.items[id].is.parent) {
        const struct mt_thread_activity *is = &chain->links.items[id].is;
        reversed[count++] = is->other;
        if (is->object)
            reversed[count++] = is->object;
    }
    mt_json_open(&self->json, "via", '[');
    for (size_t i = count; i--;)
        put_track(self, NULL, reversed[i]);
    mt_json_close(&self->json, ']');
    mt_json_int(&self->json, "via_omitted", route.length - (int64_t)count);
}

static void put_segment(struct printer *self, const struct mt_chain *chain,
                        const struct mt_segment *segment)
{
    struct mt_json *json = &self->json;
    const struct mt_thread_activity *is = &chain->links.items[segment->link].is;
    mt_json_open(json, NULL, '{');
    mt_json_int(json, "ts_ns", segment->ts_ns);
    mt_json_int(json, "dur_ns", segment->dur_ns);
    mt_json_text(json, "kind", mt_cause_kind_name(is->kind));
    put_track(self, "track", mt_cause_track(is));
    put_name(self, "span", mt_trace_path_name(self->trace, segment->path));
    put_via(self, chain, is->parent);
    mt_json_text(json, "quality", mt_quality_name(segment->quality));
    put_ids(self, mt_cause_track(is));
    if (is->kind == MT_CAUSE_WAITING) {
        put_track(self, "object", is->object);
        put_track(self, "holder", is->holder);
        put_name(self, "reason", is->reason);
        mt_json_bool(json, "io_wait", is->flags & MT_FOR_IO);
        mt_json_bool(json, "by_interrupt", is->flags & MT_WOKEN_BY_INTERRUPT);
        put_track(self, "waker", is->flags & MT_MAYBE_READY ? 0 : is->other);
    }
    mt_json_close(json, '}');
}

static void put_times(struct mt_json *json, const char *const keys[3], bool known,
                      struct mt_callee_times times)
{
    mt_json_int_if(json, keys[0], known, times.calls);
    mt_json_int_if(json, keys[1], known, times.total_ns);
    mt_json_int_if(json, keys[2], known, times.self_ns);
}

static void put_cpu_use(struct mt_json *json, struct mt_cpu_use use)
{
    mt_json_open(json, "cpus", '[');
    for (int cpu = 0; cpu < 64; cpu++)
        if (use.cpus >> cpu & 1)
            mt_json_int(json, NULL, cpu);
    mt_json_close(json, ']');
    mt_json_int_if(json, "mean_khz", use.mean_khz, use.mean_khz);
}

static void put_comparison(struct printer *self, const struct mt_why_answer *answer)
{
    struct mt_json *json = &self->json;
    if (answer->typical) {
        mt_json_open(json, "typical_call", '{');
        put_name(self, "name", answer->typical->name);
        put_track(self, "track", answer->typical->track);
        mt_json_int(json, "ts_ns", answer->typical->begin_ns);
        mt_json_int(json, "dur_ns", answer->typical->total_ns);
        put_cpu_use(json, answer->typical_cpu_use);
        mt_json_close(json, '}');
    } else {
        mt_json_text(json, "typical_call", NULL);
    }
    mt_json_open(json, "callees", '[');
    for (size_t i = 0; i < answer->callees.rows.count; i++) {
        const struct mt_callee_difference *row = &answer->callees.rows.items[i];
        if (!row->name.size)
            continue;
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", row->name);
        put_times(json, (const char *const[]){"calls", "total_ns", "self_ns"}, true, row->here);
        put_times(json,
                  (const char *const[]){"typical_calls", "typical_total_ns", "typical_self_ns"},
                  answer->typical, row->typical);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_samples(struct printer *self, const struct mt_why_samples *samples)
{
    struct mt_json *json = &self->json;
    mt_json_open(json, "samples", '{');
    mt_json_int(json, "count", samples->count);
    mt_json_text(json, "quality", mt_quality_name(samples->quality));
    mt_json_open(json, "functions", '[');
    for (size_t i = 0; i < samples->functions.count; i++) {
        const struct mt_sampled_function *function = &samples->functions.items[i];
        mt_json_open(json, NULL, '{');
        put_name(self, "name", function->name);
        put_track(self, "track", function->track);
        put_ids(self, function->track);
        mt_json_int(json, "self", function->self);
        mt_json_int(json, "total", function->total);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_close(json, '}');
}

static struct mt_error *put_answer(struct printer *self, const struct mt_why_answer *answer)
{
    struct mt_json *json = &self->json;
    const struct mt_span *call = &answer->call.span;
    mt_track_id thread = mt_why_thread_of(self->trace, &answer->call);
    put_name(self, "name", call->name);
    put_track(self, "track", thread);
    put_ids(self, thread);
    if (self->trace->sources.count > 1)
        mt_json_text(json, "input", mt_trace_track_source(self->trace, thread)->name);
    mt_json_int(json, "ts_ns", call->begin_ns);
    mt_json_int(json, "dur_ns", answer->call.end_ns - call->begin_ns);
    mt_json_text(json, "quality", mt_quality_name(call->quality));
    mt_json_int_if(json, "typical_ns", answer->typical_ns >= 0, answer->typical_ns);
    mt_json_int(json, "typical_of", answer->peer_count);
    put_cpu_use(json, answer->cpu_use);
    self->text.size = 0;
    mt_why_put_summary(&self->text, self->why, answer);
    MT_TRY(mt_buf_error(&self->text));
    mt_json_str(json, "text", mt_buf_str(&self->text));
    put_causes(self, &answer->causes, false);
    MT_TRY(find_routes(self, &answer->chain));
    mt_json_open(json, "path", '[');
    for (size_t i = 0; i < answer->chain.segments.count; i++) {
        put_segment(self, &answer->chain, &answer->chain.segments.items[i]);
        MT_TRY(mt_output_drain(self->output));
    }
    mt_json_close(json, ']');
    mt_json_open(json, "findings", '[');
    for (size_t i = 0; i < answer->findings.count; i++)
        mt_finding_put_json(json, self->trace, answer->findings.items[i]);
    mt_json_close(json, ']');
    put_comparison(self, answer);
    if (self->trace->has_samples)
        put_samples(self, &answer->samples);
    return NULL;
}

static struct mt_error *put_all_calls(struct printer *self)
{
    struct mt_json *json = &self->json;
    const struct mt_why *why = self->why;
    json->broken_depth = 4;
    mt_json_open(json, "calls", '[');
    for (size_t i = 0; i < why->answers.count; i++) {
        mt_json_open(json, NULL, '{');
        MT_TRY(put_answer(self, &why->answers.items[i]));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    json->broken_depth = 3;
    mt_json_open(json, "shared", '{');
    mt_json_int(json, "dur_ns", why->dur_ns);
    put_causes(self, &why->shared, true);
    mt_json_open(json, "callees", '[');
    for (size_t i = 0; i < why->shared_callees.count; i++) {
        const struct mt_shared_callee *callee = &why->shared_callees.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", callee->name);
        mt_json_int(json, "calls", (int64_t)callee->calls);
        mt_json_int(json, "extra_ns", callee->extra_ns);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_close(json, '}');
    return NULL;
}

static struct mt_error *put_document(struct printer *self)
{
    struct mt_json *json = &self->json;
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "schema", "mtrace-why/1");
    MT_TRY(put_answer(self, self->why->answers.items));
    mt_json_open(json, "advice", '[');
    const char *advice;
    for (size_t i = 0; (advice = mt_why_advice(self->why, i)); i++)
        mt_json_text(json, NULL, advice);
    mt_json_close(json, ']');
    if (self->why->search.question.top)
        MT_TRY(put_all_calls(self));
    mt_json_close(json, '}');
    return mt_output_drain(self->output);
}

struct mt_error *mt_why_print_json(const struct mt_why *why, struct mt_output *output)
{
    struct printer self = {.json = {.buf = &output->buf, .broken_depth = 2},
                           .output = output,
                           .why = why,
                           .trace = why->trace};
    struct mt_error *error = put_document(&self);
    MT_VEC_FREE(&self.routes);
    mt_buf_deinit(&self.text);
    return error;
}

static void put_csv_row(struct mt_buf *buf, const struct mt_trace *trace, size_t call,
                        const struct mt_link *link, const struct mt_segment *segment)
{
    const struct mt_thread_activity *is = &link->is;
    mt_csv_int(buf, (int64_t)call);
    mt_csv_int(buf, segment->ts_ns);
    mt_csv_int(buf, segment->dur_ns);
    mt_csv_text(buf, mt_str_of(mt_cause_kind_name(is->kind)));
    mt_csv_text(buf, mt_trace_track_name(trace, mt_cause_track(is)));
    mt_csv_text(buf, mt_trace_name(trace, mt_trace_path_name(trace, segment->path)));
    mt_csv_text(buf, mt_str_of(mt_quality_name(segment->quality)));
    mt_csv_text(buf, mt_trace_track_name(trace, is->thread));
    mt_csv_int(buf, link->depth);
    mt_csv_text(buf, mt_trace_track_name(trace, is->object));
    mt_csv_text(buf, mt_trace_name(trace, is->reason));
    mt_csv_end_row(buf);
}

struct mt_error *mt_why_print_csv(const struct mt_why *why, struct mt_output *output)
{
    mt_buf_puts(&output->buf,
                "call,ts_ns,dur_ns,kind,track,span,quality,thread,waits,object,reason\n");
    for (size_t i = 0; i < why->answers.count; i++) {
        const struct mt_chain *chain = &why->answers.items[i].chain;
        for (size_t k = 0; k < chain->segments.count; k++) {
            const struct mt_segment *segment = &chain->segments.items[k];
            put_csv_row(&output->buf, why->trace, i + 1, &chain->links.items[segment->link],
                        segment);
            MT_TRY(mt_output_drain(output));
        }
    }
    return mt_output_drain(output);
}
