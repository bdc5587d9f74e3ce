/* Stands in for the data of FreeRTOS, with a task in every state. Only the names are the kernel's:
 * the members are in another order, so that nothing but the debug information can place them. With
 * -DOLD, the names are those of version 10.0. */
#include "park.h"

#ifdef OLD
#define pxContainer pvContainer
#endif

struct xLIST_ITEM {
    struct xLIST_ITEM *pxNext, *pxPrevious;
    void *pvOwner, *pxContainer;
    uint32_t xItemValue;
};

struct xLIST {
    struct xLIST_ITEM xListEnd, *pxIndex;
    uint32_t uxNumberOfItems;
};

struct tskTaskControlBlock {
    uint32_t *pxTopOfStack, *pxStack;
    struct xLIST_ITEM xStateListItem, xEventListItem;
    char pcTaskName[8];
    uint32_t uxPriority;
#ifdef OLD
    uint8_t ucNotifyState;
#else
    uint8_t ucNotifyState[3];
#endif
#if MPU == 1
    uint32_t xMPUSettings;
#elif MPU == 2
    struct {
        uint32_t ulContext[28];
    } xMPUSettings;
#endif
} blocks[MOST_TASKS], *pxCurrentTCB;

struct QueueDefinition {
    void *pcHead;
#ifdef OLD
    void *pcTail;
#else
    union {
        struct {
            void *xMutexHolder;
        } xSemaphore;
    } u;
#endif
    struct xLIST xTasksWaitingToSend, xTasksWaitingToReceive;
    uint32_t uxItemSize;
} * bus, signals[2];

typedef struct {
    uint32_t uxEventBits;
    struct xLIST xTasksWaitingForBits;
} EventGroup_t;

typedef struct {
    uint32_t xTail, xHead, xLength, xTriggerLevelBytes;
    void *xTaskWaitingToReceive, *xTaskWaitingToSend, *pucBuffer;
    uint8_t ucFlags;
} StreamBuffer_t;

struct A_BLOCK_LINK {
    struct A_BLOCK_LINK *pxNextFreeBlock;
    uint32_t xBlockSize;
} xStart;

struct {
    const char *pcQueueName;
    void *xHandle;
} xQueueRegistry[2];

struct xLIST pxReadyTasksLists[4], xDelayedTaskList1, xDelayedTaskList2, xPendingReadyList,
    xSuspendedTaskList, xTasksWaitingTermination;
uint32_t uxCurrentNumberOfTasks, xSchedulerRunning, uxCriticalNesting;
__attribute__((aligned(16))) uint8_t ucHeap[1024];
EventGroup_t events;
StreamBuffer_t uart;

static void append(struct xLIST *list, struct xLIST_ITEM *item)
{
    item->pxNext = &list->xListEnd;
    item->pxPrevious = list->xListEnd.pxPrevious;
    item->pxPrevious->pxNext = list->xListEnd.pxPrevious = item;
    item->pxContainer = list;
    list->uxNumberOfItems++;
}

static void clear(struct xLIST *list)
{
    list->pxIndex = list->xListEnd.pxNext = list->xListEnd.pxPrevious = &list->xListEnd;
    list->xListEnd.xItemValue = UINT32_MAX;
}

static struct QueueDefinition *make_queue(void *memory, uint32_t item_size)
{
    struct QueueDefinition *queue = memory;
    queue->pcHead = queue;
    queue->uxItemSize = item_size;
    clear(&queue->xTasksWaitingToSend);
    clear(&queue->xTasksWaitingToReceive);
    return queue;
}

static struct tskTaskControlBlock *make_task(const char *name, uint32_t priority,
                                             struct xLIST *state, struct xLIST *event)
{
    struct tskTaskControlBlock *task = &blocks[uxCurrentNumberOfTasks];
    for (unsigned i = 0; name[i]; i++)
        task->pcTaskName[i] = name[i];
    task->uxPriority = priority;
    task->pxStack = stacks[uxCurrentNumberOfTasks];
    task->xStateListItem.pvOwner = task->xEventListItem.pvOwner = task;
    append(state, &task->xStateListItem);
    if (event)
        append(event, &task->xEventListItem);
    start(uxCurrentNumberOfTasks++, 0xA5A5A5A5);
    return task;
}

int main(void)
{
    struct xLIST *delayed = &xDelayedTaskList1, *suspended = &xSuspendedTaskList;
    for (unsigned i = 0; i < 4; i++)
        clear(&pxReadyTasksLists[i]);
    clear(delayed);
    clear(suspended);
    clear(&xDelayedTaskList2);
    clear(&xPendingReadyList);
    clear(&xTasksWaitingTermination);
    clear(&events.xTasksWaitingForBits);
    bus = make_queue(ucHeap + 16, 0);
    bus->pcHead = 0;
    struct QueueDefinition *named = make_queue(ucHeap + 128, 4);
    struct QueueDefinition *nameless = make_queue(ucHeap + 256, 4);
    xQueueRegistry[1].pcQueueName = "samples";
    xQueueRegistry[1].xHandle = named;

    pxCurrentTCB = make_task("main", 3, &pxReadyTasksLists[3], 0);
    make_task("ready", 1, &pxReadyTasksLists[1], 0);
    void *holder = make_task("holder", 2, &xDelayedTaskList2, 0);
    make_task("locker", 2, suspended, &bus->xTasksWaitingToReceive);
    make_task("reader", 2, delayed, &named->xTasksWaitingToReceive);
    make_task("writer", 2, suspended, &nameless->xTasksWaitingToSend);
    make_task("taker", 2, suspended, &make_queue(&signals[1], 0)->xTasksWaitingToReceive);
    make_task("bits", 2, suspended, &events.xTasksWaitingForBits)->xEventListItem.xItemValue =
        0x85000006;
    struct tskTaskControlBlock *noted = make_task("noted", 2, suspended, 0);
    struct tskTaskControlBlock *stream = make_task("stream", 2, delayed, 0);
    make_task("paused", 2, suspended, 0);
    make_task("woken", 2, suspended, &xPendingReadyList);
    make_task("gone", 0, &xTasksWaitingTermination, 0);
#ifdef OLD
    bus->pcTail = holder;
    noted->ucNotifyState = stream->ucNotifyState = 1;
#else
    bus->u.xSemaphore.xMutexHolder = holder;
    noted->ucNotifyState[2] = stream->ucNotifyState[0] = 1;
#endif
    uart.xLength = 9;
    uart.xTriggerLevelBytes = 1;
    uart.xTaskWaitingToReceive = stream;
    uart.pucBuffer = ucHeap + 400;
    xSchedulerRunning = 1;
    finish();
}
