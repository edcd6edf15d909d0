/* Writing out the definitions of some tables and routines, from the catalog. pg_dump is no help here: it may
 * be absent or of another version, and asked for a table it leaves out the table's types and functions.
 *
 * An object is a letter for its catalog and its oid: r relation, f routine, t type, c collation, e extension,
 * n schema. */
#include "common/base/map.h"
#include "connectors/postgres/internal.h"

#define DEEPEST_NEED 1000

/* What each name stands for. Whatever an extension brings stands for the extension, by needs_sql. */
static const char named_sql[] =
    "WITH names(name) AS (SELECT unnest(ARRAY[@]::text[])), "
    "words(word) AS (SELECT replace(substr(name, 2, length(name) - 2), '\"\"', '\"') "
    "FROM names WHERE name LIKE '\"%\"') "
    "SELECT object FROM ("
    "SELECT 'r', c.oid FROM names JOIN pg_class c ON c.oid = "
    "CASE WHEN name NOT LIKE '%)' THEN to_regclass(name) END "
    "UNION SELECT 'f', p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE p.oid >= 16384 "
    "AND ("
    "  format('%I.%I(%s)', nspname, proname, oidvectortypes(proargtypes)) IN (TABLE names) OR proname IN "
    "(TABLE words)"
    "  AND p.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')) "
    "UNION SELECT 'r', oid FROM pg_class WHERE relkind = 'S' AND relname IN (TABLE words) "
    "UNION SELECT 't', t.oid FROM pg_type t LEFT JOIN pg_class c ON c.oid = typrelid "
    "  WHERE coalesce(relkind, 'c') = 'c' AND typname IN (TABLE words) "
    "UNION SELECT 'c', oid FROM pg_collation WHERE collname IN (TABLE words) "
    "UNION SELECT 'n', oid FROM pg_namespace WHERE nspname IN (TABLE words)"
    ") found(letter, id), concat(letter, id) object WHERE id >= 16384 ORDER BY id";

/* Rows of an object, one that it needs, and whether that must come first. Parts count as what they are part
 * of. Foreign keys, indexes, triggers and rules are added once everything stands. */
static const char needs_sql[] =
    "WITH parts(class, id, object, is_late) AS ("
    "  SELECT tableoid, oid, CASE relkind WHEN 'c' THEN 't' || reltype ELSE 'r' || oid END, false "
    "FROM pg_class"
    "    WHERE relkind NOT IN ('i', 'I', 't')"
    "  UNION ALL SELECT 'pg_class'::regclass, indexrelid, 'r' || indrelid, true FROM pg_index"
    "  UNION ALL SELECT t.tableoid, t.oid, "
    "CASE WHEN relkind <> 'c' THEN 'r' || c.oid ELSE 't' || own.oid END, false"
    "    FROM pg_type t JOIN pg_type own ON own.oid = "
    "CASE WHEN t.typlen < 0 AND t.typelem <> 0 THEN t.typelem ELSE t.oid END"
    "    LEFT JOIN pg_class c ON c.oid = own.typrelid"
    "  UNION ALL SELECT tableoid, oid, 'f' || oid, false FROM pg_proc"
    "  UNION ALL SELECT tableoid, oid, 'c' || oid, false FROM pg_collation"
    "  UNION ALL SELECT tableoid, oid, 'e' || oid, false FROM pg_extension"
    "  UNION ALL SELECT tableoid, oid, 'n' || oid, false FROM pg_namespace"
    "  UNION ALL SELECT tableoid, oid, 'r' || adrelid, false FROM pg_attrdef"
    "  UNION ALL SELECT tableoid, oid, "
    "CASE conrelid WHEN 0 THEN 't' || contypid ELSE 'r' || conrelid END, contype = 'f'"
    "    FROM pg_constraint"
    "  UNION ALL SELECT tableoid, oid, 'r' || ev_class, ev_type <> '1' FROM pg_rewrite"
    "  UNION ALL SELECT tableoid, oid, 'r' || tgrelid, true FROM pg_trigger WHERE NOT tgisinternal),"
    "members AS (SELECT classid AS class, objid AS id, 'e' || refobjid AS extension "
    "FROM pg_depend WHERE deptype = 'e'),"
    "owners AS (SELECT class, id, coalesce(extension, object) AS object, is_late "
    "FROM parts LEFT JOIN members USING (class, id)"
    "  WHERE id >= 16384) "
    "SELECT one, other, is_first::int FROM ("
    "  SELECT one.object, other.object, NOT one.is_late, refobjid FROM pg_depend"
    "  JOIN owners one ON (one.class, one.id) = (classid, objid)"
    "  JOIN owners other ON (other.class, other.id) = (refclassid, refobjid)"
    "  WHERE one.object <> other.object AND deptype <> 'i' "
    "AND NOT (deptype = 'a' AND classid = 'pg_class'::regclass"
    "    AND objid IN (SELECT seqrelid FROM pg_sequence))"
    "  UNION SELECT object, extension, true, id FROM parts JOIN members USING (class, id)"
    "  UNION SELECT 'e' || oid, 'n' || extnamespace, true, extnamespace "
    "FROM pg_extension WHERE extnamespace >= 16384"
    "  UNION SELECT 'r' || inhparent, 'r' || inhrelid, false, inhrelid FROM pg_inherits"
    ") needs(one, other, is_first, id) ORDER BY id";

/* Names are printed as a new session would need them, whatever the live one's search path. */
#define CHOSEN                                                                                               \
    "WITH chosen AS (SELECT object, left(object, 1) AS letter, substr(object, 2)::oid AS id"                 \
    "  FROM set_config('search_path', 'public', true), unnest(ARRAY[@]::text[]) object),"                    \
    "own AS (SELECT * FROM chosen WHERE id NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')),"       \
    "relations AS (SELECT object, id, id::regclass::text AS name, c.* FROM own JOIN pg_class c ON letter = " \
    "'r' AND c.oid = id) "

/* " COLLATE name", or NULL where it is the one that the type has anyway. */
#define COLLATE_UNLESS_USUAL(collation, type)                                                                \
    "(SELECT ' COLLATE ' || CASE WHEN k.collnamespace <> 'pg_catalog'::regnamespace THEN "                   \
    "k.collnamespace::regnamespace || '.' ELSE '' END"                                                       \
    " || quote_ident(k.collname) FROM pg_collation k, pg_type usual WHERE k.oid = " collation                \
    " AND usual.oid = " type " AND k.oid <> usual.typcollation)"
#define COLLATE_OF_COLUMN COLLATE_UNLESS_USUAL("attcollation", "atttypid")
#define COLLATE_OF_DOMAIN COLLATE_UNLESS_USUAL("t.typcollation", "t.typbasetype")

/* Each gives objects and their definitions. */
static const char *const definitions_sql[] = {
    CHOSEN
    "SELECT object, format('CREATE SCHEMA IF NOT EXISTS %s', id::regnamespace) FROM own WHERE letter = 'n'",

    CHOSEN "SELECT object, format('CREATE EXTENSION IF NOT EXISTS %I%s', extname, ' SCHEMA ' ||"
           " nullif(extnamespace::regnamespace::text, 'public')) "
           "FROM own JOIN pg_extension e ON letter = 'e' AND e.oid = id",

    /* The column for an ICU locale has had three names. */
    CHOSEN
    "SELECT object, format('CREATE COLLATION %s.%I (%s%s%s)', collnamespace::regnamespace, collname, "
    "CASE collprovider"
    " WHEN 'c' THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)"
    " ELSE format('provider = %s, locale = %L', CASE collprovider WHEN 'i' THEN 'icu' ELSE 'builtin' END,"
    "   coalesce(facts->>'colllocale', facts->>'colliculocale', facts->>'collcollate')) END,"
    " ', rules = ' || quote_literal(facts->>'collicurules'),"
    " CASE facts->>'collisdeterministic' WHEN 'false' THEN ', deterministic = false' END)"
    " FROM own JOIN pg_collation c ON letter = 'c' AND c.oid = id, to_jsonb(c) facts",

    CHOSEN "SELECT object, CASE typtype WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', id::regtype,"
           "   (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) "
           "FROM pg_enum WHERE enumtypid = id))"
           " WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', id::regtype, "
           "(SELECT string_agg(format('%I %s%s', attname,"
           "   format_type(atttypid, atttypmod), " COLLATE_OF_COLUMN "), ', ' ORDER BY attnum)"
           "   FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped))"
           " WHEN 'r' THEN format('CREATE TYPE %s AS RANGE (subtype = %s)', id::regtype,"
           "   (SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = id))"
           " WHEN 'd' THEN format('CREATE DOMAIN %s AS %s%s%s%s%s', id::regtype, format_type(typbasetype, "
           "typtypmod)," COLLATE_OF_DOMAIN
           ", ' DEFAULT ' || typdefault, CASE WHEN typnotnull THEN ' NOT NULL' END,"
           "   (SELECT string_agg(' ' || pg_get_constraintdef(oid), '') "
           "FROM pg_constraint WHERE contypid = id AND contype = 'c'))"
           " END FROM own JOIN pg_type t ON letter = 't' AND t.oid = id",

    CHOSEN
    "SELECT object, format('CREATE SEQUENCE %s%s%s', name, ' INCREMENT ' || nullif(seqincrement, 1),"
    " CASE WHEN seqstart <> 1 THEN format(' MINVALUE %s START %s', seqmin, seqstart) END)"
    " FROM relations JOIN pg_sequence ON seqrelid = id"
    " WHERE id NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'i')",

    CHOSEN
    "SELECT object, CASE prokind WHEN 'a' THEN "
    "(SELECT format('CREATE AGGREGATE %s (%s) (sfunc = %s, stype = %s%s%s)',"
    "   id::regproc, coalesce(nullif(pg_get_function_arguments(id), ''), '*'), "
    "aggtransfn, aggtranstype::regtype,"
    "   ', finalfunc = ' || nullif(aggfinalfn::oid, 0)::regproc, "
    "', initcond = ' || quote_literal(agginitval))"
    "   FROM pg_aggregate WHERE aggfnoid = id)"
    " ELSE rtrim(pg_get_functiondef(id), E'\\n') END FROM own JOIN pg_proc p ON letter = 'f' AND p.oid = id",

    CHOSEN
    "SELECT object, CASE WHEN relispartition THEN format('CREATE TABLE %s PARTITION OF %s %s', name,"
    "   (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = id), pg_get_expr(relpartbound, id))"
    " ELSE format(E'CREATE TABLE %s (\\n%s\\n)', name, (SELECT string_agg(line, E',\\n' ORDER BY place) FROM "
    "("
    "   SELECT attnum::bigint, format('    %I %s%s%s%s', attname, format_type(atttypid, "
    "atttypmod)," COLLATE_OF_COLUMN ","
    "     CASE WHEN attidentity = 'a' THEN ' GENERATED ALWAYS AS IDENTITY'"
    "          WHEN attidentity = 'd' THEN ' GENERATED BY DEFAULT AS IDENTITY'"
    "          WHEN attgenerated <> '' THEN ' GENERATED ALWAYS AS (' || pg_get_expr(adbin, id) || ') STORED'"
    "          ELSE ' DEFAULT ' || pg_get_expr(adbin, id) END, CASE WHEN attnotnull THEN ' NOT NULL' END)"
    "   FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
    "   WHERE attrelid = id AND attnum > 0 AND NOT attisdropped"
    "   UNION ALL SELECT oid::bigint, format('    CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)) "
    "FROM pg_constraint"
    "   WHERE conrelid = id AND contype IN ('p', 'u', 'c', 'x')) lines(place, line))) END"
    " || coalesce(' PARTITION BY ' || pg_get_partkeydef(id), '') "
    "FROM relations WHERE relkind IN ('r', 'p', 'f')",

    CHOSEN
    "SELECT object, format(E'CREATE %sVIEW %s AS\\n%s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, name,"
    " rtrim(pg_get_viewdef(id), ';')) FROM relations WHERE relkind IN ('v', 'm')",
};

/* In the order in which they must run. */
static const char *const additions_sql[] = {
    CHOSEN "SELECT replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ') "
           "FROM pg_index JOIN relations ON indrelid = id"
           " WHERE NOT relispartition AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid "
           "AND contype <> 'f')"
           " ORDER BY indexrelid",

    CHOSEN "SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(c.oid))"
           " FROM pg_constraint c JOIN relations ON conrelid = id WHERE contype = 'f' AND conparentid = 0 "
           "ORDER BY c.oid",

    CHOSEN "SELECT pg_get_triggerdef(t.oid) FROM pg_trigger t JOIN relations ON tgrelid = id"
           " WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') "
           "AND coalesce(to_jsonb(t) ->> 'tgparentid', '0') = '0' ORDER BY t.oid",

    CHOSEN "SELECT rtrim(pg_get_ruledef(r.oid), ';') FROM pg_rewrite r JOIN relations ON ev_class = id"
           " WHERE ev_type <> '1' AND ev_enabled IN ('O', 'A') ORDER BY r.oid",
};

struct object {
    struct strings needs_first, needs_later;
    const char *definition;
    bool is_placed;
};

struct script {
    struct connection *connection;
    struct arena arena;
    struct map objects;
    struct strings wanted, ordered;
    struct error *err;
};

static struct object *object_of(struct script *script, const char *key)
{
    return map_enter(&script->arena, &script->objects, key, strlen(key), sizeof(struct object));
}

static int ask(struct script *script, const char *sql, const struct strings *list, struct rows *out)
{
    struct buffer array = {0};
    LIST_EACH (item, list) {
        buffer_add_text(&array, array.size ? ", " : "");
        sql_add_string(&array, script->connection->dialect, *item, strlen(*item));
    }
    const char *filled = text_fill(&script->arena, sql, arena_take(&script->arena, &array));
    return connection_fetch(script->connection, filled, &script->arena, out, script->err);
}

static void place(struct script *script, const char *key, size_t depth)
{
    struct object *object = object_of(script, key);
    if (object->is_placed || depth > DEEPEST_NEED)
        return;
    object->is_placed = true;
    LIST_EACH (other, &object->needs_first)
        place(script, *other, depth + 1);
    LIST_ADD(&script->arena, &script->ordered, key);
    LIST_EACH (other, &object->needs_later)
        LIST_ADD(&script->arena, &script->wanted, *other);
}

static int put_in_order(struct script *script, const struct strings *names)
{
    struct rows named, needs;
    if (ask(script, named_sql, names, &named) != 0 ||
        ask(script, needs_sql, &(struct strings){0}, &needs) != 0)
        return -1;
    for (size_t i = 0; i < needs.count; i++) {
        struct object *object = object_of(script, rows_text(&needs, i, 0));
        struct strings *list = rows_integer(&needs, i, 2) ? &object->needs_first : &object->needs_later;
        LIST_ADD(&script->arena, list, rows_text(&needs, i, 1));
    }
    for (size_t i = 0; i < named.count; i++)
        LIST_ADD(&script->arena, &script->wanted, rows_text(&named, i, 0));
    for (size_t i = 0; i < script->wanted.count; i++)
        place(script, script->wanted.items[i], 0);
    return 0;
}

static int add_definitions(struct script *script, struct buffer *out)
{
    struct rows rows;
    bool checks_bodies = true;
    for (size_t i = 0; i < COUNT_OF(definitions_sql); i++) {
        if (ask(script, definitions_sql[i], &script->ordered, &rows) != 0)
            return -1;
        for (size_t row = 0; row < rows.count; row++)
            object_of(script, rows_text(&rows, row, 0))->definition = rows_text(&rows, row, 1);
    }
    LIST_EACH (key, &script->ordered) {
        const char *definition = object_of(script, *key)->definition;
        /* The catalog does not know what a body in quotes needs, so that may come later. */
        if (definition && **key == 'f' && checks_bodies) {
            buffer_add_text(out, "SET check_function_bodies = off;\n\n");
            checks_bodies = false;
        }
        if (definition)
            buffer_printf(out, "%s;\n\n", definition);
    }
    for (size_t i = 0; i < COUNT_OF(additions_sql); i++) {
        if (ask(script, additions_sql[i], &script->ordered, &rows) != 0)
            return -1;
        for (size_t row = 0; row < rows.count; row++)
            buffer_printf(out, "%s;\n\n", rows_text(&rows, row, 0));
    }
    return 0;
}

/* A database's own locale is no part of any table's definition. */
static int note_locale(struct connection *connection, struct arena *arena, struct buffer *out,
                       struct error *err)
{
    static const char sql[] =
        "SELECT name FROM pg_database d, to_jsonb(d) facts, coalesce(facts->>'datlocale', "
        "facts->>'daticulocale', facts->>'datcollate') name"
        " WHERE datname = current_database() AND name !~ '^(C|POSIX)([.]|$)' AND name !~ '[[:cntrl:]]'";
    struct rows rows;
    if (connection_fetch(connection, sql, arena, &rows, err) != 0)
        return -1;
    if (rows.count)
        buffer_printf(out,
                      "-- The live database's default collation is %s, and a private sandbox's is C. If the "
                      "job sorts text\n-- or changes its case, add COLLATE here, or give a sandbox on a "
                      "server like the live one.\n\n",
                      rows_text(&rows, 0, 0));
    return 0;
}

int postgres_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                          struct error *err)
{
    struct script script = {.connection = connection, .err = err};
    int status = note_locale(connection, &script.arena, out, err);
    if (status == 0)
        status = put_in_order(&script, names);
    if (status == 0)
        status = add_definitions(&script, out);
    arena_free(&script.arena);
    return status;
}
