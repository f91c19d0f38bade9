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

/// `busy` is from [`load_over`](super::load_over).
pub fn findings(busy: &BTreeMap<usize, f64>) -> Vec<Finding> {
    findings_on(&Machine::REAL, busy)
}

pub(super) fn findings_on(machine: &Machine, busy: &BTreeMap<usize, f64>) -> Vec<Finding> {
    let finding = |name, value: &str, is_noisy: bool, advice| Finding {
        name,
        value: value.to_owned(),
        advice: is_noisy.then_some(advice),
    };
    let load: f64 = busy.values().sum();
    let in_use = format!("{load:.1} of {} CPUs busy", busy.len());
    let governor = |policy: &String| machine.text(&format!("{policy}/scaling_governor"));
    let governors = machine.policies(&[]).iter().map(governor).unique().join(", ");
    let is_scaled = !["", "performance"].contains(&governors.as_str());
    let governors = if governors.is_empty() { "none in sight" } else { &governors };
    let power = hardware::power(machine);
    let hypervisor = hardware::hypervisor(machine).unwrap_or("none");
    let clock = Some(hardware::clock_source(machine)).filter(|it| !it.is_empty()).unwrap_or("unknown".into());
    let is_slow = ["hpet", "acpi_pm", "jiffies", "refined-jiffies"].contains(&clock.as_str());
    let turbo =
        |state| finding("turbo", state, state == "on", "the clock follows the heat; `usable` fixes it");
    let quota =
        |_| finding("CPU quota", "set by a cgroup", true, "launches can be throttled; lift the quota");
    let restore = "if that run is dead: sudo benchdrive restore";
    let shared = "other guests share the hardware; compare within one run";
    let found = [
        Some(finding("load", &in_use, load > 0.25, "close other programs, or use the shield")),
        Some(finding("governor", governors, is_scaled, "the clock follows the load; `usable` fixes it")),
        hardware::turbo(machine).map(turbo),
        Some(finding("power", power, power == "battery", "plug the machine in")),
        Some(finding("hypervisor", hypervisor, hypervisor != "none", shared)),
        Some(finding("clock source", &clock, is_slow, "it is slow or coarse; time longer samples")),
        cgroup::with_cpu_quota(machine).next().map(quota),
        journal::exists(machine).then(|| finding("journal", "a run has changed this machine", true, restore)),
    ];
    found.into_iter().flatten().collect()
}
