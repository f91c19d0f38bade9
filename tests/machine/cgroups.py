"""Runs beside other cgroups, inside them, in containers and under systemd."""

import os
import signal
import subprocess

import state
from driving import Case, guardian, inside, receive, wait_until
from state import CGROUP, policy, read, write

TREE = "--metrics time,memory_peak_tree"
HUNGRY = "-k 1 'dd if=/dev/zero of=/dev/null bs=200M count=1'"

# It has its own processes and /run, and the host's /sys.
CONTAINER = """unshare --mount --pid --fork --kill-child --mount-proc \\
    sh -c 'mount -t tmpfs -o mode=755 tmpfs /run; "$@"; exit' -"""


class Limits(Case):
    def test_the_command_stays_under_the_limits_that_it_started_under(self) -> None:
        job = self.cgroup("job", memory_max="100M", memory_swap_max="1M", cpuset_cpus="1-3")
        self.neighbour(job)
        self.start_afresh()
        for flags in ("--preset usable --require shield,swap", f"--preset usable {TREE}"):
            driver, command = self.hold(f"{inside(job)} benchdrive {flags} --cpus 3")
            self.assertRegex(command.cgroup, "^0::/job(/|$)")
            self.assertEqual(read(f"{job}/memory.swap.max"), "0")
            self.release(driver)
            output = self.shell(f"{inside(job)} benchdrive {flags} --cpus 3 {HUNGRY}", status=1)
            self.assertIn("out of memory", output.lower())
            self.assert_restored()

    def test_a_thread_follows_its_cpuset_after_a_shield(self) -> None:
        group = self.cgroup("theirs", cpuset_cpus="1-3")
        free, pinned = self.neighbour(group), self.neighbour(group)
        os.sched_setaffinity(pinned, {1, 2})
        driver, _ = self.hold("benchdrive --preset usable --cpus 3")
        latecomer = self.neighbour(group)
        self.assertEqual(state.live(free).cpus, {1})
        self.assertIn("Machine settings restored.", self.release(driver))
        self.assertEqual(
            [state.live(it).cpus for it in (free, latecomer, pinned)], [{1, 2, 3}] * 2 + [{1, 2}]
        )
        write(f"{group}/cpuset.cpus", "0-3")
        self.assertEqual([state.live(it).cpus for it in (free, latecomer)], [{0, 1, 2, 3}] * 2)

    def test_a_cpuset_that_is_widened_during_the_run(self) -> None:
        group = self.cgroup("theirs", cpuset_cpus="1-3")
        process = self.neighbour(group)
        driver, _ = self.hold("benchdrive --preset usable --cpus 3")
        write(f"{group}/cpuset.cpus", "0-3")
        self.release(driver)
        self.assertEqual(state.live(process).cpus, {0, 1, 2, 3})

    def test_cgroups_that_the_command_leaves_are_removed(self) -> None:
        write("leave", f"mkdir -p {CGROUP}$(cut -d: -f3 /proc/self/cgroup)/left/behind")
        for _ in range(2):
            self.assertIn("Machine settings restored.", self.shell(f"benchdrive {TREE} -k 2 'sh leave'"))
            self.assert_restored()


class Containers(Case):
    trees = state.EVERYTHING

    def contain(self, line: str) -> subprocess.Popen[bytes]:
        """Starts a run in a container, and returns while its command is being measured."""
        container = self.launch(f"{CONTAINER} {line}")
        self.addCleanup(container.kill)
        receive(self.started)
        return container

    def kill(self, container: subprocess.Popen[bytes]) -> None:
        victim = guardian()
        container.kill()
        self.end(container, -signal.SIGKILL)
        wait_until("the guardian to die", lambda: not state.thread(victim))

    def test_the_host_restores_what_a_killed_container_changed(self) -> None:
        for flags in ("--preset usable --cpus 3", "--preset all --disable pin", f"--preset all {TREE}"):
            container = self.contain(f"benchdrive {flags}")
            self.assertIn("another benchdrive run", self.shell("benchdrive restore", status=2))
            self.kill(container)
            self.assertEqual(read(policy(3, "governor")), "performance")
            self.assertEqual(self.shell("benchdrive restore"), "Machine settings restored.\n")
            self.assert_restored()

    def test_the_next_container_restores_before_it_looks(self) -> None:
        self.kill(self.contain("benchdrive --preset all --cpus 3"))
        self.assertIn(
            "An earlier run was killed", self.shell(f"{CONTAINER} benchdrive --preset all -k 1 true")
        )

    def test_a_container_that_can_leave_no_journal_changes_nothing(self) -> None:
        container = self.contain("setpriv --bounding-set -sys_admin benchdrive --preset usable --cpus 3")
        self.assertEqual(read(policy(3, "governor")), "ondemand")
        self.release(container)
        self.assertIn("outlive this container", self.controls("denied")["governor"])
        self.assertIn("this container's", self.controls("applied")["shield"])


class Systemd(Case):
    """The tests run in job.service."""

    trees = state.EVERYTHING

    def launches(self, flags: str, during: str) -> list[list[str]]:
        """What each launch saw of its own CPUs, init's, a neighbour's and its swap limit."""
        probe = f"""
            {during}
            echo $(grep -h Cpus_allowed_list /proc/self/status /proc/1/status \\
                /proc/{self.neighbours["plain"]}/status | cut -f2) >>seen
        """
        write("probe", probe)
        self.shell(f"benchdrive --preset usable --cpus 3 -k 4 -w 0 --json report.json {flags} 'sh probe'")
        self.assertEqual(self.report()["conditions"][0]["processes"], 4)
        seen = [line.split() for line in read("seen").splitlines()]
        os.remove("seen")
        return seen

    def test_every_launch_is_pinned_and_shielded_through_a_reload(self) -> None:
        reload = "if [ -e seen ] && mkdir reloaded; then systemctl daemon-reload; fi 2>/dev/null"
        for flags in ("--require pin,shield,smt,swap", f"--require pin,shield,smt,swap {TREE}"):
            seen = self.launches(flags, reload)
            self.assertGreaterEqual(len(seen), 4)
            self.assertEqual(seen, [["3", "0-1", "0-1"]] * len(seen))
            os.rmdir("reloaded")
            self.assert_restored()

    def test_a_service_that_starts_during_the_run_keeps_off_and_gets_its_cpus_back(self) -> None:
        self.addCleanup(self.start_afresh)
        self.addCleanup(self.shell, "systemctl stop late")
        write("/run/systemd/system/late.service", "[Unit]\nDefaultDependencies=no")
        with open("/run/systemd/system/late.service", "a") as unit:
            unit.write("[Service]\nType=exec\nExecStart=/usr/bin/sleep infinity\nAllowedCPUs=1-3\n")
        self.shell("systemctl daemon-reload")
        seen = self.launches("--require pin,shield", "systemctl start late")
        self.assertEqual(seen[-4:], [["3", "0-1", "0-1"]] * 4)
        late = int(self.shell("systemctl show --value -p MainPID late"))
        self.assertEqual((state.live(late).cpus, state.live(1).cpus), ({1, 2, 3}, {0, 1, 2, 3}))

    def test_the_limits_of_the_unit_hold(self) -> None:
        self.shell("systemctl set-property --runtime job MemoryMax=400M")
        self.addCleanup(self.shell, "systemctl set-property --runtime job MemoryMax=infinity")
        hungry = "-k 1 'dd if=/dev/zero of=/dev/null bs=600M count=1'"
        for flags in ("", TREE):
            output = self.shell(f"benchdrive --preset usable --cpus 3 {flags} {hungry}", status=1)
            self.assertIn("out of memory", output.lower())
