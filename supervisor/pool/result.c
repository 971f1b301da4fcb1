#include "supervisor/pool/result.h"

#include "base/text.h"
#include "ipc/json.h"

enum { HEAD_MAX = 1024 };

void result_capture(struct capture *c, const struct settings *settings, struct slice bytes)
{
    c->total += bytes.len;
    buf_add(&c->kept, slice_head(bytes, (size_t)settings->max_result - c->kept.len));
}

bool result_is_truncated(const struct capture *c)
{
    return c->total > c->kept.len;
}

void result_of_excess(struct slice head, uint64_t total, const struct settings *settings,
                      struct buf *json)
{
    size_t shown = settings->max_result < HEAD_MAX ? (size_t)settings->max_result : HEAD_MAX;
    buf_add(json, S("{\"truncated\":true,\"bytes\":"));
    buf_add_int(json, (int64_t)total);
    buf_add(json, S(",\"head\":"));
    text_add_json(json, text_head(head, shown));
    buf_add_char(json, '}');
}

bool result_of_stdout(struct capture *c, const struct settings *settings, struct buf *json,
                      struct error *err)
{
    bool truncated = result_is_truncated(c);
    scoped_buf kept = take_buf(&c->kept);
    struct slice text = buf_slice(&kept);
    if (truncated) {
        result_of_excess(text, c->total, settings, json);
    } else if (text.len == 0) {
        buf_add(json, S("null"));
    } else if (settings->stdout_use != STDOUT_TEXT && json_check(text, NULL, err)) {
        buf_add(json, slice_trim(text));
    } else if (settings->stdout_use == STDOUT_JSON) {
        return fail(err, "standard output is %s (stdout = json)", err->text);
    } else {
        text_add_json(json, slice_head(text, text.len - (text.ptr[text.len - 1] == '\n')));
    }
    return true;
}
