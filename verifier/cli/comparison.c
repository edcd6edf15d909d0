#include "verifier/cli/comparison.h"

#include "common/base/secret.h"
#include "common/os/interrupt.h"
#include "verifier/cli/terminal.h"
#include "verifier/project/search.h"

#include <stdio.h>
#include <sys/stat.h>

#define KEYS_SHOWN_TO_PEOPLE 10
#define KEYS_SHOWN_TO_PROGRAMS 100

const struct option_group rule_options = {
    "What to compare",
    (const struct option[]){
        {"key", 'k', "COL,COL", "the columns that name a group (default: the primary key, or the whole row)"},
        {"columns", 0, "COL,COL", "compare only these, and the key"},
        {"ignore", 0, "COL,COL", "leave these out"},
        {"map", 0, "INC=REB", "pair two columns with different names"},
        {"where", 0, "SQL", "a condition for both sides; not for files"},
        {"abs", 0, "COL=N", "allow a difference of up to N; for times, a duration such as 1ms"},
        {"rel", 0, "COL=N", "allow a difference of up to N times the larger value"},
        {"type", 0, "COL=TYPE", "text, number, boolean, timestamp, time, json, bytes, uuid or auto"},
        {"empty-is-null", 0, NULL, "take empty text as NULL"},
        {"ignore-case", 0, NULL, "ignore letter case in text"},
        {"trim", 0, NULL, "ignore white space around a value"},
        {"skip-empty-rows", 0, NULL, "leave out rows that are all NULL"},
        {0},
    }};

const struct option_group file_options = {
    "Reading files", (const struct option[]){
                         {"null", 0, "TEXT", "an unquoted cell spelled so is NULL, as an empty one is"},
                         {"delimiter", 0, "CHAR", "one character, or tab (default: detected)"},
                         {"encoding", 0, "NAME", "any that iconv knows (default: detected)"},
                         {"no-header", 0, NULL, "the first line is data; columns are column1, column2, ..."},
                         {"date-format", 0, "[COL=]FMT", "dmy, mdy, ymd or a strptime pattern"},
                         {"decimal", 0, "CHAR", "the decimal mark, . or , where a column does not settle it"},
                         {0},
                     }};

const struct option_group engine_options = {
    "How to compare",
    (const struct option[]){
        {"limit", 0, "N",
         "differing keys to show (default 10; 100 in JSON and HTML); counts are always whole"},
        {"no-values", 0, NULL, "keep rows, keys and signed errors out of the report"},
        {"memory", 0, "SIZE", "spill to TMPDIR past this (default 512M)"},
        {"threads", 0, "N", "default: all processors"},
        {"strategy", 0, "NAME", "auto (the default), stream, or pushdown: the engines hash their rows",
         "auto stream pushdown"},
        {"verbose", 'v', NULL, "show the SQL of pushdown, or why a side is streamed"},
        {"timeout", 0, "DURATION", "give up after this long"},
        {0},
    }};

const struct option_group breakdown_options = {
    "Listing", (const struct option[]){
                   {"partition", 0, "COL", "break the differences down by this column"},
                   {"rows", 0, "FILE", "write every differing row as CSV"},
                   {0},
               }};

static bool looks_like_url(const char *text)
{
    size_t scheme = 0;
    while (is_letter(text[scheme]) || is_digit(text[scheme]) || text[scheme] == '+')
        scheme++;
    return connector_for(text) || (scheme && text_starts(text + scheme, "://"));
}

static bool is_stream(const char *text)
{
    struct stat status;
    return text_same(text, "-") || text_starts(text, "/dev/") ||
           (stat(text, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* A side without a URL is a file, unless it can be in the database of the side before. */
static struct side_spec side_without_url(const char *text, const char *earlier_url)
{
    return earlier_url && !is_stream(text) ? side_parse(earlier_url, text) : side_of_file(text);
}

static int read_operands(const struct invocation *invocation, enum side first_side, enum side end,
                         struct sides_spec *out, struct error *err)
{
    static const char hint[] =
        "A side is a file, or a URL and then a table, a query or a .sql file. See `lockstep diff --help`.";
    const struct strings *operands = &invocation->operands;
    size_t at = 0;
    for (enum side side = first_side; side < end; side++) {
        if (at == operands->count)
            return FAIL(err, hint, "the %s side is missing", side_names[side]);
        const char *first = operands->items[at++],
                   *earlier_url = side == REBUILD ? out->sides[INCREMENTAL].url : NULL;
        if (!looks_like_url(first))
            out->sides[side] = side_without_url(first, earlier_url);
        else if (at == operands->count || looks_like_url(operands->items[at]))
            return FAIL(err, hint, "the %s side has a URL but no table or query", side_names[side]);
        else
            out->sides[side] = side_in_database(first, operands->items[at++]);
    }
    if (at < operands->count)
        return FAIL(err, hint, "there %s: %s",
                    end - first_side > 1 ? "are more than two sides" : "is more than one side",
                    secret_hide(invocation->arena, operands->items[at]));
    return 0;
}

static int read_delimiter(const struct invocation *invocation, char *out, struct error *err)
{
    static const char *const names[] = {"tab", "\\t", "comma", "semicolon", "pipe", "space", NULL};
    static const char characters[] = {'\t', '\t', ',', ';', '|', ' '};
    const char *text = option_text(invocation, "delimiter");
    if (!text)
        return 0;
    size_t named = text_index(names, text);
    *out = (char)(named != NOT_FOUND ? characters[named] : *text);
    if (named == NOT_FOUND && (strlen(text) != 1 || strchr("\"\r\n", *text) || (unsigned char)*text >= 0x80))
        return option_invalid(invocation, "delimiter",
                              "one ASCII character that is not a quote, or the word tab", err);
    return 0;
}

int comparison_read_files(const struct invocation *invocation, struct csv_options *out, struct error *err)
{
    *out = (struct csv_options){.encoding = option_text(invocation, "encoding"),
                                .null_text = option_text(invocation, "null"),
                                .no_header = option_text(invocation, "no-header") != NULL};
    return read_delimiter(invocation, &out->delimiter, err);
}

/* A slash alone does not tell, since the path of a project has one too. */
static bool names_data(const char *path, struct arena *arena)
{
    if (path_is_folder(path))
        return !project_file_in(path, arena);
    return side_could_be_files(path);
}

bool comparison_names_sides(const struct invocation *invocation)
{
    const struct strings *operands = &invocation->operands;
    if (operands->count != 1)
        return operands->count > 1;
    const char *only = operands->items[0];
    return looks_like_url(only) || is_stream(only) || names_data(only, invocation->arena);
}

int comparison_read_side(const struct invocation *invocation, enum side side, struct sides_spec *out,
                         struct error *err)
{
    *out = (struct sides_spec){.folder = ".", .where = option_text(invocation, "where")};
    if (read_operands(invocation, side, side + 1, out, err) != 0)
        return -1;
    return comparison_read_files(invocation, &out->csv, err);
}

int comparison_read_sides(const struct invocation *invocation, struct sides_spec *out, struct error *err)
{
    *out = (struct sides_spec){.folder = ".", .where = option_text(invocation, "where")};
    if (read_operands(invocation, INCREMENTAL, SIDES, out, err) != 0)
        return -1;
    return comparison_read_files(invocation, &out->csv, err);
}

static int read_settings(const struct invocation *invocation, const char *name, struct column_settings *out,
                         struct error *err)
{
    struct strings values = option_all(invocation, name);
    LIST_EACH (value, &values) {
        struct strings pairs = {0};
        /* A lone pair may have a comma in its column's name. */
        if (strchr(*value, '=') == strrchr(*value, '='))
            LIST_ADD(invocation->arena, &pairs, *value);
        else
            text_split_list(invocation->arena, *value, &pairs);
        LIST_EACH (pair, &pairs) {
            const char *equals = strrchr(*pair, '=');
            if (!equals || equals == *pair || !equals[1])
                return FAIL(err, "Write it as COLUMN=VALUE.", "--%s cannot be \"%s\"", name, *pair);
            LIST_ADD(invocation->arena, out,
                     (struct column_setting){arena_copy(invocation->arena, *pair, (size_t)(equals - *pair)),
                                             equals + 1});
        }
    }
    return 0;
}

static int read_names(const struct invocation *invocation, const char *name, struct strings *out,
                      struct error *err)
{
    struct strings names = option_list(invocation, name);
    if (option_text(invocation, name) && !names.count)
        return option_invalid(invocation, name, "one or more column names", err);
    if (names.count && text_same(name, "key"))
        out->count = 0;
    LIST_EACH (each, &names)
        LIST_ADD(invocation->arena, out, *each);
    return 0;
}

/* COLUMN=FORMAT, or a format for every column. */
static struct column_setting date_format_setting(struct arena *arena, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return (struct column_setting){NULL, text};
    return (struct column_setting){arena_copy(arena, text, (size_t)(equals - text)), equals + 1};
}

int comparison_read_spellings(const struct invocation *invocation, struct diff_rules *rules,
                              struct error *err)
{
    struct strings formats = option_all(invocation, "date-format");
    if (formats.count) /* in place of the project's */
        rules->date_formats = (struct column_settings){0};
    LIST_EACH (format, &formats)
        LIST_ADD(invocation->arena, &rules->date_formats, date_format_setting(invocation->arena, *format));
    const char *mark = option_text(invocation, "decimal");
    if (mark && !text_same(mark, ".") && !text_same(mark, ","))
        return option_invalid(invocation, "decimal", "a point or a comma", err);
    if (mark)
        rules->decimal_mark = *mark;
    return 0;
}

static int read_rules(const struct invocation *invocation, struct diff_rules *rules, struct error *err)
{
    rules->empty_is_null |= option_text(invocation, "empty-is-null") != NULL;
    rules->ignore_case |= option_text(invocation, "ignore-case") != NULL;
    rules->trim |= option_text(invocation, "trim") != NULL;
    rules->skip_empty_rows |= option_text(invocation, "skip-empty-rows") != NULL;
    if (comparison_read_spellings(invocation, rules, err) != 0 ||
        read_names(invocation, "key", &rules->key, err) != 0 ||
        read_names(invocation, "columns", &rules->columns, err) != 0 ||
        read_names(invocation, "ignore", &rules->ignore, err) != 0 ||
        read_settings(invocation, "map", &rules->map, err) != 0 ||
        read_settings(invocation, "abs", &rules->abs, err) != 0 ||
        read_settings(invocation, "rel", &rules->rel, err) != 0)
        return -1;
    return read_settings(invocation, "type", &rules->types, err);
}

int comparison_read_engine(const struct invocation *invocation, struct diff_options *out, struct error *err)
{
    static const char *const strategies[] = {
        [STRATEGY_STREAM] = "stream", [STRATEGY_AUTO] = "auto", [STRATEGY_PUSHDOWN] = "pushdown", NULL};
    const char *named = option_text(invocation, "strategy");
    size_t strategy = named ? text_index(strategies, named) : STRATEGY_AUTO;
    uint64_t limit = invocation->format == FORMAT_JSON || invocation->format == FORMAT_HTML
                         ? KEYS_SHOWN_TO_PROGRAMS
                         : KEYS_SHOWN_TO_PEOPLE,
             threads = 0;

    if (strategy == NOT_FOUND)
        return option_invalid(invocation, "strategy", "auto, stream or pushdown", err);
    if (option_count(invocation, "limit", 0, &limit, err) != 0 ||
        option_count(invocation, "threads", 1, &threads, err) != 0 ||
        option_size(invocation, "memory", &out->memory, err) != 0)
        return -1;
    out->strategy = (enum strategy)strategy;
    out->on_note = option_text(invocation, "verbose") ? terminal_note : NULL;
    out->limit = limit;
    out->threads = threads;
    return 0;
}

int comparison_read_options(const struct invocation *invocation, struct diff_options *out, struct error *err)
{
    int64_t timeout = 0;
    if (read_rules(invocation, &out->rules, err) != 0 || comparison_read_engine(invocation, out, err) != 0 ||
        option_duration(invocation, "timeout", &timeout, err) != 0)
        return -1;
    interrupt_after(timeout);
    return 0;
}

int comparison_choose_result(const struct invocation *invocation, const struct project *project,
                             const struct project **out, struct error *err)
{
    const char *name = option_text(invocation, "result");
    struct strings names = {0};
    *out = name ? project_find_result(project, name) : NULL;
    if (!name || *out)
        return 0;
    if (!project->results.count)
        return FAIL(err, "Leave out --result.", "%s lists no results", project->path);
    LIST_EACH (one, &project->results)
        LIST_ADD(invocation->arena, &names, one->result.name);
    error_set(err, NULL, "no result is named %s", name);
    error_hint(err, "Name one of %s.", strings_join(invocation->arena, &names, ", "));
    return -1;
}

const char *comparison_option_of_one_result(const struct invocation *invocation)
{
    static const char *const names[] = {"key", "columns", "ignore",    "map", "abs",
                                        "rel", "type",    "partition", "rows"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (option_text(invocation, names[i]))
            return names[i];
    return NULL;
}

void comparison_show_progress(struct progress *progress, const struct diff_progress *state)
{
    char detail[64];
    if (!progress_due(progress, state->phase))
        return;
    double millions = (double)state->rows / 1e6,
           seconds = (double)(clock_elapsed() - progress->started) / SECOND;
    snprintf(detail, sizeof detail, "%.1fM rows, %.2fM rows/s", millions, millions / seconds);
    progress_draw(progress, state->done, detail);
}
