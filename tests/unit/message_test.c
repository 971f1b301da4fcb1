#include "ipc/lines.h"
#include "ipc/message.h"

#include <criterion/criterion.h>
#include <string.h>

/* Each message's main field and a "|", and then the error if there was one. */
static void read_all(const char *stream, size_t step, struct buf *seen)
{
    struct message_reader reader = { .max_line = 64 };
    enum message_status status = MESSAGE_SHORT;
    struct error err;
    for (struct slice rest = slice_of(stream); rest.len && status != MESSAGE_BAD;) {
        struct slice input = slice_head(rest, step);
        rest = slice_from(rest, step);
        for (struct message m; (status = message_read(&reader, &input, &m, &err)) == MESSAGE_OK;)
            buf_printf(seen, "%.*s|", SHOW(json_raw(m.value)));
    }
    if (status == MESSAGE_BAD)
        buf_add_str(seen, err.text);
    message_reader_fini(&reader);
}

Test(message, reads_the_same_however_the_stream_is_cut)
{
    const char *stream =
        "{\"type\":\"log\",\"text\":\"a\",\"x\":1}\r\n\n {\"type\":\"done\",\"result\":[1]}\n";
    for (size_t step = 1; step <= strlen(stream); step++) {
        scoped_buf seen = { 0 };
        read_all(stream, step, &seen);
        cr_assert_str_eq(buf_str(&seen), "\"a\"|[1]|");
    }
}

Test(message, a_bad_one_is_refused_with_its_fault_and_its_start)
{
    const char *cases[][2] = {
        { "hello", "must be a JSON object, in: hello" },
        { "{\"type\":\"done\"\n", "ends too soon" },
        { "{}\n", "no \"type\"" },
        { "{\"type\":\"nope\"}\n", "unknown message type" },
        { "{\"type\":\"checkpoint\"}\n", "needs \"value\"" },
        { "{\"type\":\"progress\"}\n", "needs \"value\"" },
        { "{\"type\":\"snooze\",\"ms\":-1}\n", "\"ms\" must be" },
        { "{\"type\":\"log\",\"text\":\"and on and on and on and on and on and on and on",
          "longer" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scoped_buf seen = { 0 };
        read_all(cases[i][0], 1000, &seen);
        cr_expect(strstr(buf_str(&seen), cases[i][1]), "%s", buf_str(&seen));
    }
}

static void note_line(void *seen, struct slice line)
{
    buf_printf(seen, "%.*s|", SHOW(line));
}

Test(lines, end_at_any_line_ending_or_the_limit_however_the_stream_is_cut)
{
    const char *stream = "a\r\n\nb\r\r10%\r\r\n1234567\xC3\xA9z\n12345678\nend";
    for (size_t step = 1; step <= strlen(stream); step++) {
        scoped_buf seen = { 0 };
        struct lines lines = { 8, note_line, .context = &seen };
        for (struct slice rest = slice_of(stream); rest.len; rest = slice_from(rest, step))
            lines_feed(&lines, slice_head(rest, step));
        lines_flush(&lines);
        cr_assert_str_eq(buf_str(&seen), "a||b|10%|1234567|\xC3\xA9z|12345678|end|");
    }
}
