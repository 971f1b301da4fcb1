/* Where Redis is, and how to log in. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct settings;

struct address {
    enum { ADDRESS_TCP, ADDRESS_UNIX, ADDRESS_EMBEDDED } kind;
    char *host, *port; /* TCP */
    char *path;        /* the socket, or the embedded server's folder */
    char *user;        /* NULL for the default user */
    struct slice password;
    int64_t database;
    char *shown;         /* for messages: it has no password */
    bool from_redis_url; /* that variable must then be kept from jobs */
};

/* The strings belong to *owner. A relative path is taken from `folder`, if that is not NULL. An
 * error never repeats any of the text. */
bool address_parse(struct slice text, const char *folder, struct settings *owner,
                   struct address *address, struct error *err);

/* Overwrites the password in a command-line argument that holds a URL, so `ps` cannot show it. */
void address_blank_password(char *argument);
