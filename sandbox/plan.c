#include "sandbox/plan.h"

#include "base/fd.h"

void strings_add(struct strings *list, struct slice text)
{
    buf_add(&list->bytes, text);
    buf_add_char(&list->bytes, '\0');
    list->count++;
}

void strings_add_variable(struct strings *list, const char *name, struct slice value)
{
    buf_add_str(&list->bytes, name);
    buf_add_char(&list->bytes, '=');
    strings_add(list, value);
}

void strings_add_all(struct strings *list, const struct strings *more)
{
    buf_add(&list->bytes, buf_slice(&more->bytes));
    list->count += more->count;
}

void plan_fini(struct plan *plan)
{
    buf_fini(&plan->argv.bytes);
    buf_fini(&plan->env.bytes);
    for (int i = 0; i < PROCESSOR_FD_COUNT; i++)
        fd_close(&plan->fds[i]);
}
