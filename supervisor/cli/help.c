#include "supervisor/cli/help.h"

#include <string.h>

enum { WIDTH = 80, INDENT = 8 };

/* Fills lines with the words, less the marks that are there for Markdown. */
static void add_paragraph(struct buf *out, struct slice text)
{
    size_t column = WIDTH;
    for (struct slice word; text.len;) {
        slice_cut(&text, ' ', &word);
        if (column + 1 + word.len > WIDTH) {
            buf_printf(out, "\n%*s", INDENT - 1, "");
            column = INDENT - 1;
        }
        buf_add_char(out, ' ');
        column += 1 + word.len;
        for (struct slice piece; word.len; buf_add(out, piece))
            slice_cut(&word, '`', &piece);
    }
    buf_add_char(out, '\n');
}

static const char *default_of(const struct option *option)
{
    return option->preset_shown ? option->preset_shown : option->preset;
}

static const char *remark_on(const struct option *option)
{
    return option->flags & OPTION_GLOBAL    ? " For the whole process."
           : option->flags & OPTION_REPEATS ? " May be repeated."
                                            : "";
}

static void add_flag(struct buf *out, const struct flag *flag, const char *preset)
{
    scoped_buf text = { 0 };
    buf_add_str(&text, flag->help);
    if (preset && flag->shape)
        buf_printf(&text, " Default: %s.", preset);
    buf_printf(out, "  --%s%s%s", flag->name, flag->shape ? " " : "",
               flag->shape ? flag->shape : "");
    add_paragraph(out, buf_slice(&text));
}

void help_add_overview(struct buf *out, const struct command *const *commands, size_t count)
{
    buf_add_str(out, "bullpen runs any executable as a worker for a queue in Redis.\n\n"
                     "Usage: bullpen COMMAND [OPTION...]\n\nCommands:\n");
    for (size_t i = 0; i < count; i++)
        buf_printf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    buf_add_str(out, "\nExamples:\n"
                     "  bullpen run reports -- ./report.sh\n"
                     "  bullpen add reports --data '{\"month\":5}' --wait\n\n"
                     "Each command has --help. \"bullpen --version\" prints the version.\n");
}

void help_add_command(struct buf *out, const struct command *command)
{
    static const struct flag config = { "config", "FILE", "Read settings from this file." };
    buf_printf(out, "%s.\n\nUsage:\n%s\nExamples:\n%s\nOptions:\n", command->summary,
               command->usage, command->examples);
    for (const struct flag *flag = command->flags; flag->name; flag++)
        add_flag(out, flag, NULL);
    add_flag(out, &config, NULL);

    for (const struct option *option = options; option < options + option_count; option++) {
        if (command->describes_pools && option->group)
            buf_printf(out, "\n%s:\n", option->group);
        scoped_buf help = { 0 };
        buf_printf(&help, "%s%s", option->help,
                   option->flags & OPTION_REPEATS ? remark_on(option) : "");
        if (command_takes(command, option))
            add_flag(out, &(struct flag){ option->name, option->shape, buf_str(&help) },
                     default_of(option));
    }
    buf_add_str(out,
                "\nA setting such as --log-level is also a key in the config file (log-level)\n"
                "and a variable (BULLPEN_LOG_LEVEL).\n");
}

static void add_cell(struct buf *out, const char *text)
{
    for (; *text; text++)
        buf_add(out, *text == '|' ? S("\\|") : (struct slice){ text, 1 });
}

void help_add_reference(struct buf *out)
{
    for (const struct option *option = options; option < options + option_count; option++) {
        if (option->group)
            buf_printf(out,
                       "\n### %s\n\n| Setting | Value | Default | Meaning |\n|---|---|---|---|\n",
                       option->group);
        buf_printf(out, "| `%s` | `", option->name);
        add_cell(out, option->shape ? option->shape : "on|off");
        buf_printf(out, "` | %s | %s%s |\n", default_of(option) ? default_of(option) : "",
                   option->help, remark_on(option));
    }
}
