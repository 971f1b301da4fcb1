/* The entries that end an attempt. Bull's options and entries are the same. */
#pragma once

#include "supervisor/queue/worker/outbox.h"

void finish_write_success(struct held_job *held, struct slice result, struct entry *e);
int64_t finish_write_failure(struct held_job *held, const struct outcome *failure, struct entry *e);
