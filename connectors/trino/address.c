/* trino://USER:PASSWORD@HOST:PORT/CATALOG/SCHEMA?OPTION=VALUE&… */
#include "common/base/secret.h"
#include "common/os/file.h"
#include "connectors/trino/internal.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <unistd.h>

#define URL_HINT "Write it as trino://USER@HOST:PORT/CATALOG/SCHEMA, with any @ in an option as %40."
#define DEFAULT_RETRIES 8

enum option { TLS, CA, PASSWORD_ENV, TOKEN_ENV, TIMEZONE, COMPRESS, RETRIES, OPTIONS };
static const char *const option_names[] = {"tls",      "ca",       "password_env", "token_env",
                                           "timezone", "compress", "retries",      NULL};

/* Cuts the text at the first `mark`, and returns what follows it, or NULL. */
static char *cut(char *text, char mark)
{
    char *found = text ? strchr(text, mark) : NULL;
    if (!found)
        return NULL;
    *found = '\0';
    return found + 1;
}

/* Undoes %XX in place. Empty text becomes NULL. */
static const char *decoded(char *text)
{
    if (!text || !*text)
        return NULL;
    char *to = text;
    for (const char *at = text; *at; to++) {
        int byte = *at == '%' && hex_digit(at[1]) >= 0 && hex_digit(at[2]) >= 0
                       ? hex_digit(at[1]) * 16 + hex_digit(at[2])
                       : 0;
        *to = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    *to = '\0';
    return text;
}

static int read_options(char *text, const char *options[OPTIONS], struct error *err)
{
    for (char *rest; text && *text; text = rest) {
        rest = cut(text, '&');
        const char *value = decoded(cut(text, '='));
        size_t option = text_index(option_names, text);
        if (option == NOT_FOUND)
            return FAIL(err,
                        "The options are tls, ca, password_env, token_env, timezone, compress and retries.",
                        "a Trino URL has no option named %s", text);
        if (!value)
            return FAIL(err, "Give it one, or leave it out.", "the option %s has no value", text);
        if ((option == TLS || option == COMPRESS) && !text_same(value, "true") && !text_same(value, "false"))
            return FAIL(err, "Give true or false.", "the option %s cannot be \"%s\"", text, value);
        if (option == RETRIES && (strlen(value) > 2 || value[strspn(value, "0123456789")]))
            return FAIL(err, "Give a number from 0 to 99.", "the option retries cannot be \"%s\"", value);
        options[option] = value;
    }
    return 0;
}

static const char *variable(struct arena *arena, const char *name)
{
    const char *value = getenv(name);
    return value && *value ? arena_text(arena, value) : NULL;
}

/* What the URL asks for comes before the usual variables, which a plain connection ignores. */
static int choose_login(const char *options[OPTIONS], struct arena *arena, struct trino_address *out,
                        struct error *err)
{
    const char *named = options[PASSWORD_ENV] ? options[PASSWORD_ENV] : options[TOKEN_ENV];
    bool plain = text_same(options[TLS], "false");
    if (!!out->password + !!options[PASSWORD_ENV] + !!options[TOKEN_ENV] > 1)
        return FAIL(err, "Keep one of the password, password_env and token_env.",
                    "the URL gives two ways to log in");
    if (plain && (out->password || named))
        return FAIL(err, "Drop tls=false, and give the server's HTTPS port.",
                    "a password or token is never sent without TLS");
    const char **secret = options[PASSWORD_ENV] ? &out->password : &out->token;
    if (named)
        *secret = variable(arena, named);
    if (named && !*secret) /* the name is not shown, since people put the secret itself there */
        return FAIL(err, "Export it, and give its name without a $.", "the variable that %s names is not set",
                    option_names[options[PASSWORD_ENV] ? PASSWORD_ENV : TOKEN_ENV]);
    if (!plain && !out->password && !out->token && !(out->token = variable(arena, "TRINO_TOKEN")))
        out->password = variable(arena, "TRINO_PASSWORD");
    return out->user || out->token ? 0 : FAIL(err, URL_HINT, "the Trino URL names no user");
}

/* One spelling of scheme://host:port, as libcurl itself would read the URI; or NULL. */
static const char *origin_of(struct arena *arena, const char *uri)
{
    CURLU *parsed = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;
    if (parsed && curl_url_set(parsed, CURLUPART_URL, uri, CURLU_DISALLOW_USER) == CURLUE_OK &&
        curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK)
        origin = arena_printf(arena, "%s://%s:%s", scheme, host, port);
    for (char *c = origin; c && *c; c++)
        *c = to_lower(*c);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return origin;
}

/* These go into headers, where a line break would start another. */
static int check_headers(const struct trino_address *address, struct error *err)
{
    const char *const values[] = {address->user, address->catalog, address->schema, address->timezone,
                                  address->token};
    static const char *const names[] = {"user", "catalog", "schema", "time zone", "token"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        for (const char *c = values[i]; c && *c; c++)
            if ((unsigned char)*c < ' ')
                return FAIL(err, "Take it out.", "the %s holds a line break or another control character",
                            names[i]);
    return 0;
}

int trino_address_parse(const char *url, const char *folder, struct arena *arena, struct trino_address *out,
                        struct error *err)
{
    const char *options[OPTIONS] = {0};
    char *host = arena_text(arena, url + strlen("trino://")), *last_at = strrchr(host, '@');
    *out = (struct trino_address){0};
    if (last_at) { /* the password ends where secret_hide takes it to */
        *last_at = '\0';
        out->password = decoded(cut(host, ':'));
        out->user = decoded(host);
        host = last_at + 1;
    }
    char *query = cut(host, '?'), *catalog = cut(host, '/'), *schema = cut(catalog, '/'),
         *surplus = cut(schema, '/');
    out->catalog = decoded(catalog);
    out->schema = decoded(schema);
    if (!*host || (surplus && *surplus) || (out->schema && !out->catalog))
        return FAIL(err, URL_HINT, "the Trino URL %s", *host ? "has a wrong path" : "names no host");
    if (read_options(query, options, err) != 0 || choose_login(options, arena, out, err) != 0)
        return -1;
    bool has_port = strchr(host, ':') && !text_ends(host, "]");
    out->tls = options[TLS] ? text_same(options[TLS], "true")
                            : out->password || out->token || options[CA] || !has_port ||
                                  text_ends(host, ":443") || text_ends(host, ":8443");
    out->origin = origin_of(arena, arena_printf(arena, "%s://%s/", out->tls ? "https" : "http", host));
    if (!out->origin)
        return FAIL(err, URL_HINT, "the Trino URL has a wrong host or port");
    out->ca_file = options[CA] ? path_join(arena, folder, options[CA]) : NULL;
    if (out->ca_file && access(out->ca_file, R_OK) != 0)
        return FAIL_SYSTEM(err, "Give ca a PEM file of certificates.", "cannot read %s", out->ca_file);
    out->timezone = options[TIMEZONE];
    out->compress = text_same(options[COMPRESS], "true");
    out->retries = options[RETRIES] ? (unsigned)strtoul(options[RETRIES], NULL, 10) : DEFAULT_RETRIES;
    return check_headers(out, err);
}

bool trino_address_serves(const struct trino_address *address, const char *uri)
{
    struct arena arena = {0};
    bool same = text_same(origin_of(&arena, uri), address->origin);
    arena_free(&arena);
    return same;
}

void trino_address_scrub(const struct trino_address *address, struct error *err)
{
    struct arena arena = {0};
    const char *secret = address->password ? address->password : address->token;
    if (secret)
        secret_scrub(err, arena_printf(&arena, "trino://:%s@", secret));
    arena_free(&arena);
}
