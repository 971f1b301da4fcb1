#include "config/address.h"

#include "config/settings.h"
#include "config/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REDIS_PORT = 6379, SENTINEL_PORT = 26379, PLACES_MAX = 64 };

static const struct scheme {
    const char *prefix;
    enum address_kind kind;
    bool tls;
} schemes[] = {
    { "redis://", ADDRESS_TCP, false },
    { "rediss://", ADDRESS_TCP, true },
    { "valkey://", ADDRESS_TCP, false },
    { "valkeys://", ADDRESS_TCP, true },
    { "unix://", ADDRESS_UNIX, false },
    { "redis+sentinel://", ADDRESS_SENTINEL, false },
    { "rediss+sentinel://", ADDRESS_SENTINEL, true },
    { "redis+cluster://", ADDRESS_CLUSTER, false },
    { "rediss+cluster://", ADDRESS_CLUSTER, true },
};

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

/* Only a password keeps its length, so a NUL would cut anything else short. */
static bool decode_name(struct slice text, struct settings *owner, char **name, struct error *err)
{
    struct slice plain = decode(text, owner);
    if (slice_has(plain, '\0'))
        return fail_usage(err, "has %%00, which only a password may hold");
    *name = (char *)plain.ptr;
    return true;
}

/* The last "@" ends the login, so a password may hold one. A socket's path may too. */
static struct slice login_of(struct slice rest)
{
    const char *at = rest.len && rest.ptr[0] != '/' ? memrchr(rest.ptr, '@', rest.len) : NULL;
    return slice_head(rest, at ? (size_t)(at - rest.ptr) : 0);
}

static bool take_login(struct slice *rest, struct settings *owner, struct address *a,
                       struct error *err)
{
    struct slice login = login_of(*rest), user;
    *rest = slice_from(*rest, login.len);
    slice_skip(rest, "@");
    slice_cut(&login, ':', &user);
    a->password = decode(login, owner);
    return user.len == 0 || decode_name(user, owner, &a->user, err);
}

static bool parse_database(struct slice text, struct address *a, struct error *err)
{
    if (text.len && (!slice_to_int(text, &a->database) || a->database < 0))
        return fail_usage(err, "has a database that is not a number: write redis://HOST:PORT/0");
    return true;
}

bool address_make_place(struct slice host, int64_t port, struct place *place)
{
    for (size_t i = 0; i < host.len; i++) {
        if (!isalnum((unsigned char)host.ptr[i]) && !slice_has(S(".-_:%"), host.ptr[i]))
            return false;
    }
    if (host.len == 0 || host.len >= sizeof place->host || port < 1 || port > UINT16_MAX)
        return false;
    *place = (struct place){ .port = (uint16_t)port };
    memcpy(place->host, host.ptr, host.len);
    return true;
}

bool address_same_place(const struct place *a, const struct place *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

struct place_text address_show_place(const struct place *place)
{
    struct place_text shown;
    snprintf(shown.text, sizeof shown.text, strchr(place->host, ':') ? "[%s]:%u" : "%s:%u",
             place->host, place->port);
    return shown;
}

static bool parse_place(struct slice port, int64_t number, struct place *place, struct error *err)
{
    struct slice host;
    bool bracketed = slice_skip(&port, "[");
    bool cut = slice_cut(&port, bracketed ? ']' : ':', &host);
    if (!address_make_place(host.len ? host : S("127.0.0.1"), number, place) ||
        (bracketed && (!cut || (port.len && !slice_skip(&port, ":")))))
        return fail_usage(err, "has a host that cannot be read: write redis://HOST:PORT");
    if (port.len && (!slice_to_int(port, &number) || number < 1 || number > UINT16_MAX))
        return fail_usage(err, "has a port that is not a number from 1 to 65535%s",
                          slice_has(port, ':') ? "; an IPv6 address goes in brackets" : "");
    place->port = (uint16_t)number;
    return true;
}

static bool parse_places(struct slice list, struct settings *owner, struct address *a,
                         struct buf *shown, struct error *err)
{
    if (a->kind == ADDRESS_TCP && slice_has(list, ','))
        return fail_usage(err, "has several hosts: write redis+sentinel:// or redis+cluster://");
    a->places =
        settings_own(owner, mem_new(a->kind == ADDRESS_TCP ? 1 : PLACES_MAX, sizeof *a->places));
    do {
        struct slice item;
        struct place *place = &a->places[a->place_count];
        slice_cut(&list, ',', &item);
        if (slice_trim(item).len == 0 && a->kind != ADDRESS_TCP)
            return fail_usage(err, "has an empty host in its list");
        if (a->place_count == PLACES_MAX)
            return fail_usage(err, "lists more than %d hosts; a few are enough", PLACES_MAX);
        if (!parse_place(slice_trim(item), a->kind == ADDRESS_SENTINEL ? SENTINEL_PORT : REDIS_PORT,
                         place, err))
            return false;
        buf_printf(shown, "%s%s", a->place_count++ ? "," : "", address_show_place(place).text);
    } while (list.len);
    return true;
}

static bool parse_tcp(struct slice rest, const char *prefix, struct settings *owner,
                      struct address *a, struct error *err)
{
    scoped_buf shown = { 0 };
    struct slice part;
    buf_add_str(&shown, prefix);
    slice_cut(&rest, '/', &part);
    if (!parse_places(part, owner, a, &shown, err))
        return false;
    if (a->kind == ADDRESS_SENTINEL) {
        slice_cut(&rest, '/', &part);
        if (!decode_name(part, owner, &a->primary, err))
            return false;
        if (!a->primary[0])
            return fail_usage(err, "names no primary: write redis+sentinel://HOST:PORT,.../NAME");
        buf_printf(&shown, "/%s", a->primary);
    }
    if (!parse_database(rest, a, err))
        return false;
    if (a->database && a->kind == ADDRESS_CLUSTER)
        return fail_usage(err, "has a database, and a cluster has only number 0");
    if (a->database)
        buf_printf(&shown, "/%" PRId64, a->database);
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

    const struct scheme *scheme = schemes;
    while (scheme < schemes + COUNT_OF(schemes) && !slice_skip(&text, scheme->prefix))
        scheme++;
    if (scheme == schemes + COUNT_OF(schemes))
        return fail_usage(err, "must be redis://HOST:PORT, or start with rediss://, "
                               "redis+sentinel://, redis+cluster://, unix:// or embedded:");
    address->kind = scheme->kind;
    address->tls = scheme->tls;

    if (!take_login(&text, owner, address, err))
        return false;
    struct slice place;
    if (slice_cut(&text, '?', &place) && !slice_skip(&text, "db="))
        return fail_usage(err, "has a query other than ?db=N");
    if (!parse_database(text, address, err))
        return false;
    if (address->kind != ADDRESS_UNIX)
        return parse_tcp(place, scheme->prefix, owner, address, err);
    char *path;
    return decode_name(place, owner, &path, err) &&
           set_path(slice_of(path), "unix://", folder, owner, address, err);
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
