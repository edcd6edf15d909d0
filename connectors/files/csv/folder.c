#include "connectors/files/csv/folder.h"

#include "common/base/memory.h"
#include "connectors/files/csv/survey.h"
#include "connectors/files/joined.h"

#define SAMPLE_SIZE (2 * MIB)

struct folder_reader {
    struct part_reader base;
    struct csv_options options;
};

static int open_part(struct part_reader *base, size_t group, struct cursor **out, struct error *err)
{
    return csv_open(base->listing->items[group].path, &((struct folder_reader *)base)->options, out, err);
}

/* Spellings are worked out for the folder as they are for one file, so no part is read in a way of its own.
 */
static int sample(struct cursor *cursor, struct error *err)
{
    struct survey *survey = survey_new(cursor);
    struct record_block block = {0};
    enum cursor_step step = CURSOR_ROW;
    while (cursor->bytes_read < SAMPLE_SIZE && (step = cursor_next_block(cursor, &block, err)) == CURSOR_ROW)
        survey_add(survey, &block);
    survey_conclude(survey, step == CURSOR_END ? SURVEYED_IN_FULL : SURVEYED_IN_PART);
    survey_free(survey);
    record_block_free(&block);
    joined_rewind(cursor);
    return step == CURSOR_ERROR ? -1 : 0;
}

int csv_open_folder(const struct listing *listing, const struct csv_options *options, struct cursor **out,
                    struct error *err)
{
    struct folder_reader *reader = memory_zeroed(1, sizeof *reader);
    struct arena *arena = &reader->base.arena;
    *reader = (struct folder_reader){{listing, .open = open_part}, *options};
    reader->options.sample_size = RECORD_BLOCK_SIZE;
    for (size_t i = 0; i < listing->count; i++) {
        struct indexes alone = {arena_copy(arena, &i, sizeof i), 1, 1};
        LIST_ADD(arena, &reader->base.groups, alone);
    }
    if (joined_open(&reader->base, out, err) != 0)
        return -1;
    if (sample(*out, err) == 0)
        return 0;
    cursor_close(*out);
    *out = NULL;
    return -1;
}
