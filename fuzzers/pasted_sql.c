/* Jinja and other engines' SQL, as lint reads them: every line stays where it was. */
#include "fuzzers/fuzzer.h"
#include "verifier/dbt/jinja.h"
#include "verifier/lint/lint.h"
#include "verifier/sql/accesses.h"
#include "verifier/sql/paste.h"
#include "verifier/sql/routines.h"
#include "verifier/sql/warehouse.h"

static size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct lint_request request = {0};
    struct lint_result result;
    struct error err = {0};
    REQUIRE(count_lines(paste_respell(arena, data, size % 2 ? PASTED_SCHEMA : PASTED_JOB)) ==
            count_lines(data));
    struct routine routine = {"", "f", .language = size % 4 ? LANGUAGE_PLPGSQL : LANGUAGE_SQL,
                              .body.text = data};
    REQUIRE(count_lines(routine_as_script(arena, &routine, 1)) == count_lines(data));
    sql_find_accesses(arena, &pasted_sql, data, &(struct sql_accesses){0});
    REQUIRE(count_lines(warehouse_respell(arena, data, size % 2 ? LEXIS_BACKSLASHES : LEXIS_STANDARD)) ==
            count_lines(data));
    struct jinja_library library = {0};
    jinja_learn_macros(arena, jinja_parse(arena, data), size % 2 ? "package" : NULL, &library.macros);
    struct jinja_result rendered =
        jinja_render(arena, &(struct jinja_request){jinja_parse(arena, data), DBT_INCREMENTAL, &library});
    REQUIRE(rendered.lines.count == count_lines(rendered.sql) + 1);
    LIST_ADD(arena, &request.files, fuzz_file(arena, data, size));
    REQUIRE(lint_run(&request, arena, &result, &err) == 0 || *err.message);
}
