#include "device/device.h"

#include "base/cursor.h"

/* Returns the first of the bytes at an address, or none. */
static struct mt_str bytes_at(const struct mt_device *device, uint64_t address, size_t size)
{
    struct mt_str bytes = mt_str_head(mt_memory_at(&device->memory, address), size);
    if (bytes.size)
        return bytes;
    bool writable = false;
    struct mt_error *error =
        mt_image_bytes_at(device->program->image, address, size, &bytes, &writable);
    bool usable = !error && !writable;
    mt_error_destroy(error);
    return usable ? bytes : MT_STR("");
}

bool mt_device_read(const struct mt_device *device, uint64_t address, void *out, size_t size)
{
    if (address > UINT32_MAX || size > UINT32_MAX - address + 1)
        return false;
    for (size_t done = 0; done < size;) {
        struct mt_str bytes = bytes_at(device, address + done, size - done);
        if (!bytes.size)
            return false;
        memcpy((char *)out + done, bytes.data, bytes.size);
        done += bytes.size;
    }
    return true;
}

bool mt_device_word(const struct mt_device *device, uint64_t address, uint32_t *word)
{
    char bytes[4];
    if (!mt_device_read(device, address, bytes, sizeof bytes))
        return false;
    *word = mt_cursor_u32(&(struct mt_cursor){.rest = {bytes, sizeof bytes}});
    return true;
}

bool mt_device_is_ram(const struct mt_device *device, uint32_t address)
{
    if (mt_memory_at(&device->memory, address).size)
        return true;
    struct mt_loaded_section section;
    for (size_t at = 0; mt_image_next_section(device->program->image, &at, &section);)
        if (section.writable && address - section.address < section.size)
            return true;
    return false;
}

bool mt_is_just_below_ram(const struct mt_device *device, uint32_t address)
{
    enum { STEP = 32 };
    for (uint32_t above = STEP; above <= MT_OVERFLOW_REACH; above += STEP)
        if (mt_device_is_ram(device, address + above))
            return true;
    return false;
}

struct mt_error *mt_device_note(struct mt_device *device, const char *format, ...)
{
    struct mt_buf text = {0};
    va_list args;
    va_start(args, format);
    mt_buf_vprintf(&text, format, args);
    va_end(args);
    uint32_t number;
    struct mt_error *error = mt_buf_error(&text);
    if (!error)
        error = mt_intern_add(&device->notes, mt_buf_str(&text), &number);
    mt_buf_deinit(&text);
    return error;
}

void mt_device_deinit(struct mt_device *device)
{
    mt_memory_deinit(&device->memory);
    mt_buf_deinit(&device->printed_task);
    mt_intern_deinit(&device->notes);
}
