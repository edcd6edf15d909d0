#!/usr/bin/env bash
# `lockstep explain` on two files: where the differences gather, and their shape.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# orders FILE [AWK]: 2,000 orders over 100 days. The program may change the cells, set `copies`, or print more.
orders() {
    awk 'function random(bound) { state = state * 48271 % 2147483647; return state % bound }
        function row() { printf "%s,%s,%s,%s,%s %02d:00:00\n", id, region, day, cents, updated, hour }
        BEGIN { state = 1; print "id,region,day,cents,updated_at"; for (i = 1; i <= 2000; i++) {
            id = i; region = "r" random(10); n = int((i - 1) / 20); cents = 1000 + random(90000); hour = 5 + random(10); noise = random(5000)
            updated = day = sprintf("2025-%02d-%02d", 1 + n / 25, 1 + n % 25); copies = 1
            '"${2:-}"'
            while (copies-- > 0) row() } }' >"$1"
}

# explains AWK CAUSE KEYS [FLAG...]: that change to the incremental side has this one cause.
explains() {
    orders kept.csv "$1"
    orders rebuilt.csv
    expect 1 explain kept.csv rebuilt.csv -k id --format json "${@:4}"
    holds "[.causes[] | [.cause, .keys]] == [[\"$2\", $3]] and .unexplained == 0"
}

test_equal_sides_have_nothing_to_explain() {
    orders kept.csv
    orders rebuilt.csv
    expect 0 explain kept.csv rebuilt.csv -k id --format json
    holds '.format == 1 and .verdict == "equal" and .causes == [] and .unexplained == 0'
}

test_each_shape_is_named() {
    explains 'if (i % 100 == 0) copies = 2' duplicated-rows 20
    explains 'if (i % 100 == 0) cents *= 3' doubled 20
    holds ".causes[0].evidence == \"3 times the rebuild's cents\""
    explains 'if (i % 100 == 0) cents += 777 + i; if (i % 100 == 1) cents -= 777 + i + 99' moved 40
    explains 'if (i % 100 == 0) { cents += noise + 1; updated = "2024-12-01" }' stale 20
    explains 'if (i % 100 == 0) { row(); id = 5000 + i; cents = noise + 1; region = "gone" }' leftover 20
    explains 'if (i > 1940) copies = 0' tail 60
    explains 'if (i % 100 == 0) cents = cents ".00000000001"' rounding 20
    explains 'if (i % 2) hour += 2' time-shift 1000
    holds ".causes[0].evidence == \"2 hours ahead of the rebuild's updated_at\""
}

test_a_row_under_its_old_and_its_new_key_has_moved() {
    orders kept.csv 'if (i % 100 == 0) { row(); day = "2024-12-01" }'
    orders rebuilt.csv
    expect 1 explain kept.csv rebuilt.csv -k id,day --format json
    holds '[.causes[] | [.cause, .keys]] == [["moved", 20]] and .causes[0].hazard == "move"'
}

test_null_keys_and_groups_at_zero() {
    lines kept.csv region,month,cents north,1,5 south,1,7 east,1,9 west,1,0 north,2,8 south,2,3 ,1,4 ,1,6
    lines rebuilt.csv region,month,cents north,1,5 south,1,7 east,1,9 north,2,8 south,2,3 ,1,10
    expect 1 explain kept.csv rebuilt.csv -k region,month --format json
    holds '[.causes[] | [.cause, .keys]] | sort == [["leftover", 1], ["null-key", 1]]'
}

test_several_shapes_share_the_keys_and_the_rest_is_unexplained() {
    orders kept.csv 'if (i % 100 == 0) copies = 2; if (i % 100 == 1) cents *= 2; if (i % 200 == 2) cents += noise + 1'
    orders rebuilt.csv
    expect 1 explain kept.csv rebuilt.csv -k id --format json
    holds '([.causes[] | [.cause, .keys]] | sort == [["doubled", 20], ["duplicated-rows", 20]]) and .unexplained == 10'
}

test_corruption_has_no_cause() {
    local change
    orders rebuilt.csv
    for change in 'cents += noise + 1' 'cents = noise' 'copies = 0' 'region = "r" noise' 'updated = "2026-01-0" (1 + noise % 9)'; do
        orders kept.csv "if (noise % 20 == 0) $change"
        expect 1 explain kept.csv rebuilt.csv -k id --format json
        holds '.causes == [] and .unexplained == ([.keys[]] | add) and .where == []'
    done
}

test_where_the_differences_gather() {
    explains 'if (region == "r3" && i % 2) copies = 2' duplicated-rows "$(orders all.csv && awk -F, '$2 == "r3" && $1 % 2' all.csv | wc -l)"
    holds '.where[0] | .column == "region" and .values == ["r3"] and .share_of_wrong == 1 and (.share_of_rows - 0.1 | fabs) < 0.02'
    expect 1 explain kept.csv rebuilt.csv -k id
    mentions out "100% of wrong keys are in region r3, which holds"
    explains 'if (n >= 30 && n < 40 && i % 2) cents *= 2' doubled 100 --partition day
    holds 'any(.where[]; .column == "day" and .range == ["2025-02-06", "2025-02-15"] and .share_of_rows == 0.1)'
    holds '(.partitions | length) == 10 and .net_column == "cents" and all(.partitions[]; .keys == 10 and .net > 0)'
}

test_every_format_and_no_values() {
    local format
    explains 'if (region == "r3") cents *= 2' doubled "$(orders all.csv && grep -c ,r3, all.csv)"
    for format in text markdown html json; do
        expect 1 explain kept.csv rebuilt.csv -k id --format $format
        mentions out doubled r3
        expect 1 explain kept.csv rebuilt.csv -k id --format $format --no-values
        mentions out doubled
        lacks out r3
    done
}

test_keys_that_do_not_fit_in_memory_count_as_unexplained() {
    seq 300000 | awk 'BEGIN { print "id,n" } { print $1 "," $1 * 2 + 1000 }' >kept.csv
    seq 300000 | awk 'BEGIN { print "id,n" } { print $1 "," $1 + 500 }' >rebuilt.csv
    expect 1 explain kept.csv rebuilt.csv -k id --memory 32M --format json
    holds '.causes[0].cause == "doubled" and .unexplained > 0 and .causes[0].keys + .unexplained == 300000'
    holds 'any(.limits[]; startswith("Only a sample"))'
    nothing_left
}

test_a_wrong_amount_is_not_where_the_keys_gather() {
    (echo day,shop,sales && seq 400 | awk '{ printf "2025-03-%02d,%d,%d\n", ($1 - 1) / 20 + 1, $1 % 20, ($1 > 380 ? 8 : 4) }') >r.csv
    sed 's/,8$/,11/' r.csv >i.csv
    expect 1 explain i.csv r.csv -k day,shop --format json
    holds '[.where[].column] == ["day"]'
}

main "$@"
