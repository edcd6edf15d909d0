#include "verifier/dbt/compiled.h"

#include "common/os/file.h"
#include "verifier/sql/edits.h"
#include "verifier/sql/sheet.h"

#define PHRASE_LENGTH 3
#define FURTHEST_LINE 200

const struct dbt_node *compiled_node(struct arena *arena, const struct dbt_workspace *workspace,
                                     const char *file)
{
    const char *path = dbt_workspace_path(arena, workspace, file);
    LIST_EACH (entry, &workspace->manifest.nodes) {
        const struct dbt_node *node = entry->value;
        if (node->kind == DBT_MODEL && text_same(node->file, path) &&
            text_same(node->package, workspace->manifest.project))
            return node;
    }
    return NULL;
}

/* dbt trims a file, and line ends differ between checkouts. */
static const char *without_space(struct arena *arena, const char *text)
{
    struct buffer out = {0};
    for (; text && *text; text++)
        if (!is_space(*text))
            buffer_add_char(&out, *text);
    return arena_take(arena, &out);
}

/* The ids of the macros that it calls, at any depth. */
static struct strings macros_called(struct arena *arena, const struct dbt_manifest *manifest,
                                    const struct dbt_node *node)
{
    struct strings ids = {0};
    strings_add_copies(arena, &ids, &node->macros);
    for (size_t i = 0; i < ids.count; i++) {
        const struct dbt_macro *macro = map_find(&manifest->macros, ids.items[i], strlen(ids.items[i]));
        if (macro)
            strings_add_copies(arena, &ids, &macro->macros);
    }
    return ids;
}

bool compiled_is_current(struct arena *arena, const struct dbt_workspace *workspace,
                         const struct dbt_node *node, const char *text)
{
    if (!text_same(without_space(arena, node->raw_code), without_space(arena, text)))
        return false;
    struct strings ids = macros_called(arena, &workspace->manifest, node);
    LIST_EACH (id, &ids) {
        const struct dbt_macro *macro = map_find(&workspace->manifest.macros, *id, strlen(*id));
        struct error ignored;
        if (!macro || !macro->file || !text_same(macro->package, node->package))
            continue;
        const char *path = path_join(arena, workspace->folder, macro->file), *now;
        if (file_read_text(arena, path, LARGEST_MACRO_FILE, &now, &ignored) != 0 ||
            !strstr(without_space(arena, now), without_space(arena, macro->code)))
            return false;
    }
    return true;
}

static bool is_named(const struct sheet *sheet, size_t at, const char *name)
{
    struct sql_token token = sheet_at(sheet, at)->token;
    return name && token_is_name(token) && text_same_name(sql_unquote(sheet->arena, token), name);
}

const char *compiled_sql(struct arena *arena, const struct dbt_node *node)
{
    struct sheet sheet = sheet_read(arena, node->compiled_code, LEXIS_BACKSLASHES);
    struct text_edits edits = {0};
    for (size_t i = 0; i < sheet.count; i++) {
        if (!sheet_is(&sheet, i + 1, ".") || !is_named(&sheet, i, node->schema) ||
            !is_named(&sheet, i + 2, node->table))
            continue;
        bool has_database = sheet_is(&sheet, i - 1, ".");
        if (has_database && !is_named(&sheet, i - 2, node->database))
            continue;
        struct sql_token first = sheet.items[has_database ? i - 2 : i].token, last = sheet.items[i + 2].token;
        LIST_ADD(arena, &edits,
                 (struct text_edit){first.text, last.text + last.size, "\"" THIS_TABLE "\"", "", true});
        i += 3;
    }
    return edits.count ? edits_apply(arena, node->compiled_code, &edits) : node->compiled_code;
}

/* Each run of a few tokens. */
static struct map phrases_of(struct arena *arena, const char *sql)
{
    struct sheet sheet = sheet_read(arena, sql, LEXIS_BACKSLASHES);
    struct map phrases = {0};
    struct buffer phrase = {0};
    for (size_t i = 0; i + PHRASE_LENGTH < sheet.count; i++) {
        phrase.size = 0;
        for (size_t j = i; j < i + PHRASE_LENGTH; j++)
            buffer_add(&phrase, sheet.items[j].token.text, sheet.items[j].token.size);
        map_enter(arena, &phrases, phrase.data, phrase.size, 1);
    }
    buffer_free(&phrase);
    return phrases;
}

/* How many of the compiled phrases are in one rendering and not in the other. */
static size_t count_only_in(const struct map *compiled, const struct map *one, const struct map *other)
{
    size_t count = 0;
    LIST_EACH (phrase, compiled)
        count += map_find(one, phrase->key, phrase->size) && !map_find(other, phrase->key, phrase->size);
    return count;
}

bool compiled_is_incremental(struct arena *arena, const struct dbt_workspace *workspace,
                             const struct dbt_node *node, const struct jinja_result *incremental,
                             const struct jinja_result *full)
{
    struct strings ids = macros_called(arena, &workspace->manifest, node);
    if (!incremental->asks_incremental && strings_find(&ids, "macro.dbt.is_incremental") == NOT_FOUND)
        return true;
    const char *sql = compiled_sql(arena, node);
    if (!strstr(full->sql, THIS_TABLE) && strstr(sql, THIS_TABLE))
        return true;
    if (strstr(incremental->sql, THIS_TABLE) && !strstr(sql, THIS_TABLE))
        return false;
    struct map compiled = phrases_of(arena, sql);
    struct map later = phrases_of(arena, incremental->sql), first = phrases_of(arena, full->sql);
    return count_only_in(&compiled, &later, &first) > count_only_in(&compiled, &first, &later);
}

static struct strings lines_of(struct arena *arena, const char *text)
{
    struct strings lines = {0};
    do {
        size_t size = strcspn(text, "\n");
        LIST_ADD(arena, &lines, without_space(arena, arena_copy(arena, text, size)));
        text += size;
    } while (*text++);
    return lines;
}

/* By the text before its first tag, or else after it. */
static bool could_make(const char *template_line, const char *line)
{
    const char *start = template_line;
    if (text_starts(start, "{%") && strstr(start, "%}"))
        start = strstr(start, "%}") + 2;
    size_t size = strcspn(start, "{");
    return size && strncmp(start, line, size) == 0 && (start[size] || !line[size]);
}

struct indexes compiled_lines(struct arena *arena, const char *sql, const char *template)
{
    struct strings made = lines_of(arena, sql), written = lines_of(arena, template);
    struct indexes lines = {0};
    size_t next = 0; /* the first of the template's lines that has made none */
    LIST_EACH (line, &made) {
        size_t end = MIN_OF(written.count, next + FURTHEST_LINE), found = next;
        while (found < end && !could_make(written.items[found], *line))
            found++;
        if (found < end)
            next = found + 1;
        /* Any other is from the nearest output tag. */
        size_t tag = next - (next > 0);
        while (found == end && tag + 1 < end && !strstr(written.items[tag], "{{"))
            tag++;
        LIST_ADD(arena, &lines, tag + 1);
    }
    return lines;
}
