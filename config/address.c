#include "config/address.h"

#include "config/settings.h"
#include "config/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A "%" that starts no escape stands for itself, as it does in passwords that people paste. */
static struct slice decode(struct slice text, struct settings *owner)
{
    scoped_buf plain = { 0 };
    for (size_t i = 0; i < text.len; i++) {
        const char *at = text.ptr + i;
        if (*at == '%' && i + 2 < text.len && isxdigit((unsigned char)at[1]) &&
            isxdigit((unsigned char)at[2])) {
            buf_add_char(&plain, (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16));
            i += 2;
        } else {
            buf_add_char(&plain, *at);
        }
    }
    size_t len = plain.len;
    return (struct slice){ settings_own(owner, take_str(&plain)), len };
}

/* The last "@" ends the login, so a password may hold one. A socket's path may too. */
static struct slice login_of(struct slice rest)
{
    const char *at = rest.len && rest.ptr[0] != '/' ? memrchr(rest.ptr, '@', rest.len) : NULL;
    return slice_head(rest, at ? (size_t)(at - rest.ptr) : 0);
}

static void take_login(struct slice *rest, struct settings *owner, struct address *a)
{
    struct slice login = login_of(*rest), user;
    *rest = slice_from(*rest, login.len);
    slice_skip(rest, "@");
    slice_cut(&login, ':', &user);
    if (user.len)
        a->user = (char *)decode(user, owner).ptr;
    a->password = decode(login, owner);
}

static bool parse_database(struct slice text, struct address *a, struct error *err)
{
    if (text.len && (!slice_to_int(text, &a->database) || a->database < 0))
        return fail_usage(err, "has a database that is not a number: write redis://HOST:PORT/0");
    return true;
}

static bool is_host(struct slice host)
{
    for (size_t i = 0; i < host.len; i++) {
        if (!isalnum((unsigned char)host.ptr[i]) && !slice_has(S(".-_:%"), host.ptr[i]))
            return false;
    }
    return host.len <= 253;
}

static bool parse_tcp(struct slice rest, struct settings *owner, struct address *a,
                      struct error *err)
{
    struct slice port, host;
    slice_cut(&rest, '/', &port);
    bool bracketed = slice_skip(&port, "[");
    bool cut = slice_cut(&port, bracketed ? ']' : ':', &host);
    if (!is_host(host) || (bracketed && (!cut || (port.len && !slice_skip(&port, ":")))))
        return fail_usage(err, "has a host that cannot be read: write redis://HOST:PORT");

    int64_t number = 6379;
    if (port.len && (!slice_to_int(port, &number) || number < 1 || number > 65535))
        return fail_usage(err, "has a port that is not a number from 1 to 65535");
    a->host = settings_own(owner, slice_dup(host.len ? host : S("127.0.0.1")));
    a->port = settings_own(owner, slice_dup(port.len ? port : S("6379")));
    if (!parse_database(rest, a, err))
        return false;

    scoped_buf shown = { 0 };
    buf_printf(&shown, bracketed ? "redis://[%s]:%s" : "redis://%s:%s", a->host, a->port);
    if (a->database)
        buf_printf(&shown, "/%.*s", SHOW(rest));
    a->shown = settings_own(owner, take_str(&shown));
    return true;
}

static bool set_path(struct slice path, const char *scheme, const char *folder,
                     struct settings *owner, struct address *a, struct error *err)
{
    if (path.len == 0)
        return fail_usage(err, "names no path: write unix:///PATH or embedded:FOLDER");
    a->path = values_path(path, folder, owner);
    scoped_buf shown = { 0 };
    buf_printf(&shown, "%s%s", scheme, a->path);
    a->shown = settings_own(owner, take_str(&shown));
    return true;
}

bool address_parse(struct slice text, const char *folder, struct settings *owner,
                   struct address *address, struct error *err)
{
    *address = (struct address){ .kind = ADDRESS_EMBEDDED };
    if (slice_skip(&text, "embedded:"))
        return set_path(text, "embedded:", folder, owner, address, err);

    static const char *const later[] = { "rediss://", "redis+sentinel://", "redis+cluster://" };
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        if (slice_skip(&text, later[i]))
            return fail_usage(err, "uses %s, which is not available in this version", later[i]);
    }
    address->kind = slice_skip(&text, "unix://") ? ADDRESS_UNIX : ADDRESS_TCP;
    if (address->kind == ADDRESS_TCP && !slice_skip(&text, "redis://"))
        return fail_usage(err, "must be redis://HOST:PORT, unix:///PATH or embedded:FOLDER");

    take_login(&text, owner, address);
    struct slice place;
    if (slice_cut(&text, '?', &place) && !slice_skip(&text, "db="))
        return fail_usage(err, "has a query other than ?db=N");
    if (!parse_database(text, address, err))
        return false;
    if (address->kind == ADDRESS_TCP)
        return parse_tcp(place, owner, address, err);
    return set_path(decode(place, owner), "unix://", folder, owner, address, err);
}

void address_blank_password(char *argument)
{
    char *scheme_end = strstr(argument, "://");
    if (!scheme_end)
        return;
    struct slice password = login_of(slice_of(scheme_end + 3)), user;
    if (slice_cut(&password, ':', &user))
        memset(scheme_end + 3 + user.len + 1, '*', password.len);
}
