"""The guest's state: how it is arranged for the tests, and a snapshot of all that controls touch.

It reads the kernel's files itself, and shares no code with the driver.
"""

import functools
import glob
import os
import re
import signal
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

if "benchdrive.guest" not in Path("/proc/cmdline").read_text().split():
    raise SystemExit("These tests change the machine. Run them with tests/machine/run.")

CPU = "/sys/devices/system/cpu"
CGROUP = "/sys/fs/cgroup"
JOURNAL = "/run/benchdrive/journal"
WORKQUEUES = "/sys/devices/virtual/workqueue/cpumask"
HAS_VERSION_2 = os.path.exists(f"{CGROUP}/cgroup.subtree_control")
HAS_SYSTEMD = os.path.exists("/run/systemd/system")

PF_KTHREAD = 0x0020_0000
PF_NO_SETAFFINITY = 0x0400_0000

# A whole snapshot holds every file under these.
EVERYTHING = ["/proc/sys", CPU, CGROUP, "/proc/irq", WORKQUEUES]
# A quick one leaves out what no control comes near.
NEARBY = [
    *glob.glob("/proc/sys/kernel/*watchdog"),
    "/proc/sys/kernel/perf_event_max_sample_rate",
    f"{CPU}/cpufreq",
    CGROUP,
    "/proc/irq",
    WORKQUEUES,
]

# The files that count things, which change by themselves.
COUNTERS = re.compile(
    r"""/proc/sys/(fs/(dentry-state|file-nr|inode-)|kernel/(ns_last_pid|random/|pty/nr|hostname))
    | /sys/devices/system/cpu/.*(/stats/|_cur_freq)
    | /sys/fs/cgroup/.*(stat|current|peak|events|pressure|usage|failcnt|procs|threads|tasks)
    | /proc/irq/.*(spurious|effective_affinity)""",
    re.VERBOSE,
)


def read(path: str) -> str:
    """The text, or the error: a policy whose CPUs are offline gives one."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 65536).decode().strip()
        finally:
            os.close(descriptor)
    except OSError as error:
        return f"<{error.strerror}>"


def write(path: str, value: object) -> None:
    Path(path).write_text(f"{value}\n")


def policy(cpu: int, file: str) -> str:
    return f"{CPU}/cpufreq/policy{cpu}/scaling_{file}"


def cpu_set(text: str) -> set[int]:
    ranges = [part.split("-") for part in text.split(",") if part]
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def latency_limit() -> int:
    with open("/dev/cpu_dma_latency", "rb", buffering=0) as device:
        return int(struct.unpack("i", device.read(4))[0])


def swap_priorities() -> dict[str, str]:
    rows = [line.split() for line in read("/proc/swaps").splitlines()[1:]]
    return {row[0]: row[4] for row in rows}


@dataclass
class Thread:
    id: int
    name: str
    started: str
    is_kernel: bool
    is_stopped: bool
    nice: int
    cpus: set[int]
    cgroup: str
    autogroup: str


def thread(number: int) -> Thread | None:
    """None if it is gone, or is bound to its CPUs by the kernel."""
    head, _, tail = read(f"/proc/{number}/stat").rpartition(")")
    fields = tail.split()
    if not head or fields[0] in "ZX" or int(fields[6]) & PF_NO_SETAFFINITY:
        return None
    # Unlike sched_getaffinity, this shows offline CPUs too.
    allowed = read(f"/proc/{number}/status").partition("Cpus_allowed_list:")[2].split()
    if not allowed:
        return None
    is_kernel = bool(int(fields[6]) & PF_KTHREAD)
    name = head.partition("(")[2]
    groups = ["", ""] if is_kernel else [read(f"/proc/{number}/{file}") for file in ("cgroup", "autogroup")]
    # A kernel worker's name says what it is doing.
    name = name.partition("-")[0] if is_kernel else name
    is_stopped, nice = fields[0] == "T", int(fields[16])
    return Thread(number, name, fields[19], is_kernel, is_stopped, nice, cpu_set(allowed[0]), *groups)


def live(number: int) -> Thread:
    found = thread(number)
    assert found, f"process {number} is gone"
    return found


def threads() -> Iterator[Thread]:
    for folder in glob.glob("/proc/[0-9]*/task/*"):
        if found := thread(int(os.path.basename(folder))):
            yield found


def read_trees(trees: list[str]) -> dict[str, object]:
    """The lines of each file, and the cgroups' names. Under emulation grep is far faster than Python."""
    printed = subprocess.run(["grep", "-rsaHZ", "", *trees], stdout=subprocess.PIPE).stdout
    files: dict[str, list[str]] = {}
    for line in printed.decode(errors="replace").split("\n"):
        path, _, text = line.partition("\0")
        files.setdefault(path, []).append(text)
    values: dict[str, object] = {path: lines for path, lines in files.items() if not COUNTERS.match(path)}
    assert f"{CPU}/cpufreq/policy0/scaling_governor" in values
    return values | {"cgroups": sorted(folder for folder, _, _ in os.walk(CGROUP))}


@dataclass
class Snapshot:
    trees: list[str]
    values: dict[str, object]
    threads: dict[str, Thread]

    @classmethod
    def take(cls, trees: list[str] = NEARBY) -> "Snapshot":
        values = read_trees(trees) | {
            "swap": swap_priorities(),
            "latency": latency_limit(),
            "journal": os.path.exists(JOURNAL),
            "journal's copy": os.listxattr("/sys/kernel"),
        }
        return cls(trees, values, {f"{it.id} {it.started}": it for it in threads()})

    def changes(self) -> list[str]:
        """How the machine differs now. Threads come and go, so only lasting ones count."""
        now = Snapshot.take(self.trees)
        pairs = [(key, self.values.get(key), now.values.get(key)) for key in self.values | now.values]
        pairs += [(key, it, now.threads[key]) for key, it in self.threads.items() if key in now.threads]
        return [f"{key}: {old} -> {new}" for key, old, new in pairs if old != new]


def neighbour(cpus: set[int] | None = None, nice: int | None = None, program: str = "sleep") -> int:
    """Someone else's process, which inherits what is not given."""
    process = os.posix_spawnp(program, [program, "infinity"], os.environ, setsid=True)
    if cpus:
        os.sched_setaffinity(process, cpus)
    if nice is not None:
        os.setpriority(os.PRIO_PROCESS, process, nice)
    return process


@functools.cache
def arrange() -> dict[str, int]:
    """Gives the machine values that are nobody's default, once. Returns the neighbours."""
    for cpu, governor in enumerate(["ondemand", "powersave", "userspace", "ondemand"]):
        write(policy(cpu, "governor"), governor)
    for name, value in [("up_threshold", 61), ("sampling_rate", 123_000), ("sampling_down_factor", 7)]:
        write(f"{CPU}/cpufreq/ondemand/{name}", value)
    write(policy(2, "setspeed"), 2_000_000)
    write(policy(3, "max_freq"), 2_000_000)
    write("/proc/irq/default_smp_affinity", "d")
    write("/proc/irq/1/smp_affinity_list", "3")
    write("/proc/irq/12/smp_affinity_list", "1-2")
    write(WORKQUEUES, "b")
    write("/proc/sys/kernel/perf_event_max_sample_rate", 31000)
    write("/proc/sys/kernel/sched_autogroup_enabled", 1)
    write("/proc/sys/kernel/randomize_va_space", 1)
    zram = [0, int(read("/sys/class/zram-control/hot_add")), int(read("/sys/class/zram-control/hot_add"))]
    for device in zram:
        write(f"/sys/block/zram{device}/disksize", "16M")
    swaps = (
        "for n in 0 1 2; do mkswap -q /dev/zram$n; done; swapon -p 7 /dev/zram0; swapon /dev/zram2 /dev/zram1"
    )
    subprocess.run(["sh", "-ec", swaps], check=True)
    neighbours = {
        "plain": neighbour(),
        "on the measured CPU": neighbour({3}, nice=5),
        "on two CPUs": neighbour({1, 3}, nice=-3),
        "stopped": neighbour(),
    }
    if HAS_VERSION_2 and not HAS_SYSTEMD:
        # As under systemd. Giving such a group a cpuset, or taking it away, moves its threads.
        os.mkdir(f"{CGROUP}/user.slice")
        for name in ("plain", "on two CPUs"):
            write(f"{CGROUP}/user.slice/cgroup.procs", neighbours[name])
    os.kill(neighbours["stopped"], signal.SIGSTOP)
    os.waitpid(neighbours["stopped"], os.WUNTRACED)
    return neighbours
