/* Reading a warehouse's exported job history. */
#include "common/base/map.h"
#include "connectors/rows.h"
#include "verifier/cost/rank.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Each list is in order of preference, and ends with NULL. An id comes last, since it names just one run. */
static const char *const job_names[] = {"job",
                                        "job_name",
                                        "model",
                                        "model_name",
                                        "task_name",
                                        "name",
                                        "destination_table",
                                        "destination_table_table_id",
                                        "target_table",
                                        "table_name",
                                        "table",
                                        "query_tag",
                                        "job_id",
                                        "query_id",
                                        NULL};
static const char *const written_names[] = {
    "written", "rows_written", "written_rows", "rows_affected", "num_dml_affected_rows", "affected_rows",
    NULL};
static const char *const changed_names[] = {"changed", "rows_changed", "changed_rows", "keys_changed", NULL};
/* Snowflake's and BigQuery's, which add up to the rows written. */
static const char *const written_parts[] = {"rows_inserted",      "rows_updated",      "rows_deleted",
                                            "inserted_row_count", "updated_row_count", "deleted_row_count"};

struct reader {
    const struct history_file *file;
    struct arena *arena;
    struct cursor *cursor;
    struct strings names; /* of the columns, with only their letters and digits */
    size_t job;
    struct indexes written, changed, by; /* each figure is the sum of these columns */
    struct reading *readings;
    struct value_scratch scratch;
    uint64_t row, blanks; /* the second are runs with no figure to rank by */
    long double total;    /* of those figures, or of the rows written where it is the gap */
    struct map jobs;
    struct ranking *result;
};

/* So that "Bytes Billed", bytes_billed and bytesBilled are one name. */
static const char *bare_name(struct arena *arena, const char *name)
{
    struct buffer bare = {0};
    for (; *name; name++)
        if (is_letter(*name) || is_digit(*name) || (*name & 0x80))
            buffer_add_char(&bare, to_lower(*name));
    return arena_take(arena, &bare);
}

/* The only column with that name, or with `by_ending` whose name ends so; or NOT_FOUND. */
static size_t only_match(const struct reader *reader, const char *name, bool by_ending)
{
    const char *bare = bare_name(reader->arena, name);
    size_t found = NOT_FOUND, matches = 0;
    for (size_t i = 0; *bare && i < reader->names.count; i++)
        if (by_ending ? text_ends(reader->names.items[i], bare) : text_same(reader->names.items[i], bare)) {
            found = i;
            matches++;
        }
    return matches == 1 ? found : NOT_FOUND;
}

static int refuse_for_lack_of_column(const struct reader *reader, const char *hint, const char *what,
                                     struct error *err)
{
    struct strings names = {0};
    for (size_t i = 0; i < reader->cursor->column_count; i++)
        LIST_ADD(reader->arena, &names, reader->cursor->columns[i].name);
    error_set(err, hint, "there is no one column %s", what);
    error_detail(err, "Its columns are %s.", strings_join(reader->arena, &names, ", "));
    return -1;
}

/* Adds the column that was given, or else the first that has a usual name, if any does. */
static int find_column(const struct reader *reader, const char *given, const char *const *usual,
                       struct indexes *out, struct error *err)
{
    size_t found = NOT_FOUND;
    for (; !given && usual && *usual && found == NOT_FOUND; usual++)
        found = only_match(reader, *usual, false);
    if (given)
        found = columns_find(reader->cursor->columns, reader->cursor->column_count, given);
    for (int by_ending = 0; given && found == NOT_FOUND && by_ending <= 1; by_ending++)
        found = only_match(reader, given, by_ending);
    if (found != NOT_FOUND)
        LIST_ADD(reader->arena, out, found);
    return given && found == NOT_FOUND
               ? refuse_for_lack_of_column(reader, "Name one of those.",
                                           arena_printf(reader->arena, "named %s", given), err)
               : 0;
}

static int choose_measure(struct reader *reader, struct error *err)
{
    const char *by = reader->file->by;
    struct ranking *result = reader->result;
    bool has_gap = reader->written.count && reader->changed.count,
         is_column = by && only_match(reader, by, false) != NOT_FOUND;
    if (has_gap && !is_column && (!by || text_same(by, "gap"))) {
        result->by = "gap";
        return 0;
    }
    if (reader->written.count && !is_column && (!by || text_same(by, "written"))) {
        result->by = "written";
        reader->by = reader->written;
        if (!by)
            LIST_ADD(reader->arena, &result->warnings,
                     "no column tells the rows changed, so jobs are ranked by rows written; see --by");
        return 0;
    }
    if (!by)
        return refuse_for_lack_of_column(
            reader, "Name the column to rank by with --by, or name --written-column and --changed-column.",
            "of rows written", err);
    if (find_column(reader, by, NULL, &reader->by, err) != 0)
        return -1;
    LIST_EACH (column, &reader->by)
        result->by = arena_text(reader->arena, reader->cursor->columns[*column].name);
    return 0;
}

static int choose_spellings(struct reader *reader, const struct indexes *columns, struct error *err)
{
    char mark = reader->file->decimal_mark;
    LIST_EACH (index, columns) {
        const struct column *column = &reader->cursor->columns[*index];
        unsigned spellings = column->survey.spellings & SPELLINGS_OF_NUMBERS;
        struct reading *reading = &reader->readings[*index];
        /* Rows come whole, so in a count of them 1,234 can only be grouped. */
        bool grouped_count =
            spellings == SPELLINGS_OF_NUMBERS && strchr(column->survey.example, ',') &&
            (indexes_contain(&reader->written, *index) || indexes_contain(&reader->changed, *index));
        if (mark || grouped_count)
            spellings = SPELLING_BIT(mark == ',' ? SPELLING_DECIMAL_COMMA : SPELLING_GROUPED);
        if (spellings == SPELLINGS_OF_NUMBERS)
            return FAIL(
                err, "Say which is the decimal mark: --decimal . or --decimal ,",
                "nothing in column %s settles whether \"%s\" has a decimal mark or a thousands separator",
                column->name, column->survey.example);
        *reading = (struct reading){.type = TYPE_NUMBER, .trim = true, .empty_is_null = true};
        reading->spelling.kind = spellings ? (enum spelling_kind)__builtin_ctz(spellings) : SPELLING_PLAIN;
    }
    return 0;
}

static int choose_columns(struct reader *reader, struct error *err)
{
    const struct history_file *file = reader->file;
    const struct cursor *cursor = reader->cursor;
    struct indexes job = {0};
    for (size_t i = 0; i < cursor->column_count; i++)
        LIST_ADD(reader->arena, &reader->names, bare_name(reader->arena, cursor->columns[i].name));
    if (find_column(reader, file->job, job_names, &job, err) != 0 ||
        find_column(reader, file->written, written_names, &reader->written, err) != 0 ||
        find_column(reader, file->changed, changed_names, &reader->changed, err) != 0)
        return -1;
    for (size_t i = 0, whole = reader->written.count; !whole && i < COUNT_OF(written_parts); i++) {
        size_t part = only_match(reader, written_parts[i], true);
        if (part != NOT_FOUND)
            LIST_ADD(reader->arena, &reader->written, part);
    }
    if (choose_measure(reader, err) != 0)
        return -1;
    for (size_t i = 0; !job.count && i < cursor->column_count; i++) {
        const struct column *column = &cursor->columns[i];
        if (column->survey.has_numbers || column->survey.has_dates || column->survey.spellings)
            continue;
        LIST_ADD(reader->arena, &job, i);
        LIST_ADD(reader->arena, &reader->result->warnings,
                 arena_printf(reader->arena, "jobs are named by column %s; --job-column names another",
                              column->name));
    }
    if (!job.count)
        return refuse_for_lack_of_column(reader, "Name it with --job-column.", "that names the job", err);
    reader->job = job.items[0];
    reader->readings = ARENA_ARRAY(reader->arena, struct reading, cursor->column_count);
    if (choose_spellings(reader, &reader->written, err) != 0 ||
        choose_spellings(reader, &reader->changed, err) != 0)
        return -1;
    return choose_spellings(reader, &reader->by, err);
}

static void add_known(long double *sum, long double part)
{
    if (!isnan(part))
        *sum = isnan(*sum) ? part : *sum + part;
}

static int read_figure(struct reader *reader, const struct value *cells, const struct indexes *columns,
                       long double *out, struct error *err)
{
    enum { LONGEST = 60 };
    *out = NAN;
    LIST_EACH (index, columns) {
        struct value cell = cells[*index];
        char digits[LONGEST + 1] = {0};
        if (value_canonical(&reader->readings[*index], &cell, &reader->scratch, err) != 0)
            return -1;
        if (cell.kind == VALUE_NULL || text_is_word(cell.data, cell.size, "null") ||
            text_is_word(cell.data, cell.size, "\\n"))
            continue;
        if (!value_is_finite_number(&cell) || cell.size > LONGEST)
            return FAIL(
                err,
                "Export plain numbers, without units. If that text stands for no value, give it as --null.",
                "row %" PRIu64 ": %s is \"%.*s\", which is not a number", reader->row,
                reader->cursor->columns[*index].name, (int)MIN_OF(cells[*index].size, LONGEST),
                cells[*index].data);
        if (columns != &reader->by && memchr(cell.data, '.', cell.size))
            return FAIL(err, "Say which is the decimal mark: --decimal . or --decimal ,",
                        "row %" PRIu64 ": %s is \"%.*s\", which is not a whole number of rows", reader->row,
                        reader->cursor->columns[*index].name, (int)MIN_OF(cells[*index].size, LONGEST),
                        cells[*index].data);
        memcpy(digits, cell.data, cell.size);
        add_known(out, strtold(digits, NULL));
    }
    return 0;
}

/* A spreadsheet's last row, by both its name and its figure. */
static bool is_total(const struct reader *reader, struct value name, long double figure)
{
    static const char *const names[] = {"", "total", "totals", "grand total", "sum"};
    bool named_so = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        named_so |= text_is_word(name.data, name.size, names[i]);
    return named_so && reader->row > 2 && figure > 0 && fabsl(figure - reader->total) <= figure * 1e-9L;
}

static int add_run(struct reader *reader, const struct value *cells, struct error *err)
{
    struct value name = cells[reader->job].kind == VALUE_NULL ? value_of_text("") : cells[reader->job];
    long double written, changed, value;
    if (read_figure(reader, cells, &reader->written, &written, err) != 0 ||
        read_figure(reader, cells, &reader->changed, &changed, err) != 0 ||
        read_figure(reader, cells, &reader->by, &value, err) != 0)
        return -1;
    text_trim(&name.data, &name.size);
    if (!name.size && isnan(written) && isnan(changed) && isnan(value))
        return 0;
    long double gap = written < changed ? 0 : written - changed;
    long double figure = reader->by.count ? value : written;
    if (is_total(reader, name, figure)) {
        LIST_ADD(reader->arena, &reader->result->warnings,
                 arena_printf(reader->arena, "skipped row %" PRIu64 ", which is the total of those above it",
                              reader->row));
        return 0;
    }
    add_known(&reader->total, figure);
    long double ranked_by = reader->by.count ? value : gap;
    reader->blanks += isnan(ranked_by) != 0;
    struct ranked_job *job = map_enter(reader->arena, &reader->jobs, name.data, name.size, sizeof *job);
    if (!job->runs++) {
        job->name = name.size ? arena_copy(reader->arena, name.data, name.size) : "(no name)";
        job->written = job->changed = job->gap = job->value = job->seconds = job->log_bytes = NAN;
    }
    add_known(&job->written, written);
    add_known(&job->changed, changed);
    add_known(&job->gap, gap);
    add_known(&job->value, ranked_by);
    return 0;
}

/* They stay apart, since they may well be two jobs. */
static void warn_of_lookalikes(const struct reader *reader)
{
    struct map seen = {0};
    LIST_EACH (job, reader->result) {
        const char *bare = bare_name(reader->arena, job->name);
        const char **first = map_enter(reader->arena, &seen, bare, strlen(bare), sizeof *first);
        if (*first) {
            LIST_ADD(reader->arena, &reader->result->warnings,
                     arena_printf(reader->arena,
                                  "names as alike as \"%s\" and \"%s\" are ranked as separate jobs", *first,
                                  job->name));
            return;
        }
        *first = job->name;
    }
}

static int read_runs(struct reader *reader, struct error *err)
{
    const struct value *cells;
    enum cursor_step step;
    while ((step = cursor_next(reader->cursor, &cells, err)) == CURSOR_ROW) {
        reader->row++;
        if (add_run(reader, cells, err) != 0)
            return -1;
    }
    LIST_EACH (entry, &reader->jobs)
        LIST_ADD(reader->arena, reader->result, *(const struct ranked_job *)entry->value);
    warn_of_lookalikes(reader);
    if (reader->blanks)
        LIST_ADD(reader->arena, &reader->result->warnings,
                 arena_printf(reader->arena, "%s is not known in %s, which the sums leave out",
                              reader->result->by, text_counted(reader->arena, reader->blanks, "row")));
    LIST_EACH (notice, &reader->cursor->notices)
        LIST_ADD(reader->arena, &reader->result->warnings,
                 arena_printf(reader->arena, "%s: %s", reader->result->source, *notice));
    return step == CURSOR_END ? 0 : -1;
}

int rank_file(const struct history_file *file, struct arena *arena, struct ranking *out, struct error *err)
{
    struct reader reader = {.file = file, .arena = arena, .result = out};
    *out = (struct ranking){.source = text_same(file->path, "-") ? "standard input" : file->path};
    if (csv_open(file->path, &file->csv, &reader.cursor, err) != 0)
        return FAIL_IN(err, "%s", out->source);
    int status = choose_columns(&reader, err) == 0 ? read_runs(&reader, err) : -1;
    cursor_close(reader.cursor);
    value_scratch_free(&reader.scratch);
    ranking_sort(out);
    return status == 0 ? 0 : FAIL_IN(err, "%s", out->source);
}
