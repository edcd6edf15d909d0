#include "verifier/test/campaign/identity.h"

#include "common/base/digest.h"
#include "common/os/file.h"
#include "verifier/project/fingerprint.h"

#include <inttypes.h>

static void add_node(struct buffer *out, const struct node *node)
{
    if (node->kind == NODE_TEXT) {
        buffer_printf(out, "%d %zu %s", node_is_null(node), strlen(node->text), node->text);
        return;
    }
    buffer_add_char(out, '(');
    LIST_EACH (entry, node) {
        if (entry->key)
            add_node(out, entry->key);
        add_node(out, entry->value);
    }
    buffer_add_char(out, ')');
}

const char *identity_of_scenario(struct arena *arena, const struct node *root)
{
    struct buffer text = {0};
    LIST_EACH (entry, root) {
        if (text_same(entry->key->text, "name"))
            continue;
        add_node(&text, entry->key);
        add_node(&text, entry->value);
    }
    return digest_take(arena, &text);
}

const char *identity_with_seed(struct arena *arena, const char *scenario, const struct test_result *result)
{
    const struct project *project = result->project;
    struct buffer text = {0};
    buffer_printf(&text, "%s %" PRIu64, scenario, result->seed);
    LIST_EACH (source, &project->sources) {
        uint64_t contents = 0;
        if (source->seed)
            fingerprint_file(path_join(arena, project->folder, source->seed), &contents);
        buffer_printf(&text, " %" PRIx64 " %d", contents, source->relative_dates);
    }
    return digest_take(arena, &text);
}

const char *identity_of_plan(struct arena *arena, const struct test_options *options,
                             const struct test_result *result)
{
    const char *plan =
        arena_printf(arena, "%" PRId64 " %d %zu", result->first_day, result->quick, options->histories);
    return identity_with_seed(arena, plan, result);
}
