//! `governor`, `turbo` and `frequency_floor`. SMT siblings share a clock, so these cover whole cores.

use super::{Intent, Planned, Refusal, Scope};
use crate::host::machine::{CPU, Machine};
use crate::host::setting::Step;
use crate::record::Control;
use itertools::Itertools;

const PERFORMANCE: &str = "performance";

fn policies(scope: &Scope) -> Result<Vec<String>, Refusal> {
    Some(scope.machine.policies(&scope.cores()))
        .filter(|policies| !policies.is_empty())
        .ok_or_else(|| Refusal::unsupported("this machine has no frequency scaling"))
}

/// These files of each policy, in the order to put them back.
fn files_of(policies: &[String], files: &[&str]) -> Vec<String> {
    files.iter().cartesian_product(policies).map(|(file, policy)| format!("{policy}/{file}")).collect()
}

/// The tunables of a policy's governor. Linux forgets them when the last policy leaves that
/// governor. They are in the policy's folder or shared by all, depending on the driver.
fn tunables(machine: &Machine, policy: &str) -> Vec<String> {
    let governor = machine.text(&format!("{policy}/scaling_governor"));
    let files = |folder: String| {
        machine.numbered::<String>(&folder, "").into_iter().map(move |name| format!("{folder}/{name}"))
    };
    let is_writable =
        |path: &String| machine.path(path).metadata().is_ok_and(|it| !it.permissions().readonly());
    let folders = [format!("{policy}/{governor}"), format!("{CPU}/cpufreq/{governor}")];
    folders.into_iter().flat_map(files).filter(is_writable).collect()
}

pub fn governor(scope: &Scope) -> Planned {
    let (machine, policies) = (&scope.machine, policies(scope)?);
    let mut steps = Vec::new();
    for policy in &policies {
        let offered = machine.read(&format!("{policy}/scaling_available_governors"));
        if offered.is_ok_and(|offered| !offered.contains(PERFORMANCE)) {
            return Err(Refusal::unsupported("this kernel has no performance governor"));
        }
        steps.push(scope.set(format!("{policy}/scaling_governor"), PERFORMANCE)?);
    }
    steps.extend(
        scope.side_effects(files_of(&policies, &["energy_performance_preference", "scaling_setspeed"])),
    );
    steps.extend(scope.side_effects(policies.iter().flat_map(|policy| tunables(machine, policy)).unique()));
    Ok(Intent::new(steps, PERFORMANCE))
}

/// The files that switch turbo on these CPUs, each with the value for off.
pub fn turbo_switches(machine: &Machine, cpus: &[usize]) -> Vec<(String, &'static str)> {
    let global = [(format!("{CPU}/intel_pstate/no_turbo"), "1"), (format!("{CPU}/cpufreq/boost"), "0")];
    if let Some(switch) = global.into_iter().find(|(path, _)| machine.has(path)) {
        return vec![switch];
    }
    let own = machine.policies(cpus).into_iter().map(|policy| (format!("{policy}/boost"), "0"));
    own.filter(|(path, _)| machine.has(path)).collect()
}

pub fn turbo(scope: &Scope) -> Planned {
    let machine = &scope.machine;
    let switches = turbo_switches(machine, &scope.cores());
    if switches.is_empty() {
        return Err(Refusal::unsupported("this machine has no turbo switch"));
    }
    let mut steps: Vec<Step> = switches.into_iter().map(|(path, off)| scope.set(path, off)).try_collect()?;
    // The global switch resets each policy's own, and lowers the limits that lie above the base clock.
    let limits = files_of(&machine.policies(&[]), &["boost", "scaling_max_freq", "scaling_min_freq"]);
    let mut others =
        scope.side_effects([format!("{CPU}/intel_pstate/min_perf_pct")].into_iter().chain(limits));
    others.retain(|other| steps.iter().all(|step| step.setting != other.setting));
    steps.extend(others);
    Ok(Intent::new(steps, "off"))
}

pub fn floor(scope: &Scope) -> Planned {
    if scope.controls.contains(&Control::Turbo) {
        // The limits follow the turbo switch a little later.
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let raise = |policy: String| {
        let top = scope.machine.text(&format!("{policy}/scaling_max_freq"));
        scope.set(format!("{policy}/scaling_min_freq"), &top)
    };
    let steps: Vec<Step> = policies(scope)?.into_iter().map(raise).try_collect()?;
    let megahertz = steps.iter().filter_map(|step| step.new.parse::<u64>().ok()).map(|khz| khz / 1000);
    let detail = format!("{} MHz", megahertz.unique().join(" and "));
    Ok(Intent::new(steps, detail))
}
