/* The input is a JSON text. */
#include "ipc/json.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static bool is_valid(struct slice text)
{
    struct error err;
    return json_check(text, NULL, &err);
}

/* Valid JSON without its padding. It uses no tokens, so that it can judge them. */
static void add_unpadded(struct buf *out, struct slice valid)
{
    bool quoted = false, escaped = false;
    for (size_t i = 0; i < valid.len; i++) {
        char byte = valid.ptr[i];
        if (quoted || byte > ' ')
            buf_add_char(out, byte);
        quoted ^= byte == '"' && !escaped;
        escaped = byte == '\\' && !escaped;
    }
}

static void check_string(struct json string)
{
    scoped_buf text = { 0 };
    scoped_buf quoted = { 0 };
    scoped_json again = { 0 };
    struct error err;
    json_add_text(&text, string);
    assert(fuzz_is_utf8(buf_slice(&text)));
    text_add_json(&quoted, buf_slice(&text));
    assert(json_parse(&again, buf_slice(&quoted), &err));
    assert(json_text_is(json_root(&again), buf_slice(&text)));
}

static void check_scalar(struct json value)
{
    assert(is_valid(json_raw(value)));
    assert(isfinite(json_number(value, 0)));
    assert(json_int(value, 0) < INT64_C(1) << 53 && json_int(value, 0) > -(INT64_C(1) << 53));
    if (json_kind(value) == JSON_STRING)
        check_string(value);
}

/* Writes the value out again from its tokens, and returns how many it has. */
static size_t rewrite(struct buf *out, struct json value)
{
    if (json_kind(value) < JSON_ARRAY) {
        check_scalar(value);
        buf_add(out, json_raw(value));
        return 1;
    }
    bool is_object = json_kind(value) == JSON_OBJECT;
    size_t tokens = 1;
    buf_add_char(out, is_object ? '{' : '[');
    for (struct json item = json_first(value); item.doc; item = json_next(value, item)) {
        buf_add_str(out, tokens > 1 ? "," : "");
        tokens += rewrite(out, item);
        if (is_object) {
            buf_add_char(out, ':');
            tokens += rewrite(out, json_value_of(item));
        }
    }
    buf_add_char(out, is_object ? '}' : ']');
    return tokens;
}

static bool is_same(struct json a, struct json b)
{
    return json_kind(a) == json_kind(b) && slice_eq(json_raw(a), json_raw(b));
}

static void check_top(struct json whole, struct json top)
{
    assert(is_same(whole, top));
    struct json a = json_first(whole), b = json_first(top), last = { 0 };
    int64_t count = 0;
    for (; a.doc; a = json_next(whole, a), b = json_next(top, b), count++) {
        assert(is_same(a, b));
        if (json_kind(whole) == JSON_OBJECT)
            assert(is_same(json_value_of(a), json_value_of(b)));
        last = a;
    }
    assert(!b.doc && !json_element(top, count).doc);

    if (json_kind(whole) == JSON_OBJECT) {
        scoped_buf key = { 0 };
        json_add_text(&key, last);
        assert(is_same(json_member(top, buf_slice(&key)), json_value_of(last)));
    } else {
        assert(is_same(json_element(top, count - 1), last));
    }
}

static void check_copy(struct json object)
{
    scoped_buf text = { 0 };
    scoped_json copy = { 0 };
    struct error err;
    json_open_copy(&text, object, (const char *const[]){ "id", NULL });
    json_add_key(&text, "added");
    buf_add_str(&text, "1}");
    assert(json_parse_top(&copy, buf_slice(&text), &err));
    assert(!json_get(json_root(&copy), "id").doc);
    assert(is_same(json_get(json_root(&copy), "a"), json_get(object, "a")));
    assert(json_int(json_get(json_root(&copy), "added"), 0) == 1);
}

void fuzz_json(struct slice input)
{
    scoped_buf line = { 0 };
    json_add_or_quote(&line, input);
    assert(is_valid(buf_slice(&line)) && !slice_has(buf_slice(&line), '\n'));

    scoped_json whole = { 0 };
    scoped_json top = { 0 };
    struct error err;
    size_t tokens;
    bool valid = json_check(input, &tokens, &err);
    assert(json_parse(&whole, input, &err) == valid && json_parse_top(&top, input, &err) == valid);
    if (!valid)
        return;

    scoped_buf wanted = { 0 };
    scoped_buf written = { 0 };
    assert(fuzz_is_utf8(input));
    add_unpadded(&wanted, input);
    assert(rewrite(&written, json_root(&whole)) == tokens);
    assert(slice_eq(buf_slice(&written), buf_slice(&wanted)));
    check_top(json_root(&whole), json_root(&top));
    check_copy(json_root(&whole));
}
