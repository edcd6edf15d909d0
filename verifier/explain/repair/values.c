/* Whether the table would keep the values that a repair writes, and the values that it does not compare. */
#include "verifier/explain/repair/plan.h"

static size_t digits_after_point(const struct value *value)
{
    const char *point = memchr(value->data, '.', value->size);
    return point ? strspn(point + 1, "0123456789") : 0;
}

static bool is_lost_in_float(const struct column *own, const struct value *value)
{
    if (!own->float_bytes || own->typing != TYPING_FIRM || !value_is_finite_number(value))
        return false;
    struct buffer kept = {0};
    double nearest = number_to_double(value->data, value->size);
    bool single = own->float_bytes == 4;
    number_from_float(single ? (double)(float)nearest : nearest, single, &kept);
    bool is_lost = bytes_compare(kept.data, kept.size, value->data, value->size) != 0;
    buffer_free(&kept);
    return is_lost;
}

/* What the engine would do to the value, or NULL if it would keep it. */
static const char *damage_to(const struct repair *repair, const struct repair_column *column,
                             const struct value *value)
{
    const struct written_column *declared = column->declared;
    bool is_tolerant =
        column->compared != NOT_FOUND && repair->wrong->result->columns[column->compared].tolerance;
    bool has_digits =
        value->kind == VALUE_NUMBER || value->kind == VALUE_TIMESTAMP || value->kind == VALUE_TIME;
    if (value->kind == VALUE_NULL)
        return declared->nullable ? NULL : "refuse or replace a NULL";
    if (column->through)
        return NULL;
    if (declared->beyond_json)
        return "alter the long numbers or the bytes inside a list, struct or map";
    if (value->kind == VALUE_TEXT && declared->length &&
        utf8_length(value->data, value->size) > declared->length)
        return "refuse or cut short a text that is too long";
    if (is_tolerant || column->compared == NOT_FOUND)
        return NULL;
    if (is_lost_in_float(repair_source_column(repair, column, INCREMENTAL), value))
        return "round a value that has too many digits";
    if (value->kind == VALUE_TIMESTAMP && declared->date_only && strchr(value->data, ':'))
        return "drop the time of day";
    if (has_digits && declared->scale != SCALE_FREE && digits_after_point(value) > (size_t)declared->scale)
        return "round a value that has too many decimals";
    return NULL;
}

static int check_cell(const struct repair *repair, const struct repair_row *row,
                      const struct repair_column *column, struct error *err)
{
    if (column->declared->generated || column->is_counted_on)
        return 0;
    if (row->step == STEP_INSERT && column->supplied && !row_takes(row, column) &&
        repair_source_column(repair, column, INCREMENTAL)->type != TYPE_TIMESTAMP)
        return FAIL(err, "Give that column a default, or have the rebuild compute it.",
                    "it must insert rows, and nothing gives a value for %s, which cannot be NULL",
                    column->declared->name);
    if (!row_takes(row, column))
        return 0;
    const struct value *value = repair_right_cell(repair, column, row->right);
    const char *damage = damage_to(repair, column, value);
    if (!damage)
        return 0;
    error_set(err,
              "Change the column's type, or have the rebuild give what the column can hold. --abs or --rel "
              "can allow for rounding.",
              "%s cannot hold what the rebuild has, and the engine would %s", column->declared->name, damage);
    if (value->kind != VALUE_NULL)
        error_detail(err, "One such value is %.200s", value->data);
    return -1;
}

static int check_generated(const struct repair *repair, const struct repair_row *row, struct error *err)
{
    const char *computed = NULL;
    LIST_EACH (column, &repair->columns) {
        if (!row_changes(row, column))
            continue;
        if (!column->declared->generated)
            return 0;
        computed = column->declared->name;
    }
    if (!computed)
        return 0;
    return FAIL(err, "Mend its expression or the columns that it uses, or leave it out with --ignore.",
                "a row differs only in %s, which the table generates and no repair can write", computed);
}

static void warn_of_ignored_columns(struct repair *repair)
{
    struct strings names = {0};
    LIST_EACH (column, &repair->columns)
        if (column->compared == NOT_FOUND && !column->declared->generated)
            LIST_ADD(repair->arena, &names, column->declared->name);
    if (!names.count)
        return;
    const char *ignored = strings_join(repair->arena, &names, ", ");
    if (repair->wrong->result->whole_row_key && repair->steps[STEP_DELETE] && repair->steps[STEP_INSERT])
        repair_warn(
            repair,
            "with no key, a changed row is deleted and inserted, and loses what it has in the ignored "
            "columns (%s); give the key with -k to keep that",
            ignored);
    if (repair->unsure_keys)
        repair_warn(
            repair,
            "in %s with several rows, the ignored columns (%s) follow a value that only one row has, and "
            "are lost where there is none; a longer key with -k would make sure",
            text_counted(repair->arena, repair->unsure_keys, "key"), ignored);
}

static void warn_of_column(struct repair *repair, const struct repair_column *column)
{
    const struct written_column *declared = column->declared;
    if (!column->supplied || (!column->updated && !repair->steps[STEP_INSERT]))
        return;
    if (declared->generated)
        repair_warn(repair,
                    "the table generates %s, which will match the rebuild only if its expression does",
                    declared->name);
    else if (declared->counts_in_text)
        repair_warn(
            repair,
            "the default of %s is worked out from a sequence, which the repair cannot move on; move it "
            "past the new values by hand",
            declared->name);
}

int repair_check_values(struct repair *repair, struct error *err)
{
    LIST_EACH (row, &repair->rows) {
        if (check_generated(repair, row, err) != 0)
            return -1;
        LIST_EACH (column, &repair->columns)
            if (check_cell(repair, row, column, err) != 0)
                return -1;
    }
    warn_of_ignored_columns(repair);
    LIST_EACH (column, &repair->columns)
        warn_of_column(repair, column);
    return 0;
}
