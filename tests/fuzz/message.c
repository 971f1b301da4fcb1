/* The input is a line with max_line, a line whose bytes give the sizes of the reads in turn, and
 * then what a processor writes. */
#include "ipc/message.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void note_message(struct buf *seen, const struct message *m, size_t max_line)
{
    struct slice whole = json_raw(m->whole);
    assert(json_kind(m->whole) == JSON_OBJECT && whole.len <= max_line);
    assert(!slice_has(whole, '\n'));
    if (m->type == MESSAGE_SNOOZE || m->type == MESSAGE_REQUEUE)
        assert(json_int(m->value, 0) >= 0);
    if (m->type == MESSAGE_FAIL)
        assert(json_int(json_get(m->whole, "retry_ms"), 0) >= 0);

    buf_add_int(seen, m->type);
    buf_add(seen, json_raw(m->id));
    buf_add(seen, json_raw(m->value));
    buf_add(seen, whole);
}

static void note_error(struct buf *seen, const struct error *err)
{
    /* It goes to the log, where a processor must not forge a line or drive a terminal. */
    for (const char *byte = err->text; *byte; byte++)
        assert((unsigned char)*byte >= ' ' || *byte == '\t');
    assert(fuzz_is_utf8(slice_of(err->text)));

    /* The quotation that follows holds only what had arrived. */
    const char *quotation = strstr(err->text, ", in: ");
    assert(quotation);
    buf_add(seen, (struct slice){ err->text, (size_t)(quotation - err->text) });
}

/* Without sizes, there is one read. */
static void read_stream(struct slice stream, struct slice sizes, size_t max_line, struct buf *seen)
{
    struct message_reader reader = { .max_line = max_line };
    enum message_status status = MESSAGE_SHORT;
    struct error err;
    for (size_t turn = 0; stream.len && status != MESSAGE_BAD; turn++) {
        size_t size =
            sizes.len ? (unsigned char)(sizes.ptr[turn % sizes.len] - '1') + 1u : SIZE_MAX;
        scoped_isolated piece = fuzz_isolate(slice_head(stream, size));
        stream = slice_from(stream, size);

        struct slice input = piece;
        for (struct message m; (status = message_read(&reader, &input, &m, &err)) == MESSAGE_OK;)
            note_message(seen, &m, max_line);
        assert(status == MESSAGE_BAD || (input.len == 0 && reader.line.len <= max_line));
    }
    if (status == MESSAGE_BAD)
        note_error(seen, &err);
    else if (message_unfinished(&reader))
        buf_add_str(seen, "unfinished");
    message_reader_fini(&reader);
}

void fuzz_message(struct slice input)
{
    size_t max_line = (size_t)llabs(fuzz_take_int(&input, 1 << 20));
    struct slice sizes = fuzz_take_line(&input);
    scoped_buf at_once = { 0 };
    scoped_buf in_pieces = { 0 };
    read_stream(input, S(""), max_line, &at_once);
    read_stream(input, sizes, max_line, &in_pieces);
    assert(slice_eq(buf_slice(&at_once), buf_slice(&in_pieces)));
}
