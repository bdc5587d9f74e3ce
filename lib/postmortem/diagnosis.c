#include "postmortem/diagnosis.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "crash/signature.h"
#include "device/value.h"
#include "postmortem/assertion.h"
#include "postmortem/instruction.h"
#include "postmortem/overrun.h"
#include "rtos/kernel.h"

#define STACK_OVERFLOW "stack overflow"
#define ASSERTION_FAILED "assertion failed"
#define REPORTED "crash reported by the firmware"

/* An access below NULL_REACH is taken for one to a member of a null pointer. */
enum { NULL_REACH = 256, LONGEST_TASK_NAME = 64 };

/* Functions that a program calls when it has found a fault itself. */
static const struct failure {
    const char *reason;
    const char *functions;
} failures[] = {
    {STACK_OVERFLOW, "vApplicationStackOverflowHook _tx_thread_stack_error_handler"},
    {ASSERTION_FAILED,
     "__assert* _assert __aeabi_assert assert_failed vAssertCalled rt_assert_handler "
     "assert_post_action mbed_assert_internal"},
    {"overwritten stack canary", "__stack_chk_fail"},
    {"buffer overflow", "__chk_fail"},
    {"out of memory", "vApplicationMallocFailedHook"},
    {"division by zero", "__aeabi_idiv0 __aeabi_ldiv0"},
    {"call of a pure virtual function", "__cxa_pure_virtual"},
    {"uncaught exception", "std::terminate"},
    {"abort", "abort"},
};

struct evidence {
    const struct mt_device *device;
    const struct mt_threads *threads;
    const struct mt_thread *thread;      /* the running one, or NULL */
    const struct mt_call_frame *faulted; /* NULL if the faulting instruction is not known */
    struct mt_operation operation;
};

/* Of several, the outermost counts, because a failed assertion goes on to call abort(). */
static const char *find_failure(const struct mt_call_frames *calls, size_t *index)
{
    for (*index = calls->list.count; (*index)--;) {
        const struct mt_call_frame *call = &calls->list.items[*index];
        for (size_t i = 0; i < MT_COUNT(failures) && !call->frame->is_guess; i++)
            if (mt_function_is_among(call->location.function, failures[i].functions))
                return failures[i].reason;
    }
    return NULL;
}

static struct evidence gather(const struct mt_device *device, const struct mt_threads *threads)
{
    struct evidence evidence = {
        .device = device, .threads = threads, .thread = mt_running_thread(threads)};
    if (!evidence.thread || !evidence.thread->calls.list.count)
        return evidence;
    const struct mt_call_frame *call = evidence.thread->calls.list.items;
    if (device->registers_are_suspect)
        return evidence;
    if (call->frame->found_by != MT_BY_REGISTERS && call->frame->found_by != MT_BY_EXCEPTION_FRAME)
        return evidence;
    evidence.faulted = call;
    evidence.operation = mt_operation_at(device, &call->frame->registers);
    return evidence;
}

/* Finds the stack pointer of the code that faulted. An unstacked frame leaves only the handler's.
 */
static bool find_stack_pointer(const struct evidence *evidence, uint32_t *sp)
{
    const struct mt_stack *stack = &evidence->thread->stack;
    if (!evidence->faulted && stack->lost_frame) {
        *sp = stack->lost_frame_at;
        return true;
    }
    const struct mt_registers *registers =
        evidence->faulted ? &evidence->faulted->frame->registers : &evidence->device->registers;
    unsigned number = mt_stack_pointer(evidence->device->program->processor);
    if (!evidence->faulted && evidence->thread && evidence->thread->task &&
        registers->known[MT_PSP])
        number = MT_PSP;
    *sp = registers->values[number];
    return registers->known[number];
}

static bool is_out_of_ram(const struct evidence *evidence)
{
    return evidence->threads->ran_out_of_ram && !evidence->faulted;
}

static bool has_overflowed(const struct evidence *evidence, struct mt_fault_meaning fault)
{
    uint32_t sp;
    if (fault.traits & MT_FAULT_STACK_LIMIT || is_out_of_ram(evidence))
        return true;
    if (!evidence->thread || !find_stack_pointer(evidence, &sp))
        return false;
    const struct mt_rtos_task *task = evidence->thread->task;
    bool in_task = task && !(evidence->faulted && evidence->faulted->frame->in_handler);
    if (in_task && sp < task->stack.low && task->stack.low - sp <= MT_OVERFLOW_REACH)
        return true;
    /* An access near the stack pointer can only fault in a guard, or beyond the end of RAM. */
    bool is_near = fault.has_address && fault.access != MT_FETCHES &&
                   fault.address - (sp - NULL_REACH) < 2 * NULL_REACH;
    bool pushes = evidence->operation.uses_stack && evidence->operation.access == MT_WRITES &&
                  fault.access == MT_WRITES;
    bool lost_frame = fault.traits & MT_FAULT_VAGUE && !evidence->faulted &&
                      evidence->device->program->processor == MT_CORTEX_M &&
                      !mt_device_is_ram(evidence->device, sp);
    return (fault.traits & MT_FAULT_STACKING || pushes || lost_frame ||
            (is_near && fault.access == MT_WRITES &&
             !mt_device_is_ram(evidence->device, fault.address))) &&
           mt_is_just_below_ram(evidence->device, sp);
}

/* Adds what the instruction shows to what the registers say. */
static void refine(const struct evidence *evidence, struct mt_diagnosis *diagnosis)
{
    struct mt_fault_meaning *fault = &diagnosis->fault;
    struct mt_operation operation = evidence->operation;
    bool is_vague = fault->traits & MT_FAULT_VAGUE;

    if (evidence->operation.is_wild || (fault->access == MT_FETCHES && evidence->faulted)) {
        if (!fault->has_address)
            fault->address = evidence->faulted->frame->registers.values[MT_PC];
        fault->has_address = true;
    } else if (is_vague && operation.divides_by_zero) {
        fault->reason = "division by zero";
        diagnosis->estimated = true;
    } else if (is_vague && operation.is_trap) {
        fault->reason = "undefined instruction or breakpoint";
        diagnosis->estimated = true;
    } else if (operation.access && fault->access == MT_ACCESSES) {
        fault->access = operation.access;
        if (!fault->has_address)
            fault->address = operation.address;
        fault->has_address |= operation.has_address;
    } else if (is_vague &&
               (operation.is_suspect || (operation.has_address && operation.uses_stack))) {
        fault->access = operation.access;
        fault->address = operation.address;
        fault->has_address = diagnosis->estimated = true;
    } else if (operation.has_address && fault->access == operation.access && !fault->address) {
        /* A RISC-V processor may always leave mtval at 0. */
        fault->address = operation.address;
        fault->has_address = true;
    }
}

static void put_task(struct mt_buf *text, struct mt_str name)
{
    mt_buf_puts(text, "task '");
    mt_utf8_add_printable(text, name);
    mt_buf_char(text, '\'');
}

static void put_overflow(struct mt_buf *text, const struct mt_thread *thread)
{
    if (thread && thread->in_task) {
        put_task(text, thread->name);
        mt_buf_puts(text, " overflowed its stack");
    } else {
        mt_buf_puts(text, "the stack overflowed");
    }
}

/* A kernel checks a stack as it switches away from the task, and tells its hook which one it is. */
static void put_noticed_overflow(const struct evidence *evidence, const struct mt_call_frame *hook,
                                 struct mt_diagnosis *diagnosis)
{
    struct mt_buf name = {0};
    struct mt_thread named = {.in_task = true};
    const struct mt_thread *thread = evidence->thread;
    if (hook->argument_count == 2 &&
        mt_value_string(evidence->device, hook->arguments[1].value, LONGEST_TASK_NAME, &name)) {
        named.name = mt_buf_str(&name);
        thread = NULL;
        for (size_t i = 0; i < evidence->threads->list.count && !thread; i++)
            if (mt_str_equal(evidence->threads->list.items[i].name, named.name))
                thread = &evidence->threads->list.items[i];
    }
    put_overflow(&diagnosis->text, thread && thread->in_task ? thread : name.size ? &named : NULL);
    diagnosis->overflowed = thread;
    diagnosis->kernel_noticed = true;
    mt_buf_deinit(&name);
}

static void blame(struct mt_diagnosis *diagnosis, const struct mt_call_frame *call)
{
    diagnosis->culprit = call;
    diagnosis->place = call ? call->location : (struct mt_location){0};
}

static void put_place(struct mt_buf *text, const char *preposition,
                      const struct mt_diagnosis *diagnosis)
{
    const struct mt_call_frame *call = diagnosis->culprit;
    if (!call || !call->location.function.size)
        return;
    /* A first frame is a guess only if the registers themselves are suspect. */
    const char *doubt = call->frame->found_by == MT_BY_REGISTERS ? ", possibly" : ", probably";
    mt_buf_printf(text, "%s %s ", call->frame->is_guess ? doubt : "", preposition);
    mt_utf8_add_printable(text, call->location.function);
    if (diagnosis->place.line) {
        mt_buf_puts(text, " (");
        mt_utf8_add_printable(text, mt_str_base_name(diagnosis->place.file));
        mt_buf_printf(text, ":%" PRIu32 ")", diagnosis->place.line);
    }
}

/* RT-Thread's port for the Cortex-M0, the one that prints no r4, always prints the frame at PSP. */
static bool may_hide_handler(const struct evidence *evidence)
{
    const struct mt_device *device = evidence->device;
    const char *kernel = evidence->threads->tasks.kernel;
    return kernel && strcmp(kernel, "RT-Thread") == 0 && device->printed_task.size &&
           device->program->processor == MT_CORTEX_M && !device->registers.known[4];
}

static void put_context(struct mt_buf *text, const struct evidence *evidence,
                        const struct mt_call_frame *call)
{
    bool in_handler = call && call->frame->in_handler;
    if (in_handler)
        mt_buf_puts(text, ", in an interrupt handler");
    if (evidence->thread && evidence->thread->in_task) {
        /* A printout names the current task even if the fault was in an interrupt handler. */
        bool is_sure = (evidence->thread->task || evidence->device->registers.known[MT_XPSR]) &&
                       !may_hide_handler(evidence);
        mt_buf_puts(text, in_handler ? " that interrupted "
                          : is_sure  ? ", in "
                                     : ", while the kernel ran ");
        put_task(text, evidence->thread->name);
    }
}

static void put_caveats(struct mt_buf *text, const struct evidence *evidence,
                        const struct mt_diagnosis *diagnosis)
{
    struct mt_fault_meaning fault = diagnosis->fault;
    if (evidence->operation.is_wild && fault.address)
        mt_buf_puts(
            text,
            " That is not in the program, so a function pointer or a return address is corrupt.");
    else if (evidence->operation.is_wild)
        mt_buf_puts(text, " A null function pointer was called, or a return address was zeroed.");
    else if (fault.has_address && fault.address < NULL_REACH)
        mt_buf_puts(text, " That address suggests a null pointer.");
    if (evidence->operation.is_trap)
        mt_buf_puts(text, " The instruction is a deliberate trap: the program's own, or one that "
                          "the compiler put where the code has undefined behavior.");
    if (fault.traits & MT_FAULT_IMPRECISE)
        mt_buf_puts(text,
                    " The fault is imprecise, so this line may be late: the write that failed ran "
                    "some instructions before it.");
    if (is_out_of_ram(evidence))
        mt_buf_printf(text, " The stack pointer, 0x%08" PRIx32 ", is below RAM.",
                      evidence->thread->stack.lost_frame_at);
    if (fault.traits & MT_FAULT_STACKING)
        mt_buf_puts(text, " The processor could not save its registers on the stack.");
    if (may_hide_handler(evidence))
        mt_buf_puts(text, " On a Cortex-M0, RT-Thread prints the task's registers even if an "
                          "interrupt handler faulted, so this may only be where the task was "
                          "interrupted; a crash record tells the two apart.");
    if (diagnosis->estimated && evidence->device->program->processor == MT_RV32)
        mt_buf_puts(text, " The input has no mcause, so this is inferred from the instruction; an "
                          "interrupt just before it would look the same.");
    else if (diagnosis->estimated)
        mt_buf_puts(text, " The input has no fault status registers, so this is inferred from the "
                          "instruction, which after an imprecise fault would be a later one.");
}

static void describe_assertion(const struct evidence *evidence, const struct mt_call_frame *failure,
                               struct mt_diagnosis *diagnosis)
{
    struct mt_buf *text = &diagnosis->text;
    struct mt_buf expression = {0};
    mt_assertion_read(evidence->device, failure, diagnosis->culprit, &diagnosis->place,
                      &diagnosis->passed_file, &expression);
    mt_buf_puts(text, expression.size ? "assertion '" : "assertion");
    mt_utf8_add_printable(text, mt_buf_str(&expression));
    mt_buf_puts(text, expression.size ? "' failed" : " failed");
    mt_buf_deinit(&expression);
}

/* `caller` is the index of the call that follows those that report the failure. */
static void describe_failure(const struct evidence *evidence, const char *reason, size_t caller,
                             struct mt_diagnosis *diagnosis)
{
    const struct mt_call_frames *calls = &evidence->thread->calls;
    diagnosis->fault = (struct mt_fault_meaning){.reason = reason};
    diagnosis->estimated = false;
    blame(diagnosis, caller < calls->list.count ? &calls->list.items[caller] : NULL);
    if (strcmp(reason, STACK_OVERFLOW) == 0) {
        put_noticed_overflow(evidence, &calls->list.items[caller - 1], diagnosis);
        put_place(&diagnosis->text, "and the kernel noticed it in", diagnosis);
    } else {
        if (strcmp(reason, ASSERTION_FAILED) == 0)
            describe_assertion(evidence, &calls->list.items[caller - 1], diagnosis);
        else
            mt_buf_puts(&diagnosis->text, reason);
        put_place(&diagnosis->text, "in", diagnosis);
        put_context(&diagnosis->text, evidence, diagnosis->culprit);
    }
    mt_buf_char(&diagnosis->text, '.');
    diagnosis->first_sentence = diagnosis->text.size;
    if (diagnosis->culprit && diagnosis->culprit->location.line &&
        diagnosis->culprit->location.line != diagnosis->place.line)
        mt_buf_printf(
            &diagnosis->text,
            " That is the line that the assertion reported. The backtrace has line %" PRIu32
            ", because a compiler may merge several calls into one.",
            diagnosis->culprit->location.line);
}

static void describe_fault(const struct evidence *evidence, struct mt_diagnosis *diagnosis)
{
    struct mt_buf *text = &diagnosis->text;
    const struct mt_thread *thread = evidence->thread;
    size_t first = evidence->operation.is_wild;
    blame(diagnosis,
          thread && first < thread->calls.list.count ? &thread->calls.list.items[first] : NULL);
    bool overflowed = has_overflowed(evidence, diagnosis->fault);
    if (overflowed && !(evidence->faulted && evidence->faulted->frame->in_handler))
        diagnosis->overflowed = thread;
    if (overflowed)
        put_overflow(text, diagnosis->overflowed);
    if (diagnosis->fault.reason && !(diagnosis->fault.traits & MT_FAULT_STACK_LIMIT)) {
        mt_buf_puts(text, overflowed ? ": " : "");
        mt_fault_meaning_put(text, diagnosis->fault);
    }
    put_place(text, evidence->operation.is_wild ? "after a call in" : "in", diagnosis);
    if (overflowed)
        diagnosis->fault.reason = STACK_OVERFLOW;
    else
        put_context(text, evidence, diagnosis->culprit);
    mt_buf_char(text, '.');
    diagnosis->first_sentence = text->size;
    put_caveats(text, evidence, diagnosis);
}

/* Zephyr raises its own errors through a system call, and numbers them in its handler's first
 * argument. Returns NULL if that handler is not on the stack. */
static const char *find_kernel_error(const struct evidence *evidence, size_t *index)
{
    static const char *const reasons[] = {"fatal error", "unhandled interrupt", STACK_OVERFLOW,
                                          "kernel oops", "kernel panic"};
    const struct mt_call_frames *calls = &evidence->thread->calls;
    const char *reason = NULL;
    for (size_t i = 0; i < calls->list.count; i++) {
        const struct mt_call_frame *call = &calls->list.items[i];
        int64_t number = 0;
        if (reason && call->frame->found_by == MT_BY_EXCEPTION_FRAME) {
            *index =
                mt_function_is_among(call->location.function, "arch_syscall_invoke*") ? i : i - 1;
            break;
        }
        if (call->frame->is_guess ||
            !mt_function_is_among(call->location.function,
                                  "z_fatal_error k_sys_fatal_error_handler"))
            continue;
        if (call->argument_count)
            mt_value_integer(evidence->device, call->arguments[0].value, &number);
        if (!reason || number)
            reason = reasons[(uint64_t)number < MT_COUNT(reasons) ? number : 0];
        *index = i;
    }
    return reason;
}

/* An overflow damages other memory, so it may be the cause of any fault, or the only sign of one.
 */
static void add_overflowed_tasks(const struct mt_threads *threads, struct mt_diagnosis *diagnosis)
{
    struct mt_buf *text = &diagnosis->text;
    const char *reason = diagnosis->fault.reason;
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct mt_thread *thread = &threads->list.items[i];
        if (!thread->task || !thread->task->overflowed || thread == diagnosis->overflowed ||
            (thread->running && reason && strcmp(reason, STACK_OVERFLOW) == 0))
            continue;
        mt_buf_puts(text, text->size ? " Also, " : "");
        put_task(text, thread->name);
        mt_buf_printf(text, " overflowed its stack%s.", reason ? ", which may be the cause" : "");
        if (!diagnosis->fault.reason) {
            diagnosis->fault.reason = STACK_OVERFLOW;
            diagnosis->first_sentence = text->size;
        }
    }
}

/* A deadlock is no fault of the processor. A watchdog reports it, or a debugger stops the device.
 */
static void add_deadlock(struct mt_diagnosis *diagnosis)
{
    struct mt_buf *text = &diagnosis->text;
    const char *reason = diagnosis->fault.reason;
    if (!diagnosis->deadlock.list.count)
        return;
    mt_buf_puts(text, reason ? " Deadlock: " : "deadlock: ");
    for (size_t i = 0; i < diagnosis->deadlock.list.count; i++) {
        const struct mt_deadlocked_task *member = &diagnosis->deadlock.list.items[i];
        mt_buf_puts(text, i ? "; " : "");
        put_task(text, mt_buf_str(&member->task->name));
        mt_buf_puts(text, " waits for ");
        mt_utf8_add_printable(text, mt_buf_str(&member->task->waits_for));
        mt_buf_puts(text,
                    member->holder == member->task ? ", which it holds itself" : ", held by ");
        if (member->holder != member->task)
            put_task(text, mt_buf_str(&member->holder->name));
    }
    mt_buf_char(text, '.');
    if (!reason)
        diagnosis->first_sentence = text->size;
    diagnosis->is_deadlock = !reason || strcmp(reason, REPORTED) == 0;
    if (diagnosis->is_deadlock)
        diagnosis->fault.reason = "deadlock";
}

struct mt_error *mt_diagnose(const struct mt_device *device, struct mt_threads *threads,
                             struct mt_diagnosis *diagnosis)
{
    struct evidence evidence = gather(device, threads);
    diagnosis->fault = mt_fault_status_explain(&threads->fault);
    if (threads->in_unknown_trap) {
        diagnosis->fault = (struct mt_fault_meaning){.reason = "trap", .traits = MT_FAULT_VAGUE};
        diagnosis->estimated = true;
    }
    /* The bits of a fault that the firmware survived stay set until it clears them. */
    if (device->report == MT_REPORTED_CRASH && !threads->in_fault_handler)
        diagnosis->fault = (struct mt_fault_meaning){0};
    if (diagnosis->fault.reason)
        refine(&evidence, diagnosis);
    /* A failure function may end in a deliberate fault of any kind, such as a write to address 0.
     */
    size_t index = 0;
    const char *failure = evidence.thread ? find_failure(&evidence.thread->calls, &index) : NULL;
    if (!failure && evidence.thread && (!diagnosis->fault.reason || evidence.operation.is_trap))
        failure = find_kernel_error(&evidence, &index);
    /* A device prints its registers only when it gives up. */
    if (!failure && !diagnosis->fault.reason && strcmp(device->kind, "printout") == 0)
        diagnosis->fault.reason = "unspecified fatal error";
    if (failure)
        describe_failure(&evidence, failure, index + 1, diagnosis);
    else if (diagnosis->fault.reason || is_out_of_ram(&evidence))
        describe_fault(&evidence, diagnosis);
    else if (device->report && evidence.thread)
        describe_failure(&evidence, REPORTED, 0, diagnosis);
    else
        blame(diagnosis, evidence.faulted);
    if (diagnosis->overflowed && diagnosis->overflowed->task)
        mt_rtos_task_at(&threads->tasks, diagnosis->overflowed->task->address)->overflowed = true;
    mt_overruns_find(device, threads);
    add_overflowed_tasks(threads, diagnosis);
    MT_TRY(mt_deadlock_find(&threads->tasks, &diagnosis->deadlock));
    add_deadlock(diagnosis);
    MT_TRY(mt_buf_error(&diagnosis->passed_file));
    return mt_buf_error(&diagnosis->text);
}

void mt_diagnosis_deinit(struct mt_diagnosis *diagnosis)
{
    mt_buf_deinit(&diagnosis->text);
    mt_buf_deinit(&diagnosis->passed_file);
    MT_VEC_FREE(&diagnosis->deadlock.list);
}
