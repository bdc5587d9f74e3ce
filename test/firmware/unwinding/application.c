/* Each function does something after its calls, so that none is a tail call but in `relay`. */
#include "unwinding.h"

enum { DEPTH = 3000 };

volatile enum scenario scenario;
volatile uint32_t on_psp, progress, excess = 12;
volatile float level = 1.5F;
void (*volatile callback)(uint32_t);

CALLED void halt(void)
{
    for (;;)
        progress = 0;
}

CALLED void store(uint32_t word, float scale)
{
    REGISTER(UNMAPPED) = word;
    level = scale;
}

CALLED void count(void)
{
    progress++;
}

/* It leaves return addresses on the stack, where `driver` then has an array that it does not fill.
 */
CALLED void finished(uint32_t depth)
{
    if (depth)
        finished(depth - 1);
    count();
    progress++;
}

CALLED void relay(uint32_t word)
{
    callback(word); /* NOLINT: the null call is intended */
}

CALLED void fill(volatile uint32_t *words, uint32_t word)
{
    for (uint32_t i = 0; i < 2 + excess; i++)
        words[i] = word;
}

CALLED void overrun(uint32_t word)
{
    volatile uint32_t words[2];
    fill(words, word);
    if (scenario != SMASHED_RETURN)
        store(1, 0);
    progress++;
}

CALLED void descend(uint32_t depth)
{
    if (depth < DEPTH)
        descend(depth + 1);
    else
        store(depth, 0);
    progress += depth;
}

CALLED void driver(uint32_t channel)
{
    volatile uint32_t unfilled[24];
    unfilled[0] = channel;
    callback = scenario == WILD_CALL ? (void (*)(uint32_t))(UNMAPPED + 1) : 0;
    switch (scenario) {
    case STORE:
        store(channel, level);
        break;
    case IN_ASSEMBLY:
        copy_word(UNMAPPED);
        break;
    case NULL_TAIL_CALL:
        relay(channel);
        break;
    case WILD_CALL:
        callback(channel);
        break;
    case SMASHED:
    case SMASHED_RETURN:
        overrun(UNMAPPED + 0x41);
        break;
    case ZEROED:
        overrun(0);
        break;
    case DEEP:
        descend(1);
        break;
    case NESTED:
        await_interrupt(channel, level * 3);
    }
    progress += channel + unfilled[0];
}

CALLED void service(uint32_t request)
{
    finished(6);
    driver(request + 1);
    progress += request;
}

int main(void)
{
    prepare_processor();
    service(progress + 40);
    return (int)progress;
}
