#include "verifier/init/init.h"

#include "common/os/file.h"
#include "verifier/init/dbt_project.h"
#include "verifier/init/plan.h"

const char *plan_path(const struct plan *plan, const char *name)
{
    return path_join(plan->arena, path_folder(plan->arena, plan->options->path), name);
}

const char *plan_free_name(const struct plan *plan, const char *name)
{
    return file_exists(plan_path(plan, name)) ? arena_printf(plan->arena, "lockstep-%s", name) : name;
}

void plan_file(struct plan *plan, const char *name, const char *text)
{
    LIST_ADD(plan->arena, &plan->files, (struct planned_file){plan_path(plan, name), text});
}

const char *plan_comment_text(const struct plan *plan, const char *text)
{
    struct buffer out = {0};
    for (size_t at = 0, size = strlen(text); at < size;) {
        uint32_t point = 0;
        size_t length = utf8_decode(text + at, size - at, &point);
        if (!length || point < ' ' || (point >= 0x7f && point < 0xa0) || point == 0x2028 || point == 0x2029 ||
            (point >= 0xfeff && point <= 0xffff))
            buffer_add_char(&out, '?');
        else
            buffer_add(&out, text + at, length);
        at += MAX_OF(length, 1);
    }
    return arena_take(plan->arena, &out);
}

static int refuse_existing(const char *path, struct error *err)
{
    return file_exists(path) ? FAIL(err, "Move it away, or name a project file in another folder with -f.",
                                    "%s exists already, so nothing was written", path)
                             : 0;
}

static int write_files(const struct plan *plan, struct init_result *out, struct error *err)
{
    LIST_EACH (file, &plan->files)
        if (refuse_existing(file->path, err) != 0)
            return -1;
    if (folder_make(path_folder(plan->arena, plan->options->path), err) != 0)
        return -1;
    LIST_EACH (file, &plan->files) {
        if (file_write(file->path, file->text, strlen(file->text), err) != 0)
            return -1;
        LIST_ADD(plan->arena, &out->files, file->path);
    }
    return 0;
}

static void add_tables(struct arena *arena, const struct live_tables *tables, const char *part,
                       const char *detail, struct init_result *out)
{
    LIST_EACH (table, tables)
        LIST_ADD(arena, &out->tables, (struct init_table){(*table)->name, part, detail});
}

static void sum_up(const struct plan *plan, struct init_result *out)
{
    struct arena *arena = plan->arena;
    LIST_EACH (source, &plan->sources) {
        const char *detail =
            arena_printf(arena, "%s, since %s", delivery_names[source->guess.delivery], source->guess.why);
        LIST_ADD(arena, &out->sources, source->table->name);
        LIST_ADD(arena, &out->tables, (struct init_table){source->table->name, "source", detail});
    }
    LIST_EACH (result, &plan->results) {
        const char *detail = result->copy && result->copy != result->table
                                 ? arena_printf(arena, "compared with %s", result->copy->name)
                                 : "";
        LIST_ADD(arena, &out->results, result->table->name);
        LIST_ADD(arena, &out->tables, (struct init_table){result->table->name, "result", detail});
    }
    add_tables(arena, &plan->positions, "position", "starts from the beginning", out);
    add_tables(arena, &plan->lookups, "lookup", "its rows are copied", out);
    add_tables(arena, &plan->bookkeeping, "bookkeeping", "starts empty, and is not compared", out);
    add_tables(arena, &plan->uncompared, "not compared", "no rebuild of it was found", out);
    for (enum side side = 0; side < SIDES; side++)
        LIST_EACH (code, &plan->jobs[side].footprint.code)
            if ((*code)->kind == CODE_ROUTINE)
                strings_add_once(arena, &out->routines, (*code)->label);
    out->to_fill = plan->to_fill;
    out->notes = plan->inventory.notes;
}

static int make_plan(struct plan *plan, struct error *err)
{
    if (inventory_load(&plan->inventory) != 0 || plan_jobs(plan, err) != 0 || plan_results(plan, err) != 0 ||
        plan_sources(plan) != 0)
        return -1;
    plan_references(plan);
    plan_result_keys(plan);
    const char *schema_file = plan_has_job(plan) ? plan_free_name(plan, "schema.sql") : "schema.sql";
    if (plan_schema_file(plan, schema_file, err) != 0 || plan_project_file(plan, schema_file, err) != 0)
        return -1;
    return plan->inventory.is_lost ? -1 : 0;
}

int project_init(const struct init_options *options, struct arena *arena, struct init_result *out,
                 struct error *err)
{
    static const struct dialect standard_sql = {.name_quote = '"'};
    struct plan plan = {options, arena, .inventory = {.arena = arena, .err = err}};
    *out = (struct init_result){0};
    if (refuse_existing(options->path, err) != 0 ||
        (options->url && connection_open(options->url, ".", &plan.inventory.connection, err) != 0))
        return -1;
    plan.inventory.dialect = options->url ? plan.inventory.connection->dialect : &standard_sql;
    int status = options->is_dbt ? plan_dbt_project(&plan, out, err) : make_plan(&plan, err);
    connection_close(plan.inventory.connection);
    if (status != 0)
        return -1;
    sum_up(&plan, out);
    return write_files(&plan, out, err);
}
