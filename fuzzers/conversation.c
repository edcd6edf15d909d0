/* A program's session with PostgreSQL, as the relay follows it: only whole messages go on, and a cut comes at
 * the commit that was asked for, or is owned up to.
 *
 * The first line is the commit to cut at. Each other is a message, with | for a NUL: >TYPE BODY from the
 * program or <TYPE BODY from the server, or bytes as they are after } or {. */
#include "connectors/postgres/conversation.h"
#include "fuzzers/fuzzer.h"

#define HEADER_SIZE 5

static void add_bytes(struct buffer *out, const char *text)
{
    for (; *text; text++)
        buffer_add_char(out, (char)(*text == '|' ? '\0' : *text));
}

static void add_message(struct buffer *out, const char *line)
{
    size_t length = strlen(line + 1) + 4;
    buffer_add_char(out, *line);
    for (int shift = 24; shift >= 0; shift -= 8)
        buffer_add_char(out, (char)(length >> shift));
    add_bytes(out, line + 1);
}

static void receive(struct conversation *conversation, const char *line)
{
    struct buffer *from =
        *line == '>' || *line == '}' ? &conversation->from_client : &conversation->from_server;
    if (*line == '}' || *line == '{')
        add_bytes(from, line + 1);
    else if (*line && line[1])
        add_message(from, line + 1);
}

/* Empties the buffer. */
static void take_whole_messages(struct buffer *sent)
{
    size_t at = 0;
    while (at + HEADER_SIZE <= sent->size)
        at += 1 + (size_t)bytes_big_endian(sent->data + at + 1);
    REQUIRE(at == sent->size);
    sent->size = 0;
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    static const char *const databases[SLOT_COUNT] = {[SLOT_WORK] = "work"};
    static const char startup[] = "\0\0\0\x08\0\x03\0\0";
    /* A CALL makes it look for procedures, and no server is in this folder. */
    const char *url = arena_printf(arena, "postgresql:///work?host=%s", fuzz_folder(arena));
    struct strings lines = fuzz_split(arena, data, '\n');
    struct sandbox_command command = {.cut_after_commit = (size_t)(*data & 3)};
    struct sandbox_outcome outcome = {0};
    struct command_run run = {&command, &outcome, pool_new(url, databases), SLOT_WORK};
    struct conversation conversation = {0};
    (void)size;
    buffer_add(&conversation.from_client, startup, sizeof startup - 1);
    conversation_advance(&conversation, &run);
    conversation.to_server.size = 0;
    for (size_t i = 1; i < lines.count; i++) {
        receive(&conversation, lines.items[i]);
        conversation_advance(&conversation, &run);
        take_whole_messages(&conversation.to_server);
        take_whole_messages(&conversation.to_client);
    }
    bool is_due = command.cut_after_commit && outcome.commits >= command.cut_after_commit;
    REQUIRE(outcome.hidden_commits || outcome.cut == is_due);
    REQUIRE(outcome.hidden_commits || !is_due || outcome.commits == command.cut_after_commit);
    conversation_free(&conversation);
    pool_free(run.pool);
}
