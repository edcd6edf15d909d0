#include "verifier/test/rig/landing.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "connectors/files/writer.h"
#include "verifier/test/rig/tables.h"

struct landed_source {
    struct indexes batch_ends; /* each is how many rows its table had then */
    size_t delivered;          /* batches that the job has been given */
    uint64_t digest;           /* of a source in place: what the job was last given */
};

/* One source, on its way to one side. */
struct shipper {
    struct rig *rig;
    enum side side;
    const struct source_spec *spec;
    struct landed_source *landed;
    struct table_rows table;
    const char *folder; /* as this process reaches it */
    struct arena arena;
    struct error *err;
};

void landing_reset(struct landing *landing)
{
    arena_free(&landing->arena);
    *landing = (struct landing){0};
}

static struct landed_source *landed_source(struct rig *rig, size_t index)
{
    struct landing *landing = &rig->landing;
    if (!landing->sources)
        landing->sources = ARENA_ARRAY(&landing->arena, struct landed_source, rig->project->sources.count);
    return &landing->sources[index];
}

static size_t rows_in_batches(const struct landed_source *landed)
{
    return landed->batch_ends.count ? landed->batch_ends.items[landed->batch_ends.count - 1] : 0;
}

static void end_batch(struct rig *rig, struct landed_source *landed, size_t rows)
{
    if (rows > rows_in_batches(landed))
        LIST_ADD(&rig->landing.arena, &landed->batch_ends, rows);
}

int landing_note_batch(struct rig *rig, size_t batch, struct error *err)
{
    struct arena arena = {0};
    int status = 0;
    for (size_t i = 0; batch != rig->landing.batch && status == 0 && i < rig->project->sources.count; i++) {
        if (!rig->project->sources.items[i].folder)
            continue;
        struct connection *connection = rig_session(rig, SESSION_SENDER, err);
        const char *query =
            arena_printf(&arena, "SELECT count(*) FROM %s", rig->model->sources[i].table.sql_name);
        struct rows count;
        status = connection ? connection_fetch(connection, query, &arena, &count, err) : -1;
        if (status == 0)
            end_batch(rig, landed_source(rig, i), (size_t)rows_integer(&count, 0, 0));
    }
    rig->landing.batch = batch;
    arena_free(&arena);
    return status;
}

/* The rebuild is given every file again each time, and Parquet is slow to write. */
static enum effect contents_of(struct shipper *shipper, const struct rows *rows, const struct buffer **out)
{
    struct landing *landing = &shipper->rig->landing;
    uint64_t key[] = {(uintptr_t)shipper->spec, rows_digest(rows, rows->count)};
    struct buffer *known =
        map_enter(&landing->arena, &landing->contents, (const char *)key, sizeof key, sizeof *known);
    struct buffer fresh = {0};
    *out = known;
    if (known->data)
        return EFFECT_DONE;
    int status = files_write_rows(shipper->spec->format, shipper->table.table, rows, &fresh, shipper->err);
    if (status != 0) {
        buffer_free(&fresh);
        error_place(shipper->err, "a file of %s cannot be written", shipper->spec->name);
        return status > 0 ? EFFECT_REFUSED : EFFECT_ERROR;
    }
    known->size = fresh.size;
    known->data = arena_take(&landing->arena, &fresh);
    return EFFECT_DONE;
}

static enum effect write_file(struct shipper *shipper, const char *suffix, const struct rows *rows)
{
    const struct buffer *contents;
    char *name = arena_printf(&shipper->arena, "%s%s.%s", shipper->spec->name, suffix,
                              written_format_names[shipper->spec->format]);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    enum effect effect = contents_of(shipper, rows, &contents);
    if (effect != EFFECT_DONE)
        return effect;
    const char *path = path_join(&shipper->arena, shipper->folder, name);
    if (shipper->side == INCREMENTAL) /* a job may go by the files' times */
        clock_await_new_file_time();
    folder_remove(path); /* a link that the job put there must not be followed */
    return file_write(path, contents->data, contents->size, shipper->err) == 0 ? EFFECT_DONE : EFFECT_ERROR;
}

static enum effect deliver_in_place(struct shipper *shipper)
{
    struct landed_source *landed = shipper->landed;
    const struct rows *rows = &shipper->table.rows;
    /* A retry rewrites the file, though with the same rows. */
    uint64_t digest = rows_digest(rows, rows->count) + shipper->rig->landing.batch;
    bool is_due = shipper->side == REBUILD || digest != landed->digest;
    if (shipper->side == INCREMENTAL)
        landed->digest = digest;
    return is_due && (rows->count || landed->batch_ends.count) ? write_file(shipper, "", rows) : EFFECT_DONE;
}

/* The rebuild may be given the table as it was earlier, or with rows that no batch has yet. */
static enum effect deliver_batches(struct shipper *shipper)
{
    struct landed_source *landed = shipper->landed;
    const struct rows *all = &shipper->table.rows;
    size_t batch = shipper->side == INCREMENTAL ? landed->delivered : 0;
    enum effect effect = EFFECT_DONE;
    for (size_t start = batch ? landed->batch_ends.items[batch - 1] : 0;
         effect == EFFECT_DONE && start < all->count; batch++) {
        size_t end = batch < landed->batch_ends.count ? MIN_OF(landed->batch_ends.items[batch], all->count)
                                                      : all->count;
        struct rows rows = {all->columns, all->width, all->items + start, end - start};
        effect = write_file(shipper, arena_printf(&shipper->arena, "-%06zu", batch + 1), &rows);
        start = end;
    }
    if (shipper->side == INCREMENTAL)
        landed->delivered = batch;
    return effect;
}

static enum effect deliver(struct shipper *shipper)
{
    struct rig *rig = shipper->rig;
    if (workspace_make_folder(rig->jobs[shipper->side].workspace, shipper->spec->folder, &shipper->arena,
                              &shipper->folder, shipper->err) != 0)
        return EFFECT_ERROR;
    enum effect effect =
        rig_read_table(rig, shipper->side, DECLARED_COLUMNS, &shipper->arena, &shipper->table, shipper->err);
    if (effect != EFFECT_DONE)
        return effect;
    if (shipper->side == INCREMENTAL)
        end_batch(rig, shipper->landed, shipper->table.rows.count);
    return shipper->spec->delivery == DELIVERY_IN_PLACE ? deliver_in_place(shipper)
                                                        : deliver_batches(shipper);
}

enum effect landing_deliver(struct rig *rig, enum side side, struct error *err)
{
    enum effect effect = EFFECT_DONE;
    for (size_t i = 0; effect == EFFECT_DONE && i < rig->project->sources.count; i++) {
        const struct source_spec *spec = &rig->project->sources.items[i];
        if (!spec->folder)
            continue;
        struct shipper shipper = {
            rig, side, spec, landed_source(rig, i), {&rig->model->sources[i].table}, .err = err};
        effect = deliver(&shipper);
        arena_free(&shipper.arena);
    }
    return effect;
}
