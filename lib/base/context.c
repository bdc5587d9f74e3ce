#include "base/context.h"

#include "base/buf.h"

void mt_context_say(struct mt_context *context, const char *format, ...)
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

struct mt_error *mt_context_add_input(struct mt_context *context, const struct stat *file)
{
    if (!S_ISREG(file->st_mode) && !S_ISDIR(file->st_mode))
        return NULL;
    return MT_VEC_PUSH(&context->inputs, (struct mt_file_identity){file->st_dev, file->st_ino});
}

bool mt_context_is_input(const struct mt_context *context, const struct stat *file)
{
    for (size_t i = 0; i < context->inputs.count; i++) {
        const struct mt_file_identity *input = &context->inputs.items[i];
        if (input->device == file->st_dev && input->inode == file->st_ino)
            return true;
    }
    return false;
}

void mt_context_deinit(struct mt_context *context)
{
    MT_VEC_FREE(&context->inputs);
}
