/* expression.h: the values that a user asks for, and those of a frame's arguments. */
#ifndef MT_POSTMORTEM_EXPRESSION_H
#define MT_POSTMORTEM_EXPRESSION_H

#include "device/value.h"
#include "unwind/unwind.h"

/* Evaluates an expression such as "config.rate", "queue->items[2]" or "*current". One that is wrong
 * for this program is an error that names the place and a remedy. A value that the dump lacks is
 * not. */
struct mt_error *mt_expression_value(const struct mt_device *device, const char *expression,
                                     struct mt_device_value *value);

/* The value borrows the frame, which must not move while the value is used. */
struct mt_device_value mt_argument_value(const struct mt_device *device,
                                         const struct mt_stack_frame *frame,
                                         const struct mt_scopes *scopes,
                                         const struct mt_variable *parameter);

#endif
