#include "verifier/project/guess.h"

/* The words have a bar before and after each. */
static bool is_one_of(const char *name, const char *words)
{
    name += strspn(name, "_");
    size_t size = strlen(name);
    for (const char *at = words; size && (at = strcasestr(at + 1, name));)
        if (at[-1] == '|' && at[size] == '|')
            return true;
    return false;
}

static bool holds_times(const struct table_column *column)
{
    return column->type == TYPE_TIMESTAMP ||
           (column->type != TYPE_BOOLEAN &&
            (text_ends(column->name, "_at") || text_ends(column->name, "_on") ||
             text_ends(column->name, "date") || is_one_of(column->name, "|day|ts|")));
}

bool guess_is_audit(const struct table_column *column)
{
    return is_one_of(column->name, "|written_at|refreshed_at|computed_at|built_at|processed_at|run_at|dbt_"
                                   "updated_at|etl_updated_at|last_refreshed|");
}

static enum role role_by_name(const struct table_column *column)
{
    static const char *const names[ROLES] = {
        [ROLE_LOADED_AT] = ("|loaded_at|updated_at|modified_at|ingested_at|received_at|synced_at|inserted_at|"
                            "changed_at|last_modified|last_updated|load_ts|"
                            "fivetran_synced|airbyte_extracted_at|sdc_batched_at|etl_loaded_at|"),
        [ROLE_CHANGE_ID] = "|change_id|lsn|seq|sequence|offset|version|version_id|change_seq|",
        [ROLE_BATCH] = "|batch|batch_id|batch_no|load_id|run_id|",
        [ROLE_WEIGHT] = "|weight|sign|diff|multiplicity|",
        [ROLE_DELETED] = "|deleted|is_deleted|deleted_at|fivetran_deleted|withdrawn|removed|tombstone|",
        [ROLE_OP] = "|op|operation|",
    };
    for (enum role role = ROLE_LOADED_AT; role < ROLES; role++) {
        bool fits = role == ROLE_LOADED_AT ? !column->date_only
                                           : role != ROLE_WEIGHT || (column->type == TYPE_NUMBER &&
                                                                     column->scale == 0 && !column->nullable);
        if (fits && is_one_of(column->name, names[role]))
            return role;
    }
    return holds_times(column) ? ROLE_EVENT_TIME : ROLES;
}

/* In a log, the table's own key numbers the entries; the thing that they are about has another. */
static void guess_key(const struct table *table, struct arena *arena, struct source_guess *guess,
                      bool *is_log)
{
    const struct table_column *named_id = NULL;
    LIST_EACH (column, &table->columns) {
        bool in_key = strings_find(&table->primary_key, column->name) != NOT_FOUND,
             has_role = role_by_name(column) != ROLES && role_by_name(column) != ROLE_EVENT_TIME;
        bool numbers_entries = column->identity && !text_ends(column->name, "id");
        *is_log |= in_key && (has_role || numbers_entries);
        if (in_key && !has_role && !numbers_entries)
            LIST_ADD(arena, &guess->key, column->name);
        if (!named_id && !in_key && !has_role && !column->identity && !column->generated &&
            text_ends(column->name, "id"))
            named_id = column;
    }
    *is_log |= !table->primary_key.count;
    if (!guess->key.count && named_id)
        LIST_ADD(arena, &guess->key, named_id->name);
}

struct source_guess guess_source(const struct table *table, struct arena *arena)
{
    struct source_guess guess = {0};
    bool is_log = false;
    LIST_EACH (column, &table->columns) {
        enum role role = role_by_name(column);
        if (role != ROLES && !guess.roles[role] && !column->generated)
            guess.roles[role] = column->name;
    }
    guess_key(table, arena, &guess, &is_log);
    const char **roles = guess.roles;
    if (roles[ROLE_WEIGHT] && is_log) {
        guess.delivery = DELIVERY_SIGNED;
        guess.why = "it has a weight";
    } else if (!is_log) {
        guess.why = "it has a primary key of its own";
    } else if (guess.key.count && (roles[ROLE_CHANGE_ID] || roles[ROLE_DELETED] || roles[ROLE_OP])) {
        guess.delivery = DELIVERY_VERSIONS;
        guess.why = "its key can repeat, and it marks changes";
    } else {
        guess.delivery = DELIVERY_APPEND;
        guess.why = "nothing in it marks a correction";
    }
    roles[ROLE_WEIGHT] = guess.delivery == DELIVERY_SIGNED ? roles[ROLE_WEIGHT] : NULL;
    roles[ROLE_DELETED] = guess.delivery <= DELIVERY_VERSIONS ? roles[ROLE_DELETED] : NULL;
    roles[ROLE_OP] = guess.delivery == DELIVERY_VERSIONS ? roles[ROLE_OP] : NULL;
    return guess;
}

int guess_feeds(const char *name, const struct table *table, const struct table *result)
{
    static const char *const bookkeeping[] = {"progress",  "watermark", "applied",  "checkpoint",
                                              "migration", "position",  "job_state"};
    int score = 0;
    size_t shared = 0;
    for (size_t i = 0; i < COUNT_OF(bookkeeping); i++)
        if (text_mentions(name, bookkeeping[i]))
            return 0;
    LIST_EACH (column, &table->columns) {
        LIST_EACH (wanted, &result->columns)
            shared += text_same_name(column->name, wanted->name) ||
                      (strlen(column->name) > 3 && text_ends(wanted->name, column->name));
        score += role_by_name(column) != ROLES;
    }
    /* A table with nothing but the result's columns is another copy of it. */
    if (table->is_view || table->columns.count < 2 ||
        (shared == table->columns.count && shared == result->columns.count && !table->primary_key.count))
        return 0;
    return shared ? score + 2 * (int)shared : score > 0;
}
