/* The client protocol: POST the statement, then follow nextUri until there is none. Status 200 says nothing
 * of the statement, which has succeeded only when a last page says FINISHED. A page is used only once it
 * has arrived whole, so a repeated request can neither drop rows nor deliver them twice. */
#include "connectors/trino/internal.h"
#include <stdlib.h>

enum member { ID, NEXT_URI, COLUMNS, DATA, STATS, ERROR, UPDATE_COUNT, MEMBERS };
static const char *const member_names[] = {"id",    "nextUri", "columns",    "data",
                                           "stats", "error",   "updateCount"};

int trino_malformed(struct error *err)
{
    return FAIL(err, "Check that the URL names Trino, and any proxy in between; then run it again.",
                "Trino's reply is malformed");
}

/* Leaves a member that is absent or null without a start. */
static bool find_members(const struct buffer *page, struct scan members[MEMBERS])
{
    struct scan scan = {page->data, page->data + page->size}, name, value;
    if (!page->size || !scan_take(&scan, '{'))
        return false;
    do {
        if (scan_peek(&scan) != '"' || !scan_value(&scan, &name) || !scan_take(&scan, ':') ||
            !scan_value(&scan, &value))
            return false;
        for (enum member member = 0; member < MEMBERS; member++) {
            if (!text_is_word(name.at + 1, scan_size(name) - 2, member_names[member]))
                continue;
            if (members[member].at)
                return false;
            if (!text_is_word(value.at, scan_size(value), "null"))
                members[member] = value;
        }
    } while (scan_take(&scan, ','));
    return scan_take(&scan, '}') && !scan_peek(&scan) && scan.at == scan.end;
}

static json_t *parse(struct scan member)
{
    return member.at ? json_loadb(member.at, scan_size(member), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                     : NULL;
}

static const char *text_in(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* In a sandbox, a server that is short of memory or of workers must not be taken for a faulty job. */
static enum connection_failure failure_in_sandbox(const struct connection *connection, const char *type)
{
    if (!text_same(type, "USER_ERROR"))
        return FAILURE_LINK;
    return connection->purpose == PURPOSE_SEND ? FAILURE_CONSTRAINT : FAILURE_STATEMENT;
}

static int report_failure(struct connection *connection, struct scan member, struct error *err)
{
    json_t *failure = parse(member);
    const char *message = text_in(failure, "message"), *name = text_in(failure, "errorName");
    const char *hint =
        text_same(text_in(failure, "errorType"), "USER_ERROR")
            ? "Try the query in Trino's own client, as this user and in this catalog and schema."
            : "Look the query up in Trino's web interface, and run the comparison again.";
    error_set_engine(err, hint, "Trino", "%s", message ? message : "the query failed");
    error_detail(err, "%s", name ? name : "");
    if (connection->purpose != PURPOSE_READ) {
        connection->failure = failure_in_sandbox(connection, text_in(failure, "errorType"));
        *err->hint = '\0';
    }
    json_decref(failure);
    return -1;
}

static int check_finished(const struct trino_statement *statement, struct scan member, struct error *err)
{
    json_t *stats = parse(member);
    bool finished =
        text_same(text_in(stats, "state"), "FINISHED") && (statement->columns || statement->may_lack_columns);
    json_decref(stats);
    return finished
               ? 0
               : FAIL(err, "Run the comparison again.", "Trino's pages ended before the query had finished");
}

static int check_id(struct trino_statement *statement, struct scan id, struct error *err)
{
    if (!id.at)
        return trino_malformed(err);
    if (!statement->id.size)
        buffer_add(&statement->id, id.at, scan_size(id));
    return bytes_compare(id.at, scan_size(id), statement->id.data, statement->id.size) == 0
               ? 0
               : FAIL(err, "Check any proxy or cache in front of Trino.", "a page belongs to another query");
}

/* Only what this sets is ever requested, so credentials go nowhere but to the URL's own server. */
static int follow(struct trino_statement *statement, struct scan member, struct error *err)
{
    json_t *parsed = parse(member);
    const char *uri = json_string_value(parsed);
    int status = 0;
    if (!uri) {
        status = trino_malformed(err);
    } else if (!trino_address_serves(&statement->connection->address, uri)) {
        status = FAIL(err, "Name the coordinator itself, or have it set http-server.process-forwarded=true.",
                      "Trino's next page is not at %s, and is not followed elsewhere",
                      statement->connection->address.origin);
    } else if (statement->rows.at && text_same(uri, buffer_text(&statement->next_uri))) {
        status = FAIL(err, "Check any proxy or cache in front of Trino.", "a page of rows came twice");
    } else {
        statement->next_uri.size = 0;
        buffer_add_text(&statement->next_uri, uri);
    }
    json_decref(parsed);
    return status;
}

static int read_page(struct trino_statement *statement, struct error *err)
{
    struct scan members[MEMBERS] = {0};
    if (!find_members(&statement->page, members))
        return trino_malformed(err);
    if (members[ERROR].at) {
        statement->next_uri.size = 0;
        return report_failure(&statement->connection->base, members[ERROR], err);
    }
    if (check_id(statement, members[ID], err) != 0)
        return -1;
    if (!statement->columns)
        statement->columns = parse(members[COLUMNS]);
    if (members[UPDATE_COUNT].at)
        statement->rows_written = strtoull(members[UPDATE_COUNT].at, NULL, 10);
    if (members[DATA].at) {
        if (!statement->columns || *members[DATA].at != '[' || members[DATA].end[-1] != ']')
            return trino_malformed(err);
        statement->rows = (struct scan){members[DATA].at + 1, members[DATA].end - 1};
    }
    if (members[NEXT_URI].at)
        return follow(statement, members[NEXT_URI], err);
    statement->next_uri.size = 0;
    return check_finished(statement, members[STATS], err);
}

int trino_statement_advance(struct trino_statement *statement, struct error *err)
{
    const struct trino_address *address = &statement->connection->address;
    statement->rows = (struct scan){0};
    if (statement->started && !statement->next_uri.size)
        return 0;
    struct buffer first_uri = {0};
    struct trino_request request = {buffer_text(&statement->next_uri), .cursor = statement->cursor};
    if (!statement->started) {
        buffer_printf(&first_uri, "%s/v1/statement", address->origin);
        request.uri = buffer_text(&first_uri);
        request.body = statement->sql;
        statement->started = true;
    }
    bool read = trino_http_fetch(statement->connection, &request, &statement->page, err) == 0 &&
                read_page(statement, err) == 0;
    buffer_free(&first_uri);
    if (!read)
        trino_address_scrub(address, err);
    return read ? 1 : -1;
}

void trino_statement_close(struct trino_statement *statement)
{
    if (statement->next_uri.size)
        trino_http_delete(statement->connection, buffer_text(&statement->next_uri));
    json_decref(statement->columns);
    buffer_free(&statement->page);
    buffer_free(&statement->id);
    buffer_free(&statement->next_uri);
}
