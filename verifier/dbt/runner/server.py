"""Keeps dbt warm. It imports dbt and parses the project once, and serves each run from a fork of itself.

So dbt renders every run afresh, and no run can leave anything in memory for the next.
usage: server.py SOCKET CACHE_FOLDER
"""
import argparse
import bisect
import contextlib
import datetime
import functools
import gc
import hashlib
import importlib
import json
import marshal
import multiprocessing
import os
import re
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import Any, Dict, List, NoReturn, Set, Tuple

KILLED = 137
MOST_MANIFESTS = 16
LEADING_COMMENTS = re.compile(r"(\s+|/\*.*?\*/|--[^\n]*)*", re.DOTALL)
ONLY_READS = re.compile(r"\(|(select|show|describe|explain|set|use)\b")
HOUSEKEEPING = re.compile(r"create\s+schema\b|drop\s[^;]*__dbt_(tmp|backup)[^;]*;?\s*$")


def read_options(arguments: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--report", type=Path, help="gets the exit status, counts of commits and statements, and the last node")
    parser.add_argument("--command", action="append", help="a word of dbt's command")
    parser.add_argument("--setting", action="append", help="a word that parsing needs too")
    parser.add_argument("--day", help="parse again when this changes")
    parser.add_argument("--redirect", action="store_true", help="put every node in the sandbox's database")
    parser.add_argument("--joinable", action="append", default=[], help="the id of a model whose empty batches may run as one")
    parser.add_argument("--busy-hours", help="the hours since 1970 in which the sources have a time")
    parser.add_argument("--cut-after", type=int, default=0, help="die after so many commits")
    return parser.parse_args(arguments)


def keep_compiled_templates(folder: Path) -> None:
    """Compiling Jinja is half the cost of a run, and a fork would forget what it has compiled."""
    environments = importlib.import_module("jinja2").Environment
    compile_afresh = environments.compile

    def compile_once(environment: Any, source: Any, *more: Any, **named: Any) -> Any:
        if more or named or not isinstance(source, str):
            return compile_afresh(environment, source, *more, **named)
        kind = f"{type(environment).__name__} {environment.undefined.__name__} "
        path = folder / hashlib.sha256((kind + source).encode(errors="surrogatepass")).hexdigest()
        if path.exists():
            return marshal.loads(path.read_bytes())
        code = compile_afresh(environment, source)
        draft = path.with_suffix(f".{os.getpid()}-{id(code)}")
        draft.write_bytes(marshal.dumps(code))
        draft.replace(path)
        return code

    environments.compile = compile_once


def spare_repeated_work() -> None:
    """What each fork would otherwise do again: late imports, and the search for plugins."""
    for name in "dbt.task.build", "dbt.task.run", "dbt_common.clients.agate_helper":
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    with contextlib.suppress(ImportError, AttributeError):
        plugins = importlib.import_module("dbt.plugins.manager").PluginManager
        plugins.get_prefixed_modules = functools.lru_cache(plugins.get_prefixed_modules)


def list_secrets_once() -> None:
    """dbt looks through the variables for secrets to hide at every event. They do not change within a run."""
    with contextlib.suppress(ImportError, AttributeError):
        events = importlib.import_module("dbt_common.events.functions")
        setattr(events, "env_secrets", functools.lru_cache(events.env_secrets))


class Run:
    """Follows the statements of one run through dbt's events, and ends it after the commit that was asked for."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.commits = 0
        self.statements = 0
        self.node = ""
        self.in_transaction: Set[str] = set()
        self.has_written = False
        self.is_committing = False

    def will_commit(self, connection: str, sql: str) -> bool:
        comments = LEADING_COMMENTS.match(sql)
        sql = sql[comments.end() if comments else 0:].lower()
        if re.fullmatch(r"begin\W*", sql):
            self.in_transaction.add(connection)
            return False
        if re.fullmatch(r"commit\W*", sql):
            self.in_transaction.discard(connection)
            return self.has_written
        is_write = bool(sql) and not ONLY_READS.match(sql) and not HOUSEKEEPING.match(sql)
        self.has_written |= is_write
        return is_write and (connection not in self.in_transaction or bool(re.search(r"\bcommit\b", sql)))

    def see(self, event: Any) -> None:
        if event.info.name == "SQLQuery":
            self.is_committing = self.will_commit(event.data.conn_name, event.data.sql)
            self.statements += 1
            self.node = event.data.node_info.node_name
        elif event.info.name == "SQLQueryStatus" and self.is_committing:
            self.is_committing = self.has_written = False
            self.commits += 1
            if self.commits == self.options.cut_after:
                self.end(KILLED)

    def end(self, status: int) -> NoReturn:
        """The link closes with the process, and so only once its locks on the database are gone."""
        sys.stdout.flush()
        sys.stderr.flush()
        self.options.report.write_text(f"{status} {self.commits} {self.statements} {self.node}")
        os._exit(status)


def redirect(manifest: Any) -> None:
    file = os.environ.get("LOCKSTEP_DB")
    database = Path(file).stem if file else os.environ["PGDATABASE"]
    for node in [*manifest.nodes.values(), *manifest.sources.values()]:
        node.database = database
    for section in "nodes", "sources":
        for seen_by_macros in manifest.flat_graph.get(section, {}).values():
            seen_by_macros["database"] = database


def join_empty_batches(joinable: List[str], busy_hours: List[int]) -> None:
    """A full build of a microbatch model takes each day since its `begin`. Here a stretch without rows is one batch."""
    builders = importlib.import_module("dbt.materializations.incremental.microbatch").MicrobatchBuilder
    build_each = builders.build_batches

    def is_empty(start: datetime.datetime, end: datetime.datetime) -> bool:
        return bisect.bisect_left(busy_hours, start.timestamp() / 3600) == bisect.bisect_left(busy_hours, end.timestamp() / 3600)

    def build_fewer(builder: Any, *bounds: Any, **named: Any) -> Any:
        batches = build_each(builder, *bounds, **named)
        if builder.is_incremental or builder.model.unique_id not in joinable:
            return batches
        joined: List[Any] = []
        for start, end in batches:
            if joined and is_empty(joined[-1][0], end):
                start = joined.pop()[0]
            joined.append((start, end))
        return joined

    builders.build_batches = build_fewer


class Server:
    def __init__(self) -> None:
        self.started_with = set(os.environ)
        # Its usual locks have names, which a run that is killed would leave behind.
        setattr(importlib.import_module("dbt.mp_context"), "_MP_CONTEXT", multiprocessing.get_context("fork"))
        self.runner = importlib.import_module("dbt.cli.main").dbtRunner
        spare_repeated_work()
        self.manifests: Dict[Tuple[Any, ...], Any] = {}

    def take_variables(self, variables: Dict[str, str]) -> None:
        """Those that dbt has taken from a .env file stay, unless the run sets them."""
        for name in self.started_with - set(variables):
            os.environ.pop(name, None)
        self.started_with |= set(variables)
        os.environ.update(variables)
        time.tzset()

    def parse(self, options: argparse.Namespace) -> Any:
        key = (*options.setting, options.day, os.environ.get("LOCKSTEP_SCHEMA"))
        if key not in self.manifests:
            if len(self.manifests) == MOST_MANIFESTS:
                del self.manifests[next(iter(self.manifests))]
            gc.unfreeze()
            parsed = self.runner().invoke(["parse", "--quiet", "--no-partial-parse", *options.setting])
            if not parsed.success:
                return None
            self.manifests[key] = parsed.result
            gc.collect()
            gc.freeze()  # or each fork would copy all the pages that the collector visits
        return self.manifests[key]

    def run(self, options: argparse.Namespace, manifest: Any, link: socket.socket) -> NoReturn:
        """Without a manifest it parses again, which prints why that fails."""
        run = Run(options)
        os.dup2(link.fileno(), sys.stdout.fileno())
        os.dup2(link.fileno(), sys.stderr.fileno())
        gc.disable()
        list_secrets_once()
        try:
            if manifest and options.redirect:
                redirect(manifest)
            if options.busy_hours is not None:
                join_empty_batches(options.joinable, sorted(map(int, options.busy_hours.split())))
            result = self.runner(manifest, [run.see]).invoke([*options.command, *options.setting])
            run.end(0 if result.success else 2 if result.exception else 1)
        except BaseException:
            traceback.print_exc()
            run.end(2)

    def serve(self, link: socket.socket) -> None:
        with link.makefile() as lines:
            request = json.loads(lines.readline())
        options = read_options(request["arguments"])
        self.take_variables(request["variables"])
        manifest = self.parse(options)
        sys.stdout.flush()
        if os.fork() == 0:
            self.run(options, manifest, link)


def reap() -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            continue
    except ChildProcessError:
        pass


def main(socket_path: str, cache_folder: str) -> None:
    keep_compiled_templates(Path(cache_folder))
    server = Server()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path + "~")
        listener.listen()
        os.rename(socket_path + "~", socket_path)  # which tells Lockstep that it is ready
        while True:
            with listener.accept()[0] as link:
                server.serve(link)
            reap()


main(*sys.argv[1:])
