/* Moving handlers into their interrupts, against a simulation that knows what ran. */
#include "ring/handlers.h"
#include "symbol/vectors.h"
#include "unit.h"

/* Interrupt 1 has a vector and calls no hook, 2 calls the hooks, 3 calls them twice and has a
 * vector, and 4 calls them but is not instrumented. A higher one preempts a lower one. */
enum { INTERRUPTS = 4, WORKER = 0x1000, HANDLER = 0x100, MOST_RECORDS = 4096 };

struct run {
    struct mt_ring_record records[MOST_RECORDS];
    uint32_t true_codes[MOST_RECORDS];  /* of the interrupt that runs at each record */
    uint32_t known_codes[MOST_RECORDS]; /* as the device knows it before each record */
    size_t count;
    uint32_t true_code;
    uint32_t known_code;
    size_t runs;
    uint32_t seed;
};

static void add(struct run *run, enum mt_ring_kind kind, uint32_t a, uint32_t b)
{
    ck_assert_uint_lt(run->count, MOST_RECORDS);
    run->true_codes[run->count] = run->true_code;
    run->known_codes[run->count] = run->known_code;
    run->records[run->count] = (struct mt_ring_record){run->count, b, a, kind};
    run->count++;
    if (kind == MT_RING_ISR_ENTER || kind == MT_RING_ISR_EXIT)
        run->known_code = b;
}

static void may_interrupt(struct run *run);

static void work(struct run *run)
{
    add(run, MT_RING_ENTER, WORKER, 0);
    may_interrupt(run);
    add(run, MT_RING_EXIT, WORKER, 0);
    may_interrupt(run);
}

static void work_in_hooks(struct run *run, uint32_t code, uint32_t hooks)
{
    uint32_t before = run->known_code;
    if (hooks)
        add(run, MT_RING_ISR_ENTER, before, code);
    if (hooks > 1)
        work_in_hooks(run, code, hooks - 1);
    work(run);
    if (hooks)
        add(run, MT_RING_ISR_EXIT, code, before);
}

static void may_interrupt(struct run *run)
{
    uint32_t before = run->true_code;
    uint32_t code = 1 + next_random(&run->seed) % (before ? 4 * INTERRUPTS : INTERRUPTS);
    if (code <= before || code > INTERRUPTS)
        return;
    run->true_code = code;
    run->runs++;
    if (code < INTERRUPTS) {
        add(run, MT_RING_ENTER, HANDLER + 2 * code, 0);
        may_interrupt(run);
    }
    work_in_hooks(run, code, code == 1 ? 0 : code == 3 ? 2 : 1);
    if (code < INTERRUPTS) {
        work(run);
        add(run, MT_RING_EXIT, HANDLER + 2 * code, 0);
    }
    run->true_code = before;
}

static struct mt_handler_vector vector_of(void *state, uint32_t word)
{
    (void)state;
    return (struct mt_handler_vector){.code = word == HANDLER + 2   ? 1
                                              : word == HANDLER + 6 ? 3
                                                                    : 0};
}

static struct mt_error *no_sign(void *state, uint32_t word, enum mt_handler_sign *sign)
{
    (void)state, (void)word;
    *sign = MT_HANDLER_UNKNOWN;
    return NULL;
}

/* Checks the records from `first` on, and returns the number of entries into interrupts. */
static size_t check(const struct run *run, size_t first)
{
    struct mt_ring_dump dump = {0};
    struct mt_ring_record context = {first, run->known_codes[first], 0, MT_RING_CONTEXT};
    assert_ok(mt_ring_records_add(&dump.records, context));
    for (size_t i = first; i < run->count; i++)
        assert_ok(mt_ring_records_append(&dump.records, run->records[i]));
    struct mt_handler_remarks remarks = {0};
    struct mt_handler_carry carry = {0};
    assert_ok(mt_ring_move_handlers(
        &carry, &dump, &(struct mt_handler_program){vector_of, no_sign, NULL}, &remarks));
    mt_handler_carry_deinit(&carry);
    size_t entries = 0;
    struct mt_ring_record record;
    for (struct mt_ring_place at = {0}; mt_ring_records_next(&dump.records, &at, &record);) {
        mt_ring_follow_context(&context, &record);
        entries += record.kind == MT_RING_ISR_ENTER;
        if (record.kind == MT_RING_ENTER || record.kind == MT_RING_EXIT)
            ck_assert_msg(context.b == run->true_codes[record.ticks], "from %zu, record %d", first,
                          (int)record.ticks);
    }
    MT_VEC_FREE(&remarks.list);
    mt_ring_dump_deinit(&dump);
    return entries;
}

UNIT_TEST(every_call_is_in_the_interrupt_that_made_it_wherever_the_ring_starts)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        struct run *run = calloc(1, sizeof *run);
        run->seed = seed;
        while (run->count < 1000)
            work(run);
        ck_assert_uint_eq(check(run, 0), run->runs);
        for (size_t first = 1; first < 100; first++)
            check(run, first);
        free(run);
    }
}

/* Rewrites the records from `first` up to `end` as a piece, and returns how many of its calls are
 * not in the interrupt that made them. */
static size_t misplaced_in_piece(const struct run *run, size_t first, size_t end,
                                 struct mt_handler_carry *carry, struct mt_ring_record *context)
{
    struct mt_ring_dump piece = {.streamed = true,
                                 .link = first ? MT_RING_SEAMLESS : MT_RING_UNRELATED,
                                 .last_piece = end == run->count};
    if (!first)
        assert_ok(mt_ring_records_add(&piece.records, *context));
    for (size_t i = first; i < end; i++)
        assert_ok(mt_ring_records_append(&piece.records, run->records[i]));
    struct mt_handler_remarks remarks = {0};
    assert_ok(mt_ring_move_handlers(
        carry, &piece, &(struct mt_handler_program){vector_of, no_sign, NULL}, &remarks));
    size_t misplaced = 0;
    struct mt_ring_record record;
    for (struct mt_ring_place at = {0}; mt_ring_records_next(&piece.records, &at, &record);) {
        if (record.kind == MT_RING_ISR_ENTER || record.kind == MT_RING_ISR_EXIT)
            ck_assert_int_eq(record.a, context->b);
        mt_ring_follow_context(context, &record);
        misplaced += (record.kind == MT_RING_ENTER || record.kind == MT_RING_EXIT) &&
                     context->b != run->true_codes[record.ticks];
    }
    MT_VEC_FREE(&remarks.list);
    mt_ring_dump_deinit(&piece);
    return misplaced;
}

UNIT_TEST(every_call_is_in_the_interrupt_that_made_it_wherever_a_stream_is_cut)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        struct run *run = calloc(1, sizeof *run);
        run->seed = seed;
        while (run->count < 1000)
            work(run);
        struct mt_handler_carry carry = {0};
        struct mt_ring_record context = {.kind = MT_RING_CONTEXT};
        /* The first piece is long enough to show which functions are handlers. */
        for (size_t first = 0, end = 400; first < run->count;
             first = end, end += 1 + next_random(&run->seed) % 40) {
            end = MT_MIN(end, run->count);
            ck_assert_msg(!misplaced_in_piece(run, first, end, &carry, &context),
                          "seed %u, from %zu to %zu", seed, first, end);
        }
        ck_assert_int_eq(context.b, 0);
        mt_handler_carry_deinit(&carry);
        free(run);
    }
}

UNIT_TEST(an_interrupt_is_named_by_its_handler_without_the_ending)
{
    const char *const cases[][2] = {{"USART1_IRQHandler", "USART1"},
                                    {"DMA1_Stream0_IRQHandler", "DMA1_Stream0"},
                                    {"TC3_Handler", "TC3"},
                                    {"usart1_isr", "usart1"},
                                    {"UART0IntHandler", "UART0"},
                                    {"rtc_isr (rtc.c)", "rtc"},
                                    {"Uart::rx_isr()", "Uart::rx"},
                                    {"serve | TIM2_IRQHandler", "TIM2"},
                                    {"EXTI0", "EXTI0"},
                                    {"Default_Handler", ""},
                                    {"IntDefaultHandler", ""},
                                    {"z_irq_spurious", ""},
                                    {"IRQHandler", ""}};
    for (size_t i = 0; i < MT_COUNT(cases); i++)
        assert_text(mt_handler_stem(mt_str_of(cases[i][0])), cases[i][1]);
}
