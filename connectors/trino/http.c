/* Every request here is safe to repeat. A page's URI gives the same page until the next one is asked for,
 * and a statement that was sent does not start until its first page is. */
#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "connectors/trino/internal.h"

#include <curl/curl.h>

#define LIMIT_PAGE_BYTES (4 * LIMIT_RECORD_BYTES)
#define CONNECT_SECONDS 30L
#define SILENCE_SECONDS 120L /* Trino answers within a second or so, with rows or without */
#define CANCEL_MILLISECONDS 2000L
#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)
#define LONGEST_ASKED_PAUSE_SECONDS 60
#define LONGEST_QUOTE 300

struct trino_http {
    CURLM *multi; /* so that a wait can be cut short */
    CURL *easy;
    struct curl_slist *headers;
    struct buffer *reply; /* NULL to drop it */
    bool too_long;
    bool answered; /* the server has been reached before */
    char problem[CURL_ERROR_SIZE];
};

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    struct trino_http *http = context;
    (void)one;
    if (http->reply && (http->too_long = http->reply->size + size > LIMIT_PAGE_BYTES))
        return 0;
    if (http->reply)
        buffer_add(http->reply, data, size);
    return size;
}

static void add_header(struct trino_connection *connection, const char *name, const char *value)
{
    struct trino_http *http = connection->http;
    if (value && !(http->headers = curl_slist_append(
                       http->headers, arena_printf(&connection->base.arena, "%s: %s", name, value))))
        memory_exhausted();
}

static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

/* libcurl verifies the certificate and the host's name, and follows no redirect, unless it is told to. */
int trino_http_open(struct trino_connection *connection, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct trino_address *address = &connection->address;
    struct trino_http *http = connection->http = ARENA_NEW(&connection->base.arena, struct trino_http);
    pthread_once(&once, start_libcurl);
    if (!(http->multi = curl_multi_init()) || !(http->easy = curl_easy_init()))
        return FAIL(err, "Check that libcurl and its TLS library are installed whole.",
                    "libcurl did not start");
    add_header(connection, "X-Trino-User", address->user);
    add_header(connection, "X-Trino-Catalog", address->catalog);
    add_header(connection, "X-Trino-Schema", address->schema);
    add_header(connection, "X-Trino-Time-Zone", address->timezone);
    add_header(connection, "X-Trino-Source", "lockstep");
    /* Without this, times are rounded to milliseconds. */
    add_header(connection, "X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME,NUMBER");
    add_header(connection, "Content-Type", "text/plain; charset=utf-8");
    add_header(connection, "Expect", "");
    if (address->token)
        add_header(connection, "Authorization",
                   arena_printf(&connection->base.arena, "Bearer %s", address->token));
    if (address->password) {
        curl_easy_setopt(http->easy, CURLOPT_USERNAME, address->user);
        curl_easy_setopt(http->easy, CURLOPT_PASSWORD, address->password);
    }
    if (address->ca_file) {
        curl_easy_setopt(http->easy, CURLOPT_CAINFO, address->ca_file);
        curl_easy_setopt(http->easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(http->easy, CURLOPT_ACCEPT_ENCODING, address->compress ? "gzip" : NULL);
    curl_easy_setopt(http->easy, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(http->easy, CURLOPT_USERAGENT, "lockstep");
    curl_easy_setopt(http->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(http->easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(http->easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(http->easy, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
    curl_easy_setopt(http->easy, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(http->easy, CURLOPT_ERRORBUFFER, http->problem);
    curl_easy_setopt(http->easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(http->easy, CURLOPT_WRITEDATA, http);
    return 0;
}

void trino_http_close(struct trino_http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->easy);
    curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->headers);
}

static int check_wanted(struct trino_connection *connection, const struct trino_request *request,
                        struct error *err)
{
    if (connection_check_wanted(&connection->base, err) != 0)
        return -1;
    return request->cursor ? cursor_check_wanted(request->cursor, err) : 0;
}

/* Fails only if the work is no longer wanted. */
static int transfer(struct trino_connection *connection, const struct trino_request *request,
                    CURLcode *outcome, struct error *err)
{
    struct trino_http *http = connection->http;
    int running = 1, status, left;
    curl_off_t size = 0;
    http->reply->size = 0;
    *http->problem = '\0';
    curl_multi_add_handle(http->multi, http->easy);
    while ((status = check_wanted(connection, request, err)) == 0 &&
           curl_multi_perform(http->multi, &running) == CURLM_OK && running)
        curl_multi_poll(http->multi, NULL, 0, INTERRUPT_POLL_MS, NULL);
    const CURLMsg *done = curl_multi_info_read(http->multi, &left);
    *outcome = done ? done->data.result : CURLE_FAILED_INIT;
    curl_multi_remove_handle(http->multi, http->easy);
    if (request->cursor && curl_easy_getinfo(http->easy, CURLINFO_SIZE_DOWNLOAD_T, &size) == CURLE_OK)
        request->cursor->bytes_read += (uint64_t)size;
    return status;
}

/* A server that was never reached is more likely misnamed than restarting. */
static bool may_pass(const struct trino_http *http, CURLcode outcome, long status)
{
    switch (outcome) {
    case CURLE_OK:
        return status == 429 || (status >= 502 && status <= 504);
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
        return http->answered;
    default:
        return false;
    }
}

static int pause_before_retry(struct trino_connection *connection, const struct trino_request *request,
                              unsigned retry, struct error *err)
{
    curl_off_t asked = 0;
    curl_easy_getinfo(connection->http->easy, CURLINFO_RETRY_AFTER, &asked);
    int64_t own = MIN_OF(FIRST_PAUSE << MIN_OF(retry, 10), LONGEST_PAUSE),
            until = clock_elapsed() + MAX_OF(own, MIN_OF(asked, LONGEST_ASKED_PAUSE_SECONDS) * SECOND);
    while (clock_elapsed() < until) {
        if (check_wanted(connection, request, err) != 0)
            return -1;
        clock_sleep(INTERRUPT_POLL_MS * MILLISECOND);
    }
    return 0;
}

static const char *hint_for_link(const struct trino_connection *connection, CURLcode outcome)
{
    if (connection->http->answered)
        return "Check the server, and run the comparison again.";
    if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE)
        return "Use the host name on its certificate, and give its authority's PEM file as ?ca=FILE.";
    return connection->address.tls ? "Check the host and port. If it serves plain HTTP, add ?tls=false."
                                   : "Check the host and port. If it serves HTTPS, add ?tls=true.";
}

static void report_link(const struct trino_connection *connection, CURLcode outcome, struct error *err)
{
    const struct trino_http *http = connection->http;
    const char *problem = *http->problem ? http->problem : curl_easy_strerror(outcome);
    if (http->too_long)
        error_set(err, "Leave out the column with the longest values.",
                  "a page from Trino is longer than the limit of 256 MiB");
    else
        error_set(err, hint_for_link(connection, outcome), "%s Trino at %s: %s",
                  http->answered ? "lost the connection to" : "cannot reach", connection->address.origin,
                  problem);
}

static const char *hint_for_status(const struct trino_address *address, long status)
{
    if (status == 401 && address->token)
        return "Check the token, which may have expired.";
    if (status == 401 && address->password)
        return "Check the user and the password.";
    if (status == 401 || status == 403)
        return "Check the user's rights. To log in, set TRINO_PASSWORD or TRINO_TOKEN and give the HTTPS "
               "port.";
    if (status == 429 || status >= 500)
        return "Run it again later, or allow more tries with ?retries=N.";
    if (status == 404 || status == 410)
        return "Check that this is Trino's coordinator, and that it has not restarted.";
    return "Check that the URL names Trino's coordinator itself.";
}

static void report_status(const struct trino_connection *connection, long status, struct error *err)
{
    const struct trino_address *address = &connection->address;
    const char *hint = hint_for_status(address, status);
    error_set(err, hint, "Trino at %s %s HTTP status %ld", address->origin,
              status == 401 ? "refused the login, with" : "answered with", status);
    /* A refusal may quote the credentials, and a line that is cut short cannot be scrubbed. */
    const char *text = buffer_text(connection->http->reply);
    size_t size = strcspn(text, "\r\n");
    if (status != 401 && size <= LONGEST_QUOTE && *text != '<' && utf8_valid_prefix(text, size) == size)
        error_detail(err, "%.*s", (int)size, text);
}

int trino_http_fetch(struct trino_connection *connection, const struct trino_request *request,
                     struct buffer *reply, struct error *err)
{
    struct trino_http *http = connection->http;
    CURLcode outcome;
    long status = 0;
    unsigned retries = 0;
    http->reply = reply;
    http->too_long = false;
    curl_easy_setopt(http->easy, CURLOPT_URL, request->uri);
    if (request->body)
        curl_easy_setopt(http->easy, CURLOPT_POSTFIELDS, request->body);
    else
        curl_easy_setopt(http->easy, CURLOPT_HTTPGET, 1L);
    for (;;) {
        if (transfer(connection, request, &outcome, err) != 0)
            return -1;
        curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
        http->answered |= outcome == CURLE_OK;
        if (outcome == CURLE_OK && status == 200)
            return 0;
        if (!may_pass(http, outcome, status) || retries == connection->address.retries)
            break;
        if (pause_before_retry(connection, request, retries++, err) != 0)
            return -1;
    }
    connection->base.failure = FAILURE_LINK;
    if (outcome == CURLE_OK)
        report_status(connection, status, err);
    else
        report_link(connection, outcome, err);
    return retries ? FAIL_IN(err, "after %u tries", retries + 1) : -1;
}

void trino_http_delete(struct trino_connection *connection, const char *uri)
{
    struct trino_http *http = connection->http;
    http->reply = NULL;
    curl_easy_setopt(http->easy, CURLOPT_URL, uri);
    curl_easy_setopt(http->easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(http->easy, CURLOPT_CUSTOMREQUEST, "DELETE");
    curl_easy_setopt(http->easy, CURLOPT_TIMEOUT_MS, CANCEL_MILLISECONDS);
    curl_easy_perform(http->easy);
    curl_easy_setopt(http->easy, CURLOPT_CUSTOMREQUEST, NULL);
    curl_easy_setopt(http->easy, CURLOPT_TIMEOUT_MS, 0L);
}
