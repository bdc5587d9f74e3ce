#include "hitrace/record_kind.h"

#define NAME(text)                                                                                 \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static const struct mt_pick switch_pick = {7,
                                           {[MT_PREV_COMM] = {NAME("prev_comm"), true},
                                            [MT_PREV_PID] = {NAME("prev_pid"), false},
                                            [MT_PREV_PRIO] = {NAME("prev_prio"), false},
                                            [MT_PREV_STATE] = {NAME("prev_state"), true},
                                            [MT_NEXT_COMM] = {NAME("next_comm"), true},
                                            [MT_NEXT_PID] = {NAME("next_pid"), false},
                                            [MT_NEXT_PRIO] = {NAME("next_prio"), false}}};
static const struct mt_pick wakeup_pick = {4,
                                           {[MT_WOKEN_COMM] = {NAME("comm"), true},
                                            [MT_WOKEN_PID] = {NAME("pid"), false},
                                            [MT_WOKEN_PRIO] = {NAME("prio"), false},
                                            [MT_WOKEN_CPU] = {NAME("target_cpu"), false}}};
static const struct mt_pick cpu_pick = {
    2, {[MT_CLOCK_STATE] = {NAME("state"), false}, [MT_CLOCK_CPU] = {NAME("cpu_id"), false}}};
static const struct mt_pick clock_pick = {3,
                                          {[MT_CLOCK_STATE] = {NAME("state"), false},
                                           [MT_CLOCK_CPU] = {NAME("cpu_id"), false},
                                           [MT_CLOCK_NAME] = {NAME("name"), true}}};
static const struct mt_pick send_pick = {7,
                                         {[MT_BINDER_ID] = {NAME("transaction"), false},
                                          [MT_BINDER_NODE] = {NAME("dest_node"), false},
                                          [MT_BINDER_PROCESS] = {NAME("dest_proc"), false},
                                          [MT_BINDER_THREAD] = {NAME("dest_thread"), false},
                                          [MT_BINDER_IS_REPLY] = {NAME("reply"), false},
                                          [MT_BINDER_FLAGS] = {NAME("flags"), false},
                                          [MT_BINDER_CODE] = {NAME("code"), false}}};
static const struct mt_pick receive_pick = {1, {[MT_BINDER_ID] = {NAME("transaction"), false}}};
static const struct mt_pick irq_entry_pick = {
    2, {[MT_IRQ_NUMBER] = {NAME("irq"), false}, [MT_IRQ_TEXT] = {NAME("name"), true}}};
static const struct mt_pick irq_exit_pick = {
    2, {[MT_IRQ_NUMBER] = {NAME("irq"), false}, [MT_IRQ_TEXT] = {NAME("ret"), true}}};
static const struct mt_pick softirq_pick = {
    2, {[MT_IRQ_NUMBER] = {NAME("vec"), false}, [MT_IRQ_TEXT] = {NAME("action"), true}}};

const struct mt_record_class mt_record_classes[MT_RECORD_KINDS] = {
    [MT_RECORD_MARK] = {NAME(MT_MARK_EVENT), NULL},
    [MT_RECORD_SWITCH] = {NAME("sched_switch"), &switch_pick},
    [MT_RECORD_WAKEUP] = {NAME("sched_wakeup"), &wakeup_pick},
    [MT_RECORD_WAKING] = {NAME("sched_waking"), &wakeup_pick},
    [MT_RECORD_WAKEUP_NEW] = {NAME("sched_wakeup_new"), &wakeup_pick},
    [MT_RECORD_BLOCKED_REASON] = {NAME("sched_blocked_reason"), NULL},
    [MT_RECORD_INHERITANCE] = {NAME("sched_pi_setprio"), NULL},
    [MT_RECORD_CPU_IDLE] = {NAME("cpu_idle"), &cpu_pick},
    [MT_RECORD_CPU_FREQUENCY] = {NAME("cpu_frequency"), &cpu_pick},
    [MT_RECORD_CLOCK_RATE] = {NAME("clock_set_rate"), &clock_pick},
    [MT_RECORD_BINDER_SEND] = {NAME("binder_transaction"), &send_pick},
    [MT_RECORD_BINDER_RECEIVE] = {NAME("binder_transaction_received"), &receive_pick},
    [MT_RECORD_BINDER_COMMAND] = {NAME("binder_command"), NULL},
    [MT_RECORD_BINDER_RETURN] = {NAME("binder_return"), NULL},
    [MT_RECORD_IRQ_ENTRY] = {NAME("irq_handler_entry"), &irq_entry_pick},
    [MT_RECORD_IRQ_EXIT] = {NAME("irq_handler_exit"), &irq_exit_pick},
    [MT_RECORD_IPI_ENTRY] = {NAME("ipi_entry"), NULL},
    [MT_RECORD_IPI_EXIT] = {NAME("ipi_exit"), NULL},
    [MT_RECORD_SOFTIRQ_ENTRY] = {NAME("softirq_entry"), &softirq_pick},
    [MT_RECORD_SOFTIRQ_EXIT] = {NAME("softirq_exit"), &softirq_pick},
    [MT_RECORD_WORK_QUEUE] = {NAME("workqueue_queue_work"), NULL},
    [MT_RECORD_WORK_START] = {NAME("workqueue_execute_start"), NULL},
    [MT_RECORD_WORK_END] = {NAME("workqueue_execute_end"), NULL},
    [MT_RECORD_BLOCK_ISSUE] = {NAME("block_rq_issue"), NULL},
    [MT_RECORD_BLOCK_COMPLETE] = {NAME("block_rq_complete"), NULL},
    [MT_RECORD_BLOCK_REQUEUE] = {NAME("block_rq_requeue"), NULL},
};

enum mt_record_kind mt_record_kind_of(struct mt_str name)
{
    /* Unrolled, each comparison is one with a constant, and needs no call. */
#pragma GCC unroll 32
    for (enum mt_record_kind kind = MT_RECORD_MARK; kind < MT_RECORD_VECTOR_ENTRY; kind++)
        if (mt_str_equal(mt_record_classes[kind].name, name))
            return kind;
    return mt_str_ends(name, "_entry")  ? MT_RECORD_VECTOR_ENTRY
           : mt_str_ends(name, "_exit") ? MT_RECORD_VECTOR_EXIT
                                        : MT_RECORD_OTHER;
}
