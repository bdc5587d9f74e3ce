/* model_itm.h: ports/itm.h on a model of the ITM, which QEMU lacks. The UART stands for the SWO
 * pin. The FIFO is often full, and at times it stalls or the ITM is disabled, also inside a block.
 */
#ifndef MODEL_ITM_H
#define MODEL_ITM_H

#include "board.h"

#define RAM_TRACE_ITM_POLLS 8U
#define RAM_TRACE_ITM_LOAD(address) model_load(address)
#define RAM_TRACE_ITM_STORE(type, address, value) model_store(sizeof(type), address, value)

#define MODEL_STIMULUS_0 0xE0000000U

static uint32_t model_full;        /* for this many more reads of the port */
static uint32_t model_off;         /* for this many more reads of the register */
static uint32_t model_off_address; /* of the register that disables the port */

RAM_TRACE_QUIET static uint32_t model_load(uint32_t address)
{
    uint32_t *countdown = address < MODEL_STIMULUS_0 + 4U * 32U ? &model_full
                          : address == model_off_address        ? &model_off
                                                                : NULL;
    if (!countdown || !*countdown)
        return UINT32_MAX;
    --*countdown;
    return 0U;
}

RAM_TRACE_QUIET static void model_store(uint32_t size, uint32_t address, uint32_t value)
{
    static const uint32_t switches[] = {0xE000EDFCU, 0xE0000E80U, 0xE0000E00U};
    static uint32_t noise = 1U;
    if (model_full || model_off) /* the hardware drops the write */
        return;
    board_put((uint8_t)((address - MODEL_STIMULUS_0) / 4U << 3 | (size == 4U ? 3U : size)));
    for (uint32_t i = 0U; i < size; i++)
        board_put((uint8_t)(value >> 8U * i));
    noise = noise * 1664525U + 1013904223U;
    uint32_t chance = noise >> 24;
    model_full = chance < 4U ? 3U * RAM_TRACE_ITM_POLLS : chance & 1U;
    model_off = chance >= 253U ? 5U : 0U;
    model_off_address = switches[chance % 3U];
}

#include "ports/itm.h"

#endif
