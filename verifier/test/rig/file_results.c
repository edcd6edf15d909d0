#include "verifier/test/rig/file_results.h"

#include "common/base/text.h"
#include "common/os/interrupt.h"
#include "common/os/source_tree.h"
#include "connectors/files/files.h"
#include "verifier/project/fingerprint.h"

/* A message names the user's path, not the way by which this process reached it. */
static void drop_text(char *text, const char *unwanted)
{
    size_t size = strlen(unwanted);
    for (char *at; (at = strstr(text, unwanted));)
        memmove(at, at + size, strlen(at + size) + 1);
}

static enum effect unreadable(const struct workspace *workspace, const char *path, struct arena *arena,
                              struct error *err)
{
    const char *folder = arena_printf(arena, "%s/", workspace_project_folder(workspace, arena));
    char *texts[] = {err->message, err->detail, err->engine_words};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        drop_text(texts[i], folder);
    error_place(err, "%s cannot be read", path);
    return interrupt_pending() ? EFFECT_ERROR : EFFECT_FAULT;
}

/* Files may have their columns in any order, and JSON leaves some out. Each keeps the place that it first
 * had. */
static struct rows in_known_order(struct rig *rig, struct strings *known, const struct rows *read,
                                  struct arena *arena)
{
    size_t *places = ARENA_ARRAY(arena, size_t, read->width);
    struct indexes taken = {0};
    for (size_t i = 0; i < read->width; i++) {
        size_t place = 0;
        while (place < known->count &&
               (!text_same(known->items[place], read->columns[i].name) || indexes_contain(&taken, place)))
            place++;
        if (place == known->count)
            LIST_ADD(rig->arena, known, arena_text(rig->arena, read->columns[i].name));
        LIST_ADD(arena, &taken, places[i] = place);
    }
    struct rows rows = {ARENA_ARRAY(arena, struct column, known->count), known->count};
    for (size_t i = 0; i < rows.width; i++)
        rows.columns[i] = (struct column){known->items[i], .typing = TYPING_NONE};
    for (size_t i = 0; i < read->width; i++)
        rows.columns[places[i]] = read->columns[i];
    LIST_EACH (row, read) {
        struct value *cells = ARENA_ARRAY(arena, struct value, rows.width);
        for (size_t i = 0; i < read->width; i++)
            cells[places[i]] = (*row)[i];
        LIST_ADD(arena, &rows, cells);
    }
    return rows;
}

static int read_rows(const char *located, struct arena *arena, struct rows *out, struct error *err)
{
    struct cursor *cursor;
    *out = (struct rows){0};
    int status = files_open(located, &(struct csv_options){0}, &cursor, err);
    if (status == 0)
        status = rows_collect(arena, cursor, out, err);
    cursor_close(cursor);
    return status == FILES_HOLD_NOTHING ? 0 : status;
}

enum effect rig_read_file_result(struct rig *rig, enum side side, size_t index, struct arena *arena,
                                 struct rows *out, struct error *err)
{
    struct rig_result *result = &rig->jobs[side].results[index];
    const struct workspace *workspace = rig->jobs[side].workspace;
    const char *path = project_result(rig->project, index)->jobs[side].result;
    const char *located = workspace_locate(workspace, path, arena);
    struct rows read;
    result->relation = (struct relation){.label = path, .kind = SIDE_FILE};
    int status = read_rows(located, arena, &read, err);
    if (status != 0) /* what goes away at a second try was the machine's fault, not the job's */
        status = read_rows(located, arena, &read, err);
    if (status != 0)
        return unreadable(workspace, path, arena, err);
    *out = in_known_order(rig, &result->file_columns, &read, arena);
    return EFFECT_DONE;
}

uint64_t rig_digest_files(struct rig *rig, const char *path)
{
    struct arena arena = {0};
    struct strings files = {0};
    uint64_t sum = 0, hash;
    source_tree_list(&arena, workspace_locate(rig->jobs[INCREMENTAL].workspace, path, &arena), &files);
    LIST_EACH (file, &files)
        sum += fingerprint_file(*file, &hash) ? hash : 0;
    arena_free(&arena);
    return sum;
}
