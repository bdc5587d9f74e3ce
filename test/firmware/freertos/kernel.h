/* The types and variables that the hooks in ports/freertos.h expect to find in the kernel. Tests
 * set the variables, and expand the hooks as the kernel would. */
#ifndef STAND_IN_KERNEL_H
#define STAND_IN_KERNEL_H

#include "board.h"
#include "ports/freertos.h"

#ifndef tskKERNEL_VERSION_MAJOR
#define tskKERNEL_VERSION_MAJOR 11
#endif
#ifndef configUSE_TIMERS
#define configUSE_TIMERS 0
#endif
#define tskKERNEL_VERSION_MINOR 0
#define configUSE_TICKLESS_IDLE 1
#define configTICK_RATE_HZ 1000
#define portUSING_MPU_WRAPPERS 0
#define portSTACK_GROWTH (-1)
#define portBYTE_ALIGNMENT 8
#define tskSTACK_FILL_BYTE 0xA5U
#define tskIDLE_PRIORITY 0U
#define taskWAITING_NOTIFICATION 1
#define queueQUEUE_TYPE_MUTEX 1
#define queueQUEUE_TYPE_RECURSIVE_MUTEX 4
#define pdPASS 1
#define xTaskGetCurrentTaskHandle() pxCurrentTCB

typedef uint32_t StackType_t, UBaseType_t;
typedef uint16_t TickType_t;

typedef struct item {
    TickType_t value;
    struct item *next;
    void *pvOwner;
    const void *list;
} ListItem_t;

typedef struct {
    UBaseType_t length;
    ListItem_t end;
} List_t;

#define listCURRENT_LIST_LENGTH(list) ((list)->length)
#define listGET_HEAD_ENTRY(list) ((list)->end.next)
#define listGET_END_MARKER(list) (&(list)->end)
#define listGET_OWNER_OF_HEAD_ENTRY(list) ((list)->end.next->pvOwner)
#define listGET_NEXT(item) ((item)->next)
#define listGET_LIST_ITEM_VALUE(item) ((item)->value)
#define listLIST_ITEM_CONTAINER(item) ((item)->list)

/* Tasks and objects begin with a name, by which the mock tracer prints their ids. */
typedef struct {
    char pcTaskName[8];
    UBaseType_t uxPriority;
    StackType_t *pxStack, *pxTopOfStack, *pxEndOfStack;
} TCB_t;

typedef struct {
    char name[8];
    UBaseType_t uxLength, uxItemSize, uxMessagesWaiting;
    List_t xTasksWaitingToSend, xTasksWaitingToReceive;
} Queue_t;

typedef struct {
    char name[8];
    size_t xLength, bytes;
} StreamBuffer_t;

#define prvBytesInBuffer(stream) ((stream)->bytes)

/* The stack has not been filled, and holds a first frame of 17 words. */
__attribute__((aligned(8))) static StackType_t stack[64] = {[61] = 0x01000000U};
#define TASK(name, priority)                                                                       \
    {                                                                                              \
        name, priority, stack, stack + 45, stack + 62                                              \
    }

#define VARIABLE __attribute__((unused)) static
VARIABLE TCB_t low = TASK("low", 1), high = TASK("high", 3), idle = TASK("IDLE", 0);
#ifdef configNUMBER_OF_CORES
VARIABLE TCB_t passive = TASK("IDLE1", 0), *xIdleTaskHandles[] = {&idle, &passive};
VARIABLE TCB_t *volatile pxCurrentTCBs[] = {&low, &high};
VARIABLE int core;
#define portGET_CORE_ID() core
#define pxCurrentTCB (pxCurrentTCBs[core] + 0) /* not a variable */
#define portSET_INTERRUPT_MASK() (console_print("mask\n"), 5U)
#define portCLEAR_INTERRUPT_MASK(mask) console_print((mask) == 5U ? "unmask\n" : "wrong mask\n")
#define portENTER_CRITICAL_FROM_ISR() (console_print("lock\n"), 6U)
#define portEXIT_CRITICAL_FROM_ISR(mask) console_print((mask) == 6U ? "unlock\n" : "wrong mask\n")
#else
VARIABLE TCB_t *volatile pxCurrentTCB = &low;
#endif
#define taskENTER_CRITICAL()
#define taskEXIT_CRITICAL()
VARIABLE Queue_t queue = {.name = "queue", .uxLength = 2, .uxItemSize = 4};
VARIABLE Queue_t lock = {.name = "lock", .uxLength = 1};
VARIABLE StreamBuffer_t stream = {"stream", 17, 0}, *pxStreamBuffer = &stream;
VARIABLE List_t delayed = {0, {0, &delayed.end, NULL, NULL}}, *pxDelayedTaskList = &delayed;
VARIABLE UBaseType_t uxSchedulerSuspended, xSchedulerRunning;
VARIABLE TickType_t xTickCount, xNextTaskUnblockTime = UINT16_MAX;

/* Run a function as SysTick, or as IRQ 0, which can preempt SysTick. */
static void (*volatile on_systick)(void), (*volatile on_irq)(void);
#define PEND(address, bit)                                                                         \
    __asm__ volatile("" ::: "memory");                                                             \
    *(volatile uint32_t *)(address) = 1U << (bit);                                                 \
    __asm__ volatile("dsb; isb" ::: "memory")
#define AS_SYSTICK(function)                                                                       \
    do {                                                                                           \
        on_systick = function;                                                                     \
        *(volatile uint32_t *)0xE000ED20U = 0x80000000U;                                           \
        PEND(0xE000ED04U, 26);                                                                     \
    } while (0)
#define AS_IRQ(function)                                                                           \
    do {                                                                                           \
        on_irq = function;                                                                         \
        *(volatile uint32_t *)0xE000E100U = 1U;                                                    \
        PEND(0xE000E200U, 0);                                                                      \
    } while (0)

void SysTick_Handler(void)
{
    on_systick();
}

void IRQ0_Handler(void)
{
    on_irq();
}

#endif
