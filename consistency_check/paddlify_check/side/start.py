"""Runs the user's command under observation. Usage: launch.py side.start PLAN_FILE."""

from __future__ import annotations

import faulthandler
import importlib.machinery
import json
import os
import random
import runpy
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from .draws import DrawRecorder, DrawReplayer
from .frameworks import Paddle, Torch
from .observer import Observer
from .patching import AfterImport, wrap
from .plan import Plan
from .printing import record_printing
from .session import Session
from .statements.follower import Follower
from .statements.leader import Leader

_TESTS_FAILED = 1


class Program:
    def __init__(self, plan: Plan) -> None:
        self.session = Session(plan)
        self.observer: Observer | None = None
        self._failed_tests: list[str] = []
        self._outcome = "passed"

    def attach(self, api: Any) -> None:
        """Called once the framework is imported."""
        session, on_torch = self.session, self.session.plan.side == "torch"
        with session.working():
            session.framework = Torch(api) if on_torch else Paddle(api)
            session.run.framework = session.framework.description
            session.run.save(session.folder)
            api.manual_seed(session.plan.seed)
            self.observer = Observer(session)
            self.observer.install()
            (DrawRecorder if on_torch else DrawReplayer)(session).install()
            if session.plan.trace is not None:
                session.peer = (Leader if on_torch else Follower)(session)
        if session.peer is not None:
            session.peer.start()

    def seed(self) -> None:
        seed = self.session.plan.seed
        random.seed(seed)
        np.random.seed(seed)
        if self.observer is not None:
            self.session.framework.api.manual_seed(seed)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome != "passed":
            self._outcome = report.outcome
        if report.failed:
            self._failed_tests.append(f"{report.nodeid}\n{report.longreprtext[-2000:]}")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self.observer is not None:
            with self.session.working():
                self.observer.end_test(nodeid, self._outcome)
        self._outcome = "passed"

    def _run_pytest(self, arguments: list[str]) -> None:
        import pytest

        # Tests in other processes would go unseen, and the cache would be written into the project.
        alone = ["-p", "no:cacheprovider", *arguments, *(["-n0"] if importlib.util.find_spec("xdist") else [])]
        code = pytest.main(alone, plugins=[self])
        self.session.run.error = "\n\n".join(self._failed_tests[:3])
        # Each test's outcome is an event, so a test may fail as long as it does on both sides.
        if code not in (0, _TESTS_FAILED):
            sys.exit(int(code))

    def _run_command(self) -> dict[str, Any]:
        command = self.session.plan.command
        if command[0] != "-m":
            script = os.path.abspath(command[0])
            self.session.project.name_of(script)
            sys.argv = [script, *command[1:]]
            sys.path.insert(0, os.path.dirname(script))
            return runpy.run_path(script, run_name="__main__")
        sys.argv = command[1:]
        sys.path.insert(0, os.getcwd())
        if command[1] != "pytest":
            return runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        self._run_pytest(command[2:])
        return {}

    def _note_failure(self, error: BaseException) -> None:
        project = self.session.project
        sites = [(project.site_of(frame), line) for frame, line in traceback.walk_tb(error.__traceback__)]
        self.session.run.error_site = next(([site.file, line] for site, line in reversed(sites) if site), [])
        if isinstance(error, SystemExit):
            return
        summary = traceback.TracebackException.from_exception(error)
        ours = (os.path.dirname(__file__), "<frozen runpy>", runpy.__file__)
        summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
        self.session.run.error = "".join(summary.format())

    def run(self) -> int:
        session, variables, process = self.session, {}, os.getpid()
        tees = record_printing(session)
        self.seed()
        try:
            variables = self._run_command()
        except BaseException as error:
            if os.getpid() != process:
                raise
            if not isinstance(error, SystemExit) or error.code not in (0, None):
                sys.settrace(None)
                with session.working():
                    self._note_failure(error)
                    session.finish("failed")
                raise
        sys.settrace(None)
        if session.attentive:
            with session.working():
                for tee in tees:
                    tee.record_rest()
                if self.observer is not None:
                    self.observer.end(variables)
                session.finish("finished")
        return 0


def _keep_bytecode_out_of(root: str) -> None:
    def around(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if not args[1].startswith(root + os.sep) or "-packages/" in args[1]:
            original(*args, **kwargs)

    wrap(importlib.machinery.SourceFileLoader, "set_data", around)


def prepare(plan: Plan) -> Program:
    """Observe this process from the moment that it imports its framework."""
    faulthandler.enable()
    # The driver asks a process that has run out of time where it is.
    faulthandler.register(signal.SIGUSR1)
    if isinstance(plan.trace, int):
        os.set_inheritable(plan.trace, False)
    _keep_bytecode_out_of(plan.root)
    program = Program(plan)
    name = "torch" if plan.side == "torch" else "paddlify_rt"
    if name in sys.modules:
        program.attach(sys.modules[name])
    else:
        AfterImport(name, program.attach, plan.runtime)
        AfterImport("paddle", lambda _: None)
    return program


def main(arguments: list[str]) -> int:
    return prepare(Plan(**json.loads(Path(arguments[0]).read_bytes()))).run()
