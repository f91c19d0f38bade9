//! Facts from sysfs and `/proc` about the hardware, its policy and its present state.

use super::known;
use crate::host::controls::frequency;
use crate::host::machine::{CPU, Machine, count, field};
use crate::record::{Cpu, Facts, Topology, cpu_list, short_hash};
use itertools::Itertools;

/// The facts that are the same after a reboot.
pub fn facts(machine: &Machine, topology: &Topology) -> Facts {
    let cpuinfo = machine.text("/proc/cpuinfo");
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| field(&cpuinfo, key)).unwrap_or_default();
    let arm_model = || {
        let parts = cpuinfo.lines().filter_map(|line| field(line, "CPU part")).unique().join("+");
        field(&cpuinfo, "CPU implementer").map(|maker| format!("implementer {maker}, part {parts}"))
    };
    let distinct = |key: fn(&Cpu) -> usize| topology.cpus.iter().map(key).unique().count().to_string();
    let isolated = topology.cpus.iter().filter(|cpu| cpu.isolated).map(|cpu| cpu.id).collect_vec();
    let policies = machine.policies(&[]);
    let policy = |file: &str| {
        policies.iter().map(|at| machine.text(&format!("{at}/{file}"))).sorted().dedup().join(", ")
    };
    // The kernel keeps a little more or less for itself from boot to boot.
    let memory = count(&machine.text("/proc/meminfo"), "MemTotal").map(|kib| kib.div_ceil(1 << 20));
    known([
        ("architecture", std::env::consts::ARCH.to_owned()),
        ("cpu model", arm_model().unwrap_or_else(|| first_of(&["model name", "cpu", "uarch"]).to_owned())),
        ("cpu features", short_hash(first_of(&["flags", "Features", "isa"]).as_bytes())),
        ("cpus", topology.cpus.len().to_string()),
        ("cpus allowed", topology.cpus.iter().filter(|cpu| cpu.allowed).count().to_string()),
        ("cpus isolated", cpu_list(&isolated)),
        ("cores", distinct(|cpu| cpu.core)),
        ("kinds of core", distinct(|cpu| cpu.capacity as usize)),
        ("numa nodes", distinct(|cpu| cpu.node)),
        ("caches", caches(machine)),
        ("memory", memory.map(|gib| format!("{gib} GiB")).unwrap_or_default()),
        ("frequency driver", policy("scaling_driver")),
        ("frequency governor", policy("scaling_governor")),
        ("frequency preference", policy("energy_performance_preference")),
        ("turbo", turbo(machine).unwrap_or_default().to_owned()),
        ("hypervisor", hypervisor(machine).unwrap_or_default().to_owned()),
    ])
}

/// The facts that may change from one minute to the next. Thermal daemons move the frequency limits.
pub fn context(machine: &Machine) -> Facts {
    let limits = |policy: &String| {
        let megahertz = |file| machine.number::<u64>(&format!("{policy}/{file}")).map(|khz| khz / 1000);
        Some(format!("{}-{} MHz", megahertz("scaling_min_freq")?, megahertz("scaling_max_freq")?))
    };
    let huge_pages = machine.text("/sys/kernel/mm/transparent_hugepage/enabled");
    known([
        ("load", machine.text("/proc/loadavg").split(' ').take(3).join(" ")),
        ("frequency limits", machine.policies(&[]).iter().filter_map(limits).unique().join(", ")),
        ("clock source", clock_source(machine)),
        ("power", power(machine).to_owned()),
        ("swap areas", machine.swap_areas().len().to_string()),
        ("microcode", field(&machine.text("/proc/cpuinfo"), "microcode").unwrap_or_default().to_owned()),
        ("transparent huge pages", huge_pages.split(['[', ']']).nth(1).unwrap_or_default().to_owned()),
    ])
}

fn caches(machine: &Machine) -> String {
    let folder = format!("{CPU}/cpu0/cache");
    let cache = |index: usize| {
        let [level, kind, size] =
            ["level", "type", "size"].map(|file| machine.text(&format!("{folder}/index{index}/{file}")));
        let kind = match kind.as_str() {
            "Data" => "d",
            "Instruction" => "i",
            _ => "",
        };
        format!("L{level}{kind} {size}")
    };
    machine.numbered(&folder, "index").into_iter().map(cache).join(", ")
}

/// Gives `on` or `off`, where there is a switch.
pub fn turbo(machine: &Machine) -> Option<&'static str> {
    let switches = frequency::turbo_switches(machine, &[]);
    switches.iter().map(|(path, off)| if machine.text(path) == *off { "off" } else { "on" }).max()
}

pub fn hypervisor(machine: &Machine) -> Option<&'static str> {
    let cpuinfo = machine.text("/proc/cpuinfo");
    let is_flagged = field(&cpuinfo, "flags").is_some_and(|flags| flags.split(' ').contains(&"hypervisor"));
    let clocks = machine.text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    let maker = ["sys_vendor", "product_name"].map(|file| machine.text(&format!("/sys/class/dmi/id/{file}")));
    let signs = [machine.text("/sys/hypervisor/type"), clocks, maker.join(" ")].join(" ").to_lowercase();
    let names = [
        ("xen", "Xen"),
        ("hyperv", "Hyper-V"),
        ("vmware", "VMware"),
        ("virtualbox", "VirtualBox"),
        ("kvm", "KVM"),
        ("qemu", "QEMU"),
        ("virtual machine", "unknown"),
    ];
    let name = names.iter().find(|(sign, _)| signs.contains(sign)).map(|(_, name)| *name);
    name.or(is_flagged.then_some("unknown"))
}

pub fn clock_source(machine: &Machine) -> String {
    machine.text("/sys/devices/system/clocksource/clocksource0/current_clocksource")
}

/// Gives `battery` or `mains`. A mouse's battery has the scope `Device`, and does not count.
pub fn power(machine: &Machine) -> &'static str {
    let is_draining = |supply: &String| {
        let read = |file| machine.text(&format!("/sys/class/power_supply/{supply}/{file}"));
        read("status") == "Discharging" && read("scope") != "Device"
    };
    if machine.numbered("/sys/class/power_supply", "").iter().any(is_draining) { "battery" } else { "mains" }
}
