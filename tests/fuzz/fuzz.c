#include "tests/fuzz/fuzz.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    const char *name;
    fuzz_fn *run;
} targets[] = {
    { "config", fuzz_config }, { "cron", fuzz_cron },       { "envfile", fuzz_envfile },
    { "json", fuzz_json },     { "message", fuzz_message }, { "placeholders", fuzz_placeholders },
    { "url", fuzz_url },       { "zone", fuzz_zone },
};

fuzz_fn *fuzz_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(name, targets[i].name) == 0)
            return targets[i].run;
    }
    return NULL;
}

struct slice fuzz_take_line(struct slice *rest)
{
    struct slice line;
    slice_cut(rest, '\n', &line);
    return line;
}

int64_t fuzz_take_int(struct slice *rest, int64_t limit)
{
    int64_t value;
    return slice_to_int(fuzz_take_line(rest), &value) ? value % (limit + 1) : 0;
}

struct slice fuzz_isolate(struct slice bytes)
{
    if (bytes.len == 0)
        return S("");
    char *copy = mem_resize(NULL, bytes.len, 1);
    memcpy(copy, bytes.ptr, bytes.len);
    return (struct slice){ copy, bytes.len };
}

void fuzz_release(struct slice *isolated)
{
    if (isolated->len)
        free((void *)isolated->ptr);
}

const char *fuzz_file(struct slice contents)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    bool written = pwrite(fd, contents.ptr, contents.len, 0) == (ssize_t)contents.len &&
                   ftruncate(fd, (off_t)contents.len) == 0;
    assert(written);
    return path;
}

bool fuzz_is_utf8(struct slice text)
{
    for (size_t len; text.len && (len = text_char_len(text));)
        text = slice_from(text, len);
    return text.len == 0;
}

bool fuzz_contains(struct slice text, struct slice part)
{
    return text.len && memmem(text.ptr, text.len, part.ptr, part.len);
}
