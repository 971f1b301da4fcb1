/* What a TLS connection to Redis is made from, and how its server is judged. */
#pragma once

#include "base/error.h"
#include "config/settings.h"

#include <openssl/ssl.h>

/* Reads the settings' files. NULL, with ERROR_USAGE, on failure. */
SSL_CTX *tls_context_new(const struct settings *settings, struct error *err);
/* A number that changes when one of those files does. */
uint64_t tls_files_stamp(const struct settings *settings);
/* Notes that its files have changed and cannot be read. Returns whether that is news. */
bool tls_mark_stale(SSL_CTX *context);

/* As opposed to a name. */
bool tls_is_address(const char *host);
/* `alias` is NULL, or the name of the server that told us of this one by its address alone. The
 * descriptor is borrowed. NULL on failure. */
SSL *tls_new(SSL_CTX *context, int fd, const char *host, const char *alias, struct error *err);
/* After the handshake, which has verified the chain. */
bool tls_check_name(SSL *tls, const char *host, const char *alias, struct error *err);
/* For SSL_ERROR_SSL. The kind is ERROR_REFUSED if a certificate is at fault. */
void tls_explain(const SSL *tls, struct error *err);
