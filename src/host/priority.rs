//! `nice`: a priority that counts against the rest of the machine.
//!
//! Linux first shares a CPU among groups, and a nice value counts only within its own group. The
//! groups are the cgroups that have the CPU controller, and for all other processes, where autogroup
//! is on, the sessions.

use super::cgroup;
use super::machine::Machine;
use crate::record::{Control, ControlReport, ControlState};
use crate::sys::{retry_while_busy, scheduling};
use nix::unistd::{Pid, getsid};
use std::time::Duration;

pub const NICE: i32 = -15;

/// Whether a process shares the CPUs by session, so that a launcher needs a session of its own.
pub fn is_by_session(machine: &Machine, process: Pid) -> bool {
    machine.text("/proc/sys/kernel/sched_autogroup_enabled") == "1"
        && cgroup::cpu_group(machine, process).is_none()
}

/// Whether a priority in a process's cgroup would leave the rest of the system unaffected.
fn is_confined(machine: &Machine, process: Pid) -> bool {
    cgroup::cpu_group(machine, process).is_some_and(|group| Some(group) != cgroup::cpu_group(machine, 1))
}

/// Raises a launcher's priority, and that of its session. Both end with it, so neither is journaled.
pub fn raise(machine: &Machine, launcher: Pid, is_shielded: bool) -> ControlReport {
    let report = |state, detail: &str| ControlReport { name: Control::Nice, state, detail: detail.into() };
    if !is_shielded && is_confined(machine, launcher) {
        return report(
            ControlState::Unsupported,
            "CPUs are shared by cgroup, and it would count in no other",
        );
    }
    let raise_session = || {
        // Without `CAP_SYS_ADMIN`, Linux takes one such write in a tenth of a second.
        let write = || machine.write(&format!("/proc/{launcher}/autogroup"), &NICE.to_string());
        getsid(Some(launcher)) == Ok(launcher) && retry_while_busy(Duration::from_secs(5), write).is_ok()
    };
    if (!is_by_session(machine, launcher) || raise_session()) && scheduling::set_nice(launcher, NICE).is_ok()
    {
        return report(ControlState::Applied, &NICE.to_string());
    }
    report(ControlState::Denied, "raising a priority needs root")
}
