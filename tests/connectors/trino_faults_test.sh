#!/usr/bin/env bash
# Faults that a real Trino will not give on demand. Each is retried or exits 2; none gives a verdict.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

export no_proxy=127.0.0.1
columns='"columns":[{"name":"n","type":"bigint","typeSignature":{"rawType":"bigint"}}]'
finished='"stats":{"state":"FINISHED"}'
described="200 {\"id\":\"d\",$columns,$finished}"
queued='200 {"id":"q","nextUri":"~/1"}'
first="200 {\"id\":\"q\",\"nextUri\":\"~/2\",$columns,\"data\":[[1],[2]]}"
last="200 {\"id\":\"q\",$columns,\"data\":[[3]],$finished}"

# serve REPLY...: sets `url` to a server that describes a query, then gives these. It notes requests in `requests`.
serve() {
    : >requests
    "$build/tests/fake_trino" "$described" "$@" >>requests &
    server=$!
    eventually test -s requests
    url=trino://tester@127.0.0.1:$(head -n 1 requests)/c/s
    lines whole.csv n 1 2 3
    lines start.csv n 1 2
}

stop() {
    kill "$server" 2>/dev/null || true
    wait "$server" || true
}

# asked REQUEST...: these were made after the statement was described.
asked() {
    local made
    made=$(grep -oE '^(GET|POST|DELETE) /[^ ]*' requests | tail -n +2 | xargs)
    [[ $made == "$*" ]] || fail "it asked for: $made"
}

# refused TEXT REPLY...: a short read would be equal to the file.
refused() {
    serve "$queued" "$first" "${@:2}"
    expect 2 diff "$url?retries=2" 'SELECT 1 AS n' start.csv --strategy stream
    mentions err "incremental side" "$1"
    stop
}

test_what_may_pass_is_retried_and_no_page_is_lost_or_repeated() {
    serve 503 "$queued" 502 drop "$first" "cut ${last#200 }" 504 "$last"
    expect 0 diff "$url" 'SELECT 1 AS n' whole.csv --strategy stream --format json
    holds '.rows.incremental == 3 and .stats.bytes_read > 400'
    asked POST /v1/statement POST /v1/statement GET /1 GET /1 GET /1 GET /2 GET /2 GET /2
    mentions requests "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME"
    stop
}

test_a_link_that_is_lost_while_snapshots_are_looked_for() {
    serve drop drop drop
    expect 2 diff "$url?retries=1" t whole.csv --strategy stream
    mentions err "incremental side" "lost the connection"
    stop
}

test_a_number_of_any_size_is_a_number() {
    local number='{"rawType":"number"}' long=1234567890123456789012345678901234567890123456789 last
    columns="\"columns\":[{\"name\":\"n\",\"type\":\"number\",\"typeSignature\":$number}]"
    described="200 {\"id\":\"d\",$columns,$finished}"
    for last in 0 1; do
        serve "200 {\"id\":\"q\",$columns,\"data\":[[\"1E+3\"],[\"0.50\"],[\"+Infinity\"],[\"NaN\"],[\"${long}0\"]],$finished}"
        lines numbers.csv n 1000 0.5 Infinity NaN "$long$last"
        expect "$last" diff "$url" 'SELECT 1 AS n' numbers.csv --strategy stream
        mentions requests "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME,NUMBER"
        stop
    done
}

test_pages_may_be_empty_and_a_busy_server_sets_the_pause() {
    local started=${EPOCHREALTIME/./}
    serve "$queued" "$first" 429 '200 { "id" : "q", "data" : [ ], "error" : null, "nextUri" : "~/3" }' \
        '200 {"data": [ [ 3 ] ], "id":"q", "nextUri":"~/4"}' "200 {\"id\":\"q\",\"data\":null,$finished}"
    expect 0 diff "$url" 'SELECT 1 AS n' whole.csv --strategy stream
    ((${EPOCHREALTIME/./} - started >= 1000000)) || fail "Retry-After was ignored"
    stop
}

test_retries_are_bounded() {
    refused "after 3 tries" 503 503 503 "$last"
    asked POST /v1/statement GET /1 GET /2 GET /2 GET /2 DELETE /2
    refused "HTTP status 500" '500 out of order' "$last"
    mentions err "out of order"
    asked POST /v1/statement GET /1 GET /2 DELETE /2
    refused "has not restarted" 404
    refused "HTTP status 307" 307
}

test_a_server_that_dies_between_pages() {
    refused "lost the connection"
}

test_an_error_after_rows() {
    refused "Trino says: a worker left" "200 {\"id\":\"q\",\"data\":[[3]],\"error\":{\"message\":\"a worker left\"},$finished}"
    refused "ended before the query had finished" '200 {"id":"q","stats":{"state":"RUNNING"}}'
    refused "ended before the query had finished" '200 {"id":"q"}'
}

test_a_page_that_is_cut_short_anywhere() {
    local page="{\"id\":\"q\",$finished,\"data\":[[3]]}" size
    for ((size = 0; size < ${#page}; size++)); do
        refused malformed "200 ${page:0:size}"
    done
}

test_a_page_that_is_malformed() {
    local data
    for data in '[[3,4]]' '[[]]' '[3]' '[[3],]' '[[3][4]]' '[[nul]]' '[[true]]' '[[[3]]]' '[["\q"]]' '[["\ud800"]]' '{"segments":[]}' \
        '[[3]}' '[[3]],"data":[]'; do
        refused malformed "200 {\"id\":\"q\",$finished,\"data\":$data}"
    done
    refused malformed '200 <html>Please log in</html>'
    refused malformed "$last{}"
    refused "another query" "${last/\"q\"/\"other\"}"
    refused "came twice" "$first" "$last"
}

test_escapes_in_a_page_are_undone() {
    described=${described//bigint/varchar}
    last=${last//bigint/varchar}
    serve "$queued" "${last/3/'"\u00e9\ud83d\ude00\t\"\/"'}"
    lines text.csv n $'"é😀\t""/"'
    expect 0 diff "$url" 'SELECT 1 AS n' text.csv --strategy stream
    stop
}

test_columns_that_change_after_they_were_described() {
    serve "$queued" "${last//bigint/double}"
    expect 2 diff "$url" 'SELECT 1 AS n' whole.csv --strategy stream
    mentions err "columns changed"
    stop
}

test_a_page_at_another_origin_is_not_followed() {
    "$build/tests/fake_trino" "$last" >elsewhere &
    local other=$!
    eventually test -s elsewhere
    refused "not followed elsewhere" "200 {\"id\":\"q\",\"nextUri\":\"http://127.0.0.1:$(<elsewhere)/3\"}"
    refused "not followed elsewhere" "200 {\"id\":\"q\",\"nextUri\":\"~@127.0.0.1:$(<elsewhere)/3\"}"
    lacks elsewhere HTTP
    kill $other
}

test_no_secret_goes_over_plain_http() {
    serve "$queued" "$first" "$last"
    expect 2 diff "${url/tester/tester:hunter22}?tls=false" 'SELECT 1 AS n' whole.csv --strategy stream
    mentions err "never sent without TLS"
    lacks err hunter22
    KEY=hunter22 expect 2 diff "$url?tls=false&token_env=KEY" 'SELECT 1 AS n' whole.csv --strategy stream
    mentions err "never sent without TLS"
    TRINO_PASSWORD=hunter22 TRINO_TOKEN=hunter22 expect 0 diff "$url?tls=false" 'SELECT 1 AS n' whole.csv --strategy stream
    lacks requests Authorization
    stop
}

test_a_wrong_url_is_explained() {
    local each
    serve
    for each in "${url/tester@/}|names no user" "$url/t|wrong path" "$url?tsl=true|no option named tsl" "$url?tls=yes|true or false" \
        "$url?retries=-1|0 to 99" "$url?ca=absent.pem|cannot read" "$url?password_env=UNSET_HERE|is not set" \
        "${url/tester/a%0Ab}|line break" "${url/\/c/x\/c}|wrong host or port" "$url?password=hunter22|no option named password"; do
        expect 2 diff "${each%|*}" t whole.csv
        mentions err "${each#*|}"
        lacks err hunter22
    done
    expect 2 diff "${url%/s}" t whole.csv
    mentions err "which schema t is in"
    lacks requests HTTP
    stop
}

test_a_silent_server_is_left_on_an_interrupt_or_a_deadline() {
    serve "$queued" "$first" hang
    lockstep diff "$url" 'SELECT 1 AS n' start.csv --strategy stream >out 2>err &
    eventually grep -q '^GET /2' requests
    kill -TERM $!
    await 2 $!
    asked POST /v1/statement GET /1 GET /2 DELETE /2
    stop
    serve "$queued" "$first" hang
    expect 2 diff "$url" 'SELECT 1 AS n' start.csv --strategy stream --timeout 2s
    asked POST /v1/statement GET /1 GET /2 DELETE /2
    stop
}

main "$@"
