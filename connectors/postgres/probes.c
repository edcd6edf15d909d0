/* A probe raises a notice, which outlasts a rollback as no row would. So that rows do not each cost one, it
 * keeps what it has told in a setting that is local to the transaction, and tells only what is new. */
#include "connectors/postgres/probes.h"

#include <stdlib.h>

#define STATE_PROBED "LS003"
#define TELL "RAISE INFO SQLSTATE '" STATE_PROBED "' USING MESSAGE = "

/* A notice has these, with a space between. */
enum { NUMBER, TRUTH, ARE_EQUAL, DIFFERENCE, OF_TIMES, HAS_FRACTION, FIELDS };

/* They are STABLE so that they change plans as little as may be, and cheap so that a count comes first. */
static const char probes_sql[] =
    "CREATE SCHEMA " PROBE_SCHEMA "; GRANT USAGE ON SCHEMA " PROBE_SCHEMA " TO PUBLIC;"

    "CREATE FUNCTION " PROBE_SCHEMA ".condition(number int, holds boolean) RETURNS boolean "
    "LANGUAGE plpgsql STABLE AS $$ "
    "DECLARE truth int := coalesce(holds::int, 2); told text := '" PROBE_SCHEMA
    ".p' || number || '_' || truth; "
    "BEGIN "
    "  IF coalesce(current_setting(told, true), '') = '' THEN "
    "    told := set_config(told, '0', true); " TELL "concat_ws(' ', number, truth); "
    "  END IF; "
    "  RETURN holds; "
    "END $$;"

    "CREATE FUNCTION " PROBE_SCHEMA
    ".comparison(number int, holds boolean, a anycompatible, b anycompatible) "
    "RETURNS boolean LANGUAGE plpgsql STABLE AS $$ "
    "DECLARE truth int := coalesce(holds::int, 2); equal int := coalesce((a = b)::int, 0); "
    "  difference numeric; of_times int := 0; has_fraction int := 0; told text; "
    "BEGIN "
    "  IF pg_typeof(a) = ANY ('{int2,int4,int8,numeric,float4,float8}'::regtype[]) THEN "
    "    difference := a::numeric - b::numeric; "
    "  ELSIF pg_typeof(a) = ANY ('{date,timestamp,timestamptz,time,interval}'::regtype[]) THEN "
    "    difference := (extract(epoch FROM a)::numeric - extract(epoch FROM b)::numeric) * 1000000; "
    "    of_times := 1; "
    "    has_fraction := (extract(epoch FROM a)::numeric % 1 <> 0 "
    "OR extract(epoch FROM b)::numeric % 1 <> 0)::int; "
    "  END IF; "
    "  difference := coalesce(nullif(difference, 'NaN'), 0); "
    "  told := '" PROBE_SCHEMA ".p' || number || '_' || truth || equal || (sign(difference)::int + 1); "
    "  IF coalesce(abs(difference) < nullif(current_setting(told, true), '')::numeric, true) THEN "
    "    told := set_config(told, abs(difference)::text, true); "
    "    " TELL "concat_ws(' ', number, truth, equal, difference, of_times, has_fraction); "
    "  END IF; "
    "  RETURN holds; "
    "END $$;"

    "CREATE FUNCTION " PROBE_SCHEMA ".count(number int, counted bigint, against numeric) RETURNS bigint "
    "LANGUAGE plpgsql STABLE COST 1 AS $$ "
    "BEGIN "
    "  IF " PROBE_SCHEMA ".comparison(number, true, counted::numeric, against) THEN RETURN counted; END IF; "
    "END $$";

int postgres_create_probes(struct connection *connection, struct error *err)
{
    return postgres_run((struct postgres_connection *)connection, probes_sql, NULL, err);
}

static void receive_notice(void *tally, const PGresult *notice)
{
    const char *at = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    double fields[FIELDS] = {0};
    if (!at || !text_same(PQresultErrorField(notice, PG_DIAG_SQLSTATE), STATE_PROBED))
        return;
    for (size_t i = 0; i < FIELDS; i++) {
        char *end;
        fields[i] = strtod(at, &end);
        at = end;
    }
    if (fields[NUMBER] >= 0 && fields[NUMBER] < INT32_MAX && fields[TRUTH] >= 0 && fields[TRUTH] < TRUTHS)
        probe_tally_note(tally, &(struct probe_call){(size_t)fields[NUMBER], (enum truth)fields[TRUTH],
                                                     fields[ARE_EQUAL] != 0, fields[DIFFERENCE],
                                                     fields[OF_TIMES] != 0, fields[HAS_FRACTION] != 0});
}

void postgres_listen_to_probes(PGconn *link, struct probe_tally *tally)
{
    PQsetNoticeReceiver(link, receive_notice, tally);
}
