name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.head_ref || github.run_id }}
  cancel-in-progress: true

jobs:
  # The first four are .ci/run, side by side.
  check:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: lint, command: scripts/lint}
          - {name: tests, command: scripts/test --released}
          - {name: sanitizers, command: scripts/test --sanitized}
          - {name: fuzzing, command: scripts/fuzz}
          - {name: dbt, command: scripts/test --released cli/dbt_test}
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init --cap-add SYS_PTRACE
    timeout-minutes: 60
    env:
      CCACHE_DIR: /var/cache/ccache
      CCACHE_MAXSIZE: 400M
    steps:
      - name: Install what the actions need
        run: |
          rm /etc/apt/apt.conf.d/docker-clean # it would delete the packages that are to be cached
          apt-get update -qq
          apt-get install -y -qq git ca-certificates bzip2 zstd ccache
          git config --global --add safe.directory '*'
          echo "MONTH=$(date +%Y-%m)" >>"$GITHUB_ENV"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2

      # A cache never changes once it is saved, so the month in the key lets newer packages in.
      - name: Cache the packages and tools
        uses: actions/cache@v4
        with:
          path: |
            /var/cache/apt/archives/*.deb
            .cache
          key: tools-${{ matrix.name }}-${{ env.MONTH }}-${{ hashFiles('scripts/lib/*.sh', 'scripts/lint', 'packaging/lockstep-install-duckdb') }}
      # Meson uses ccache wherever it is installed.
      - name: Cache the compiler's output
        uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ matrix.name }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.name }}-

      - name: Install dbt
        if: matrix.name == 'dbt'
        run: |
          apt-get install -y -qq python3-venv
          python3 -m venv /opt/dbt
          /opt/dbt/bin/pip install -q 'dbt-core==1.11.*' 'dbt-duckdb==1.10.*' dbt-postgres dbt-trino
          ln -s /opt/dbt/bin/dbt /usr/local/bin/dbt
      - name: ${{ matrix.command }}
        run: PATH=$(dirname "$MAMBA_EXE"):$PATH ${{ matrix.command }}
      - name: Keep the input that failed
        if: failure() && matrix.name == 'fuzzing'
        uses: actions/upload-artifact@v4
        with:
          name: failing-inputs
          path: build-fuzz/failures

  action:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - id: test
        uses: ./
        with:
          arguments: test --depth quick
          working-directory: scenarios/examples/revenue
      - run: test "$STATUS" = 0
        env:
          STATUS: ${{ steps.test.outputs.status }}
