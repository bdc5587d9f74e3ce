#include "ring/handler_calls.h"

#include "base/map.h"

#define NO_RECORD SIZE_MAX

/* A step between two records is short if it is under this many times the cost of recording one. */
enum { SHORT_STEP = 4 };

struct function {
    uint32_t word;
    struct mt_handler_vector vector;
    enum mt_handler_sign sign;
    bool asked;  /* `sign` is known */
    bool plain;  /* some call claimed no interrupt */
    bool late;   /* some call did other things before it claimed one */
    bool broken; /* some call did not return before the code that it interrupted went on */
    size_t returns;
    size_t runs;       /* its calls that have an interrupt of their own */
    size_t quick_runs; /* those that enter it after a short step */
    bool is_tight;     /* the latest one has no time to do anything before or after it */
    uint32_t code;     /* of that interrupt */
    bool several_codes;
    bool passes_vector; /* some call claims the interrupt of its vector */
    bool left;
    unsigned remarked; /* a bit for each kind of remark that has been made */
};

struct claim {
    uint32_t code;
    bool first;    /* the call had done nothing else */
    uint64_t step; /* since the previous record */
};

/* A call that may be a handler's. */
struct call {
    size_t entry; /* each is NO_RECORD if it lies beyond a gap */
    size_t exit;
    uint32_t function;
    uint32_t code;      /* of its own interrupt, or 0 */
    uint64_t last_step; /* before its exit */
    size_t first_claim;
    size_t claim_count;
};

struct frame {
    size_t entry;
    size_t first_claim; /* in `pending` */
    uint32_t word;
    int32_t depth;     /* of the interrupts at its entry */
    uint32_t switches; /* at its entry */
    bool busy;         /* it has called an ordinary function, or switched tasks */
};

struct interrupt {
    size_t claims;
    bool foreign; /* it is entered somewhere that is not the start of a handler */
};

struct mt_handler_finder {
    const struct mt_handler_program *program;
    MT_VEC(struct function) functions; /* from 1 */
    struct mt_map function_of;
    MT_VEC(struct call) calls;
    MT_VEC(struct claim) claims;
    MT_VEC(struct interrupt) interrupts; /* by code */
    uint64_t shortest_step;
    bool enters_twice;
    bool continues; /* a further piece may follow these records */
    struct mt_ring_record context;
    uint64_t ticks; /* of the latest record */

    /* Handlers nest strictly, whichever task runs, so one stack serves for all. Its first frame
     * stands for the calls that were open at the latest gap. */
    MT_VEC(struct frame) stack;
    MT_VEC(struct claim) pending; /* the claims of the open calls */
    int32_t depth;
    uint32_t switches; /* outside interrupts */
    bool near_gap;     /* the records since the gap may all be those of handlers */
};

static struct mt_error *add_function(struct mt_handler_finder *self, uint32_t word,
                                     uint32_t *number)
{
    *number = (uint32_t)MT_MAX(self->functions.count, 1);
    MT_TRY(MT_VEC_COVER(&self->functions, *number));
    self->functions.items[*number] = (struct function){
        .word = word, .vector = self->program->vector(self->program->state, word)};
    return mt_map_put(&self->function_of, word, *number);
}

static inline struct mt_error *find_function(struct mt_handler_finder *self, uint32_t word,
                                             uint32_t *number)
{
    *number = mt_map_get(&self->function_of, word);
    return *number ? NULL : add_function(self, word, number);
}

static struct mt_error *keep_call(struct mt_handler_finder *self, struct call call,
                                  size_t first_pending)
{
    call.first_claim = self->claims.count;
    call.claim_count = self->pending.count - first_pending;
    for (size_t i = first_pending; i < self->pending.count; i++)
        MT_TRY(MT_VEC_PUSH(&self->claims, self->pending.items[i]));
    self->pending.count = first_pending;
    return MT_VEC_PUSH(&self->calls, call);
}

static void disown(struct mt_handler_finder *self, size_t first_pending)
{
    while (self->pending.count > first_pending)
        self->interrupts.items[self->pending.items[--self->pending.count].code].foreign = true;
}

static bool claims_first(const struct mt_handler_finder *self, const struct frame *frame)
{
    return self->pending.count > frame->first_claim &&
           self->pending.items[frame->first_claim].first;
}

/* Ends all open calls, at a gap or because an exit does not fit them. */
static struct mt_error *drop_frames(struct mt_handler_finder *self, bool at_gap)
{
    for (; self->stack.count > 1; self->stack.count--) {
        const struct frame *frame = MT_VEC_LAST(&self->stack);
        struct call call = {.entry = frame->entry, .exit = NO_RECORD};
        MT_TRY(find_function(self, frame->word, &call.function));
        struct function *function = &self->functions.items[call.function];
        function->plain |= frame->busy && self->pending.count == frame->first_claim;
        if (at_gap && self->switches - frame->switches <= 1) {
            MT_TRY(keep_call(self, call, frame->first_claim));
        } else {
            function->broken = true;
            disown(self, frame->first_claim);
        }
    }
    return NULL;
}

static struct mt_error *start_stretch(struct mt_handler_finder *self)
{
    MT_TRY(drop_frames(self, true));
    disown(self, 0);
    self->stack.count = 0;
    self->depth = 0;
    self->switches = 0;
    self->near_gap = true;
    return MT_VEC_PUSH(&self->stack, (struct frame){.entry = NO_RECORD});
}

/* Like a gap, but the next piece goes on with the open calls, so what they have not done yet tells
 * nothing, and a claim of the first frame may be that of a handler from the piece before. */
static struct mt_error *end_piece(struct mt_handler_finder *self)
{
    for (size_t i = 1; i < self->stack.count; i++)
        self->stack.items[i].busy = false;
    bool may_be_in_handler = self->near_gap && !self->switches;
    MT_TRY(drop_frames(self, true));
    if (may_be_in_handler && self->pending.count <= 2)
        self->pending.count = 0;
    return start_stretch(self);
}

static struct mt_error *note_unmatched_exit(struct mt_handler_finder *self, struct call call)
{
    self->near_gap &= self->stack.count == 1 && self->switches <= 1;
    MT_TRY(drop_frames(self, false));
    self->stack.items->busy = false;
    if (self->near_gap)
        return keep_call(self, call, 0);
    disown(self, 0);
    return NULL;
}

static struct mt_error *note_exit(struct mt_handler_finder *self, uint32_t word, size_t index,
                                  uint64_t step)
{
    struct call call = {.entry = NO_RECORD, .exit = index, .last_step = step};
    MT_TRY(find_function(self, word, &call.function));
    struct frame *frame = MT_VEC_LAST(&self->stack);
    if (self->stack.count == 1 || frame->word != word)
        return note_unmatched_exit(self, call);
    struct function *function = &self->functions.items[call.function];
    struct frame *caller = frame - 1;
    self->stack.count--;
    if (self->depth != frame->depth) {
        /* It enters or leaves an interrupt on behalf of its caller. */
        function->broken = true;
        for (size_t i = frame->first_claim; i < self->pending.count; i++)
            self->pending.items[i].first &= !caller->busy;
        return NULL;
    }
    bool first = claims_first(self, frame);
    function->returns++;
    function->plain |=
        self->pending.count == frame->first_claim || self->switches - frame->switches > 1;
    function->late |= !first;
    caller->busy |= !first && !function->vector.code && caller->depth == frame->depth;
    call.entry = frame->entry;
    return self->pending.count > frame->first_claim || function->vector.code
               ? keep_call(self, call, frame->first_claim)
               : NULL;
}

static struct mt_error *note_interrupt(struct mt_handler_finder *self,
                                       const struct mt_ring_record *record, uint64_t step)
{
    struct frame *frame = MT_VEC_LAST(&self->stack);
    bool enters = record->kind == MT_RING_ISR_ENTER;
    uint32_t code = enters ? (uint32_t)record->b : record->a;
    bool again = mt_ring_is_same_interrupt(record->a, (uint32_t)record->b);
    bool innermost = self->depth == frame->depth;
    self->enters_twice |= again;
    self->depth += enters ? 1 : -1;
    MT_TRY(MT_VEC_COVER(&self->interrupts, code));
    if (!enters && innermost && self->stack.count == 1) {
        frame->depth = self->depth; /* It was entered before the gap. */
        frame->busy = false;
    } else if (!enters) {
        return NULL;
    }
    if (again || !code)
        return NULL;
    if (!innermost) {
        self->interrupts.items[code].foreign = true;
        return NULL;
    }
    /* A function that waits in a loop claims the same interrupt again and again. */
    bool repeats =
        self->pending.count > frame->first_claim && MT_VEC_LAST(&self->pending)->code == code;
    return MT_VEC_PUSH(&self->pending, (struct claim){code, !frame->busy && !repeats, step});
}

static void note_switch(struct mt_handler_finder *self)
{
    self->switches++;
    MT_VEC_LAST(&self->stack)->busy = true;
}

static struct mt_error *scan(struct mt_handler_finder *self, const struct mt_ring_records *records)
{
    MT_TRY(start_stretch(self));
    struct mt_ring_record record;
    bool follows_event = false;
    for (struct mt_ring_place place = {0}; mt_ring_records_next(records, &place, &record);) {
        uint64_t step = record.ticks - self->ticks;
        bool is_event = record.kind != MT_RING_CONTEXT && record.kind != MT_RING_LOSS;
        if (is_event && follows_event)
            self->shortest_step = MT_MIN(self->shortest_step, step);
        self->ticks = record.ticks;
        follows_event = is_event;
        if (record.kind == MT_RING_ENTER)
            MT_TRY(MT_VEC_PUSH(&self->stack,
                               (struct frame){place.next - 1, self->pending.count, record.a,
                                              self->depth, self->switches, false}));
        else if (record.kind == MT_RING_EXIT)
            MT_TRY(note_exit(self, record.a, place.next - 1, step));
        else if (record.kind == MT_RING_ISR_ENTER || record.kind == MT_RING_ISR_EXIT)
            MT_TRY(note_interrupt(self, &record, step));
        else if (record.kind == MT_RING_SWITCH && !self->context.b)
            note_switch(self);
        else if (mt_ring_is_gap(record.kind))
            MT_TRY(start_stretch(self));
        mt_ring_follow_context(&self->context, &record);
    }
    return self->continues ? end_piece(self) : start_stretch(self);
}

static struct function *function_of(const struct mt_handler_finder *self, const struct call *call)
{
    return &self->functions.items[call->function];
}

static bool may_be_handler(const struct function *function)
{
    if (function->vector.code || function->sign == MT_HANDLER_BY_CODE)
        return function->vector.code || function->returns;
    return function->sign != MT_HANDLER_NOT && !function->plain && !function->broken &&
           (function->sign == MT_HANDLER_BY_NAME || !function->late);
}

/* Finds the interrupts that only handlers claim. */
static struct mt_error *weigh_claims(struct mt_handler_finder *self, const struct call *call)
{
    struct function *function = function_of(self, call);
    if (!function->asked && call->claim_count)
        MT_TRY(self->program->sign(self->program->state, function->word, &function->sign));
    function->asked |= call->claim_count > 0;
    for (size_t i = 0; i < call->claim_count; i++) {
        const struct claim *claim = &self->claims.items[call->first_claim + i];
        struct interrupt *interrupt = &self->interrupts.items[claim->code];
        interrupt->claims++;
        interrupt->foreign |=
            !may_be_handler(function) || (!claim->first && function->sign == MT_HANDLER_UNKNOWN);
        function->passes_vector |= claim->code == function->vector.code;
    }
    return NULL;
}

static bool is_short(const struct mt_handler_finder *self, uint64_t step)
{
    return step / SHORT_STEP <= self->shortest_step;
}

/* A handler's own interrupt comes with each of its calls, and one that interrupts it does not. */
static void choose_own_claim(struct mt_handler_finder *self, struct call *call)
{
    struct function *function = function_of(self, call);
    if (function->vector.code && (function->passes_vector || function->sign != MT_HANDLER_BY_CODE))
        return;
    const struct claim *own = NULL;
    for (size_t i = 0; i < call->claim_count; i++) {
        const struct claim *claim = &self->claims.items[call->first_claim + i];
        const struct interrupt *interrupt = &self->interrupts.items[claim->code];
        if (!interrupt->foreign &&
            (!own || interrupt->claims >= self->interrupts.items[own->code].claims))
            own = claim;
    }
    if (!own) {
        function->plain |= call->entry != NO_RECORD && call->exit != NO_RECORD;
        return;
    }
    call->code = own->code;
    function->several_codes |= function->code && function->code != own->code;
    function->code = own->code;
    if (call->entry == NO_RECORD)
        return;
    function->runs++;
    function->quick_runs += is_short(self, own->step);
    function->is_tight = call->exit != NO_RECORD &&
                         (MT_MAX(own->step, call->last_step) + 1) / 2 <= self->shortest_step;
}

/* A function that waits for an interrupt claims it every time too, but only after a while. Any
 * function can be interrupted once at its start. */
static bool is_handler(const struct function *function)
{
    if (!may_be_handler(function) || !function->code)
        return false;
    return function->sign != MT_HANDLER_UNKNOWN || (function->quick_runs * 2 > function->runs &&
                                                    (function->runs > 1 || function->is_tight));
}

static bool claims_code(const struct mt_handler_finder *self, const struct call *call,
                        uint32_t code)
{
    for (size_t i = 0; i < call->claim_count; i++)
        if (self->claims.items[call->first_claim + i].code == code)
            return true;
    return false;
}

/* Returns the interrupt of which the call is a run, or 0. */
static uint32_t interrupt_of(const struct mt_handler_finder *self, const struct call *call)
{
    const struct function *function = function_of(self, call);
    struct mt_handler_vector vector = function->vector;
    bool is_cut = call->entry == NO_RECORD || call->exit == NO_RECORD;
    if (is_cut && (function->broken || (vector.may_stay && !function->returns)))
        return 0;
    if (vector.code && !function->code)
        return !vector.also_called || claims_code(self, call, vector.code) ? vector.code : 0;
    if (!is_handler(function))
        return 0;
    bool is_implied = (is_cut && !function->plain) || (vector.code && !vector.also_called);
    return call->code || function->several_codes || !is_implied ? call->code : function->code;
}

static int compare_edges(const void *a, const void *b)
{
    return MT_COMPARE(((const struct mt_handler_edge *)a)->index,
                      ((const struct mt_handler_edge *)b)->index);
}

static struct mt_error *add_edges(struct mt_handler_finder *self, struct mt_handler_calls *out)
{
    for (size_t i = 0; i < self->calls.count; i++) {
        const struct call *call = &self->calls.items[i];
        uint32_t code = interrupt_of(self, call);
        function_of(self, call)->left |= !code;
        if (code && call->entry != NO_RECORD)
            MT_TRY(MT_VEC_PUSH(&out->edges, (struct mt_handler_edge){call->entry, code, false}));
        if (code && call->exit != NO_RECORD)
            MT_TRY(MT_VEC_PUSH(
                &out->edges, (struct mt_handler_edge){call->exit, code, call->entry == NO_RECORD}));
    }
    MT_VEC_SORT(&out->edges, compare_edges);
    out->enters_twice = self->enters_twice;
    return NULL;
}

static struct mt_error *add_remark(struct function *function, struct mt_handler_remarks *remarks)
{
    struct mt_handler_remark remark = {.word = function->word, .code = function->code};
    if (function->vector.code && function->code) {
        remark.kind = MT_HANDLER_MISNUMBERED;
    } else if (function->vector.code && (function->left || function->broken)) {
        remark.kind = MT_HANDLER_LEFT;
        remark.code = function->vector.code;
    } else if (is_handler(function) && function->sign == MT_HANDLER_UNKNOWN) {
        remark.kind = MT_HANDLER_GUESSED;
    } else {
        return NULL;
    }
    bool is_new = !(function->remarked >> remark.kind & 1);
    function->remarked |= 1U << remark.kind;
    return is_new ? MT_VEC_PUSH(&remarks->list, remark) : NULL;
}

static struct mt_error *find(struct mt_handler_finder *self, const struct mt_ring_records *records,
                             struct mt_handler_calls *calls, struct mt_handler_remarks *remarks)
{
    MT_TRY(scan(self, records));
    for (size_t i = 0; i < self->calls.count; i++)
        MT_TRY(weigh_claims(self, &self->calls.items[i]));
    for (size_t i = 0; i < self->calls.count; i++)
        choose_own_claim(self, &self->calls.items[i]);
    MT_TRY(add_edges(self, calls));
    for (size_t i = 1; i < self->functions.count; i++)
        MT_TRY(add_remark(&self->functions.items[i], remarks));
    return NULL;
}

struct mt_error *mt_ring_find_handler_calls(struct mt_handler_finder **finder,
                                            const struct mt_ring_dump *dump,
                                            const struct mt_handler_program *program,
                                            struct mt_handler_calls *calls,
                                            struct mt_handler_remarks *remarks)
{
    bool follows = *finder;
    struct mt_handler_finder *self = follows ? *finder : malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    if (!follows)
        *self = (struct mt_handler_finder){.shortest_step = UINT64_MAX};
    *finder = self;
    self->program = program;
    self->calls.count = self->claims.count = 0;
    self->continues = dump->streamed && !dump->last_piece;
    return find(self, &dump->records, calls, remarks);
}

void mt_handler_finder_destroy(struct mt_handler_finder *finder)
{
    if (!finder)
        return;
    MT_VEC_FREE(&finder->functions);
    mt_map_deinit(&finder->function_of);
    MT_VEC_FREE(&finder->calls);
    MT_VEC_FREE(&finder->claims);
    MT_VEC_FREE(&finder->interrupts);
    MT_VEC_FREE(&finder->stack);
    MT_VEC_FREE(&finder->pending);
    free(finder);
}
