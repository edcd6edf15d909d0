/* Starting and stopping DuckDB's engine. */
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/workers.h"
#include "connectors/duckdb/internal.h"

#include <stdlib.h>
#include <unistd.h>

struct setting {
    const char *name, *value;
};

/* Locks on a file belong to the process, so closing a second instance on it would drop the first one's. */
static struct instance *live_instances;
static pthread_mutex_t instances_lock = PTHREAD_MUTEX_INITIALIZER;

static int cannot_open(const char *words, struct error *err)
{
    const char *hint = "Check that it is a DuckDB database, and no newer than the library.";
    if (words && strstr(words, "lock"))
        hint = "DuckDB lets nobody read a file that is open for writing. Run this once that has ended.";
    error_set_engine(err, hint, "DuckDB", "%s", words ? words : "it cannot start");
    return -1;
}

/* The settings end with one that has no name. */
static int start(struct instance *instance, const struct setting *settings, struct error *err)
{
    /* Nothing is fetched from the network, and files are not kept in memory once they have been read. */
    static const struct setting always[] = {{"autoinstall_known_extensions", "false"},
                                            {"autoload_known_extensions", "false"},
                                            {"enable_external_file_cache", "false"}};
    struct duck_config *config = NULL;
    char *words = NULL;
    int status = duck.create_config(&config);
    for (size_t i = 0; status == 0 && i < COUNT_OF(always); i++)
        status = duck.set_config(config, always[i].name, always[i].value);
    for (; status == 0 && settings->name; settings++)
        status = duck.set_config(config, settings->name, settings->value);
    if (status == 0)
        status = duck.open_ext(instance->path, &instance->handle, config, &words);
    if (status != 0)
        status = cannot_open(words, err);
    duck.free(words);
    duck.destroy_config(&config);
    return status;
}

static struct instance *instance_new(const char *path)
{
    struct instance *instance = memory_zeroed(1, sizeof *instance);
    instance->path = arena_text(&instance->arena, path);
    instance->users = 1;
    return instance;
}

static void instance_free(struct instance *instance)
{
    duck.close(&instance->handle);
    private_folder_remove(&instance->spill_folder);
    arena_free(&instance->arena);
    free(instance);
}

static int keep_if_started(struct instance *instance, int status, struct instance **out)
{
    *out = status == 0 ? instance : NULL;
    if (status != 0)
        instance_free(instance);
    return status;
}

/* Left to itself, it would spill beside the user's file. */
static int start_live(const char *path, struct instance **out, struct error *err)
{
    struct instance *instance = instance_new(path);
    struct arena *arena = &instance->arena;
    int status = private_folder_make_in(&instance->spill_folder, arena,
                                        path_absolute(arena, folder_temporary()), geteuid(), err);
    if (status == 0)
        status = start(
            instance,
            (struct setting[]){{"temp_directory", path_join(arena, instance->spill_folder.path, "spill")},
                               {"access_mode", path ? "READ_ONLY" : "AUTOMATIC"},
                               {0}},
            err);
    return keep_if_started(instance, status, out);
}

int instance_open_live(const char *path, struct instance **out, struct error *err)
{
    if (duck_load(err) != 0)
        return -1;
    pthread_mutex_lock(&instances_lock);
    *out = path ? live_instances : NULL;
    while (*out && !text_same((*out)->path, path))
        *out = (*out)->next;
    int status = 0;
    if (*out) {
        (*out)->users++;
    } else if ((status = start_live(path, out, err)) == 0) {
        (*out)->next = live_instances;
        live_instances = *out;
    }
    pthread_mutex_unlock(&instances_lock);
    return status;
}

int instance_open_in(const char *folder, struct instance **out, struct error *err)
{
    if (duck_load(err) != 0)
        return -1;
    struct instance *instance = instance_new(NULL);
    const struct setting settings[] = {{"threads", "1"},
                                       {"temp_directory", path_join(&instance->arena, folder, "spill")},
                                       {"allow_persistent_secrets", "false"},
                                       {0}};
    return keep_if_started(instance, start(instance, settings, err), out);
}

/* A test reads files thousands of times, and starting takes longer than that. A forked worker starts its
 * own, and leaves its parent's alone. */
int instance_open_for_files(struct instance **out, struct error *err)
{
    static struct instance *kept;
    static pid_t owner;
    if (duck_load(err) != 0)
        return -1;
    int status = 0;
    pthread_mutex_lock(&instances_lock);
    if (!kept || owner != getpid()) {
        struct instance *instance = instance_new(NULL);
        /* Each side's reader works too, and hashing takes as long as decoding. */
        const char *threads = arena_printf(&instance->arena, "%zu", MAX_OF(workers_available() / 2, 1));
        instance->next = kept;
        owner = getpid();
        status = start(instance, (struct setting[]){{"threads", threads}, {"temp_directory", ""}, {0}}, err);
        keep_if_started(instance, status, &kept);
    }
    if ((*out = kept))
        kept->users++;
    pthread_mutex_unlock(&instances_lock);
    return status;
}

struct instance *instance_hold(struct instance *instance)
{
    pthread_mutex_lock(&instances_lock);
    instance->users++;
    pthread_mutex_unlock(&instances_lock);
    return instance;
}

void instance_release(struct instance *instance)
{
    if (!instance)
        return;
    pthread_mutex_lock(&instances_lock);
    if (--instance->users == 0) {
        struct instance **link = &live_instances;
        while (*link && *link != instance)
            link = &(*link)->next;
        if (*link)
            *link = instance->next;
        instance_free(instance);
    }
    pthread_mutex_unlock(&instances_lock);
}
