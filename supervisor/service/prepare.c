#include "supervisor/service/prepare.h"

#include "supervisor/queue/format.h"

/* A host is asked once about each kind. */
static bool is_allowed(enum isolation isolation, struct error *err)
{
    static struct {
        bool asked, allowed;
        struct error why;
    } known[ISOLATION_SUBREAPER + 1];
    if (!known[isolation].asked)
        known[isolation].allowed = launch_probe(isolation, &known[isolation].why);
    known[isolation].asked = true;
    if (!known[isolation].allowed)
        *err = known[isolation].why;
    return known[isolation].allowed;
}

struct generation *prepare_generation(struct settings *settings, struct error *shortfall,
                                      struct error *err)
{
    for (char **name = settings->queues.names.word; *name; name++) {
        if (!format_of(settings)->vet_name(*name, err))
            return NULL;
    }
    *shortfall = (struct error){ 0 };
    if (settings->sandbox != SANDBOX_OFF && is_allowed(ISOLATION_NAMESPACE, shortfall))
        return generation_new(settings, ISOLATION_NAMESPACE, err);
    if (is_allowed(ISOLATION_SUBREAPER, err))
        return generation_new(settings, ISOLATION_SUBREAPER, err);
    return NULL;
}
