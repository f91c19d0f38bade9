"""However a run ends, the machine is put back."""

import itertools
import os
import signal
import sys
import threading

import state
from driving import Case, guardian, inside, wait_until
from state import policy, read, write

# The promise is 2 s. Emulation on a shared machine is allowed three times that.
DEADLINE = 2 * 3
ALL = "benchdrive --preset all --cpus 3"


class Recovery(Case):
    def kill_run_and_guardian(self) -> None:
        driver, _ = self.hold(ALL)
        victim = guardian()
        os.kill(victim, signal.SIGKILL)
        driver.kill()
        self.end(driver, -signal.SIGKILL)
        wait_until("the guardian to die", lambda: not state.thread(victim))
        self.assertEqual(read(policy(3, "governor")), "performance")

    def kill_at_each_step(self, line: str, at_least: int) -> None:
        """Both the guardian and the driver, before each call that can change anything."""
        before = state.Snapshot.take()
        for step in itertools.count(1):
            run = self.spawn(f"intercept {step} {line} -k 1 true")
            output = run.communicate()[0].decode()
            if run.returncode == 0:
                break
            self.assertEqual(run.returncode, 137, output)
            self.shell("benchdrive restore")
            self.assertEqual(before.changes(), [], f"after a kill at step {step}")
        print(f"{step - 1} steps ... ", end="", file=sys.stderr)
        self.assertGreater(step, at_least)


class Always(Recovery):
    """On each cgroup version, and with isolcpus."""

    def test_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            for send in (os.kill, os.killpg):
                driver, command = self.hold(ALL)
                send(driver.pid, number)
                driver.wait()
                self.assert_restored()
                self.end(driver, 128 + number)
                self.assertIsNone(state.thread(command.id))

    def test_sigkill_of_the_driver_and_of_its_group(self) -> None:
        for send in (os.kill, os.killpg):
            driver, command = self.hold(ALL)
            send(driver.pid, signal.SIGKILL)
            seconds = wait_until("the journal to go", lambda: not os.path.exists(state.JOURNAL))
            print(f"{seconds:.2f} s ... ", end="", file=sys.stderr)
            self.assertLess(seconds, DEADLINE)
            self.assert_restored()
            self.end(driver, -signal.SIGKILL)
            self.assertIsNone(state.thread(command.id))

    def test_restore_once_the_guardian_is_killed_too(self) -> None:
        self.kill_run_and_guardian()
        self.assertEqual(self.shell("benchdrive restore"), "Machine settings restored.\n")
        self.assertEqual(self.shell("benchdrive restore"), "Nothing to restore.\n")


class Matrix(Recovery):
    """Each preset, pinned and unpinned, and each way to end, while something reads the machine's files."""

    trees = state.EVERYTHING

    def setUp(self) -> None:
        super().setUp()
        done = threading.Event()

        def keep_reading() -> None:
            while not done.wait(0.01):
                for name in ("watchdog", "soft_watchdog", "nmi_watchdog"):
                    read(f"/proc/sys/kernel/{name}")

        reader = threading.Thread(target=keep_reading)
        reader.start()
        self.addCleanup(reader.join)
        self.addCleanup(done.set)

    def run_until(self, line: str, ending: str) -> None:
        driver, command = self.hold(line)
        if state.HAS_SYSTEMD and ending in ("the end", "SIGKILL to both"):
            self.shell("systemctl daemon-reload")
        if ending == "the end":
            state.read_trees(state.EVERYTHING)
            self.release(driver)
        elif ending == "a failure":
            os.kill(command.id, signal.SIGKILL)
            self.end(driver, 1)
        elif ending == "SIGKILL to both":
            for victim in [it.id for it in state.threads() if it.name == "bench-guardian"]:
                os.kill(victim, signal.SIGKILL)
            driver.kill()
            self.end(driver, -signal.SIGKILL)
            self.shell("benchdrive restore")
        else:
            number = signal.Signals[ending]
            os.killpg(driver.pid, number)
            self.end(driver, -number if number == signal.SIGKILL else 128 + number)

    def check(self, preset: str) -> None:
        endings = ["the end", "a failure", "SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "SIGKILL to both"]
        # What one run leaves stays, so the whole snapshot at the end of the test covers each of them.
        before = state.Snapshot.take()
        for flags, ending in itertools.product(["--enable pin --cpus 3", "--disable pin"], endings):
            self.run_until(f"benchdrive --preset {preset} {flags}", ending)
            if preset in ("usable", "all"):
                self.assertEqual(before.changes(), [], f"{flags}, after {ending}")

    def test_none(self) -> None:
        self.check("none")

    def test_default(self) -> None:
        self.check("default")

    def test_usable(self) -> None:
        self.check("usable")

    def test_all(self) -> None:
        self.check("all")


class Version1(Recovery):
    def test_a_kill_at_each_step(self) -> None:
        self.kill_at_each_step(
            "benchdrive --enable shield,smt,swap --cpus 3 --metrics time,memory_peak_tree", 40
        )


class Version2(Recovery):
    def test_a_kill_at_each_step(self) -> None:
        self.kill_at_each_step(ALL, 80)

    def test_a_kill_at_each_step_inside_a_cgroup(self) -> None:
        job = self.cgroup("job", memory_max="1G")
        self.neighbour(job)
        self.kill_at_each_step(f"{inside(job)} benchdrive --enable swap --metrics time,memory_peak_tree", 20)

    def test_the_next_run_restores_before_it_looks(self) -> None:
        self.shell("benchdrive -k 1 --out clean true")
        for line in ("benchdrive -k 1 --out next true", "benchdrive resume clean -k 2", f"{ALL} -k 1 true"):
            self.kill_run_and_guardian()
            self.assertIn("An earlier run was killed", self.shell(line))
            self.assert_restored()
        self.assertIn('"cpus allowed": "4"', read("next/environment.json"))

    def test_failures(self) -> None:
        self.shell(f"{ALL} -k 1 false", status=1)
        self.assert_restored()
        self.shell(f"{ALL} -k 1 --timeout 1s 'sleep 60'", status=1)

    def test_someone_elses_change_is_reported_and_left(self) -> None:
        driver, _ = self.hold("benchdrive --preset usable --cpus 3 --require governor")
        write(policy(3, "governor"), "powersave")
        os.sched_setaffinity(self.neighbours["on two CPUs"], {0})
        output = " ".join(self.release(driver, status=2).split())
        self.assertIn("was left at powersave", output)
        self.assertIn(f"thread {self.neighbours['on two CPUs']} was left at 0", output)
        self.assertIn("the required control governor lapsed", output)
        self.assertEqual(read(policy(3, "governor")), "powersave")
        self.assertEqual(state.live(self.neighbours["on two CPUs"]).cpus, {0})
        write(policy(3, "governor"), "ondemand")
        os.sched_setaffinity(self.neighbours["on two CPUs"], {1, 3})

    def test_a_value_that_cannot_be_put_back_is_named_and_stays_in_the_journal(self) -> None:
        driver, _ = self.hold("benchdrive --preset usable --cpus 3")
        path = policy(3, "governor")
        self.shell(f"sh -c 'mount --bind {path} {path} && mount -o remount,bind,ro {path}'")
        try:
            outputs = [self.release(driver, status=2), self.shell("benchdrive restore", status=2)]
        finally:
            self.shell(f"umount {path}")
        for output in outputs:
            self.assertIn(f"{path} could not be set back to ondemand", " ".join(output.split()))
            self.assertNotIn("Machine settings restored", output)
        self.assertEqual(self.shell("benchdrive restore"), "Machine settings restored.\n")

    def test_two_runs_at_once(self) -> None:
        first, _ = self.hold("benchdrive --preset usable")
        self.assertIn("another benchdrive run", self.shell(f"{ALL} 'touch ran'", status=2))
        self.assertFalse(os.path.exists("ran"))
        self.assertIn("another benchdrive run", self.shell("benchdrive restore", status=2))
        self.assertIn("another run's controls are in force", self.shell("benchdrive -k 1 true"))
        self.assertIn("Machine settings restored.", self.release(first))
        self.assertIn("shield", self.controls("applied"))
