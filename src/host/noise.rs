//! What `doctor` says about the machine's present state.

use super::environment::hardware;
use super::machine::Machine;
use super::{cgroup, journal};
use itertools::Itertools;
use std::collections::BTreeMap;

/// One thing that can make timings noisy, as it stands.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub value: String,
    /// Where it does add noise: what helps.
    pub advice: Option<&'static str>,
}

/// `busy` is from [`busy_cpus`](super::busy_cpus).
pub fn findings(busy: &BTreeMap<usize, f64>) -> Vec<Finding> {
    findings_on(&Machine::REAL, busy)
}

pub(super) fn findings_on(machine: &Machine, busy: &BTreeMap<usize, f64>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |name, value: &str, is_noisy: bool, advice| {
        findings.push(Finding { name, value: value.to_owned(), advice: is_noisy.then_some(advice) });
    };
    let load: f64 = busy.values().sum();
    add(
        "load",
        &format!("{load:.1} of {} CPUs busy", busy.len()),
        load > 0.25,
        "close other programs, or use the shield",
    );

    let governor = |policy: &String| machine.text(&format!("{policy}/scaling_governor"));
    let governors = machine.policies(&[]).iter().map(governor).unique().join(", ");
    let is_scaled = !["", "performance"].contains(&governors.as_str());
    let governors = if governors.is_empty() { "none in sight" } else { &governors };
    add("governor", governors, is_scaled, "the clock follows the load; `usable` fixes it");
    if let Some(is_on) = hardware::turbo(machine) {
        add(
            "turbo",
            if is_on { "on" } else { "off" },
            is_on,
            "the clock follows the heat; `usable` fixes it",
        );
    }
    let is_on_battery = hardware::is_on_battery(machine);
    add("power", if is_on_battery { "battery" } else { "mains" }, is_on_battery, "plug the machine in");
    let hypervisor = hardware::hypervisor(machine);
    let advice = "other guests share the hardware; compare within one run";
    add("hypervisor", hypervisor.as_deref().unwrap_or("none"), hypervisor.is_some(), advice);
    let clock = hardware::clock_source(machine);
    let is_slow = ["hpet", "acpi_pm", "jiffies", "refined-jiffies"].contains(&clock.as_str());
    add(
        "clock source",
        if clock.is_empty() { "unknown" } else { &clock },
        is_slow,
        "it is slow or coarse; time longer samples",
    );
    if cgroup::with_cpu_quota(machine).next().is_some() {
        add("CPU quota", "set by a cgroup", true, "launches can be throttled; lift the quota");
    }
    if journal::exists(machine) {
        add(
            "journal",
            "a run has changed this machine",
            true,
            "if that run is dead: sudo benchdrive restore",
        );
    }
    findings
}
