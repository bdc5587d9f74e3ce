#include "base/context.h"

#include "base/buf.h"

void mt_warn(struct mt_context *context, const char *format, ...)
{
    if (!context->say && !context->held)
        return;
    struct mt_buf message = {0};
    va_list args;
    va_start(args, format);
    mt_buf_vprintf(&message, format, args);
    va_end(args);
    const char *text = mt_buf_c_str(&message);
    if (context->held)
        mt_buf_add(context->held, (struct mt_str){text, strlen(text) + 1});
    else
        context->say(text);
    mt_buf_deinit(&message);
}

struct mt_error *mt_context_check(const struct mt_context *context)
{
    if (context->cancelled && *context->cancelled)
        return mt_error_of(MT_ERROR_CANCELLED, "interrupted");
    return NULL;
}

static uint64_t identity(const struct stat *file)
{
    return mt_hash_mix((uint64_t)file->st_dev) ^ (uint64_t)file->st_ino;
}

struct mt_error *mt_context_add_input(struct mt_context *context, const struct stat *file)
{
    if (!S_ISREG(file->st_mode) && !S_ISDIR(file->st_mode))
        return NULL;
    return mt_map_put(&context->inputs, identity(file), 1);
}

bool mt_context_is_input(const struct mt_context *context, const struct stat *file)
{
    return mt_map_get(&context->inputs, identity(file));
}

struct mt_error *mt_context_add_inputs_of(struct mt_context *context,
                                          const struct mt_context *other)
{
    for (size_t i = 0; other->inputs.slots && i <= other->inputs.mask; i++)
        if (other->inputs.slots[i].value)
            MT_TRY(mt_map_put(&context->inputs, other->inputs.slots[i].key, 1));
    return NULL;
}

void mt_context_deinit(struct mt_context *context)
{
    mt_map_deinit(&context->inputs);
    while (context->kept != context->borrowed) {
        struct mt_kept *kept = context->kept;
        context->kept = kept->next;
        kept->release(kept);
    }
}
