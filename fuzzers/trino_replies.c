/* Trino's pages give whole rows, or fail with a message. The input is a JSON list of pages. This file stands
 * in for connectors/trino/http.c, so nothing is sent anywhere. */
#include "connectors/trino/internal.h"
#include "fuzzers/fuzzer.h"

static struct scan pages;

int trino_http_open(struct trino_connection *connection, struct error *err)
{
    (void)connection;
    (void)err;
    return 0;
}

void trino_http_close(struct trino_http *http)
{
    (void)http;
}

void trino_http_delete(struct trino_connection *connection, const char *uri)
{
    REQUIRE(trino_address_serves(&connection->address, uri));
}

/* What is not whole JSON is the last page. */
int trino_http_fetch(struct trino_connection *connection, const struct trino_request *request,
                     struct buffer *reply, struct error *err)
{
    REQUIRE(trino_address_serves(&connection->address, request->uri));
    if (!scan_take(&pages, '[') && !scan_take(&pages, ','))
        return FAIL(err, NULL, "there are no more pages");
    struct scan rest = pages, page;
    if (!scan_value(&pages, &page)) {
        page = rest;
        pages.at = pages.end;
    }
    reply->size = 0;
    buffer_add(reply, page.at, scan_size(page));
    return 0;
}

/* A live query is described first; a sandbox's is not. */
void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct connection *connection;
    struct rows rows;
    struct error live = {0}, sandbox = {0};
    REQUIRE(trino_connect("trino://me@trino.invalid:8080/c/s", ".", &connection, &live) == 0);
    bool may_finish = memmem(data, size, "FINISHED", strlen("FINISHED")) || memchr(data, '\\', size);
    pages = (struct scan){data, data + size};
    REQUIRE(connection_fetch(connection, "SELECT c", arena, &rows, &live) == 0 ? may_finish
                                                                               : *live.message != 0);
    pages = (struct scan){data, data + size};
    REQUIRE(trino_fetch(connection, "SELECT c", arena, &rows, &sandbox) == 0 ? may_finish
                                                                             : *sandbox.message != 0);
    connection_close(connection);
}
