#include "verifier/test/reach/pieces.h"

#include "common/os/file.h"
#include "verifier/diff/side.h"
#include "verifier/sql/tables.h"

#define LONGEST_EXCERPT 80

static const char *name_in_project(const struct project *project, const char *path)
{
    const char *rest = text_starts(path, project->folder) ? path + strlen(project->folder) : "";
    if (*rest == '/')
        return rest + 1;
    return *rest && text_ends(project->folder, "/") ? rest : path;
}

static void add_statements(struct pieces *pieces, const struct sql_statements *statements, struct piece piece,
                           struct arena *arena)
{
    LIST_EACH (statement, statements) {
        piece.index = (size_t)(statement - statements->items);
        piece.text = piece.own_start = statement->text;
        piece.own_end = piece.text + strlen(piece.text);
        piece.file = name_in_project(pieces->model->project, statement->file);
        piece.line = statement->line;
        LIST_ADD(arena, pieces, piece);
    }
}

/* The rig has only the query, which may have the project's `where` around it. */
static void add_result(struct pieces *pieces, enum side side, size_t index, struct arena *arena)
{
    const struct project *project = project_result(pieces->model->project, index);
    struct side_spec spec = side_in_database(NULL, project->jobs[side].result);
    struct piece piece = {PIECE_OF_RESULT, side, index, pieces->plain.results[side][index]};
    const char *script = spec.kind == SIDE_QUERY ? spec.query.text : "";
    struct sql_statements written = {0};
    struct error ignored; /* it was read a moment ago */
    if (!piece.text)
        return;
    if (spec.kind == SIDE_QUERY && spec.query.in_file) {
        piece.file = spec.query.text;
        file_read_text(arena, path_join(arena, project->folder, piece.file), LIMIT_RECORD_BYTES, &script,
                       &ignored);
    }
    sql_split(arena, pieces->model->dialect, script, NULL, &written);
    if (written.count && (piece.own_start = strstr(piece.text, written.items[0].text))) {
        piece.own_end = piece.own_start + strlen(written.items[0].text);
        piece.line = written.items[0].line;
    }
    if (!piece.file) {
        const struct node *node = project->jobs[side].result_node;
        bool is_block = strchr(script, '\n'); /* which starts on the line after its | */
        piece.file = name_in_project(project, node ? node->file : project->path);
        piece.line += node ? node->line - !is_block : 0;
    }
    LIST_ADD(arena, pieces, piece);
}

static bool sets_off(const struct outline *user, const struct outline *definition)
{
    if (definition->defines != DEFINES_TRIGGER)
        return tokens_mention_name(&user->tokens, (struct token_span){0, user->tokens.count},
                                   definition->name);
    LIST_EACH (query, &user->queries)
        if (query->writes && query->tables.items[0].name &&
            text_same_name(query->tables.items[0].name, definition->name))
            return true;
    return false;
}

static struct token_span parameters_of(const struct outline *outline)
{
    size_t opening = tokens_find(&outline->tokens, (struct token_span){0, outline->tokens.count}, "(");
    bool has_any = outline->defines == DEFINES_ROUTINE && opening < outline->tokens.count;
    return (struct token_span){opening, has_any ? outline->tokens.items[opening].after : opening};
}

/* A setup that is made of migrations may define one thing several times. */
static bool is_replaced(const struct pieces *pieces, const struct piece *piece, struct arena *arena)
{
    const struct outline *old = &piece->outline;
    for (const struct piece *later = piece + 1; later < pieces->items + pieces->count; later++) {
        const struct outline *newer = &later->outline;
        if (old->defines != DEFINES_TRIGGER && later->role == PIECE_OF_SETUP &&
            newer->defines == old->defines && text_same_name(newer->name, old->name) &&
            text_same_name(tokens_text(arena, &newer->tokens, parameters_of(newer)),
                           tokens_text(arena, &old->tokens, parameters_of(old))))
            return true;
    }
    return false;
}

static void mark_serving(struct pieces *pieces, struct piece *piece, enum side side, struct arena *arena)
{
    if (piece->serves[side] || (piece->role == PIECE_OF_SETUP && is_replaced(pieces, piece, arena)))
        return;
    piece->serves[side] = true;
    LIST_EACH (other, pieces)
        if (other->role == PIECE_OF_SETUP && other->outline.defines && !other->serves[side] &&
            sets_off(&piece->outline, &other->outline))
            mark_serving(pieces, other, side, arena);
}

static bool is_trigger_of_source(const struct model *model, const struct outline *outline,
                                 struct arena *arena)
{
    EACH_SOURCE (source, model)
        if (outline->defines == DEFINES_TRIGGER &&
            text_same_name(sql_bare_name(arena, model->dialect, source->table.sql_name), outline->name))
            return true;
    return false;
}

struct pieces pieces_read(const struct model *model, const struct tables *tables, const struct rig_sql *sql,
                          struct arena *arena)
{
    struct pieces pieces = {.model = model, .tables = tables, .plain = *sql};
    for (enum side side = 0; side < SIDES; side++) {
        add_statements(&pieces, &sql->runs[side], (struct piece){PIECE_OF_RUN, side}, arena);
        for (size_t i = 0; i < project_result_count(model->project); i++)
            add_result(&pieces, side, i, arena);
    }
    add_statements(&pieces, &sql->setup, (struct piece){PIECE_OF_SETUP}, arena);
    LIST_EACH (piece, &pieces)
        piece->outline = sql_outline(arena, model->dialect, piece->text);
    LIST_EACH (piece, &pieces) {
        if (piece->role != PIECE_OF_SETUP)
            mark_serving(&pieces, piece, piece->side, arena);
        else if (is_trigger_of_source(model, &piece->outline, arena))
            mark_serving(&pieces, piece, INCREMENTAL, arena);
    }
    return pieces;
}

static void own_statements(struct sql_statements *statements, struct arena *arena)
{
    statements->items = arena_copy(arena, statements->items, statements->count * sizeof *statements->items);
    statements->capacity = statements->count;
}

struct rig_sql pieces_rewrite(const struct pieces *pieces, const char *const *texts, struct arena *arena)
{
    struct rig_sql sql = pieces->plain;
    own_statements(&sql.setup, arena);
    for (enum side side = 0; side < SIDES; side++) {
        own_statements(&sql.runs[side], arena);
        size_t size = project_result_count(pieces->model->project) * sizeof(const char *);
        sql.results[side] = (const char **)arena_copy(arena, (const void *)sql.results[side], size);
    }
    LIST_EACH (piece, pieces) {
        const char *text = texts[piece - pieces->items];
        if (text && piece->role == PIECE_OF_SETUP)
            sql.setup.items[piece->index].text = text;
        else if (text && piece->role == PIECE_OF_RUN)
            sql.runs[piece->side].items[piece->index].text = text;
        else if (text)
            sql.results[piece->side][piece->index] = text;
    }
    return sql;
}

bool piece_owns(const struct piece *piece, const struct site *site)
{
    const char *start = tokens_start(&piece->outline.tokens, site->span);
    return piece->own_start && start >= piece->own_start && start < piece->own_end;
}

size_t piece_line_of(const struct piece *piece, size_t token)
{
    size_t line = piece->line;
    for (const char *at = piece->own_start; at < tokens_at(&piece->outline.tokens, token).text; at++)
        line += *at == '\n';
    return line;
}

const char *piece_excerpt(const struct piece *piece, struct token_span span, struct arena *arena)
{
    const char *text = tokens_text(arena, &piece->outline.tokens, span);
    size_t size = utf8_valid_prefix(text, MIN_OF(strcspn(text, "\r\n"), LONGEST_EXCERPT));
    return text[size] ? arena_printf(arena, "%.*s …", (int)size, text) : text;
}

/* From the verb to the name of the table. */
static struct token_span head_of_write(const struct sql_tokens *tokens, const struct site *site)
{
    size_t end = site->word + 1;
    while (token_among(tokens_at(tokens, end), "or replace ignore abort fail rollback into from only"))
        end++;
    while (sql_is(tokens_at(tokens, end + 1), "."))
        end += 2;
    return (struct token_span){site->word, MIN_OF(end + 1, site->span.end)};
}

const char *piece_describe(const struct piece *piece, const struct site *site, struct arena *arena)
{
    const struct sql_tokens *tokens = &piece->outline.tokens;
    if (site->kind == SITE_WRITE)
        return piece_excerpt(piece, head_of_write(tokens, site), arena);
    const char *left = piece_excerpt(piece, site->left, arena),
               *right = piece_excerpt(piece, site->right, arena);
    if (site->kind == SITE_CHOICE)
        return arena_printf(arena, "%s = %s", left, right);
    if (site->kind == SITE_CLAMP)
        return arena_printf(arena, "%s > %s, in %s()", left, right,
                            tokens_text(arena, tokens, (struct token_span){site->word, site->word + 1}));
    return piece_excerpt(piece, site->span, arena);
}
