#include "connectors/duckdb/api.h"

#include "common/base/memory.h"
#include "common/os/file.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define LIBRARY "libduckdb.so"
#define HOW_TO_INSTALL                                                                                       \
    "Install it with `lockstep-install-duckdb` (in a checkout: packaging/lockstep-install-duckdb), or set "  \
    "LOCKSTEP_LIBDUCKDB to the path of your own " LIBRARY "."

struct duck_api duck;

static bool is_loaded;
static struct error failure;

/* The one that the user names, or the first that is installed; or else the bare name, for the loader's own
 * search. */
static const char *find_library(struct arena *arena)
{
    const char *chosen = getenv("LOCKSTEP_LIBDUCKDB"), *home = getenv("HOME");
    const char *program = link_text(arena, "/proc/self/exe");
    if (chosen && *chosen)
        return chosen;
    struct strings folders = {0};
    if (program) {
        LIST_ADD(arena, &folders, path_folder(arena, program));
        LIST_ADD(arena, &folders, path_join(arena, path_folder(arena, program), "../lib/lockstep"));
    }
    if (home)
        LIST_ADD(arena, &folders, path_join(arena, home, ".local/lib/lockstep"));
    LIST_ADD(arena, &folders, "/usr/local/lib/lockstep");
    LIST_EACH (folder, &folders)
        if (file_exists(path_join(arena, *folder, LIBRARY)))
            return path_join(arena, *folder, LIBRARY);
    return LIBRARY;
}

static int bind_functions(void *library, const char *path)
{
#define DUCK_ENTRY(gives, name, ...) {"duckdb_" #name, offsetof(struct duck_api, name)},
    static const struct {
        const char *name;
        size_t offset;
    } entries[] = {DUCK_FUNCTIONS(DUCK_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        void *function = dlsym(library, entries[i].name);
        if (!function)
            return FAIL(&failure, HOW_TO_INSTALL, "%s is not DuckDB 1.5 or later: it lacks %s", path,
                        entries[i].name);
        memcpy((char *)&duck + entries[i].offset, &function, sizeof function);
    }
    return 0;
}

static void give_up_on_duckdb(void)
{
    abandon_program("DuckDB failed in a way that it cannot report",
                    "It may have run out of memory. Run it again, where there is more.");
}

/* Some of its C functions let a C++ exception through, which would abort with temporary files left behind. */
static void catch_stray_exceptions(void *library)
{
    void (*set_terminate)(void (*)(void));
    void *function = dlsym(library, "_ZSt13set_terminatePFvvE");
    memcpy((void *)&set_terminate, (void *)&function, sizeof function);
    if (function)
        set_terminate(give_up_on_duckdb);
}

static void load(void)
{
    struct arena arena = {0};
    const char *path = find_library(&arena);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library) {
        is_loaded = bind_functions(library, path) == 0;
        catch_stray_exceptions(library);
    } else {
        error_set(&failure, HOW_TO_INSTALL, "this needs DuckDB's library, which cannot be loaded");
        error_detail(&failure, "%s", dlerror());
    }
    arena_free(&arena);
}

int duck_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (is_loaded)
        return 0;
    *err = failure;
    return -1;
}
