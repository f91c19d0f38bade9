"""What the kernel shows while the controls are said to be in force."""

import glob
import os
import shutil
import signal
import time

import state
from driving import CAREFUL_USER, HOLD, PASSWORD, USER, Case, guardian, inside, wait_until
from state import CGROUP, CPU, cpu_set, policy, read, write

ADDR_NO_RANDOMIZE = 0x0040000
USABLE = {"pin", "aslr", "nice", "shield", "governor", "smt", "swap", "sync", "irq"}
ALL = USABLE | {
    "frequency_floor",
    "idle",
    "workqueues",
    "watchdog",
    "perf_rate",
    "renice_others",
    "stop_others",
}


class Always(Case):
    """On each cgroup version, and with isolcpus."""

    def assert_alone(self, command: state.Thread, reserved: set[int]) -> None:
        launcher = int(read(f"/proc/{command.id}/stat").rpartition(")")[2].split()[1])
        others = [it for it in state.threads() if not it.is_kernel and it.id not in (command.id, launcher)]
        self.assertEqual([it for it in others if it.cpus & reserved], [])

    def test_usable(self) -> None:
        driver, command = self.hold("benchdrive --preset usable")
        [cpu] = command.cpus
        core = cpu_set(read(f"{CPU}/cpu{cpu}/topology/thread_siblings_list"))
        self.assertEqual((len(core), command.nice), (2, -15))
        self.assertTrue(int(read(f"/proc/{command.id}/personality"), 16) & ADDR_NO_RANDOMIZE)
        self.assertEqual({read(policy(each, "governor")) for each in core}, {"performance"})
        self.assert_alone(command, core)
        # The kernel will not move the timer, the cascade, or what a driver manages.
        for irq in (1, 12):
            self.assertFalse(cpu_set(read(f"/proc/irq/{irq}/smp_affinity_list")) & core)
        if state.HAS_VERSION_2:
            group = command.cgroup.removeprefix("0::")
            self.assertEqual(group, "/system.slice/job.service" if state.HAS_SYSTEMD else "/benchdrive")
            self.assertEqual(read(f"{CGROUP}{group}/memory.swap.max"), "0")
            self.assertEqual(len(state.swap_priorities()), 3)
        else:
            self.assertEqual(state.swap_priorities(), {})
        latecomer = state.neighbour()
        self.assert_alone(command, core)

        self.assertIn("Machine settings restored.", self.release(driver))
        self.assertEqual(set(self.controls("applied")), USABLE, self.report()["controls"])
        self.assertEqual(set(self.controls("unsupported")), {"turbo"})
        self.assertEqual(state.live(latecomer).cpus, os.sched_getaffinity(0))

    def test_all(self) -> None:
        driver, command = self.hold("benchdrive --preset all --cpus 3")
        self.assert_alone(command, {2, 3})
        self.assertEqual([read(policy(cpu, "min_freq")) for cpu in (2, 3)], ["3000000", "2000000"])
        self.assertEqual((state.latency_limit(), read(state.WORKQUEUES)), (0, "3"))
        for name, value in [
            ("soft_watchdog", "0"),
            ("nmi_watchdog", "0"),
            ("perf_event_max_sample_rate", "1"),
        ]:
            self.assertEqual(read(f"/proc/sys/kernel/{name}"), value)
        for name, process in self.neighbours.items():
            self.assertEqual((state.live(process).is_stopped, state.live(process).nice), (True, 18), name)
        self.assertIn("Machine settings restored.", self.release(driver))
        self.assertEqual(set(self.controls("applied")), ALL, self.report()["controls"])

    def test_the_tree_of_two_concurrent_holders(self) -> None:
        hold = "dd if=/dev/zero bs=50M count=1 status=none"
        both = f"'{hold} | {{ head -c1; {hold} | head -c1; }}'"
        metrics = "--metrics memory_peak_tree,memory_peak_resident --json report.json"
        for controls in ("", "--preset usable --cpus 3 --require shield,swap"):
            self.shell(f"benchdrive -S -k 2 {metrics} {controls} {both} :")
            holders, idle = (
                {name: metric["median"] / 2**20 for name, metric in it["metrics"].items()}
                for it in self.report()["conditions"]
            )
            self.assertAlmostEqual(holders["memory_peak_tree"], 105, delta=5)
            self.assertAlmostEqual(holders["memory_peak_resident"], 53, delta=3)
            self.assertLess(idle["memory_peak_tree"], 5)
            self.assert_restored()

    def test_a_sibling_that_was_offline_stays_so(self) -> None:
        write(f"{CPU}/cpu2/online", 0)
        try:
            before = state.Snapshot.take()
            driver, command = self.hold("benchdrive --preset all --cpus 3")
            self.assert_alone(command, {3})
            output = " ".join(self.release(driver).split())
            if "Machine settings restored." not in output:
                self.assertIn("this kernel took the offline CPUs out of threads' affinity", output)
                for thread in before.threads.values():
                    if (now := state.thread(thread.id)) and 2 not in now.cpus:
                        thread.cpus -= {2}
            self.assertEqual(before.changes(), [])
        finally:
            write(f"{CPU}/cpu2/online", 1)
            self.start_afresh()
        self.assertEqual(set(self.controls("applied")), ALL, self.report()["controls"])


class Version2(Case):
    def test_no_process_can_come_back_into_a_partition(self) -> None:
        driver, _ = self.hold("benchdrive --preset usable --cpus 3")
        for process in self.neighbours.values():
            self.assertRaises(OSError, os.sched_setaffinity, process, {3})
        self.release(driver)
        self.assertIn("partition", self.controls("applied")["shield"])

    def test_all_spares_terminals_shells_and_init(self) -> None:
        ssh = state.neighbour(program=shutil.copy("/usr/bin/sleep", "./sshd"))
        self.addCleanup(os.kill, ssh, signal.SIGKILL)
        ours, other = self.terminal(), self.terminal()
        ours.type(f"benchdrive --preset all {HOLD} | cat\n")
        self.held()
        stopped = {it.name for it in state.threads() if it.is_stopped or it.nice == 18}
        self.assertEqual(stopped, {"sleep"})
        other.type("echo $((6 * 7))\n")
        other.expect("42")
        ours.type("\x03")
        ours.expect("ready:")

    def test_all_spares_a_hooks_server(self) -> None:
        hooks = "--setup 'setsid sleep 600 & echo $! >server' --cleanup 'kill $(cat server)'"
        driver, _ = self.hold(f"benchdrive --preset all {hooks}")
        server = state.live(int(read("server")))
        self.assertEqual((server.is_stopped, server.nice), (False, 0))
        self.release(driver)

    def test_a_parallel_program_is_not_starved(self) -> None:
        program = "'head -c 4M /dev/zero | sha256sum; grep Cpus_allowed_list /proc/self/status >>seen'"
        self.shell(f"benchdrive --preset usable -S -k 2 --json report.json {program}")
        self.assertEqual(read("seen").split(), ["Cpus_allowed_list:", "0-3"] * 3)
        self.assertLessEqual({"pin", "shield", "smt"}, set(self.controls("off")))
        self.assertLessEqual({"governor", "nice", "swap"}, set(self.controls("applied")))

    def test_the_warm_up_pins_a_serial_program_and_hooks_stay_outside(self) -> None:
        hook = "--prepare 'cat /proc/self/cgroup >hook; nice >>hook'"
        self.shell(f"benchdrive --preset usable -k 2 --json report.json {hook} 'sleep 0.1'")
        self.assertEqual(set(self.controls("applied")), USABLE)
        self.assertEqual(read("hook").split(), ["0::/", "0"])

    def test_another_partition_is_left_valid(self) -> None:
        write(f"{CGROUP}/cgroup.subtree_control", "+cpuset")
        os.mkdir(f"{CGROUP}/theirs")
        try:
            write(f"{CGROUP}/theirs/cpuset.cpus", 2)
            write(f"{CGROUP}/theirs/cpuset.cpus.partition", "root")
            driver, _ = self.hold("benchdrive --preset usable --cpus 3")
            self.assertEqual(read(f"{CGROUP}/theirs/cpuset.cpus.partition"), "root")
            self.release(driver)
            self.assertIn("affinity", self.controls("applied")["shield"])
        finally:
            write(f"{CGROUP}/theirs/cpuset.cpus.partition", "member")
            os.rmdir(f"{CGROUP}/theirs")
            write(f"{CGROUP}/cgroup.subtree_control", "-cpuset")
            self.start_afresh()

    def test_nice_counts_against_another_session(self) -> None:
        spin = "taskset -c 3 sh -c 'while :; do :; done'"
        rival = self.spawn(spin)
        self.addCleanup(rival.kill)
        write("work", "i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done; cat /proc/$$/schedstat >account")
        for flags in ("--enable nice", "--preset usable --process-only"):
            self.shell(f"benchdrive {flags} --cpus 3 -k 1 -w 0 --json report.json 'sh work'")
            self.assertIn("nice", self.controls("applied"))
            running, waiting = map(int, read("account").split()[:2])
            self.assertLess(waiting, running / 4)

    def test_nice_is_not_applied_where_it_would_not_count(self) -> None:
        job = inside(self.cgroup("job", cpu_weight=100))
        for flags, expected in [("--enable nice", "unsupported"), ("--enable nice,shield", "applied")]:
            self.shell(f"{job} benchdrive {flags} --cpus 3 -k 1 --json report.json true")
            self.assertIn("nice", self.controls(expected))

    def test_an_intruder_is_evicted_and_its_launch_taken_again(self) -> None:
        job, intruder = inside(self.cgroup("job")), self.neighbour()
        driver, _ = self.hold(f"{job} benchdrive --preset usable --cpus 3 --require shield")
        os.sched_setaffinity(intruder, {1, 3})
        self.let_go()
        self.assertEqual((self.held().cpus, state.live(intruder).cpus), ({3}, {1}))
        self.release(driver)
        self.assertEqual(self.report()["conditions"][0]["processes"], 1)
        self.assertEqual(state.live(intruder).cpus, {1, 3})

    def test_workers_that_share_cores_are_said_to(self) -> None:
        for workers, shares in [("1,2", False), ("1,4", True)]:
            output = self.shell(f"benchdrive -k 1 -L workers {workers} --placement close 'true {{workers}}'")
            self.assertEqual("share cores" in " ".join(output.split()), shares, output)

    def test_a_low_limit_on_processes_is_named(self) -> None:
        for limit in (1, 2, 3):
            run = self.spawn(f"prlimit --nproc={limit} benchdrive -k 1 --out r{limit} true", USER)
            self.assertIn(f"`ulimit -u` is {limit}", " ".join(run.communicate()[0].decode().split()))
            self.assertIn(run.returncode, (1, 2))

    def test_require(self) -> None:
        output = self.shell("benchdrive --preset usable --require turbo -k 1 'touch ran'", status=2)
        self.assertIn("the required control turbo is unsupported", output)
        self.assertFalse(os.path.exists("ran"))

    def test_a_dry_run_gives_old_and_new_values(self) -> None:
        output = self.shell("benchdrive --dry-run --preset all --cpus 3 'touch ran'")
        for change in [
            f"{policy(3, 'governor')}: ondemand -> performance",
            "/proc/irq/12/smp_affinity_list: 1-2 -> 1",
            "perf_event_max_sample_rate: 31000 -> 1",
            "turbo: unsupported",
        ]:
            self.assertIn(change, output)
        self.assertFalse(os.path.exists("ran"))

    def test_doctor(self) -> None:
        output = self.shell("benchdrive doctor")
        for line in [r"shield +available", r"turbo +unsupported", r"governor +ondemand", "--preset usable"]:
            self.assertRegex(output, line)

    def test_a_denied_personality_is_said_once(self) -> None:
        output = self.shell(
            "intercept personality benchdrive --enable aslr -k 3 --json report.json true true"
        )
        self.assertEqual(output.count("aslr"), 1, output)
        self.assertEqual(list(self.controls("denied")), ["aslr"])

    def test_preheating_keeps_the_measured_cpu_busy(self) -> None:
        def busy_ticks() -> int:
            return sum(map(int, read("/proc/stat").partition("cpu3")[2].split()[:3]))

        before, began = busy_ticks(), time.monotonic()
        self.shell("benchdrive --require preheat --cpus 3 -k 1 true")
        self.assertGreater(time.monotonic() - began, 2)
        self.assertGreater(busy_ticks() - before, 50)

    def test_disturbance_is_recorded(self) -> None:
        self.shell("benchdrive --preset usable --cpus 3 -k 1 --out r 'sleep 0.1'")
        records = "".join(map(read, glob.glob("r/*.jsonl")))
        for figure in ["steal_seconds", "waiting_seconds", "migrations", "swapped_pages", "frequency_hz"]:
            self.assertIn(figure, records)

    def test_a_signal_to_the_guardian_puts_the_machine_back_at_once(self) -> None:
        driver, _ = self.hold("benchdrive --preset usable")
        os.kill(guardian(), signal.SIGTERM)
        wait_until("the journal to go", lambda: not os.path.exists(state.JOURNAL))
        self.end(driver, status=1)
        self.assertIn("put back early", self.controls("denied")["governor"])


class Caches(Case):
    """Last in a boot, since the guest's files are slow to read again."""

    def drops(self) -> int:
        return int(read("/proc/vmstat").partition("drop_pagecache")[2].split()[0])

    def test_drop_caches(self) -> None:
        before = self.drops()
        self.shell("benchdrive --require drop_caches -k 2 -w 0 true")
        self.assertEqual(self.drops() - before, 2)

    def test_hyperfines_example_with_sudo_in_a_hook(self) -> None:
        before, terminal = self.drops(), self.terminal(CAREFUL_USER)
        prepare = "--prepare 'sync; echo 3 | sudo tee /proc/sys/vm/drop_caches'"
        terminal.type("mkdir src; cd src; echo TODO >notes; sudo -v && ")
        terminal.type(f"benchdrive -k 2 -w 0 -S {prepare} 'grep -R TODO *'; echo status $?.\n")
        terminal.expect("password for")
        terminal.type(f"{PASSWORD}\n")
        terminal.expect("status 0.")
        self.assertEqual(self.drops() - before, 2)


class Isolated(Case):
    def test_an_isolated_cpu_comes_first(self) -> None:
        driver, command = self.hold("benchdrive --preset usable")
        self.assertLessEqual(command.cpus, {2, 3})
        self.release(driver)

    def test_two_threads_are_told_that_they_will_not_spread(self) -> None:
        for preset in ("default", "usable"):
            driver, command = self.hold(f"benchdrive --preset {preset} --cpus 2-3")
            self.assertEqual(command.cpus, {2, 3})
            self.assertIn("threads will not spread", " ".join(self.release(driver).split()))


class MixedCores(Case):
    def test_four_workers_get_four_separate_cores_of_one_kind(self) -> None:
        # The last core, which would otherwise be the first choice, is rated lower.
        write("slow", 1_500_000)
        for cpu in (8, 9):
            self.shell(f"mount --bind slow {CPU}/cpufreq/policy{cpu}/cpuinfo_max_freq")
            self.addCleanup(self.shell, f"umount {CPU}/cpufreq/policy{cpu}/cpuinfo_max_freq")
        driver, command = self.hold("benchdrive --preset usable -L workers 4 --placement close")
        self.assertEqual(sorted(cpu // 2 for cpu in command.cpus), [0, 1, 2, 3])
        self.assertEqual(os.sched_getaffinity(0), {8, 9})
        self.release(driver)
