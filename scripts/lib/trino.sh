# shellcheck shell=bash
# A throwaway Trino on loopback, with the catalogs tpch, memory and iceberg. Part of servers.sh, which stops it.

trino_pids=()

# Sets `trino_prefix` to a conda environment that holds trino-server. Fails if there is no way to get one.
find_trino() {
    trino_prefix=${TRINO_PREFIX:-$PWD/.cache/trino}
    [[ ! -d $trino_prefix/opt/trino-server ]] || return 0
    [[ -z ${TRINO_PREFIX:-} ]] || die "TRINO_PREFIX holds no opt/trino-server; name a conda environment with trino-server in it"
    command -v micromamba >/dev/null || return 1
    say "Installing trino-server from conda-forge into $trino_prefix"
    micromamba create -y -q -p "$trino_prefix" --override-channels -c conda-forge trino-server=434 openjdk=17 >&2 ||
        die "micromamba could not install trino-server"
}

# Prints a port that nothing uses, from below the range that the kernel hands out.
free_port() {
    local port
    while port=$((20000 + RANDOM % 12000)) && grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do :; done
    echo $port
}

# trino_login FOLDER HTTPS_PORT: prints the settings for TLS. The user `reader` has the password `open-s3same`.
trino_login() {
    local salt=0123456789abcdef hash
    openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=trino -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$1/key.pem" -out "$1/ca.pem" 2>/dev/null
    cat "$1/key.pem" "$1/ca.pem" >"$1/server.pem"
    hash=$(openssl kdf -keylen 20 -kdfopt digest:SHA1 -kdfopt pass:open-s3same -kdfopt hexsalt:$salt -kdfopt iter:1000 PBKDF2)
    hash=${hash//:/}
    echo "reader:1000:$salt:${hash,,}" >"$1/passwords"
    printf '%s\n' password-authenticator.name=file "file.password-file=$1/passwords" >"$1/password.properties"
    openssl rand -hex 16 | tr -d '\n' >"$1/token.key"
    openssl base64 -A <"$1/token.key" >"$1/token.base64"
    printf 'http-server.%s\n' https.enabled=true "https.port=$2" "https.keystore.path=$1/server.pem" \
        authentication.type=PASSWORD,JWT authentication.allow-insecure-over-http=true "authentication.jwt.key-file=$1/token.base64"
    echo "password-authenticator.config-files=$1/password.properties"
}

# start_trino_node FOLDER NAME PORT COORDINATOR_PORT: more settings come on standard input.
start_trino_node() {
    local node=$1/$2
    mkdir "$node"
    {
        cat
        printf '%s\n' "http-server.http.port=$3" "discovery.uri=http://127.0.0.1:$4" http-server.log.enabled=false \
            "internal-communication.shared-secret=$(<"$1/secret")" "catalog.config-dir=$1/catalog" "plugin.dir=$1/plugin" \
            node.environment=lockstep "node.id=$2" node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1
    } >"$node/config.properties"
    # Trino compiles code for each query. With only its quick compiler, Java would keep 48 MB for that, and run out.
    # shellcheck disable=SC2086  # several options
    (cd "$node" && exec "$trino_prefix/bin/java" -Xmx2G -XX:ReservedCodeCacheSize=512M -XX:+ExitOnOutOfMemoryError \
        -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Duser.timezone=UTC ${TRINO_JAVA_OPTIONS:-} -Dconfig=config.properties \
        -cp "$trino_prefix/opt/trino-server/lib/*" io.trino.server.TrinoServer) >"$node/log" 2>&1 </dev/null &
    trino_pids+=($!)
}

# await_trino FOLDER PORT NODES: a node that has started takes no work until the coordinator has heard of it.
await_trino() {
    local tries reply
    for ((tries = 0; tries < 900; tries++)); do
        kill -0 "${trino_pids[@]}" 2>/dev/null || break
        if grep -qs 'SERVER STARTED' "$1/coordinator/log"; then
            reply=$(TEST_TRINO_HTTP=http://127.0.0.1:$2 "$(dirname "${BASH_SOURCE[0]}")/../trino-sql" 2>/dev/null \
                <<<"SELECT count(*) FROM system.runtime.nodes, tpch.tiny.region WHERE state = 'active' AND regionkey = 0") || true
            [[ $reply != "$3" ]] || return 0
        fi
        sleep 0.2
    done
    die "Trino did not start: $(tail -n 20 "$1"/*/log)"
}

# start_trino [WORKERS]: with none, the coordinator does the work. Exports TEST_TRINO_URL (no catalog), TEST_TRINO_HTTP,
# TEST_TRINO_TLS (host and port) and TEST_TRINO_FOLDER (ca.pem, token.key). Says so and exports nothing if it has no Trino.
start_trino() {
    local workers=${1:-0} folder trino_prefix name port tls_port i
    if ! find_trino; then
        say "No Trino server: that needs micromamba, or TRINO_PREFIX naming a conda environment with trino-server"
        return
    fi
    folder=$(mktemp -d /tmp/lockstep-trino-XXXXXX)
    server_folders+=("$folder")
    say "Starting Trino in $folder"
    mkdir "$folder/plugin" "$folder/catalog"
    for name in tpch memory iceberg password-authenticators; do
        ln -s "$trino_prefix/opt/trino-server/plugin/$name" "$folder/plugin/"
    done
    echo connector.name=tpch >"$folder/catalog/tpch.properties"
    printf '%s\n' connector.name=memory memory.max-data-per-node=512MB >"$folder/catalog/memory.properties"
    mkdir "$folder/lake"
    printf '%s\n' connector.name=iceberg iceberg.catalog.type=TESTING_FILE_METASTORE "hive.metastore.catalog.dir=file://$folder/lake" \
        >"$folder/catalog/iceberg.properties"
    openssl rand -hex 32 >"$folder/secret"
    port=$(free_port)
    until tls_port=$(free_port) && ((tls_port != port)); do :; done
    {
        trino_login "$folder" "$tls_port"
        ((workers == 0)) || echo node-scheduler.include-coordinator=false
    } >"$folder/settings"
    start_trino_node "$folder" coordinator "$port" "$port" <"$folder/settings"
    for ((i = 1; i <= workers; i++)); do
        start_trino_node "$folder" "worker$i" 0 "$port" <<<coordinator=false
    done
    await_trino "$folder" "$port" $((workers + 1))
    export TEST_TRINO_URL=trino://tester@127.0.0.1:$port TEST_TRINO_HTTP=http://127.0.0.1:$port \
        TEST_TRINO_TLS=127.0.0.1:$tls_port TEST_TRINO_FOLDER=$folder
}

stop_trino() {
    ((${#trino_pids[@]})) || return 0
    kill -KILL "${trino_pids[@]}" 2>/dev/null || true
    wait "${trino_pids[@]}" 2>/dev/null || true
    trino_pids=()
}
