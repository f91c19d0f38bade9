"""Running benchdrive in the guest, as root or as a user, and holding it in mid-launch."""

import contextlib
import functools
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from typing import Any

import state

# Far longer than anything takes under emulation on a loaded machine.
PATIENCE = 120

# One launch, which says its process id and then waits to be released.
HOLD = "-k 1 -- sh -c 'echo $$ >started; read -r _ <released'"

USER = "wilhelmina"
CAREFUL_USER = "bartholomew"
PASSWORD = "guest-only"
HOST = "quillfeather"
IDS = {USER: 4321, CAREFUL_USER: 4322}


@functools.cache
def add_users() -> None:
    """sudo asks only the careful one for a password."""
    script = f"""
        echo '127.0.0.1 {HOST}' >>/etc/hosts
        useradd -lmU -u {IDS[USER]} {USER}
        useradd -lmU -u {IDS[CAREFUL_USER]} {CAREFUL_USER}
        echo {CAREFUL_USER}:{PASSWORD} | chpasswd -c SHA256
        printf '{USER} ALL=(ALL) NOPASSWD: ALL\\n{CAREFUL_USER} ALL=(ALL) ALL\\n' >/etc/sudoers.d/guest
    """
    subprocess.run(["sh", "-ec", script], check=True)
    socket.sethostname(HOST)


def start(words: list[str], user: str | None) -> subprocess.Popen[bytes]:
    """In a session of its own, with both output streams in one pipe."""
    if user:
        add_users()
        login = ["setpriv", "--reuid", user, "--regid", user, "--init-groups", "env", f"HOME=/home/{user}"]
        words = login + words
    pipe = subprocess.PIPE
    return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True)


def wait_until(what: str, happened: Callable[[], object]) -> float:
    began = time.monotonic()
    while not happened():
        assert time.monotonic() - began < PATIENCE, f"waited in vain for {what}"
        time.sleep(0.02)
    return time.monotonic() - began


def receive(descriptor: int) -> str:
    assert select.select([descriptor], [], [], PATIENCE)[0], "nothing came"
    return os.read(descriptor, 65536).decode()


def inside(cgroup: str) -> str:
    """The words that run the rest of a line in this cgroup."""
    return f"""sh -c 'echo $$ >{cgroup}/cgroup.procs; exec "$@"' -"""


def guardian() -> int:
    [found] = [it.id for it in state.threads() if it.name == "bench-guardian"]
    return found


class Terminal:
    """An interactive shell in a terminal emulator."""

    def __init__(self, user: str | None = None) -> None:
        self.process = start(["script", "-qc", "exec env PS1=ready: bash --norc -i", "/dev/null"], user)
        self.screen = ""
        self.unread = 0
        self.expect("ready:")

    def type(self, keys: str) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), keys.encode())

    def expect(self, text: str) -> None:
        assert self.process.stdout
        try:
            while text not in self.screen[self.unread :]:
                more = receive(self.process.stdout.fileno())
                assert more
                self.screen += more
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.screen}") from None
        self.unread = self.screen.index(text, self.unread) + len(text)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Case(unittest.TestCase):
    """Each test has a folder that anyone can write, and must leave the machine as it found it."""

    maxDiff = None
    trees = state.NEARBY

    def setUp(self) -> None:
        self.neighbours = state.arrange()
        self.addCleanup(self.assert_restored)
        folder = tempfile.mkdtemp()
        os.chmod(folder, 0o777)
        self.addCleanup(shutil.rmtree, folder)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        self.started, self.released = self.fifo("started"), self.fifo("released")
        self.before = state.Snapshot.take(self.trees)

    def cgroup(self, name: str, **files: object) -> str:
        """A version 2 cgroup beside the tests' own, for the length of the test."""
        folder = f"{state.CGROUP}/{name}"
        controllers = {file.partition("_")[0] for file in files}
        for controller in controllers - set(state.read(f"{state.CGROUP}/cgroup.subtree_control").split()):
            state.write(f"{state.CGROUP}/cgroup.subtree_control", f"+{controller}")
            self.addCleanup(self.start_afresh)
            self.addCleanup(state.write, f"{state.CGROUP}/cgroup.subtree_control", f"-{controller}")
        os.mkdir(folder)
        self.addCleanup(self.start_afresh)
        self.addCleanup(os.rmdir, folder)
        for file, value in files.items():
            state.write(f"{folder}/{file.replace('_', '.')}", value)
        return folder

    def neighbour(self, cgroup: str | None = None) -> int:
        process = state.neighbour()
        self.addCleanup(os.waitpid, process, 0)
        self.addCleanup(os.kill, process, signal.SIGKILL)
        if cgroup:
            state.write(f"{cgroup}/cgroup.procs", process)
        return process

    def fifo(self, name: str) -> int:
        os.mkfifo(name)
        os.chmod(name, 0o666)
        descriptor = os.open(name, os.O_RDWR)
        self.addCleanup(os.close, descriptor)
        return descriptor

    def assert_restored(self) -> None:
        self.assertEqual(self.before.changes(), [])

    def start_afresh(self) -> None:
        """After the test's own hotplug or partition, which moves threads and interrupts."""
        for thread in self.before.threads.values():
            with contextlib.suppress(ProcessLookupError):
                if os.sched_getaffinity(thread.id) != thread.cpus:
                    os.sched_setaffinity(thread.id, thread.cpus)
        self.before = state.Snapshot.take(self.trees)

    def terminal(self, user: str | None = None) -> Terminal:
        terminal = Terminal(user)
        self.addCleanup(terminal.close)
        return terminal

    def spawn(self, line: str, user: str | None = None) -> subprocess.Popen[bytes]:
        process = start(["sh", "-c", f"exec {line}"], user)
        # So that one failure does not keep the machine's lock from the other tests.
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return process

    def end(self, process: subprocess.Popen[bytes], status: int = 0) -> str:
        output = process.communicate(timeout=PATIENCE)[0].decode()
        self.assertEqual(process.returncode, status, output)
        return output

    def shell(self, line: str, status: int = 0, user: str | None = None) -> str:
        return self.end(self.spawn(line, user), status)

    def hold(self, line: str, user: str | None = None) -> tuple[subprocess.Popen[bytes], state.Thread]:
        """Starts a run, and returns while its command is being measured."""
        return self.launch(line, user), self.held()

    def launch(self, line: str, user: str | None = None) -> subprocess.Popen[bytes]:
        driver = self.spawn(f"{line} --json report.json {HOLD}", user)
        wait_until(
            "a launch", lambda: select.select([self.started], [], [], 1)[0] or driver.poll() is not None
        )
        if driver.poll() is not None:
            self.fail(self.end(driver))
        return driver

    def held(self) -> state.Thread:
        return state.live(int(receive(self.started)))

    def let_go(self) -> None:
        os.write(self.released, b"\n")

    def release(self, driver: subprocess.Popen[bytes], status: int = 0) -> str:
        """Lets the held launch go, and any that is taken again, and waits for the run to end."""

        def has_ended() -> bool:
            if select.select([self.started], [], [], 0.1)[0]:
                receive(self.started)
                self.let_go()
            return driver.poll() is not None

        self.let_go()
        wait_until("the run to end", has_ended)
        return self.end(driver, status)

    def report(self) -> Any:
        return json.loads(state.read("report.json"))

    def controls(self, wanted: str) -> dict[str, str]:
        """The detail of each control in this state, from the last report."""
        return {it["name"]: it["detail"] for it in self.report()["controls"] if it["state"] == wanted}
