#include "proto/ftrace_texts.h"

#define WAKEUP "\"comm=%s pid=%d prio=%d target_cpu=%03d\", $comm, $pid, $prio, $target_cpu"
#define THREAD "\"comm=%s pid=%d prio=%d\", $comm, $pid, $prio"
#define CPU_STATE "\"state=%u cpu_id=%u\", $state, $cpu_id"
#define CLOCK "\"%s state=%llu cpu_id=%llu\", $name, $state, $cpu_id"
#define SOFTIRQ                                                                                    \
    "\"vec=%u [action=%s]\", $vec, __print_symbolic($vec, {0, \"HI\"}, {1, \"TIMER\"}, "           \
    "{2, \"NET_TX\"}, {3, \"NET_RX\"}, {4, \"BLOCK\"}, {5, \"IRQ_POLL\"}, {6, \"TASKLET\"}, "      \
    "{7, \"SCHED\"}, {8, \"HRTIMER\"}, {9, \"RCU\"})"
#define WORK "\"work struct %p: function %F\", $work, $function"
#define DEVICE "(unsigned int)($dev >> 20), (unsigned int)($dev & 0xfffff)"
#define BLOCK_START                                                                                \
    "\"%d,%d %s %u (%s) %llu + %u [%s]\", " DEVICE                                                 \
    ", $rwbs, $bytes, $cmd, $sector, $nr_sector, $comm"
#define BLOCK_END "\"%d,%d %s (%s) %llu + %u [%d]\", " DEVICE ", $rwbs, $cmd, $sector, $nr_sector, "

static const struct mt_proto_text texts[] = {
    {"print", NULL, "\"%s\", $buf"},
    {"tracing_mark_write", NULL, "\"%s|%d|%s\", $trace_begin ? \"B\" : \"E\", $pid, $trace_name"},
    {"sched_switch", NULL,
     "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d "
     "next_prio=%d\", $prev_comm, $prev_pid, $prev_prio, $prev_state, $next_comm, $next_pid, "
     "$next_prio"},
    {"sched_wakeup", NULL, WAKEUP},
    {"sched_wakeup_new", NULL, WAKEUP},
    {"sched_waking", NULL, WAKEUP},
    {"sched_blocked_reason", "caller_str",
     "\"pid=%d iowait=%u caller=%s\", $pid, $io_wait, $caller_str"},
    {"sched_blocked_reason", NULL, "\"pid=%d iowait=%u caller=%F\", $pid, $io_wait, $caller"},
    {"sched_process_exit", NULL, THREAD},
    {"sched_process_free", NULL, THREAD},
    {"sched_process_fork", NULL,
     "\"comm=%s pid=%d child_comm=%s child_pid=%d\", $parent_comm, $parent_pid, $child_comm, "
     "$child_pid"},
    {"sched_pi_setprio", NULL,
     "\"comm=%s pid=%d oldprio=%d newprio=%d\", $comm, $pid, $oldprio, $newprio"},
    {"task_newtask", NULL,
     "\"pid=%d comm=%s clone_flags=%llx oom_score_adj=%d\", $pid, $comm, $clone_flags, "
     "$oom_score_adj"},
    {"cpu_frequency", NULL, CPU_STATE},
    {"cpu_idle", NULL, CPU_STATE},
    {"cpu_frequency_limits", NULL, "\"min=%u max=%u cpu_id=%u\", $min_freq, $max_freq, $cpu_id"},
    {"clock_set_rate", NULL, CLOCK},
    {"clock_enable", NULL, CLOCK},
    {"clock_disable", NULL, CLOCK},
    {"binder_transaction", NULL,
     "\"transaction=%d dest_node=%d dest_proc=%d dest_thread=%d reply=%d flags=0x%x code=0x%x\", "
     "$debug_id, $target_node, $to_proc, $to_thread, $reply, $flags, $code"},
    {"binder_transaction_received", NULL, "\"transaction=%d\", $debug_id"},
    {"binder_command", NULL, "\"cmd=0x%x\", $cmd"},
    {"binder_return", NULL, "\"cmd=0x%x\", $cmd"},
    {"irq_handler_entry", NULL, "\"irq=%d name=%s\", $irq, $name"},
    {"irq_handler_exit", NULL, "\"irq=%d ret=%s\", $irq, $ret ? \"handled\" : \"unhandled\""},
    {"softirq_entry", NULL, SOFTIRQ},
    {"softirq_exit", NULL, SOFTIRQ},
    {"softirq_raise", NULL, SOFTIRQ},
    {"ipi_entry", NULL, "\"(%s)\", $reason"},
    {"ipi_exit", NULL, "\"(%s)\", $reason"},
    {"workqueue_queue_work", NULL,
     "\"work struct=%p function=%F req_cpu=%d cpu=%d\", $work, $function, $req_cpu, $cpu"},
    {"workqueue_activate_work", NULL, "\"work struct %p\", $work"},
    {"workqueue_execute_start", NULL, WORK},
    {"workqueue_execute_end", "function", WORK},
    {"workqueue_execute_end", NULL, "\"work struct %p\", $work"},
    {"funcgraph_entry", NULL, "\"func=%F depth=%d\", $func, $depth"},
    {"funcgraph_exit", NULL,
     "\"func=%F depth=%d calltime=%llu rettime=%llu\", $func, $depth, $calltime, $rettime"},
    {"block_rq_insert", NULL, BLOCK_START},
    {"block_rq_issue", NULL, BLOCK_START},
    {"block_rq_complete", "errors", BLOCK_END "$errors"},
    {"block_rq_complete", NULL, BLOCK_END "$error"},
    {"block_rq_requeue", "errors", BLOCK_END "$errors"},
    {"block_rq_requeue", NULL, BLOCK_END "0"},
};

const struct mt_proto_text *mt_proto_text_next(struct mt_str event,
                                               const struct mt_proto_text *after)
{
    for (size_t i = after ? (size_t)(after - texts) + 1 : 0; i < MT_COUNT(texts); i++)
        if (mt_str_is(event, texts[i].event))
            return &texts[i];
    return NULL;
}
