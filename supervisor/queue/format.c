#include "supervisor/queue/format.h"

#include "supervisor/queue/bullmq/format.h"

const struct format_ops *format_of(const struct settings *settings)
{
    static const struct format_ops *const formats[] = { [FORMAT_BULLMQ] = &bullmq_format };
    return formats[settings->format];
}
