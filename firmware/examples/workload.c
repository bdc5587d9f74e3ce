/* The only file of the examples that is built with -finstrument-functions. */
#include "workload.h"

#include "ram_trace.h"

enum { CHANNELS = 2, TAPS = 16, FRAME_BYTES = 24, TABLE_SIZE = 192, SETPOINT = 2048 };

static uint32_t noise = 1;
static int32_t history[CHANNELS][TAPS];
static int32_t filtered[CHANNELS];
static int32_t offset, integral, last_error, duty;
static int32_t table[TABLE_SIZE];
static uint8_t frame[FRAME_BYTES];
static volatile uint32_t port; /* stands for the hardware */

static void wait_for_bus(int polls)
{
    for (int i = 0; i < polls; i++)
        port = (uint32_t)i;
}

static int32_t adc_convert(void)
{
    wait_for_bus(90);
    noise = noise * 1664525U + 1013904223U;
    return SETPOINT - 128 + (int32_t)(noise >> 24);
}

static int32_t clamp(int32_t value, int32_t limit)
{
    return value > limit ? limit : value < -limit ? -limit : value;
}

static void push_sample(int channel, int32_t sample)
{
    for (int i = TAPS - 1; i > 0; i--)
        history[channel][i] = history[channel][i - 1];
    history[channel][0] = sample;
}

static int32_t convolve(int channel)
{
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++)
        sum += history[channel][i] * (TAPS - i);
    return sum / (TAPS * (TAPS + 1) / 2);
}

static void filter_step(int channel, int32_t sample)
{
    push_sample(channel, sample);
    filtered[channel] = convolve(channel);
}

static void read_channel(int channel)
{
    filter_step(channel, adc_convert() - offset);
}

static void read_sensors(void)
{
    for (int channel = 0; channel < CHANNELS; channel++)
        read_channel(channel);
}

static int32_t integrate(int32_t error)
{
    integral = clamp(integral + error, 8000);
    return integral / 64;
}

static int32_t differentiate(int32_t error)
{
    int32_t change = error - last_error;
    last_error = error;
    return change / 2;
}

static int32_t pid_update(int32_t error)
{
    return clamp(error + integrate(error) + differentiate(error), 1000);
}

static void pwm_write(int32_t value)
{
    wait_for_bus(40);
    port = (uint32_t)value;
}

static void drive_motor(void)
{
    duty = pid_update(SETPOINT - (filtered[0] + filtered[1]) / 2);
    pwm_write(duty);
}

static void fill_table(void)
{
    for (int i = 0; i < TABLE_SIZE; i++)
        table[i] = history[i % CHANNELS][i % TAPS] + (i * 37) % 101 - 50;
}

static void sort_table(void)
{
    for (int i = 1; i < TABLE_SIZE; i++) {
        int32_t value = table[i];
        int at = i;
        for (; at > 0 && table[at - 1] > value; at--)
            table[at] = table[at - 1];
        table[at] = value;
    }
}

static int32_t find_median(void)
{
    fill_table();
    sort_table();
    return table[TABLE_SIZE / 2];
}

static void flash_write_word(uint32_t word)
{
    port = word;
    wait_for_bus(2500);
}

static void store_settings(void)
{
    flash_write_word((uint32_t)offset);
    flash_write_word(~(uint32_t)offset);
}

static void recalibrate(void)
{
    ram_trace_mark("recalibrating");
    offset = clamp(find_median() - SETPOINT, 64);
    store_settings();
}

static void check_drift(void)
{
    static unsigned steps;
    if (++steps % 16U == 0U)
        recalibrate();
}

void control_step(void)
{
    read_sensors();
    drive_motor();
    check_drift();
}

static void pack_fields(void)
{
    for (int i = 0; i < FRAME_BYTES - 1; i++)
        frame[i] = (uint8_t)((uint32_t)(i & 1 ? duty : filtered[i / 2 % CHANNELS]) >> (i & 8));
}

static uint8_t crc8(const uint8_t *bytes, int count)
{
    unsigned crc = 0;
    for (int i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x80U ? crc << 1 ^ 7U : crc << 1;
    }
    return (uint8_t)crc;
}

static void encode_frame(void)
{
    pack_fields();
    frame[FRAME_BYTES - 1] = crc8(frame, FRAME_BYTES - 1);
}

static void queue_frame(void)
{
    for (int i = 0; i < FRAME_BYTES; i++)
        port = frame[i];
    wait_for_bus(120);
}

void telemetry_step(void)
{
    encode_frame();
    queue_frame();
    ram_trace_counter("duty", duty);
}
