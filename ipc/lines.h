/* Cuts a program's output into lines of text. "\n", "\r\n" and "\r" each end one. */
#pragma once

#include "base/buf.h"

/* Zero it and set the first three members. */
struct lines {
    size_t max_len; /* a longer line comes in pieces, split between characters; at least 8 */
    void (*take)(void *context, struct slice line);
    void *context;
    struct buf partial;
    bool return_ended_line; /* the last byte was a "\r", and a line went out for it */
};

void lines_feed(struct lines *l, struct slice bytes);
/* Ends a line that has begun, and gives the memory back. */
void lines_flush(struct lines *l);
