#!/usr/bin/env bash
# Files as people save them, and files that are broken.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests threaded sanitized

write_clean() {
    lines clean.csv id,name,amount,day '1,"Café, €",1234.5,2025-12-31' 2,Zoë,0.25,2025-01-02 3,,-7,2025-03-04
}

# same_as_clean [WHAT IT SAYS]: standard input is equal to the clean file, on either side.
same_as_clean() {
    cat >saved.csv
    expect 0 diff clean.csv saved.csv -k id
    expect 0 diff saved.csv clean.csv -k id
    (($# == 0)) || mentions err "$1"
}

test_encodings_and_line_endings_need_no_flag() {
    write_clean
    { printf '\xef\xbb\xbf' && cat clean.csv; } | same_as_clean
    sed 's/$/\r/' clean.csv | same_as_clean
    tr '\n' '\r' <clean.csv | same_as_clean
    head -c -1 clean.csv | same_as_clean
    iconv -f UTF-8 -t UTF-16 clean.csv | same_as_clean UTF-16
    iconv -f UTF-8 -t UTF-16BE clean.csv | same_as_clean UTF-16BE
    iconv -f UTF-8 -t WINDOWS-1252 clean.csv | same_as_clean Windows-1252
    iconv -f UTF-8 -t ISO-8859-15 clean.csv >saved.csv
    expect 0 diff saved.csv <(iconv -f UTF-8 -t UTF-16 clean.csv) --encoding ISO-8859-15
}

test_an_encoding_may_show_late() {
    { echo id,name && seq -f '%.0f,plain' 400000 && echo 0,Café; } >clean.csv
    iconv -f UTF-8 -t WINDOWS-1252 clean.csv | same_as_clean Windows-1252
    { echo id,name && echo 1,Café && tail -n +3 saved.csv; } >mixed.csv
    expect 2 diff mixed.csv clean.csv
    mentions err "line 400002" --encoding
}

test_layouts_need_no_flag() {
    write_clean
    sed 's/, /\x1/; s/,/\t/g; s/\x1/, /' clean.csv | same_as_clean tabs
    sed 's/, /\x1/; s/,/|/g; s/\x1/, /' clean.csv | same_as_clean pipes
    { echo 'sep=;' && sed 's/, /\x1/; s/,/;/g; s/\x1/, /' clean.csv; } | same_as_clean sep=
    { echo 'Sales report' && cat clean.csv; } | same_as_clean "skipped 1 line above the header"
    { echo 'Sales, March 2025' && echo && cat clean.csv; } | same_as_clean "on line 3"
    { echo 'Sales,,,' && echo ',,,' && cat clean.csv; } | same_as_clean "on line 3"
    sed G clean.csv | same_as_clean "skipped 4 blank lines"
    sed 's/$/,/' clean.csv | same_as_clean separator
    sed '2,$s/$/,/' clean.csv | same_as_clean separator
    sed '1s/.*/ ID , Name,AMOUNT ,Day/' clean.csv | same_as_clean
    tail -n +2 clean.csv | tr , '~' >bare.txt
    expect 0 diff bare.txt <(tac bare.txt) --no-header --delimiter '~' -k column1 --format json
    holds '.rows.rebuild == 3'
}

test_compressed_files_and_pipes_are_read() {
    write_clean
    gzip -k clean.csv
    zstd -q clean.csv
    { head -n 2 clean.csv | gzip && tail -n +3 clean.csv | gzip; } >parts.csv.gz
    expect 0 diff clean.csv.gz clean.csv.zst
    expect 0 diff parts.csv.gz <(cat clean.csv)
    expect 0 diff - clean.csv <clean.csv.zst
    sed s/Zoë/Zoe/ clean.csv | expect 1 diff clean.csv -
}

test_spellings_are_read_where_the_column_settles_them() {
    write_clean
    printf '%s\n' 'id;name;amount;day' '1;Café, €;1.234,50;31.12.2025' '2;Zoë;0,25;02.01.2025' '3;;-7;4.3.2025' | same_as_clean "decimal comma"
    mentions err "day first"
    printf '%s\n' id,name,amount,day '1,"Café, €","1,234.50",12/31/2025' 2,Zoë,0.25,1/2/2025 3,,-7,03/04/2025 | same_as_clean "month first"
    mentions err "thousands separators"
    sqlite3 a.db 'CREATE TABLE t (id INT, name TEXT, amount REAL, day DATE)' '.import --csv --skip 1 clean.csv t' "UPDATE t SET name = nullif(name, '')"
    expect 0 diff saved.csv sqlite:a.db t
}

test_an_open_spelling_is_never_guessed() {
    lines iso.csv id,day,n 1,2025-01-02,1234
    lines slashes.csv id,day,n 1,01/02/2025,1234
    lines commas.csv id,day,n '1,2025-01-02,"1,234"'
    expect 2 diff slashes.csv iso.csv
    mentions err "column day" 01/02/2025 --date-format
    expect 0 diff slashes.csv iso.csv --date-format mdy
    expect 0 diff slashes.csv iso.csv --date-format 'day=%m/%d/%Y'
    expect 1 diff slashes.csv iso.csv --date-format DD/MM/YYYY
    expect 0 diff slashes.csv <(cat slashes.csv)
    expect 2 diff commas.csv iso.csv
    mentions err "column n" --decimal
    expect 0 diff commas.csv iso.csv --decimal .
    expect 1 diff commas.csv iso.csv --decimal ,
    lines lists.csv id,tags '1,"1,5"'
    expect 1 diff lists.csv <(sed s/1,5/1,50/ lists.csv)
}

test_a_quote_inside_a_bare_cell_is_itself() {
    lines a.csv id,size '1,5" pipe' '2,6" pipe'
    lines b.csv id,size '1,"5"" pipe"' '2,"6"" pipe"'
    expect 0 diff a.csv b.csv
}

test_broken_files_name_their_side_and_line() {
    lines good.csv id,v 1,a 2,b
    lines ragged.csv id,v '1,"two' 'lines"' 2,b,c
    expect 2 diff good.csv ragged.csv
    mentions err "rebuild side (ragged.csv)" "line 4" "3 cells" --delimiter
    lines short.csv id,v 1,a 2
    expect 2 diff short.csv short.csv
    mentions err "incremental side" "line 3"
    lines wide.csv id,v 1,a,x 2,b,y
    expect 2 diff wide.csv wide.csv
    lines open.csv id,v 1,a '2,"b' 3,c
    expect 2 diff open.csv good.csv
    mentions err "line 3" quote
    lines swallowed.csv id,v '1,"a' '2,"b"'
    expect 2 diff swallowed.csv swallowed.csv
    : >empty.csv
    expect 2 diff empty.csv empty.csv
    mentions err "is empty"
    printf 'PK\3\4rest' >sheet.csv
    expect 2 diff sheet.csv good.csv
    mentions err spreadsheet
}

test_a_fault_deep_in_two_equal_files_is_still_found() {
    gen_pair 100000 rebuild | sed '90001s/$/,extra/' >a.csv
    expect 2 diff a.csv <(cat a.csv) -k order_id --threads 4
    mentions err "line 90001"
}

this_test slow
test_truncated_or_damaged_archives_give_no_verdict() {
    gen_pair 60000 rebuild >a.csv
    gzip -k a.csv
    zstd -q a.csv
    for cut in -4 -20000; do
        head -c $cut a.csv.gz >cut.csv.gz
        expect 2 diff cut.csv.gz a.csv
        mentions err truncated
        head -c $cut a.csv.zst >cut.csv.zst
        expect 2 diff a.csv cut.csv.zst
        mentions err truncated
    done
    printf 'XXXX' | dd of=a.csv.gz bs=1 seek=$(($(wc -c <a.csv.gz) - 8)) conv=notrunc status=none
    expect 2 diff a.csv.gz a.csv
    mentions err damaged
}

test_a_file_that_grows_meanwhile_gives_no_verdict() {
    gen_pair 60000 rebuild >a.csv
    cp a.csv b.csv
    expect 2 diff a.csv <(head -n 59000 b.csv && tail -n 1 b.csv >>a.csv && tail -n +59001 b.csv) -k order_id
    mentions err "incremental side" "changed while"
}

test_input_past_a_limit_names_the_limit() {
    seq -s , -f 'c%.0f' 4096 >widest.csv
    seq -s , 4096 >>widest.csv
    expect 0 diff widest.csv <(cat widest.csv)
    seq -s , -f 'c%.0f' 4097 >wide.csv
    expect 2 diff wide.csv wide.csv
    mentions err 4,096
    { printf 'id,v\n1,"' && head -c 70000000 /dev/zero | tr '\0' x && echo '"'; } >long.csv
    expect 2 diff long.csv long.csv
    mentions err "64 MiB"
    { echo id,v && printf '1,' && printf '[%.0s' {1..257} && printf ']%.0s' {1..257} && echo; } >deep.csv
    expect 2 diff deep.csv <(cat deep.csv) -k id --type v=json
    mentions err 256
}

main "$@"
