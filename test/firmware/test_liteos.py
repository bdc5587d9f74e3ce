"""The LiteOS-M header in QEMU, called by a mock kernel in the order in which the real one calls it."""
import unittest

from mock_kernel import marks, record
from support import by_name, report, saved
from target import SOURCES

MOCKS = SOURCES.parent / "liteos"
WRAPPED = ("-DRAM_TRACE_LINKER_WRAP",
           *(f"-Wl,--wrap=LOS_{name}" for name in ("MemRealloc", "MuxPost", "QueueReadCopy", "QueueWriteCopy")))

# These are in a file of their own, so that the linker can wrap them.
LIBRARY = """
#include "los_hook.h"
#define DEFINE(type, parameters) LOS_HOOK_TYPE_##type##_FN type; \\
    UINT32 LOS_HOOK_TYPE_##type##_RegHook(LOS_HOOK_TYPE_##type##_FN hook) { return type ? 1 : (type = hook, 0); }
MOCK_HOOKS(DEFINE)
char m_aucSysMem0[4096];
static char *next = m_aucSysMem0;
static void *cut(UINT32 size) { return (next += size) - size; }
void *LOS_MemAlloc(void *pool, UINT32 size) { void *block = cut(size); MEM_ALLOC(pool, block, size); return block; }
void *LOS_MemAllocAlign(void *pool, UINT32 size, UINT32 boundary)
{
    void *block = cut(size);
    MEM_ALLOCALIGN(pool, block, size, boundary);
    return block;
}
void *LOS_MemRealloc(void *pool, void *block, UINT32 size)
{
    MEM_REALLOC(pool, block, size);
    return block ? cut(size) : LOS_MemAlloc(pool, size);
}
UINT32 LOS_MemFree(void *pool, void *block) { MEM_FREE(pool, block); return 0; }
static UINT32 move(uint16_t *counts, int from) { return counts[from] ? counts[from]--, counts[!from]++, 0 : 1; }
UINT32 LOS_QueueReadCopy(UINT32 handle, void *item, UINT32 *size, UINT32 timeout)
{
    return item && size && !timeout ? move(GET_QUEUE_HANDLE(handle)->readWriteableCnt, OS_QUEUE_READ) : 1;
}
UINT32 LOS_QueueWriteCopy(UINT32 handle, void *item, UINT32 size, UINT32 timeout)
{
    return item && size && !timeout ? move(GET_QUEUE_HANDLE(handle)->readWriteableCnt, OS_QUEUE_WRITE) : 1;
}
void wake(LosTaskCB *task);
UINT32 LOS_MuxPost(UINT32 handle)
{
    LosMuxCB *mutex = GET_MUX(handle);
    if (--mutex->muxCount) return 0;
    if (mutex->owner->priority != mutex->priority)
        TASK_PRIMODIFY(mutex->owner, mutex->owner->priority = mutex->priority);
    mutex->owner = NULL;
    if (mutex->muxList.pstNext == &mutex->muxList) return 0;
    mutex->owner = (LosTaskCB *)((char *)mutex->muxList.pstNext - offsetof(LosTaskCB, pendList));
    mutex->muxCount = 1, mutex->priority = mutex->owner->priority;
    wake(mutex->owner);
    return 0;
}
"""

# There is one stack: a switch only changes the kernel's current task, and the script goes on as that task.
KERNEL = """
#include "board.h"
#include "ports/liteos_m.h"
#define CALL(hook, ...) (hook ? hook(__VA_ARGS__) : (void)0)
#define CURRENT g_losTask.runTask
enum { boot, idle, high, middle, low };
LosTaskCB g_taskCBArray[5];
LosMuxCB g_allMux[12];
LosSemCB g_allSem[2];
LosQueueCB g_allQueue[2];
LosTask g_losTask = {g_taskCBArray, g_taskCBArray};
UINT32 g_taskScheduled = 1, g_losTaskLock, g_idleTaskID = idle, g_sysClock = 1000000;
static uint8_t stacks[5][64];
static RamTraceEvent_t events[512];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
static void before(void), script(void);
UINT32 LOS_IntLock(void) { return 0; }
void LOS_IntRestore(UINT32 state) { (void)state; }
uint64_t LOS_SysCycleGet(void) { return 0; }
void work(void) { for (volatile int i = 0; i < 20000; i++) {} }
void empty(LOS_DL_LIST *list) { list->pstNext = list->pstPrev = list; }
void wake(LosTaskCB *task)
{
    if (task->taskStatus & OS_TASK_STATUS_PEND) {
        task->pendList.pstPrev->pstNext = task->pendList.pstNext;
        task->pendList.pstNext->pstPrev = task->pendList.pstPrev;
    }
    task->taskStatus &= OS_TASK_STATUS_TIMEOUT, task->taskMux = NULL;
    CALL(MOVEDTASKTOREADYSTATE, task);
}
void expire(int id)
{
    if (g_taskCBArray[id].taskStatus & OS_TASK_STATUS_PEND) g_taskCBArray[id].taskStatus |= OS_TASK_STATUS_TIMEOUT;
    wake(&g_taskCBArray[id]);
}
void create(int id, const char *name, uint16_t priority)
{
    LosTaskCB *task = &g_taskCBArray[id];
    task->taskID = id, task->taskName = name, task->priority = priority, task->taskStatus = OS_TASK_STATUS_SUSPEND;
    task->topOfStack = (uintptr_t)stacks[id], task->stackSize = 64;
    for (int i = 0; i < 40; i++)
        ((volatile uint8_t *)stacks[id])[i] = i < 4 ? 0xCC : 0xCA;
    CALL(TASK_CREATE, task);
    wake(task);
}
void run(int id)
{
    if (!CURRENT->taskStatus) CALL(MOVEDTASKTOREADYSTATE, CURRENT);
    g_losTask.newTask = &g_taskCBArray[id];
    if (TASK_SWITCHEDIN) TASK_SWITCHEDIN();
    CURRENT = g_losTask.newTask, CURRENT->taskStatus = 0;
}
void sleep(void) { CURRENT->taskStatus = OS_TASK_STATUS_DELAY; }
void block(LOS_DL_LIST *list)
{
    CURRENT->taskStatus = OS_TASK_STATUS_PEND;
    CURRENT->pendList.pstNext = list, CURRENT->pendList.pstPrev = list->pstPrev;
    list->pstPrev = list->pstPrev->pstNext = &CURRENT->pendList;
}
void make_mutex(uint16_t handle)
{
    GET_MUX(handle)->muxStat = 1, GET_MUX(handle)->muxID = handle;
    empty(&GET_MUX(handle)->muxList);
    CALL(MUX_CREATE, GET_MUX(handle));
}
void lock(int handle)
{
    LosMuxCB *mutex = GET_MUX(handle);
    if (!mutex->muxCount) mutex->owner = CURRENT, mutex->priority = CURRENT->priority;
    if (mutex->owner == CURRENT) {
        mutex->muxCount++;
    } else {
        CURRENT->taskMux = mutex;
        if (mutex->owner->priority > CURRENT->priority) {
            mutex->owner->priority = CURRENT->priority;
            if (!mutex->owner->taskStatus) CALL(MOVEDTASKTOREADYSTATE, mutex->owner);
        }
        block(&mutex->muxList);
    }
    CALL(MUX_PEND, mutex, 1);
}
int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    for (int id = 0; id <= low; id++)
        g_taskCBArray[id].taskStatus = OS_TASK_STATUS_UNUSED;
    create(boot, "main", 10);
    create(idle, "IdleCore000", 31);
    before();
    RamTraceResult_t result = ram_trace_liteos_attach();
    ram_trace_start(1U);
    if (result == RAM_TRACE_ERROR_BUSY) ram_trace_mark("busy");
    script();
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    console_print("ready\\n");
    return 0;
}
"""

THREE_TASKS = """create(high, "high", 1); create(middle, "middle", 2); create(low, "low", 3);
                 sleep(); run(high); sleep(); run(middle); sleep(); run(low);"""


def trace(script, before="", functions="", flags=()):
    main = saved(f"{KERNEL}{functions}\nstatic void before(void) {{ {before} }}\n"
                 f"static void script(void) {{ {script} }}", "main.c")
    for name in ("interrupt", "memory", "sched", "tick"):
        (main.parent / f"los_{name}.h").touch()
    return record([main, saved(LIBRARY, "library.c")], ("-I", MOCKS, "-I", main.parent, *flags))


class MockKernel(unittest.TestCase):
    def report(self, script, findings=(), **options):
        document = report(*trace(script, **options))
        tracks = by_name(document["tracks"])
        self.assertEqual({finding["kind"] for finding in document["findings"]}, set(findings))
        self.assertFalse([name for name, track in tracks.items() if track.get("unseen_wakeups")])
        return document, tracks, by_name(document["objects"])

    def test_the_first_task_and_interrupt_numbers(self):
        script = """ram_trace_isr_name(-1, "tick"); g_taskScheduled = 1; ISR_ENTER(15); ram_trace_mark("inside");
                    ISR_EXIT(15); ram_trace_mark("first"); sleep(); run(idle); ram_trace_mark("after");"""
        self.assertEqual(marks(trace(script, before="g_taskScheduled = 0;")),
                         [("inside", "tick"), ("first", "main"), ("after", "IdleCore000")])

    def test_a_hook_that_is_taken_is_an_error(self):
        self.assertEqual([name for name, _ in marks(trace("", before="TASK_SWITCHEDIN = work;"))], ["busy"])

    def test_a_semaphore_as_a_lock_inverts_priorities(self):
        script = THREE_TASKS + """LosSemCB *bus = GET_SEM(1); bus->semID = 1; empty(&bus->semList); SEM_CREATE(bus);
            SEM_PEND(bus, CURRENT, 1); expire(high); run(high); block(&bus->semList); SEM_PEND(bus, CURRENT, 1);
            run(low); expire(middle); run(middle); work(); sleep(); run(low);
            wake(&g_taskCBArray[high]); SEM_POST(bus, &g_taskCBArray[high]); run(high);
            bus->semCount = 1; SEM_POST(bus, NULL);"""
        _, tracks, objects = self.report(script, ["priority_inversion"])
        self.assertEqual([tracks[name]["priority"] for name in ("high", "middle", "low")], [-1, -2, -3])
        self.assertEqual([objects["semaphore-1"][key] for key in ("takes", "gives")], [2, 2])
        self.assertEqual((tracks["low"]["stack_used"], tracks["low"]["stack_size"]), (24, 60))

    def test_a_recursive_mutex_lends_its_priority(self):
        script = THREE_TASKS + """make_mutex(11); lock(11); lock(11); expire(high); run(high); lock(11); run(low);
            expire(middle); work(); LOS_MuxPost(11); LOS_MuxPost(11); run(high); LOS_MuxPost(11);
            g_taskCBArray[middle].priority = 7; MOVEDTASKTOREADYSTATE(&g_taskCBArray[middle]); sleep(); run(low);"""
        _, tracks, objects = self.report(script)
        self.assertEqual((tracks["low"]["priority"], tracks["low"]["max_priority"]), (-3, -1))
        self.assertEqual(tracks["middle"]["priority"], -7)
        self.assertEqual([objects["mutex-11"][key] for key in ("kind", "takes", "gives")], ["mutex", 2, 2])

    def test_a_release_without_a_hook(self):
        script = "make_mutex(0); lock(0); LOS_MuxPost(0); work(); sleep(); run(idle);"
        for flags, low, high in (((), 0.9, 1), (WRAPPED, 0, 0.1)):
            document, _, objects = self.report(script, flags=flags)
            self.assertTrue(low < objects["mutex-0"]["max_hold_ns"] / document["duration_ns"] < high)

    def test_a_deadlock_from_before_the_attach(self):
        before = """make_mutex(0); make_mutex(1); create(high, "high", 1); create(low, "low", 3);
                    run(high); lock(0); run(low); lock(1); lock(0); run(high); lock(1); run(boot);"""
        _, tracks, _ = self.report("work(); sleep(); run(idle);", ["deadlock"], before=before)
        self.assertEqual([tracks[name]["waits_for"] for name in ("high", "low")], ["mutex-1", "mutex-0"])
        self.assertEqual(tracks["low"]["priority"], -3)

    def test_writes_that_succeed_fail_block_and_time_out(self):
        script = """LosQueueCB *queue = GET_QUEUE_HANDLE(1); uint16_t *counts = queue->readWriteableCnt;
            queue->queueName = "mail"; queue->queueState = 1; queue->queueSize = 8; queue->queueLen = counts[1] = 2;
            empty(&queue->readWriteList[1]); QUEUE_CREATE(queue); create(low, "low", 20);
            for (int i = 0; i < 3; i++) { QUEUE_WRITE(queue, 1, 4, 0); if (counts[1]) counts[1]--, counts[0]++; }
            QUEUE_WRITE(queue, 1, 4, 9); block(&queue->readWriteList[1]); run(low); expire(boot); run(boot);
            QUEUE_WRITE(queue, 1, 4, 9); block(&queue->readWriteList[1]); run(low);
            QUEUE_READ(queue, 0, 4, 0); counts[0]--; wake(&g_taskCBArray[boot]); run(boot);"""
        _, _, objects = self.report(script, ["full_queue"])
        keys = ("gives", "takes", "failed_sends", "waits", "capacity", "last_level")
        self.assertEqual([objects["mail"][key] for key in keys], [3, 1, 2, 2, 2, 2])

    def test_copies_in_a_kernel_without_their_hooks(self):
        script = """LosQueueCB *queue = GET_QUEUE_HANDLE(1); UINT32 item, size = 4; queue->queueID = 1;
            queue->queueState = 1; queue->queueSize = 8; queue->queueLen = queue->readWriteableCnt[1] = 2;
            QUEUE_CREATE(queue); LOS_QueueWriteCopy(1, NULL, 4, 0);
            for (int i = 0; i < 3; i++) LOS_QueueWriteCopy(1, &item, 4, 0);
            LOS_QueueReadCopy(1, &item, &size, 0);"""
        _, _, objects = self.report(script, ["full_queue"], flags=WRAPPED)
        self.assertEqual([objects["queue-1"][key] for key in ("gives", "takes", "failed_sends")], [2, 1, 1])

    def test_an_event_and_a_task_in_the_place_of_one_that_ended(self):
        script = """static EVENT_CB_S event; empty(&event.stEventList);
            create(low, "scan", 3); run(low); TASK_DELETE(CURRENT); CURRENT->taskStatus = OS_TASK_STATUS_EXIT;
            run(boot); create(low, "ota", 4); run(low); EVENT_READ(&event, 1, 0, 9); block(&event.stEventList);
            run(boot); EVENT_WRITE(&event, 1); wake(&g_taskCBArray[low]); run(low);"""
        _, tracks, objects = self.report(script)
        self.assertEqual([tracks[name]["priority"] for name in ("scan", "ota")], [-3, -4])
        self.assertEqual([(row["kind"], row["waits"], row["takes"]) for row in objects.values()], [("event", 1, 1)])

    def test_the_heap_names_uninstrumented_callers(self):
        functions = """
            #define USER(name, call) __attribute__((noipa)) void *name(void *old) \\
                { void *volatile block = call; (void)old; return block; }
            USER(plain, LOS_MemAlloc(0, 24)) USER(aligned, LOS_MemAllocAlign(0, 40, 8))
            USER(grown, LOS_MemRealloc(0, old, 100))"""
        script = "LOS_MemFree(0, plain(0)); plain(0); aligned(0); grown(0); grown(plain(0));"
        for flags, grown in ((("-O0",), 100), ((), 100), (WRAPPED, 200)):
            document, _, _ = self.report(script, functions=functions, flags=flags)
            self.assertEqual({row["function"]: row["bytes"] for row in document["heap"]["live"]},
                             {"plain": 24, "aligned": 40, "grown": grown})
