/* The marks before the app's process exists name neither the app nor its process, so they are
 * matched by their order. */
#include "analysis/start_harmony.h"

#include "base/number.h"

/* A mark that has waited longer than this for the next one is not believed while there is a newer
 * one. A touch or a request is not believed at all. */
#define PATIENCE_NS MT_NS_PER_SECOND

/* A mark that is being placed. */
struct placing {
    struct mt_start_finder *finder;
    const struct mt_event *begin;
    struct mt_start_mark mark;
    int64_t pid;
    uint32_t name; /* what follows "##", or 0 */
};

static bool is_stale(const struct placing *self, const struct mt_start_draft *draft)
{
    return self->begin->ts_ns - draft->last_ns > PATIENCE_NS;
}

/* Returns the draft that has waited longest for this step, among those that have no app yet. */
static struct mt_start_draft *waiting_for(const struct placing *self, enum mt_start_step step)
{
    struct mt_start_draft *chosen = NULL;
    int rivals = 0;
    for (size_t i = 0; i < self->finder->drafts.count; i++) {
        struct mt_start_draft *draft = &self->finder->drafts.items[i];
        enum mt_start_step last = mt_start_draft_step(draft);
        bool loaded = last == MT_STEP_LOAD_ABILITY;
        if (draft->source != self->begin->source || last >= MT_MIN(step, MT_STEP_ATTACH) ||
            (loaded ? step == MT_STEP_FOREGROUND : is_stale(self, draft)) ||
            (draft->reuses_process && step == MT_STEP_ATTACH))
            continue;
        bool better = !chosen || is_stale(self, chosen) || last > mt_start_draft_step(chosen) ||
                      (draft->reuses_process && !chosen->reuses_process);
        if (better) {
            chosen = draft;
            rivals = 0;
        } else {
            rivals += last == mt_start_draft_step(chosen) &&
                      draft->reuses_process == chosen->reuses_process;
            if (rivals) /* if one is a guess, so is the other */
                draft->quality = MT_MAX(draft->quality, MT_ESTIMATED);
        }
    }
    if (rivals)
        chosen->quality = MT_MAX(chosen->quality, MT_ESTIMATED);
    return chosen;
}

/* Returns the process's newest draft. With `drawing`, one in the foreground is preferred, since a
 * service may be launched in the same process before the first frame. */
static struct mt_start_draft *draft_of_process(const struct placing *self, bool drawing)
{
    struct mt_start_draft *newest = NULL;
    for (size_t i = self->finder->drafts.count; self->pid && i--;) {
        struct mt_start_draft *draft = &self->finder->drafts.items[i];
        if (draft->source != self->begin->source || draft->pid != self->pid ||
            mt_start_draft_step(draft) >= MT_STEP_LAUNCHING)
            continue;
        if (!drawing || draft->marks[MT_STEP_FOREGROUND].track)
            return draft;
        newest = newest ? newest : draft;
    }
    return newest;
}

/* Returns the oldest draft whose last step is the attach, with this name, and with or without a
 * process. */
static struct mt_start_draft *attached(const struct placing *self, uint32_t name, bool has_pid)
{
    for (size_t i = 0; i < self->finder->drafts.count; i++) {
        struct mt_start_draft *draft = &self->finder->drafts.items[i];
        if (draft->source == self->begin->source && draft->name == name &&
            (draft->pid != 0) == has_pid && mt_start_draft_step(draft) == MT_STEP_ATTACH &&
            (name || !is_stale(self, draft)))
            return draft;
    }
    return NULL;
}

/* Gives the step to *draft. If that is NULL, it is set to the one that waits, or to a new one. */
static struct mt_error *place(const struct placing *self, enum mt_start_step step,
                              struct mt_start_draft **draft)
{
    const struct mt_start_mark *touch = &self->finder->touch;
    if (!*draft)
        *draft = waiting_for(self, step);
    if (!*draft) {
        MT_TRY(mt_start_finder_open(self->finder, self->begin, draft));
        if (touch->track && step <= MT_STEP_START_BY_SCB &&
            self->begin->ts_ns - touch->ts_ns <= PATIENCE_NS)
            (*draft)->marks[MT_STEP_TOUCH] = *touch;
        self->finder->touch.track = 0;
    }
    mt_start_draft_set(*draft, step, self->mark);
    if (self->name)
        (*draft)->name = self->name;
    return NULL;
}

/* One overload of a request may call another. */
static struct mt_error *add_request(const struct placing *self, enum mt_start_step step)
{
    for (size_t i = 0; i < self->finder->drafts.count; i++) {
        const struct mt_start_mark *outer = &self->finder->drafts.items[i].marks[step];
        if (outer->open && outer->track == self->mark.track)
            return NULL;
    }
    struct mt_start_draft *draft = NULL;
    return place(self, step, &draft);
}

static uint64_t process_key(const struct placing *self)
{
    return mt_hash_mix((uint64_t)self->pid) + self->begin->source;
}

static struct mt_error *add_launch(const struct placing *self)
{
    struct mt_start_draft *draft = draft_of_process(self, false);
    if (draft && mt_start_draft_step(draft) != MT_STEP_ATTACH) {
        if (mt_start_draft_step(draft) != MT_STEP_FOREGROUND) /* else its frame is still to come */
            MT_TRY(mt_start_finder_close(self->finder, draft));
        draft = NULL;
    } else if (!draft) {
        draft = attached(self, self->name, false);
    }
    MT_TRY(place(self, MT_STEP_LAUNCH_ABILITY, &draft));
    draft->pid = self->pid;
    return draft->name ? mt_map_put(&self->finder->name_of_process, process_key(self), draft->name)
                       : NULL;
}

/* The ability's own transaction replaces the application's, which is recorded under another tag. */
static struct mt_error *add_foreground(struct placing *self, bool of_ability)
{
    struct mt_start_finder *finder = self->finder;
    struct mt_start_draft *draft = draft_of_process(self, false);
    if (draft && !draft->has_commands && mt_start_draft_step(draft) >= MT_STEP_LAUNCH_ABILITY &&
        (!draft->marks[MT_STEP_FOREGROUND].track || (of_ability && !draft->has_transaction))) {
        draft->has_transaction = of_ability;
        draft->marks[MT_STEP_APP_FRAME] = (struct mt_start_mark){0}; /* it came too early */
        return place(self, MT_STEP_FOREGROUND, &draft);
    }
    if (draft || of_ability) /* a transaction may as well lead to the background */
        return NULL;
    self->name = mt_map_get(&finder->name_of_process, process_key(self));
    if (!self->name)
        MT_TRY(mt_intern_add(&finder->names, mt_trace_track_name(finder->trace, self->mark.track),
                             &self->name));
    MT_TRY(place(self, MT_STEP_FOREGROUND, &draft));
    draft->pid = self->pid;
    return NULL;
}

static void add_frame(const struct placing *self, const struct mt_landmark *landmark)
{
    struct mt_start_draft *draft = draft_of_process(self, true);
    if (!draft && landmark->kind == MT_LANDMARK_RECEIVE_VSYNC &&
        (mt_str_has(landmark->rest, "name:rs ") || !mt_str_has(landmark->rest, "name:")))
        self->finder->vsync = self->mark;
    if (!draft || draft->frame.open || mt_start_draft_step(draft) < MT_STEP_LAUNCH_ABILITY)
        return;
    draft->frame = self->mark;
    if (!draft->marks[MT_STEP_APP_FRAME].track)
        mt_start_draft_set(draft, MT_STEP_APP_FRAME, self->mark);
}

/* Takes the next "[thread,number]" that names a batch of drawing commands. */
static bool take_commands(struct mt_str *text, int64_t commands[2])
{
    while (text->size) {
        mt_str_split(text, '[');
        if (!mt_take_int(text, &commands[0]) || !mt_str_eat(text, ","))
            continue;
        *text = mt_str_trim(*text);
        if (mt_take_int(text, &commands[1]))
            return true;
    }
    return false;
}

/* A frame that sends no commands shows nothing, so the first that does is the first frame. */
static void send_commands(const struct placing *self, struct mt_str text)
{
    struct mt_start_draft *draft = draft_of_process(self, true);
    if (!draft || draft->has_commands || !draft->frame.open ||
        draft->frame.track != self->mark.track)
        return;
    draft->has_commands = true;
    mt_start_draft_set(draft, MT_STEP_APP_FRAME, draft->frame);
    if (!take_commands(&text, draft->commands))
        draft->commands[0] = -1;
}

static void receive_commands(const struct placing *self, struct mt_str text)
{
    const struct mt_start_mark *vsync = &self->finder->vsync;
    for (int64_t commands[2]; take_commands(&text, commands);) {
        for (size_t i = 0; i < self->finder->drafts.count; i++) {
            struct mt_start_draft *draft = &self->finder->drafts.items[i];
            if (!draft->has_commands || draft->marks[MT_STEP_RENDER_FRAME].track ||
                draft->commands[0] != commands[0] || draft->commands[1] != commands[1])
                continue;
            struct mt_start_mark frame =
                vsync->open && vsync->track == self->mark.track ? *vsync : self->mark;
            frame.ts_ns = MT_MAX(frame.ts_ns, draft->marks[MT_STEP_APP_FRAME].ts_ns);
            mt_start_draft_set(draft, MT_STEP_RENDER_FRAME, frame);
        }
    }
}

struct mt_error *mt_start_harmony_add(struct mt_start_finder *finder, const struct mt_event *begin,
                                      const struct mt_span *span,
                                      const struct mt_landmark *landmark)
{
    struct placing self = {finder, begin, mt_start_mark_of(begin, span),
                           mt_trace_track(finder->trace, span->track)->pid, 0};
    struct mt_start_draft *draft = NULL;
    size_t names = mt_str_find(landmark->rest, MT_STR("##"));
    if (names != MT_STR_NOWHERE && landmark->kind != MT_LANDMARK_ABILITY_TRANSACTION) {
        struct mt_str rest = mt_str_tail(landmark->rest, names + 2);
        MT_TRY(mt_intern_add(&finder->names, mt_str_trim(mt_str_split(&rest, '#')), &self.name));
    }
    switch (landmark->kind) {
    case MT_LANDMARK_TOUCH:
        finder->touch = self.mark;
        finder->touch.open = false;
        return NULL;
    case MT_LANDMARK_START_ABILITY:
        return add_request(&self, MT_STEP_START_ABILITY);
    case MT_LANDMARK_START_BY_SCB:
        return add_request(&self, MT_STEP_START_BY_SCB);
    case MT_LANDMARK_LOAD_ABILITY:
        return place(&self, MT_STEP_LOAD_ABILITY, &draft);
    case MT_LANDMARK_REUSE_PROCESS:
        for (size_t i = 0; i < finder->drafts.count; i++) {
            const struct mt_start_mark *load = &finder->drafts.items[i].marks[MT_STEP_LOAD_ABILITY];
            finder->drafts.items[i].reuses_process |= load->open && load->track == span->track;
        }
        return NULL;
    case MT_LANDMARK_APP_ATTACH: /* it stands in for the service's mark, which follows it */
        MT_TRY(place(&self, MT_STEP_ATTACH, &draft));
        draft->pid = self.pid;
        return NULL;
    case MT_LANDMARK_ATTACH_APPLICATION:
        draft = attached(&self, 0, true);
        return place(&self, MT_STEP_ATTACH, &draft);
    case MT_LANDMARK_LAUNCH_ABILITY:
        return add_launch(&self);
    case MT_LANDMARK_FOREGROUND:
    case MT_LANDMARK_ABILITY_TRANSACTION:
        return add_foreground(&self, landmark->kind == MT_LANDMARK_ABILITY_TRANSACTION);
    case MT_LANDMARK_BACKGROUND:
        while ((draft = draft_of_process(&self, false)))
            MT_TRY(mt_start_finder_close(finder, draft));
        return NULL;
    case MT_LANDMARK_RECEIVE_VSYNC:
    case MT_LANDMARK_ARKUI_VSYNC:
        if (finder->drafts.count)
            add_frame(&self, landmark);
        return NULL;
    case MT_LANDMARK_SEND_COMMANDS:
        send_commands(&self, landmark->rest);
        return NULL;
    case MT_LANDMARK_RECEIVE_COMMANDS:
        receive_commands(&self, landmark->rest);
        return NULL;
    default:
        return NULL;
    }
}
