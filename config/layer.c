#include "config/layer.h"

#include <stdlib.h>

bool layer_set(struct layer *layer, const struct option *option, struct slice text,
               const char *label, const char *folder, struct error *err)
{
    /* Tried now, so that a mistake is found even if a stronger source hides it. */
    struct settings *trial = settings_new();
    bool valid = option_apply(option, text, folder, trial, err);
    settings_release(trial);
    if (!valid)
        return fail_usage(err, "%s %s", label, err->text);

    if (!layer->by_option)
        layer->by_option = mem_new(option_count, sizeof *layer->by_option);
    struct assignment *a = &layer->by_option[option - options];
    free(a->text);
    *a = (struct assignment){ slice_dup(text), folder };
    return true;
}

const struct assignment *layer_get(const struct layer *layer, const struct option *option)
{
    const struct assignment *a = layer->by_option ? &layer->by_option[option - options] : NULL;
    return a && a->text ? a : NULL;
}

bool layer_has(const struct layer *layer, const char *name)
{
    return layer_get(layer, option_find(slice_of(name))) != NULL;
}

void layer_fini(struct layer *layer)
{
    for (size_t i = 0; layer->by_option && i < option_count; i++)
        free(layer->by_option[i].text);
    free(layer->by_option);
    layer->by_option = NULL;
}
