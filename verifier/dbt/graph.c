#include "verifier/dbt/graph.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "common/os/private_folder.h"
#include "common/os/process.h"
#include "connectors/scratch_name.h"
#include "verifier/dbt/files.h"
#include "verifier/dbt/run.h"

#include <unistd.h>

#define LONGEST_PARSE (30 * MINUTE)
#define LARGEST_LISTING (64 * MIB)
#define ID_FIELD "{\"unique_id\": \""

bool dbt_nodes_hold(const struct dbt_nodes *nodes, const struct dbt_node *node)
{
    LIST_EACH (each, nodes)
        if (*each == node)
            return true;
    return false;
}

static void add_parents_first(const struct dbt_manifest *manifest, const struct strings *ids,
                              struct map *seen, struct arena *arena, struct dbt_nodes *out)
{
    LIST_EACH (id, ids) {
        const struct dbt_node *node = dbt_find_node(manifest, *id);
        if (!node || map_find(seen, *id, strlen(*id)))
            continue;
        map_enter(arena, seen, *id, strlen(*id), 1);
        add_parents_first(manifest, &node->parents, seen, arena, out);
        LIST_ADD(arena, out, node);
    }
}

struct dbt_nodes dbt_ancestors(const struct dbt_graph *graph, const struct dbt_node *node,
                               struct arena *arena)
{
    struct dbt_nodes ancestors = {0};
    add_parents_first(&graph->manifest, &node->parents, &(struct map){0}, arena, &ancestors);
    return ancestors;
}

bool dbt_is_built_in(const struct dbt_manifest *manifest, const struct dbt_macro *macro)
{
    return text_same(macro->package, "dbt") ||
           (text_starts(macro->package, "dbt_") &&
            text_same(macro->package + strlen("dbt_"), manifest->adapter));
}

static bool calls(const char *code, const char *name)
{
    for (const char *at = code; *name && (at = strstr(at, name)); at++) {
        const char *after = at + strlen(name);
        bool starts_word = at == code || !(is_letter(at[-1]) || is_digit(at[-1]) || at[-1] == '_');
        if (starts_word && after[strspn(after, " \t\r\n")] == '(')
            return true;
    }
    return false;
}

/* For a node, the manifest lists only the macros that ran while dbt parsed it. That leaves out those under
 * `if execute`, `if is_incremental()` or `if model.batch`. */
static void add_macros_named_in(const struct dbt_manifest *manifest, const struct dbt_node *node,
                                struct arena *arena, struct strings *ids)
{
    LIST_EACH (entry, &manifest->macros) {
        const struct dbt_macro *macro = entry->value;
        if (dbt_is_built_in(manifest, macro) || !calls(node->raw_code, macro->name))
            continue;
        bool needs_no_package =
            text_same(macro->package, manifest->project) || text_same(macro->package, node->package);
        if (needs_no_package ||
            calls(node->raw_code, arena_printf(arena, "%s.%s", macro->package, macro->name)))
            strings_add_once(arena, ids, arena_copy(arena, entry->key, entry->size));
    }
}

struct strings dbt_code_behind(const struct dbt_graph *graph, const struct dbt_node *node,
                               struct arena *arena)
{
    struct strings ids = {0}, code = {0};
    LIST_ADD(arena, &code, node->raw_code);
    strings_add_copies(arena, &ids, &node->macros);
    add_macros_named_in(&graph->manifest, node, arena, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        const struct dbt_macro *macro = map_find(&graph->manifest.macros, ids.items[i], strlen(ids.items[i]));
        if (!macro || dbt_is_built_in(&graph->manifest, macro))
            continue;
        LIST_ADD(arena, &code, macro->code);
        strings_add_copies(arena, &ids, &macro->macros);
    }
    return code;
}

/* dbt may print warnings among its lines of JSON. */
static struct strings listed_ids(const char *listing, struct arena *arena)
{
    struct strings ids = {0};
    for (const char *at = listing; (at = strstr(at, ID_FIELD));) {
        at += strlen(ID_FIELD);
        LIST_ADD(arena, &ids, arena_copy(arena, at, strcspn(at, "\"")));
    }
    return ids;
}

static int read_graph(const char *manifest, const char *listing, struct arena *arena, struct dbt_graph *out,
                      struct error *err)
{
    struct strings ids = listed_ids(listing, arena);
    *out = (struct dbt_graph){0};
    if (dbt_manifest_load(manifest, arena, &out->manifest, err) != 0)
        return -1;
    LIST_EACH (id, &ids)
        if (!dbt_find_node(&out->manifest, *id))
            return FAIL(err, "Give it a name of plain letters.", "dbt selects %s, which its manifest lacks",
                        *id);
    add_parents_first(&out->manifest, &ids, &(struct map){0}, arena, &out->needed);
    LIST_EACH (node, &out->needed)
        if (strings_find(&ids, (*node)->id) != NOT_FOUND)
            LIST_ADD(arena, &out->selected, *node);
    return 0;
}

/* Listing connects to nothing, but the profile must have its variables. */
static struct process_spec lister(const struct dbt_home *home, const char *listing_path, struct arena *arena)
{
    static const char *const nowhere[] = {"PGHOST=/nonexistent", "PGPORT=5432", "PGUSER=lockstep",
                                          "PGDATABASE=sandbox", ("LOCKSTEP_SCHEMA=" SCRATCH_NAME)};
    const char *const start[] = {"/bin/sh",
                                 "-c",
                                 "exec \"$@\" >\"$0\"",
                                 listing_path,
                                 home->program,
                                 "ls",
                                 "--quiet",
                                 "--write-json",
                                 "--output=json",
                                 "--output-keys=unique_id",
                                 "--select",
                                 home->spec->select};
    struct strings arguments = {0}, settings = dbt_settings(home, (struct column_setting){0}, arena);
    struct process_spec process = {.folder = home->project_folder};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        LIST_ADD(arena, &arguments, start[i]);
    dbt_add_built_kinds(arena, &arguments);
    LIST_EACH (word, &settings)
        LIST_ADD(arena, &arguments, *word);
    LIST_ADD(arena, &arguments, NULL);
    process.arguments = arguments.items;
    dbt_add_variables(arena, &process.environment);
    for (size_t i = 0; i < COUNT_OF(nowhere); i++)
        LIST_ADD(arena, &process.environment, nowhere[i]);
    LIST_ADD(arena, &process.environment,
             arena_printf(arena, "LOCKSTEP_DB=%s/sandbox.duckdb", home->own_folder));
    return process;
}

static int list_selection(const struct dbt_home *home, struct arena *arena, const char **listing,
                          struct error *err)
{
    const char *path = path_join(arena, home->own_folder, "listing");
    struct process_spec process = lister(home, path, arena);
    struct process_result ran;
    if (process_run(&process, LONGEST_PARSE, arena, &ran, err) != 0 ||
        file_read_text(arena, path, LARGEST_LISTING, listing, err) != 0)
        return -1;
    if (ran.status == 0 && !ran.timed_out && strstr(*listing, ID_FIELD))
        return 0;
    if (ran.status == 0 && !ran.timed_out)
        return FAIL(err, "Check it with `dbt ls --select`.", "dbt finds no model, seed or snapshot in \"%s\"",
                    home->spec->select);
    error_set(err, "Mend what it says. It needs the sandbox's adapter, and the packages from `dbt deps`.",
              "dbt cannot parse the project");
    error_detail(err, "%s%s", *listing, ran.output);
    return -1;
}

/* The last answer: a trimmed manifest, and a listing that starts with the digest of the files behind it. */
struct cache {
    const char *manifest, *listing, *digest;
};

static struct cache cache_of(const struct dbt_question *question, struct arena *arena)
{
    const struct dbt_spec *dbt = question->spec;
    struct buffer asked = {0};
    buffer_printf(&asked, "%s\n%s\n%s\n%s\n", dbt->project_dir, dbt->select, dbt->schema,
                  dbt->target ? dbt->target : "");
    LIST_EACH (variable, &dbt->vars)
        buffer_printf(&asked, "%s=%s\n", variable->column, variable->value);
    const char *stem = path_join(arena, question->cache, digest_take(arena, &asked));
    return (struct cache){arena_printf(arena, "%s.json", stem), arena_printf(arena, "%s.txt", stem),
                          dbt_digest_project(dbt, question->project_folder, arena)};
}

/* Only if it was made from files with that digest; "" takes any. */
static bool read_cache(const struct cache *cache, const char *digest, struct arena *arena,
                       struct dbt_graph *out)
{
    const char *listing;
    struct error ignored;
    return file_read_text(arena, cache->listing, LARGEST_LISTING, &listing, &ignored) == 0 &&
           text_starts(listing, digest) && read_graph(cache->manifest, listing, arena, out, &ignored) == 0;
}

/* It only saves time, so a folder that cannot be written is no error. */
static void write_cache(const struct cache *cache, const char *manifest, const char *listing,
                        const struct dbt_graph *graph, struct arena *arena)
{
    const char *text = arena_printf(arena, "%s\n%s", cache->digest, listing);
    struct strings ids = {0};
    struct error ignored;
    LIST_EACH (node, &graph->needed)
        LIST_ADD(arena, &ids, (*node)->id);
    if (folder_make(path_folder(arena, cache->listing), &ignored) == 0 &&
        dbt_manifest_trim(manifest, &ids, cache->manifest, &ignored) == 0)
        file_write(cache->listing, text, strlen(text), &ignored);
}

int dbt_graph_load(const struct dbt_question *question, struct arena *arena, struct dbt_graph *out,
                   struct error *err)
{
    struct cache cache = question->cache ? cache_of(question, arena) : (struct cache){0};
    struct private_folder folder = {0};
    if (question->cache && question->trusts_cache && read_cache(&cache, cache.digest, arena, out))
        return 0;
    if (private_folder_make(&folder, arena, geteuid(), err) != 0)
        return -1;
    struct dbt_home home = {question->spec, question->project_folder, folder.path};
    const char *manifest = path_join(arena, folder.path, "target/manifest.json"), *listing;
    int status = dbt_prepare(&home, question->sandbox, arena, err);
    if (status == 0)
        status = list_selection(&home, arena, &listing, err);
    if (status == 0)
        status = read_graph(manifest, listing, arena, out, err);
    if (status == 0 && question->cache)
        write_cache(&cache, manifest, listing, out, arena);
    private_folder_remove(&folder);
    /* The last answer still names the files, and an edit to one of those is still noticed. */
    bool may_be_old = status != 0 && question->cache && question->trusts_cache && !interrupt_pending();
    return may_be_old && read_cache(&cache, "", arena, out) ? 0 : status;
}
