/* The code that faults. Most functions use their arguments after their calls, so that an optimizing
 * compiler keeps them, and makes no tail calls. */
#include "faults.h"

#include "board.h"

#define UNMAPPED 0x90000000U /* on all of the boards */

#define assert(condition) ((condition) ? (void)0 : assert_failed(__FILE_NAME__, __LINE__))

enum mode { MODE_OFF, MODE_SLOW = 5, MODE_FAST };

struct range {
    int16_t low;
    int16_t high;
};

struct channel {
    struct channel *next;
    uint8_t number;
    int32_t samples[3];
};

struct settings {
    uint32_t rate;
    enum mode mode;
    struct range limits;
    unsigned enabled : 1;
    signed trim : 5;
    float gain;
    int64_t offset;
    char name[8];
    const char *unit;
    struct channel *channels;
    void (*on_sample)(int32_t sample);
    volatile uint32_t *output;
};

volatile struct plan plan;
volatile uint32_t progress;
struct channel channels[2] = {{&channels[1], 1, {10, -20, 30}}, {0, 2, {-40, 50, -60}}};
struct settings config = {
    .rate = 1,
    .mode = MODE_SLOW,
    .limits = {-300, 300},
    .gain = 1.5F,
    .offset = -5000000000LL,
    .name = "adc",
    .unit = "mV",
    .channels = channels,
    .output = (volatile uint32_t *)UNMAPPED,
};
const uint16_t steps[4] = {1, 20, 300, 4000};
volatile float level;
volatile int64_t total;
volatile int32_t divisor;

CALLED void store(volatile uint32_t *target, uint32_t word, float scale)
{
    put_word(target + 1, word);
    level = scale;
}

CALLED void notify(const struct settings *settings, int32_t sample)
{
    settings->on_sample(sample); /* NOLINT: the null call is intended */
    progress += settings->rate + (uint32_t)sample;
}

/* An RV32 has no trap for this. The compiler is told to add one. */
CALLED int32_t divide(int32_t sum, int32_t count)
{
    int32_t mean = sum / count;
    progress += (uint32_t)sum;
    return mean + count;
}

CALLED uint32_t descend(uint32_t depth, const char *path)
{
    volatile uint8_t name[96];
    name[depth % sizeof name] = (uint8_t)path[0];
    if (depth < 1000)
        progress += descend(depth + 1, path);
    return name[depth % sizeof name] + depth + (uint8_t)path[1];
}

CALLED __attribute__((noreturn)) void assert_failed(const char *file, int line)
{
    progress += (uint32_t)file[0] + (uint32_t)line;
    __builtin_trap();
}

CALLED void count_check(void)
{
    progress++;
}

/* Without its first call, clang for RV32 would overwrite the return address unsaved. */
CALLED void check_sample(struct range limits, int32_t sample)
{
    count_check();
    assert(sample >= limits.low);
    progress += (uint32_t)limits.high;
}

CALLED void on_interrupt(uint32_t line)
{
    store(config.output, line, config.gain);
    progress += line;
}

INLINED void dispatch(struct settings *settings, int32_t sample)
{
    enum fault fault = plan.fault;
    if (fault == BAD_STORE)
        store(settings->output, (uint32_t)sample, settings->gain);
    else if (fault == NULL_CALL)
        notify(settings, sample);
    else if (fault == DIVISION)
        total = divide(sample, divisor);
    else if (fault == OVERFLOW)
        total = descend(0, settings->unit);
    else if (fault == IN_INTERRUPT)
        await_interrupt(settings->rate);
    else
        check_sample(settings->limits, sample);
    progress += (uint32_t)sample;
}

/* Some of these arguments are passed on the stack. */
CALLED void filter(struct settings *settings, int64_t offset, enum mode mode, bool urgent,
                   int8_t bias, float weight)
{
    dispatch(settings, settings->channels->samples[1] * 100 + bias);
    total = offset + mode + urgent + bias;
    level = weight;
}

CALLED void poll_channel(struct channel *channel, const char *label, uint16_t step)
{
    channel->samples[2] += step;
    filter(&config, config.offset, config.mode, config.enabled, (int8_t)config.trim, level + 0.25F);
    progress += channel->number + (uint8_t)label[0] + step;
}

int main(void)
{
    __attribute__((section(".noinit"))) static RamTraceEvent_t events[16];
    static RamTraceConfig_t trace = {.buffer = events, .buffer_size = sizeof events};
    board_init(&trace);
    if (plan.fault == NO_FAULT) {
        if (ram_trace_recover(&trace) == RAM_TRACE_OK)
            ram_trace_export(console_sink.write, NULL);
        halt(0);
    }
    ram_trace_init(&trace);
    ram_trace_start(1U);
    ram_trace_crash_keep(&config, sizeof config);
    ram_trace_crash_keep(channels, sizeof channels);
    ram_trace_crash_keep(&level, sizeof level);
    prepare_processor();

    /* The values in RAM now differ from those in the ELF file. */
    config.rate = 100 + plan.fault;
    config.mode = MODE_FAST;
    config.enabled = 1;
    config.trim = -7;
    config.name[3] = '2';
    poll_channel(config.channels->next, config.name, steps[config.rate & 3]);
    return (int)progress;
}
