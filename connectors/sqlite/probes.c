/* The probes, as functions of this process. */
#include "common/values/datetime.h"
#include "connectors/sqlite/internal.h"

#include <stdlib.h>

enum { NUMBER, HOLDS, LEFT, RIGHT };
enum { ROWS = HOLDS, AGAINST };

/* A column of numbers may be compared with text that spells one. */
static bool read_number(sqlite3_value *value, double *out)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_TEXT) {
        const char *text = (const char *)sqlite3_value_text(value);
        char *end = NULL;
        *out = text ? strtod(text, &end) : 0;
        return end != text && !*end;
    }
    *out = sqlite3_value_double(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static bool read_time(sqlite3_value *value, int64_t *out)
{
    return sqlite3_value_type(value) == SQLITE_TEXT &&
           instant_parse((const char *)sqlite3_value_text(value), out);
}

static void measure(sqlite3_value *left, sqlite3_value *right, struct probe_call *call)
{
    bool are_text = sqlite3_value_type(left) == SQLITE_TEXT && sqlite3_value_type(right) == SQLITE_TEXT;
    int64_t times[2];
    double numbers[2];
    if (are_text)
        call->are_equal =
            text_same((const char *)sqlite3_value_text(left), (const char *)sqlite3_value_text(right));
    if (read_time(left, &times[0]) && read_time(right, &times[1])) {
        call->of_times = true;
        call->difference = (double)(times[0] - times[1]);
        call->has_fraction = times[0] % SECOND || times[1] % SECOND;
    } else if (read_number(left, &numbers[0]) && read_number(right, &numbers[1])) {
        call->difference = numbers[0] - numbers[1];
        call->are_equal |= !are_text && call->difference == 0;
    }
}

static void probe_condition(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct probe_call call = {(size_t)sqlite3_value_int64(arguments[NUMBER]), TRUTH_NULL};
    sqlite3_result_value(context, arguments[HOLDS]);
    if (sqlite3_value_type(arguments[HOLDS]) != SQLITE_NULL)
        call.truth = sqlite3_value_double(arguments[HOLDS]) != 0 ? TRUTH_TRUE : TRUTH_FALSE;
    if (count > RIGHT)
        measure(arguments[LEFT], arguments[RIGHT], &call);
    probe_tally_note(sqlite3_user_data(context), &call);
}

static void probe_count(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    sqlite3_result_value(context, arguments[ROWS]);
    probe_tally_note_count(sqlite3_user_data(context), (size_t)sqlite3_value_int64(arguments[NUMBER]),
                           sqlite3_value_double(arguments[ROWS]), sqlite3_value_double(arguments[AGAINST]));
}

/* Not deterministic, or SQLite would call them ahead of the branch that they stand in. */
void sqlite_add_probes(sqlite3 *db, struct probe_tally *tally)
{
    enum { FLAGS = SQLITE_UTF8 | SQLITE_INNOCUOUS };
    sqlite3_create_function(db, PROBE_PREFIX "condition", 2, FLAGS, tally, probe_condition, NULL, NULL);
    sqlite3_create_function(db, PROBE_PREFIX "comparison", 4, FLAGS, tally, probe_condition, NULL, NULL);
    sqlite3_create_function(db, PROBE_PREFIX "count", 3, FLAGS, tally, probe_count, NULL, NULL);
}
