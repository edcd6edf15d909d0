name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init --cap-add SYS_PTRACE
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates bzip2
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*' && PATH=$(dirname "$MAMBA_EXE"):$PATH .ci/run

  dbt:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init --cap-add SYS_PTRACE
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates bzip2 python3-venv
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: python3 -m venv /opt/dbt && /opt/dbt/bin/pip install -q 'dbt-core==1.11.*' 'dbt-duckdb==1.10.*' dbt-postgres dbt-trino
      - run: ln -s /opt/dbt/bin/dbt /usr/local/bin/dbt
      - run: git config --global --add safe.directory '*' && PATH=$(dirname "$MAMBA_EXE"):$PATH scripts/test '^build tests/cli/dbt_test'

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
