#include "supervisor/queue/format.h"

#include "supervisor/queue/bullmq/format.h"

const struct format_ops *format_of(const struct settings *settings)
{
    static const struct format_ops *const formats[] = { [FORMAT_BULLMQ] = &bullmq_format };
    return formats[settings->format];
}

bool format_vet(const struct settings *settings, const char *queue, struct error *err)
{
    const struct format_ops *format = format_of(settings);
    scoped_buf base = { 0 };
    if (!format->vet_name(queue, err))
        return false;
    format->add_base(&base, settings, queue);
    if (settings->redis.kind == ADDRESS_CLUSTER && slots_tag(buf_slice(&base)).len == 0)
        return fail_usage(err,
                          "in a cluster a queue's keys need a hash tag, and %s has none: name the "
                          "queue '{%s}', or set --prefix '{bull}', as its producers do",
                          buf_str(&base), queue);
    return true;
}

bool format_are_together(const struct settings *settings, const char *queue, const char *other)
{
    scoped_buf base = { 0 };
    scoped_buf other_base = { 0 };
    format_of(settings)->add_base(&base, settings, queue);
    format_of(settings)->add_base(&other_base, settings, other);
    return settings->redis.kind != ADDRESS_CLUSTER ||
           slots_of(buf_slice(&base)) == slots_of(buf_slice(&other_base));
}
