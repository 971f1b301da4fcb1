#include "ipc/lines.h"

#include "base/text.h"

static void add_text(struct lines *l, struct slice text)
{
    buf_add(&l->partial, text);
    struct slice rest = buf_slice(&l->partial);
    while (rest.len > l->max_len) {
        struct slice piece = text_head(rest, l->max_len);
        l->take(l->context, piece);
        rest = slice_from(rest, piece.len);
    }
    buf_drop(&l->partial, l->partial.len - rest.len);
}

static void end_line(struct lines *l)
{
    l->take(l->context, buf_slice(&l->partial));
    buf_truncate(&l->partial, 0);
}

void lines_feed(struct lines *l, struct slice bytes)
{
    while (bytes.len) {
        size_t len = 0;
        while (len < bytes.len && bytes.ptr[len] != '\n' && bytes.ptr[len] != '\r')
            len++;
        if (len) {
            add_text(l, slice_head(bytes, len));
            l->return_ended_line = false;
        } else if (bytes.ptr[0] == '\n') {
            if (!l->return_ended_line)
                end_line(l);
            l->return_ended_line = false;
        } else if (l->partial.len) { /* a progress bar starts with "\r", which makes no line */
            end_line(l);
            l->return_ended_line = true;
        }
        bytes = slice_from(bytes, len ? len : 1);
    }
}

void lines_flush(struct lines *l)
{
    if (l->partial.len)
        end_line(l);
    buf_fini(&l->partial);
    l->return_ended_line = false;
}
