#include "supervisor/cli/flags.h"

#include "base/text.h"
#include "config/command.h"
#include "config/values.h"

#include <stdlib.h>
#include <string.h>

struct parse {
    const struct command *command;
    struct invocation *in;
    char **next;
};

static bool refuse(const struct command *command, struct slice name, struct error *err)
{
    struct suggestion nearest = { .typed = name };
    text_suggest(&nearest, "config");
    for (const struct flag *flag = command->flags; flag->name; flag++)
        text_suggest(&nearest, flag->name);
    for (const struct option *option = options; option < options + option_count; option++) {
        if (command_takes(command, option))
            text_suggest(&nearest, option->name);
    }
    if (nearest.best)
        return fail_usage(err, "unknown option --%.*s; did you mean --%s?", SHOW(name),
                          nearest.best);
    return fail_usage(err, "unknown option --%.*s; see \"bullpen %s --help\"", SHOW(name),
                      command->name);
}

/* *value is what followed an "=", or NULL. */
static bool take_value(struct parse *p, struct slice name, char **value, struct error *err)
{
    if (!*value && *p->next && strcmp(*p->next, "--") != 0)
        *value = *p->next++;
    return *value || fail_usage(err, "--%.*s needs a value", SHOW(name));
}

static bool read_setting(struct parse *p, const struct option *option, char *value,
                         struct error *err)
{
    if (option->shape && !take_value(p, slice_of(option->name), &value, err))
        return false;
    scoped_buf label = { 0 };
    buf_printf(&label, "--%s", option->name);
    if (!layer_set(&p->in->settings, option, value ? slice_of(value) : S("on"), buf_str(&label),
                   NULL, err))
        return false;
    if (value && option->parse == values_address)
        address_blank_password(value);
    return true;
}

static bool read_flag(struct parse *p, char *word, struct error *err)
{
    struct slice rest = slice_of(word), name;
    if (!slice_skip(&rest, "--"))
        return fail_usage(err, "unknown option %s; options start with \"--\"%s", word,
                          p->command->describes_pools ? ", and the command goes after a bare --"
                                                      : "");
    char *value = slice_cut(&rest, '=', &name) ? word + 2 + name.len + 1 : NULL;

    for (const struct flag *flag = p->command->flags; flag->name; flag++) {
        if (!slice_is(name, flag->name))
            continue;
        if (!flag->shape && value)
            return fail_usage(err, "--%s takes no value", flag->name);
        if (flag->shape && !take_value(p, name, &value, err))
            return false;
        p->in->flag[flag - p->command->flags] = value ? value : "";
        return true;
    }
    if (slice_is(name, "config")) {
        bool given = take_value(p, name, &value, err);
        p->in->config_path = value;
        return given;
    }
    const struct option *option = option_find(name);
    return command_takes(p->command, option) ? read_setting(p, option, value, err)
                                             : refuse(p->command, name, err);
}

/* The queue list and the words after "--" are settings like any other. */
static bool read_pool(struct parse *p, struct error *err)
{
    struct invocation *in = p->in;
    if (in->operand_count > 1)
        return fail_usage(err,
                          "expected one list of queues, then \"--\" and the command: "
                          "bullpen %s QUEUE[,QUEUE...] -- COMMAND",
                          p->command->name);
    if (in->operand_count && !p->command->default_queue &&
        !layer_set(&p->in->settings, option_find(S("queues")), slice_of(in->operands[0]),
                   "the queue list", NULL, err))
        return false;

    scoped_buf words = { 0 };
    for (; *p->next; p->next++) {
        command_add_quoted(&words, *p->next);
        buf_add_char(&words, ' ');
    }
    return words.len == 0 || layer_set(&p->in->settings, option_find(S("command")),
                                       buf_slice(&words), "the command", NULL, err);
}

static bool read_all(struct parse *p, struct error *err)
{
    struct invocation *in = p->in;
    bool pools = p->command->describes_pools;
    for (bool flags_ended = false; *p->next && !(flags_ended && pools);) {
        char *word = *p->next++;
        if (flags_ended || word[0] != '-')
            in->operands[in->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else if (!read_flag(p, word, err))
            return false;
    }
    if (pools && !read_pool(p, err))
        return false;

    const char *path = in->config_path ? in->config_path : getenv("BULLPEN_CONFIG");
    /* A supervisor must be within reach even while its config file is broken. */
    bool knows_socket =
        p->command->takes == OPTION_CONTROL &&
        (layer_has(&in->settings, "control") || slice_of(getenv("BULLPEN_CONTROL")).len);
    in->config_path = path && *path && !knows_socket ? path : NULL;
    return flags_load_config(p->command, in, &in->config, err);
}

bool flags_load_config(const struct command *command, const struct invocation *in,
                       struct config *config, struct error *err)
{
    if (!config_load(config, &in->settings, in->config_path, err))
        return false;
    if (config->pool_count && layer_has(&in->settings, "queues"))
        return fail_usage(err, "%s has pools of its own: give either it or a queue list",
                          in->config_path);
    struct settings *defaults = config->defaults;
    const char *queue = in->operand_count ? in->operands[0] : command->default_queue;
    if (command->default_queue && defaults->queues.names.count == 0)
        settings_add_word(defaults, &defaults->queues.names, slice_of(queue));
    return !command->describes_pools || config_require_pools(config, err);
}

bool flags_read(const struct command *command, char **argv, struct invocation *in,
                struct error *err)
{
    size_t count = 0;
    while (argv[count])
        count++;
    in->operands = mem_new(count + 1, sizeof *in->operands);
    return read_all(&(struct parse){ .command = command, .in = in, .next = argv }, err);
}

bool flags_ask_for_help(char **argv)
{
    for (; *argv && strcmp(*argv, "--") != 0; argv++) {
        if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0)
            return true;
    }
    return false;
}

void flags_fini(struct invocation *in)
{
    config_fini(&in->config);
    layer_fini(&in->settings);
    for (char **word = in->argv; *word; word++)
        free(*word);
    free(in->argv);
    free(in->operands);
    buf_fini(&in->output);
}
