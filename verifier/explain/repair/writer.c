#include "verifier/explain/repair/writer.h"

static bool is_chosen(const struct repair *repair, const struct repair_column *column, enum choice choice)
{
    switch (choice) {
    case KEY:
        return column->in_key;
    case IDENTIFYING:
        return column_identifies(repair, column);
    case STEADY:
        return column_is_steady(repair, column);
    case CHECKED_AFTER:
        return column->compared != NOT_FOUND && !column->declared->generated;
    case WRITABLE:
        return !column->declared->generated;
    case SUPPLIED:
        return column->supplied && !column->declared->generated;
    default:
        return true;
    }
}

static struct strings chosen(const struct writer *writer, enum choice choice)
{
    struct strings names = {0};
    LIST_EACH (column, &writer->repair->columns)
        if (is_chosen(writer->repair, column, choice))
            LIST_ADD(writer->arena, &names, column->declared->name);
    return names;
}

const char *writer_listed(const struct writer *writer, const char *prefix, enum choice choice)
{
    struct strings names = chosen(writer, choice);
    return repair_quote_names(writer->repair, prefix, &names);
}

const char *writer_exact_text_of(const struct writer *writer, const struct strings *names)
{
    const struct script_dialect *script = writer->script;
    struct strings parts = {0};
    LIST_EACH (name, names)
        LIST_ADD(writer->arena, &parts,
                 text_fill(writer->arena, script->exact_text,
                           sql_quote_name(writer->arena, writer->repair->dialect, *name)));
    if (!parts.count)
        return "''";
    return arena_printf(writer->arena, "%s%s%s", script->joining[0],
                        strings_join(writer->arena, &parts, script->joining[1]), script->joining[2]);
}

const char *writer_exact_text(const struct writer *writer, enum choice choice)
{
    struct strings names = chosen(writer, choice);
    return writer_exact_text_of(writer, &names);
}

void writer_add_section(struct writer *writer, const char *comment)
{
    buffer_printf(&writer->out, "\n-- %s\n", comment);
}

const char *writer_by_index(const struct writer *writer)
{
    if (!writer->first)
        return "";
    return arena_printf(writer->arena, "%s IN (SELECT lockstep_key FROM %s)\n    AND ", writer->first->name,
                        writer->temporaries[FIRSTS]);
}

/* Under a limit the engine works the texts out once, and can index them. */
const char *writer_is_listed(const struct writer *writer, const char *text, const char *step)
{
    return arena_printf(writer->arena,
                        "%s IN (SELECT lockstep_key FROM\n    (SELECT %s AS lockstep_key FROM %s WHERE "
                        "lockstep_step = '%s' LIMIT %zu) listed)",
                        text, text, writer->temporaries[BEFORE], step, writer->repair->rows.count);
}

const char *writer_checks_passed(const struct writer *writer)
{
    return arena_printf(writer->arena, "(SELECT count(*) FROM %s) = %zu", writer->temporaries[GUARD],
                        writer->checks);
}
