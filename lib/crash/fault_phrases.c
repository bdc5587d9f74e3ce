#include "crash/fault_phrases.h"

#include <strings.h>

#include "base/number.h"

enum { ANY, HARD = 3, MEMORY, BUS, USAGE, SECURE };
enum { MMARVALID = 7, BFARVALID = 15 };

static const struct phrase {
    const char *text;
    uint32_t exception;
    enum mt_fault_register source;
    unsigned bit; /* of CFSR, if the source is an address */
} phrases[] = {
    /* Zephyr's arch/arm/core/cortex_m/fault.c */
    {"Instruction Access Violation", MEMORY, MT_CFSR, 0},
    {"Data Access Violation", MEMORY, MT_CFSR, 1},
    {"Unstacking error", MEMORY, MT_CFSR, 3},
    {"Stacking error", MEMORY, MT_CFSR, 4},
    {"lazy state preservation error", MEMORY, MT_CFSR, 5},
    {"MMFAR Address: ", MEMORY, MT_MMFAR, MMARVALID},
    {"Instruction bus error", BUS, MT_CFSR, 8},
    {"Precise data bus error", BUS, MT_CFSR, 9},
    {"Imprecise data bus error", BUS, MT_CFSR, 10},
    {"Unstacking error", BUS, MT_CFSR, 11},
    {"Stacking error", BUS, MT_CFSR, 12},
    {"lazy state preservation error", BUS, MT_CFSR, 13},
    {"BFAR Address: ", BUS, MT_BFAR, BFARVALID},
    {"Attempt to execute undefined instruction", USAGE, MT_CFSR, 16},
    {"Illegal use of the EPSR", USAGE, MT_CFSR, 17},
    {"Illegal load of EXC_RETURN", USAGE, MT_CFSR, 18},
    {"No coprocessor instructions", USAGE, MT_CFSR, 19},
    {"Stack overflow (context area", USAGE, MT_CFSR, 20},
    {"Unaligned memory access", USAGE, MT_CFSR, 24},
    {"Division by zero", USAGE, MT_CFSR, 25},
    {"Bus fault on vector table read", HARD, MT_HFSR, 1},
    {"Fault escalation (see below)", HARD, MT_HFSR, 30},
    {"  Debug event", HARD, MT_HFSR, 31},
    /* CmBacktrace's cmb_en_US.h */
    {"management fault is caused by instruction", ANY, MT_CFSR, 0},
    {"management fault is caused by data", ANY, MT_CFSR, 1},
    {"management fault is caused by unstacking", ANY, MT_CFSR, 3},
    {"management fault is caused by stacking", ANY, MT_CFSR, 4},
    {"management fault is caused by floating", ANY, MT_CFSR, 5},
    {"management fault occurred address is ", ANY, MT_MMFAR, MMARVALID},
    {"Bus fault is caused by instruction", ANY, MT_CFSR, 8},
    {"Bus fault is caused by precise", ANY, MT_CFSR, 9},
    {"Bus fault is caused by imprecise", ANY, MT_CFSR, 10},
    {"Bus fault is caused by unstacking", ANY, MT_CFSR, 11},
    {"Bus fault is caused by stacking", ANY, MT_CFSR, 12},
    {"Bus fault is caused by floating", ANY, MT_CFSR, 13},
    {"bus fault occurred address is ", ANY, MT_BFAR, BFARVALID},
    {"by attempts to execute an undefined", ANY, MT_CFSR, 16},
    {"by attempts to switch to an invalid", ANY, MT_CFSR, 17},
    {"by attempts to do an exception with", ANY, MT_CFSR, 18},
    {"by attempts to execute a coprocessor", ANY, MT_CFSR, 19},
    {"by indicates that a stack overflow", ANY, MT_CFSR, 20},
    {"by indicates that an unaligned", ANY, MT_CFSR, 24},
    {"by Indicates a divide by zero", ANY, MT_CFSR, 25},
    {"is caused by failed vector fetch", ANY, MT_HFSR, 1},
    {"is caused by BKPT instruction", ANY, MT_HFSR, 31},
    /* and its cmb_zh_CN_UTF8.h */
    {"区域取指令", ANY, MT_CFSR, 0},
    {"区域读、写数据", ANY, MT_CFSR, 1},
    {"出栈时企图访问", ANY, MT_CFSR, 3},
    {"入栈时企图访问", ANY, MT_CFSR, 4},
    {"管理错误，原因：惰性", ANY, MT_CFSR, 5},
    {"管理错误的地址：", ANY, MT_MMFAR, MMARVALID},
    {"原因：指令总线", ANY, MT_CFSR, 8},
    {"原因：精确的", ANY, MT_CFSR, 9},
    {"原因：不精确的", ANY, MT_CFSR, 10},
    {"出栈时发生错误", ANY, MT_CFSR, 11},
    {"入栈时发生错误", ANY, MT_CFSR, 12},
    {"总线错误，原因：惰性", ANY, MT_CFSR, 13},
    {"总线错误的地址：", ANY, MT_BFAR, BFARVALID},
    {"未定义指令", ANY, MT_CFSR, 16},
    {"切换到 ARM", ANY, MT_CFSR, 17},
    {"无效的异常返回码", ANY, MT_CFSR, 18},
    {"协处理器指令", ANY, MT_CFSR, 19},
    {"硬件检测到栈溢出", ANY, MT_CFSR, 20},
    {"非对齐访问", ANY, MT_CFSR, 24},
    {"除 0 操作", ANY, MT_CFSR, 25},
    {"取中断向量", ANY, MT_HFSR, 1},
    {"执行 BKPT", ANY, MT_HFSR, 31},
};

bool mt_is_fault_title(struct mt_str line)
{
    return mt_str_has(line, " FAULT *****") || mt_str_has(line, "Guru Meditation Error") ||
           mt_str_has(line, "++ MbedOS Fault Handler") || mt_str_has(line, "Firmware name: ") ||
           mt_str_has(line, "固件名称：");
}

static bool ends_in_any_case(struct mt_str text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && strncasecmp(text.data + text.size - size, suffix, size) == 0;
}

uint32_t mt_exception_named(struct mt_str line)
{
    static const struct {
        const char *name;
        uint32_t number;
    } kinds[] = {{"hard", HARD}, {"mpu", MEMORY},  {"memmanage", MEMORY}, {"mem manage", MEMORY},
                 {"bus", BUS},   {"usage", USAGE}, {"secure", SECURE}};
    for (size_t size = 1; size <= line.size; size++) {
        struct mt_str head = mt_str_head(line, size);
        if ((head.data[size - 1] | 0x20) != 't' || !ends_in_any_case(head, "fault"))
            continue;
        head.size -= strlen("fault");
        head.size -= mt_str_ends(head, " ") || mt_str_ends(head, "_");
        for (size_t i = 0; i < MT_COUNT(kinds); i++)
            if (ends_in_any_case(head, kinds[i].name))
                return kinds[i].number;
    }
    return 0;
}

static void set_bit(struct mt_fault_status *status, enum mt_fault_register number, unsigned bit)
{
    mt_fault_status_set(status, number, status->values[number] | UINT32_C(1) << bit);
}

bool mt_fault_phrase_read(struct mt_str line, uint32_t exception, struct mt_fault_status *status)
{
    bool is_sentence = mt_str_has(line, " fault ") || mt_str_has(line, "错误");
    for (const struct phrase *row = phrases; row < phrases + MT_COUNT(phrases); row++) {
        if (row->exception == ANY ? !is_sentence : row->exception != exception)
            continue;
        size_t at = mt_str_find(line, mt_str_of(row->text));
        if (at == MT_STR_NOWHERE)
            continue;
        if (row->source == MT_CFSR || row->source == MT_HFSR) {
            set_bit(status, row->source, row->bit);
            return true;
        }
        struct mt_str rest = mt_str_tail(line, at + strlen(row->text));
        uint64_t address;
        if (!mt_parse_hex(mt_str_take(&rest, mt_is_word), &address) || address > UINT32_MAX)
            return false;
        mt_fault_status_set(status, row->source, (uint32_t)address);
        set_bit(status, MT_CFSR, row->bit);
        return true;
    }
    return false;
}
