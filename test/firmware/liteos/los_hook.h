/* A mock of the parts of LiteOS-M that ports/liteos_m.h uses. The test makes the kernel's other
 * headers as empty files. */
#ifndef MOCK_LOS_HOOK_H
#define MOCK_LOS_HOOK_H

#include <stddef.h>
#include <stdint.h>

#define LOSCFG_DEBUG_HOOK 1
#define LOSCFG_BASE_CORE_TSK_LIMIT 4
#define LOSCFG_BASE_IPC_MUX 1
#define LOSCFG_BASE_IPC_MUX_LIMIT 12
#define LOSCFG_BASE_IPC_SEM 1
#define LOSCFG_BASE_IPC_SEM_LIMIT 2
#define LOSCFG_BASE_IPC_QUEUE 1
#define OS_ALL_IPC_QUEUE_LIMIT 2

#define VOID void
#define LOS_OK 0U
#define LOS_NO_WAIT 0U
#define OS_TASK_STACK_INIT 0xCACACACAU
#define OS_QUEUE_IS_READ(operation) ((operation) == OS_QUEUE_READ)
#define GET_MUX(handle) (g_allMux + (handle))
#define GET_SEM(handle) (g_allSem + (handle))
#define GET_QUEUE_HANDLE(handle) (g_allQueue + (handle))
#define LOS_HookReg(type, hook) type##_RegHook(hook)

enum { OS_MUX_UNUSED = 0, OS_SEM_UNUSED = 0, OS_QUEUE_UNUSED = 0 };
enum { OS_QUEUE_READ, OS_QUEUE_WRITE };
enum {
    OS_TASK_STATUS_UNUSED = 1,
    OS_TASK_STATUS_SUSPEND = 2,
    OS_TASK_STATUS_PEND = 4,
    OS_TASK_STATUS_DELAY = 8,
    OS_TASK_STATUS_TIMEOUT = 16,
    OS_TASK_STATUS_EXIT = 32
};

typedef uint32_t UINT32;
typedef struct mock_list {
    struct mock_list *pstPrev, *pstNext;
} LOS_DL_LIST;

typedef struct {
    UINT32 bits;
    LOS_DL_LIST stEventList;
} EVENT_CB_S, *PEVENT_CB_S;

typedef struct {
    UINT32 taskID, topOfStack, stackSize;
    uint16_t taskStatus, priority;
    const char *taskName;
    void *taskMux;
    LOS_DL_LIST pendList;
} LosTaskCB;

typedef struct {
    uint16_t muxStat, muxCount, muxID, priority;
    LosTaskCB *owner;
    LOS_DL_LIST muxList;
} LosMuxCB;

typedef struct {
    uint16_t semStat, semCount, semID;
    LOS_DL_LIST semList;
} LosSemCB;

typedef struct {
    const char *queueName;
    uint16_t queueState, queueLen, queueSize, queueID, readWriteableCnt[2];
    LOS_DL_LIST readWriteList[2];
} LosQueueCB;

typedef struct {
    LosTaskCB *runTask, *newTask;
} LosTask;

extern LosTask g_losTask;
extern LosTaskCB g_taskCBArray[];
extern LosMuxCB g_allMux[];
extern LosSemCB g_allSem[];
extern LosQueueCB g_allQueue[];
extern UINT32 g_taskScheduled, g_losTaskLock, g_idleTaskID, g_sysClock;
extern char m_aucSysMem0[];

#define MOCK_QUEUE_HOOK (const LosQueueCB *, UINT32, UINT32, UINT32)
#define MOCK_HOOKS(X)                                                                              \
    X(TASK_SWITCHEDIN, (void))                                                                     \
    X(TASK_CREATE, (const LosTaskCB *))                                                            \
    X(TASK_DELETE, (const LosTaskCB *))                                                            \
    X(TASK_PRIMODIFY, (const LosTaskCB *, UINT32))                                                 \
    X(MOVEDTASKTOREADYSTATE, (const LosTaskCB *))                                                  \
    X(MOVEDTASKTOSUSPENDEDLIST, (const LosTaskCB *))                                               \
    X(ISR_ENTER, (UINT32))                                                                         \
    X(ISR_EXIT, (UINT32))                                                                          \
    X(MUX_CREATE, (const LosMuxCB *))                                                              \
    X(MUX_DELETE, (const LosMuxCB *))                                                              \
    X(MUX_PEND, (const LosMuxCB *, UINT32))                                                        \
    X(SEM_CREATE, (const LosSemCB *))                                                              \
    X(SEM_DELETE, (const LosSemCB *))                                                              \
    X(SEM_PEND, (const LosSemCB *, const LosTaskCB *, UINT32))                                     \
    X(SEM_POST, (const LosSemCB *, const LosTaskCB *))                                             \
    X(QUEUE_CREATE, (const LosQueueCB *))                                                          \
    X(QUEUE_DELETE, (const LosQueueCB *))                                                          \
    X(QUEUE_READ, MOCK_QUEUE_HOOK)                                                                 \
    X(QUEUE_WRITE, MOCK_QUEUE_HOOK)                                                                \
    X(EVENT_INIT, (PEVENT_CB_S))                                                                   \
    X(EVENT_DESTROY, (PEVENT_CB_S))                                                                \
    X(EVENT_READ, (PEVENT_CB_S, UINT32, UINT32, UINT32))                                           \
    X(EVENT_WRITE, (PEVENT_CB_S, UINT32))                                                          \
    X(MEM_ALLOC, (void *, void *, UINT32))                                                         \
    X(MEM_ALLOCALIGN, (void *, void *, UINT32, UINT32))                                            \
    X(MEM_REALLOC, (void *, void *, UINT32))                                                       \
    X(MEM_FREE, (void *, void *))
#define MOCK_DECLARE(type, parameters)                                                             \
    typedef void(*LOS_HOOK_TYPE_##type##_FN) parameters;                                           \
    extern LOS_HOOK_TYPE_##type##_FN type;                                                         \
    UINT32 LOS_HOOK_TYPE_##type##_RegHook(LOS_HOOK_TYPE_##type##_FN hook);
MOCK_HOOKS(MOCK_DECLARE)

UINT32 LOS_IntLock(void);
void LOS_IntRestore(UINT32 state);
uint64_t LOS_SysCycleGet(void);
UINT32 LOS_MuxPost(UINT32 handle);
UINT32 LOS_QueueReadCopy(UINT32 handle, void *item, UINT32 *size, UINT32 timeout);
UINT32 LOS_QueueWriteCopy(UINT32 handle, void *item, UINT32 size, UINT32 timeout);
void *LOS_MemAlloc(void *pool, UINT32 size);
void *LOS_MemAllocAlign(void *pool, UINT32 size, UINT32 boundary);
void *LOS_MemRealloc(void *pool, void *block, UINT32 size);
UINT32 LOS_MemFree(void *pool, void *block);

#endif
