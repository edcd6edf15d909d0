/* The probes, as functions of this process. */
#include "connectors/sqlite/internal.h"

enum { NUMBER, HOLDS, LEFT, RIGHT };
enum { ROWS = HOLDS, AGAINST };

static struct value operand(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL || type == SQLITE_BLOB)
        return (struct value){0};
    struct value text = value_of_text((const char *)sqlite3_value_text(value));
    if (text.data && type != SQLITE_TEXT)
        text.kind = VALUE_NUMBER;
    return text;
}

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static void measure(sqlite3_value *left, sqlite3_value *right, struct probe_call *call)
{
    if (!is_number(left) || !is_number(right)) {
        probe_measure(operand(left), operand(right), call);
        return;
    }
    /* Two numbers need no text, in which a float would lose digits. */
    call->difference = sqlite3_value_double(left) - sqlite3_value_double(right);
    call->are_equal = call->difference == 0;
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
