#include "config/envfile.h"

#include "config/file.h"
#include "config/grants.h"

static char peek(struct slice rest)
{
    return (char)(rest.len ? rest.ptr[0] : '\n');
}

static bool skip_blanks(struct slice *rest)
{
    size_t before = rest->len;
    while (file_blank_len(*rest))
        *rest = slice_from(*rest, file_blank_len(*rest));
    return rest->len < before;
}

static void end_lines_alike(struct buf *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->len; i++) {
        if (text->ptr[i] != '\r')
            text->ptr[kept++] = text->ptr[i];
        else if (text->ptr[i + 1] != '\n')
            text->ptr[kept++] = '\n';
    }
    buf_truncate(text, kept);
}

static bool take_quoted(struct slice *rest, struct buf *value, struct error *err)
{
    char quote = peek(*rest);
    for (*rest = slice_from(*rest, 1); peek(*rest) != quote; *rest = slice_from(*rest, 1)) {
        if (rest->len == 0)
            return fail_usage(err, "has a %c that is never closed", quote);
        bool escaped = quote == '"' && peek(*rest) == '\\' &&
                       slice_has(S("n\"\\$"), peek(slice_from(*rest, 1)));
        *rest = slice_from(*rest, escaped);
        buf_add_char(value, (char)(escaped && peek(*rest) == 'n' ? '\n' : peek(*rest)));
    }
    *rest = slice_from(*rest, 1);
    skip_blanks(rest);
    return peek(*rest) == '\n' || peek(*rest) == '#' ||
           fail_usage(err, "has text after its closing %c", quote);
}

/* Up to the line's end, or to a "#" that follows a blank. */
static void take_bare(struct slice *rest, bool after_blank, struct buf *value)
{
    const char *start = rest->ptr, *end = start;
    while (peek(*rest) != '\n' && !(after_blank && peek(*rest) == '#')) {
        *rest = slice_from(*rest, 1);
        end = rest->ptr;
        after_blank = skip_blanks(rest);
    }
    buf_add(value, (struct slice){ start, (size_t)(end - start) });
}

static bool take_variable(struct slice *rest, envfile_fn *take, void *context, struct error *err)
{
    struct slice after = *rest;
    if (slice_skip(&after, "export") && skip_blanks(&after) && peek(after) != '=')
        *rest = after;
    struct slice name = slice_head(*rest, 0);
    for (; !slice_has(S("=\n"), peek(*rest)) && !file_blank_len(*rest); name.len++)
        *rest = slice_from(*rest, 1);
    skip_blanks(rest);
    if (!slice_skip(rest, "="))
        return fail_usage(err, "is not NAME=VALUE or a # comment");
    if (!grants_vet_name(name, err))
        return false;

    scoped_buf value = { 0 };
    bool after_blank = skip_blanks(rest);
    if (!slice_has(S("\"'"), peek(*rest)))
        take_bare(rest, after_blank, &value);
    else if (!take_quoted(rest, &value, err))
        return false;
    take(context, name, buf_slice(&value));
    return true;
}

bool envfile_read(const char *path, envfile_fn *take, void *context, struct error *err)
{
    scoped_buf text = { 0 };
    if (!file_read_text(path, &text, err))
        return fail_while(err, "env-file");
    if (slice_has(buf_slice(&text), '\0'))
        return fail_usage(err, "%s is not a text file: save it as UTF-8", path);
    end_lines_alike(&text);

    for (struct slice rest = buf_slice(&text), comment; rest.len;
         slice_cut(&rest, '\n', &comment)) {
        skip_blanks(&rest);
        const char *start = rest.ptr;
        if (slice_has(S("#\n"), peek(rest)) || take_variable(&rest, take, context, err))
            continue;
        int line = 1;
        for (const char *at = text.ptr; at < start; at++)
            line += *at == '\n';
        return fail_usage(err, "%s:%d: this line %s", path, line, err->text);
    }
    return true;
}
