/* Firmware for test_values.py: variables and arguments of many types. */
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mode { MODE_OFF, MODE_FAST = 7, MODE_BROKEN = -2 };

struct point {
    int32_t x, y;
};

struct sample {
    uint8_t channel;
    int16_t level;
    float gain;
};

struct block {
    uint32_t words[12];
};

/* Each parameter in calls.c and objects.cc gets the member of its own name. */
struct given {
    int8_t tiny;
    uint16_t half;
    int32_t word;
    uint64_t wide;
    int64_t negative;
    float single;
    double real;
    bool flag;
    char letter;
    enum mode mode;
    const char *text;
    void (*callback)(void);
    struct point point;
    struct sample sample;
    struct block block;
    int32_t constant;
    int64_t wide_constant;
    double real_constant;
};

extern struct given given;
extern volatile uint32_t sink;
struct opaque;
extern struct opaque *handle;

void keep(const volatile void *data);
void stop(void);
void change_calls(void);
void use_objects(void);
void first_call(void);

#ifdef __cplusplus
}
#endif
