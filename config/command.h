/* A processor's command line. */
#pragma once

#include "config/options.h"

/* The option's parser. It also refuses a placeholder wherever a job's text would become code. */
bool command_parse(const struct reading *r, struct error *err);
/* Appends the word so that command_parse reads it back exactly. */
void command_add_quoted(struct buf *out, const char *word);
