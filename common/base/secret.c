#include "common/base/secret.h"

#include "common/base/text.h"

#include <stdio.h>
#include <strings.h>

struct span {
    const char *start, *end;
};

/* The value of a setting such as password=… that has its = at `equals`. */
static struct span secret_setting(const char *url, const char *equals)
{
    static const char *const endings[] = {"password",  "pwd",      "passwd",     "token",
                                          "secret",    "passcode", "passphrase", "secretkey",
                                          "accesskey", "apikey",   "api_key"};
    const char *name_end = equals, *start = equals + 1, *end;
    bool secret = false;
    while (name_end > url && name_end[-1] == ' ')
        name_end--;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        secret |= (size_t)(name_end - url) >= size && strncasecmp(name_end - size, endings[i], size) == 0;
    }
    if (!secret)
        return (struct span){0};
    start += strspn(start, " ");
    bool is_connection_string = !strstr(url, "://") || text_starts(url, "odbc:");
    if (*start != '{')
        return (struct span){start, start + strcspn(start, is_connection_string ? ";" : "&")};
    for (end = ++start; *end && (*end != '}' || end[1] == '}'); end++)
        end += *end == '}';
    return (struct span){start, end};
}

/* The password in scheme://user:password@host. It runs to the last @, since people leave @, / and ?
 * in one unescaped, and hiding too much does no harm. */
static struct span password_before_host(const char *url)
{
    const char *authority = strstr(url, "://"), *last_at = strrchr(url, '@');
    const char *colon = authority ? strchr(authority + 3, ':') : NULL, *end = last_at;
    if (!colon || !last_at || colon > last_at)
        return (struct span){0};
    /* The colon may be a port's, and the @ part of a later secret. */
    for (const char *at = colon; at < last_at; at++) {
        const char *setting_end = *at == '=' ? secret_setting(url, at).end : NULL;
        end = setting_end && setting_end > end ? setting_end : end;
    }
    return (struct span){colon + 1, end};
}

/* The first secret that starts at or after `from`. */
static struct span next_secret(const char *url, const char *from)
{
    struct span password = password_before_host(url);
    for (const char *at = from; *at; at++) {
        struct span secret = {0};
        if (at == password.start)
            secret = password;
        else if (*at == '=')
            secret = secret_setting(url, at);
        if (secret.end != secret.start)
            return secret;
    }
    return (struct span){0};
}

const char *secret_hide(struct arena *arena, const char *url)
{
    struct buffer shown = {0};
    const char *at = url;
    for (struct span secret; (secret = next_secret(url, at)).start; at = secret.end)
        buffer_printf(&shown, "%.*s***", (int)(secret.start - at), at);
    buffer_add_text(&shown, at);
    return arena_take(arena, &shown);
}

/* A secret of a letter or two is part of most words, so it is marked only where it stands alone. */
static void mark(const char *text, const char *secret, size_t size, bool *hidden)
{
    for (const char *at = text; size && *at; at++)
        if (strncmp(at, secret, size) == 0 &&
            (size > 3 || !((at > text && is_letter(at[-1])) || is_letter(at[size]))))
            memset(hidden + (at - text), true, size);
}

/* All is marked before anything is replaced, or the stars of one secret would be taken for another. */
static const char *without_marked(struct arena *arena, const char *text, const bool *hidden)
{
    struct buffer clean = {0};
    for (size_t i = 0; text[i]; i++) {
        if (!hidden[i])
            buffer_add_char(&clean, text[i]);
        else if (!i || !hidden[i - 1])
            buffer_add_text(&clean, "***");
    }
    return arena_take(arena, &clean);
}

const char *secret_erase(struct arena *arena, const char *text, const char *secret)
{
    bool *hidden = ARENA_ARRAY(arena, bool, strlen(text) + 1);
    mark(text, secret, secret ? strlen(secret) : 0, hidden);
    return without_marked(arena, text, hidden);
}

const char *secret_scrub_text(struct arena *arena, const char *text, const char *url)
{
    bool *hidden = ARENA_ARRAY(arena, bool, strlen(text) + 1);
    const char *at = url;
    for (struct span secret; (secret = next_secret(url, at)).start; at = secret.end) {
        /* A driver may cut an unescaped password at a separator, and show a piece as the host or port. */
        for (const char *piece = secret.start; piece < secret.end;) {
            size_t size = MIN_OF(strcspn(piece, "@/?:&=,"), (size_t)(secret.end - piece));
            mark(text, piece, size, hidden);
            piece += size + 1;
        }
    }
    return without_marked(arena, text, hidden);
}

static void scrub_field(char *field, size_t size, const char *url)
{
    struct arena arena = {0};
    snprintf(field, size, "%s", secret_scrub_text(&arena, arena_text(&arena, field), url));
    arena_free(&arena);
}

void secret_scrub(struct error *err, const char *url)
{
    scrub_field(err->message, sizeof err->message, url);
    scrub_field(err->detail, sizeof err->detail, url);
    scrub_field(err->speaker, sizeof err->speaker, url);
    scrub_field(err->engine_words, sizeof err->engine_words, url);
}
