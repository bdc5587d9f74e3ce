#include "ring/interrupts.h"

#include <elf.h>

#include "base/buf.h"
#include "crash/calls.h"
#include "ring/handlers.h"

/* The state of a struct mt_handler_program. */
struct program {
    const struct mt_ring_interrupts *interrupts;
    struct mt_ring_symbols symbols; /* shares the image, and is bound to the dump */
};

static uint32_t code_of(uint32_t exception)
{
    return exception + MT_RING_ISR_BIAS - MT_FIRST_EXTERNAL;
}

static int number_of(uint32_t code)
{
    return (int)code - MT_RING_ISR_BIAS;
}

struct mt_error *mt_ring_interrupts_open(struct mt_ring_interrupts *interrupts,
                                         const struct mt_ring_symbols *symbols)
{
    *interrupts = (struct mt_ring_interrupts){.symbols = symbols};
    if (!symbols->image)
        return NULL;
    MT_TRY(mt_vectors_read(symbols->source->context, symbols->source->elf_path, symbols->image,
                           &interrupts->vectors));
    for (uint32_t i = MT_RESET + 1; i < interrupts->vectors.table.count; i++) {
        struct mt_vector vector = interrupts->vectors.table.items[i];
        if (vector.handler && !vector.dispatched)
            MT_TRY(mt_map_put(&interrupts->exception_of, vector.handler, i));
    }
    return NULL;
}

static struct mt_handler_vector vector_of(void *state, uint32_t word)
{
    const struct program *program = state;
    uint32_t exception = mt_map_get(&program->interrupts->exception_of,
                                    mt_ring_function_address(&program->symbols, word));
    if (!exception || !program->symbols.trusted)
        return (struct mt_handler_vector){0};
    return (struct mt_handler_vector){
        .code = code_of(exception),
        .also_called = program->interrupts->vectors.table.items[exception].referenced,
        .may_stay = exception == MT_SVCALL || exception == MT_PENDSV};
}

static struct mt_error *find_call(struct mt_image *image, uint64_t function, uint64_t target,
                                  bool *found)
{
    enum mt_instruction_set set = mt_image_machine(image) == EM_ARM ? MT_THUMB : MT_RISCV;
    *found = false;
    for (uint64_t address = function; !*found; address += MT_SHORTEST_CALL) {
        struct mt_function owner;
        struct mt_code code;
        MT_TRY(mt_image_function_at(image, address, &owner));
        if (!owner.name.size || owner.address != function ||
            !mt_image_code_at(image, address, &code) || !code.after)
            break;
        code.before = MT_MIN(code.before, (size_t)(address - function));
        struct mt_call call;
        *found = mt_call_decode(set, code, address, &call) && call.has_target &&
                 (call.target | 1) == (target | 1);
    }
    return NULL;
}

/* On a microcontroller, the code tells a handler from a function that sleeps until an interrupt
 * comes, or raises one. Link-time optimization may have inlined the call, and on a host, ordinary
 * functions play the part of interrupts. */
static struct mt_error *sign_of(void *state, uint32_t word, enum mt_handler_sign *sign)
{
    const struct mt_ring_symbols *symbols = &((struct program *)state)->symbols;
    *sign = MT_HANDLER_UNKNOWN;
    if (!symbols->trusted)
        return NULL;
    uint64_t address = mt_ring_function_address(symbols, word);
    struct mt_function function;
    MT_TRY(mt_image_function_at(symbols->image, address, &function));
    uint16_t machine = mt_image_machine(symbols->image);
    uint64_t enter;
    struct mt_code code;
    if (function.name.size && (machine == EM_ARM || machine == EM_RISCV) &&
        mt_image_code_at(symbols->image, address, &code) &&
        mt_image_find_function(symbols->image, "ram_trace_isr_enter", &enter)) {
        bool enters;
        MT_TRY(find_call(symbols->image, address, enter, &enters));
        *sign = enters ? MT_HANDLER_BY_CODE : MT_HANDLER_NOT;
    }
    if (*sign != MT_HANDLER_BY_CODE && mt_is_handler_name(function.name))
        *sign = MT_HANDLER_BY_NAME;
    return NULL;
}

static struct mt_error *report(struct mt_ring_interrupts *interrupts, struct program *program,
                               struct mt_handler_remark remark)
{
    struct mt_source *source = program->symbols.source;
    mt_name_id id;
    MT_TRY(mt_ring_function_name(&program->symbols, remark.word, &id));
    const char *name = mt_trace_name(source->trace, id).data;
    if (remark.kind == MT_HANDLER_GUESSED) {
        mt_source_warn(source,
                       "%s is taken for an interrupt handler, because each call of it starts by "
                       "entering an interrupt",
                       name);
    } else if (remark.kind == MT_HANDLER_LEFT) {
        mt_source_warn(
            source,
            "%s is the handler of interrupt %d, but %s, so its calls stay under the code "
            "that was running; call ram_trace_isr_enter() and ram_trace_isr_exit() in "
            "the interrupt, or mark the handler RAM_TRACE_QUIET",
            name, number_of(remark.code),
            vector_of(program, remark.word).also_called ? "may also be called as a plain function"
                                                        : "does not always return");
    } else {
        *(number_of(remark.code) < 0 ? &interrupts->misnumbered_system
                                     : &interrupts->misnumbered_external) = true;
        mt_source_warn(source,
                       "%s is the handler of interrupt %d, but passes %d to ram_trace_isr_enter(), "
                       "so the vector table cannot name the interrupts; pass the CMSIS IRQn number",
                       name, number_of(vector_of(program, remark.word).code),
                       number_of(remark.code));
    }
    return NULL;
}

static void forget(struct mt_ring_interrupts *interrupts, size_t core)
{
    mt_handler_carry_deinit(&interrupts->carries[core]);
    interrupts->bound[core].image = NULL;
    mt_ring_symbols_deinit(&interrupts->bound[core]);
    interrupts->bound[core] = (struct mt_ring_symbols){0};
}

struct mt_error *mt_ring_interrupts_move_handlers(struct mt_ring_interrupts *interrupts,
                                                  struct mt_ring_dump *dump)
{
    const struct mt_ring_symbols *shared = interrupts->symbols;
    size_t core = dump->core % MT_RING_CORES;
    struct mt_handler_carry *carry = &interrupts->carries[core];
    if (dump->link != MT_RING_SEAMLESS)
        forget(interrupts, core);
    if (!interrupts->exception_of.count && !carry->finder &&
        !mt_ring_has_interrupts(&dump->records))
        return NULL;
    struct program state = {interrupts, interrupts->bound[core]};
    if (!state.symbols.source)
        state.symbols = (struct mt_ring_symbols){.source = shared->source,
                                                 .facts = shared->facts,
                                                 .ignore_build_id = shared->ignore_build_id,
                                                 .image = shared->image};
    struct mt_handler_program program = {vector_of, sign_of, &state};
    struct mt_handler_remarks remarks = {0};
    struct mt_error *error = mt_ring_symbols_bind(&state.symbols, dump);
    if (!error)
        error = mt_ring_move_handlers(carry, dump, &program, &remarks);
    for (size_t i = 0; i < remarks.list.count && !error; i++)
        error = report(interrupts, &state, remarks.list.items[i]);
    MT_VEC_FREE(&remarks.list);
    interrupts->bound[core] = state.symbols;
    if (!dump->streamed)
        forget(interrupts, core);
    return error;
}

/* Gives an empty name if the table has none. */
static struct mt_error *stem_of(const struct mt_ring_interrupts *interrupts, uint32_t exception,
                                struct mt_str *stem)
{
    const char *system = mt_system_exception_name(exception);
    *stem = mt_str_of(system ? system : "");
    if (system || exception >= interrupts->vectors.table.count ||
        !interrupts->vectors.table.items[exception].handler)
        return NULL;
    struct mt_function function;
    MT_TRY(mt_image_function_at(interrupts->symbols->image,
                                interrupts->vectors.table.items[exception].handler, &function));
    *stem = mt_handler_stem(function.name);
    return NULL;
}

/* Each run of an interrupt is a span with its name, and spans of one name are added up. */
static struct mt_error *is_taken(const struct mt_ring_interrupts *interrupts, uint32_t exception,
                                 const char *name, bool *taken)
{
    MT_TRY(mt_ring_symbols_has_function(interrupts->symbols, mt_str_of(name), taken));
    size_t count = exception < MT_FIRST_EXTERNAL ? 0 : interrupts->vectors.table.count;
    for (uint32_t other = 0; other < count && !*taken; other++) {
        struct mt_str stem;
        MT_TRY(stem_of(interrupts, other, &stem));
        *taken = other != exception && mt_str_is(stem, name);
    }
    return NULL;
}

struct mt_error *mt_ring_interrupt_name(const struct mt_ring_interrupts *interrupts, uint32_t code,
                                        mt_name_id *name)
{
    int number = number_of(code);
    uint32_t exception = (uint32_t)(number + MT_FIRST_EXTERNAL);
    if (!interrupts->vectors.is_cortex_m || !interrupts->symbols->trusted ||
        exception == MT_RESET ||
        (number < 0 ? interrupts->misnumbered_system : interrupts->misnumbered_external))
        return NULL;
    struct mt_str stem;
    MT_TRY(stem_of(interrupts, exception, &stem));
    if (!stem.size)
        return NULL;
    struct mt_buf text = {0};
    mt_buf_printf(&text, "%.*s", MT_STR_ARG(stem));
    bool taken = false;
    struct mt_error *error = is_taken(interrupts, exception, mt_buf_c_str(&text), &taken);
    if (taken)
        mt_buf_printf(&text, " (irq %d)", number);
    error = mt_error_first(error, mt_buf_error(&text));
    if (!error)
        error = mt_trace_intern(interrupts->symbols->source->trace, mt_buf_str(&text), name);
    mt_buf_deinit(&text);
    return error;
}

void mt_ring_interrupts_deinit(struct mt_ring_interrupts *interrupts)
{
    mt_vectors_deinit(&interrupts->vectors);
    mt_map_deinit(&interrupts->exception_of);
    for (size_t i = 0; i < MT_COUNT(interrupts->carries); i++)
        forget(interrupts, i);
}
