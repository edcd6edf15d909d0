/* What checks need and SQLite lacks. */
#include "connectors/sqlite/internal.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define PATTERN_ARGUMENT 1

static void free_pattern(void *code)
{
    pcre2_code_free(code);
}

static void fail_with(sqlite3_context *context, int code)
{
    PCRE2_UCHAR message[160];
    pcre2_get_error_message(code, message, sizeof message);
    sqlite3_result_error(context, (const char *)message, -1);
}

static void matches(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const unsigned char *text = sqlite3_value_text(arguments[0]),
                        *pattern = sqlite3_value_text(arguments[PATTERN_ARGUMENT]);
    pcre2_code *kept = sqlite3_get_auxdata(context, PATTERN_ARGUMENT), *code = kept;
    PCRE2_SIZE offset;
    int status = PCRE2_ERROR_NOMEMORY;
    (void)count;
    if (!text || !pattern)
        return;
    if (!code)
        code = pcre2_compile(pattern, PCRE2_ZERO_TERMINATED, PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY,
                             &status, &offset, NULL);
    if (!code) {
        fail_with(context, status);
        return;
    }
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    status = data ? pcre2_match(code, text, (PCRE2_SIZE)sqlite3_value_bytes(arguments[0]), 0, 0, data, NULL)
                  : PCRE2_ERROR_NOMEMORY;
    pcre2_match_data_free(data);
    if (status >= 0 || status == PCRE2_ERROR_NOMATCH)
        sqlite3_result_int(context, status >= 0);
    else
        fail_with(context, status);
    if (!kept)
        sqlite3_set_auxdata(context, PATTERN_ARGUMENT, code, free_pattern);
}

static void hash(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const unsigned char *text = sqlite3_value_text(arguments[0]);
    (void)count;
    if (text)
        sqlite3_result_int64(context, XXH32(text, (size_t)sqlite3_value_bytes(arguments[0]), 0));
}

void sqlite_add_functions(sqlite3 *db)
{
    sqlite3_create_function(db, "lockstep_matches", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, matches,
                            NULL, NULL);
    sqlite3_create_function(db, "lockstep_hash", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, hash, NULL,
                            NULL);
}
