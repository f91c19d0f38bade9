//! `renice_others` and `stop_others`, and the processes that both must spare.

use super::{Intent, Planned, Refusal, Scope, Upkeep, Written, all_hold};
use crate::host::machine::{Machine, field};
use crate::host::setting::{Attribute, Kind, OFF, ON, Setting, Step};
use crate::host::threads::{self, Thread, Threads};
use crate::sys::scheduling::{self, SELF};
use std::collections::{HashMap, HashSet};

/// Nearly the lowest priority, and one that nobody else picks. So an orphan that inherited it can
/// be told from a process that chose its own.
const LOWERED: i32 = 18;

/// How the names of processes begin that a login, a display or a connection depends on.
#[rustfmt::skip]
const VITAL_NAMES: &[&str] = &[
    "systemd", "dbus", "udevd", "elogind", "seatd", "polkit", "sssd", "nscd", "login", "getty", "agetty", "sudo",
    "sshd", "dropbear", "mosh", "tmux", "screen", "zellij", "Xorg", "Xwayland", "Xvnc", "Xtigervnc", "xrdp",
    "gdm", "sddm", "lightdm", "gnome-shell", "gnome-session", "kwin", "plasmashell", "mutter", "xfwm", "i3",
    "sway", "weston", "Hyprland", "NetworkManager", "wpa_supplicant", "iwd", "dhclient", "dhcpcd", "openvpn",
    "tailscaled", "containerd", "dockerd", "conmon", "kubelet", "slurmd", "slurmstepd",
];

/// Whoever holds one of these is a terminal, a display, a file system or a watchdog.
const VITAL_DEVICES: &[&str] = &[
    "/dev/ptmx",
    "/dev/pts/ptmx",
    "/dev/dri/card",
    "/dev/input/",
    "/dev/fuse",
    "/dev/watchdog",
    "/dev/net/tun",
];

pub fn renice(scope: &Scope) -> Planned {
    let machine = &scope.machine;
    if !machine.is_privileged() {
        return Err(Refusal::needs_root());
    }
    // Root in a container may lower a priority and yet not raise it again. Try on this thread.
    let try_raising = || -> std::io::Result<()> {
        machine.require_real()?;
        let own = scheduling::nice(SELF)?;
        scheduling::set_nice(SELF, -20)?;
        Ok(scheduling::set_nice(SELF, own)?)
    };
    try_raising().map_err(|error| Refusal::of("priorities could not be raised again", &error))?;
    let detail = format!("other processes at nice {LOWERED}");
    Ok(Intent {
        sweep: Some(renice_steps),
        check: any_holds,
        upkeep: Upkeep::None,
        ..Intent::new(Vec::new(), detail)
    })
}

pub fn stop(_: &Scope) -> Planned {
    Ok(Intent {
        sweep: Some(stop_steps),
        check: any_holds,
        upkeep: Upkeep::None,
        ..Intent::new(Vec::new(), "other processes stopped")
    })
}

/// Some process may always continue or renice another, so the detail gives a count.
fn any_holds(scope: &Scope, written: &Written) -> Result<String, Refusal> {
    let holds = |step: &&Step| step.setting.other_than(&scope.machine, &step.new).is_none();
    let holding = written.steps.iter().filter(holds).count();
    if holding == 0 {
        all_hold(scope, written)?;
    }
    Ok(format!(": {holding} of {}", written.steps.len() + written.refused.len()))
}

/// Spared threads get a step that changes nothing: whatever has none was born later.
fn renice_steps(scope: &Scope, threads: &Threads, chosen: &[&Thread]) -> Vec<Step> {
    let spared = spared(scope, threads);
    let step = |thread: &&Thread| {
        let old = Attribute::Nice.read(&scope.machine, thread.id).ok()?;
        let new = if spared.contains(&thread.process) {
            old.clone()
        } else {
            LOWERED.max(old.parse().ok()?).to_string()
        };
        Some(Step {
            setting: Setting::Thread(Attribute::Nice, thread.identity()),
            old,
            new,
            kind: Kind::Optional,
        })
    };
    chosen.iter().filter_map(step).collect()
}

/// A process that is stopped already is someone else's to continue.
fn stop_steps(scope: &Scope, threads: &Threads, chosen: &[&Thread]) -> Vec<Step> {
    let spared = spared(scope, threads);
    chosen
        .iter()
        .filter(|thread| thread.id == thread.process && !spared.contains(&thread.id))
        .filter(|thread| !thread.is_dead() && !matches!(thread.state, 'T' | 't'))
        .map(|thread| Step {
            setting: Setting::Thread(Attribute::Stopped, thread.identity()),
            old: OFF.to_owned(),
            new: ON.to_owned(),
            kind: Kind::Optional,
        })
        .collect()
}

/// The processes without which the user could lose the machine or the run could hang, with their
/// ancestors.
pub fn spared(scope: &Scope, threads: &Threads) -> HashSet<i32> {
    let machine = &scope.machine;
    let processes = || threads.values().filter(|thread| thread.id == thread.process);
    let files: HashMap<i32, _> = processes()
        .filter(|process| !process.is_kernel)
        .map(|process| (process.id, open_files(machine, process.id)))
        .collect();
    let piped = pipeline(machine, &files, scope.driver);
    let is_vital = |process: &&Thread| {
        let is_device = |target: &str| VITAL_DEVICES.iter().any(|device| target.starts_with(device));
        // A shell, or the job in a terminal's foreground, which the shell would not put back there.
        let leads_terminal =
            process.foreground.is_some_and(|group| [group, process.session].contains(&process.id));
        process.id == 1
            || process.is_kernel
            || leads_terminal
            || piped.contains(&process.id)
            || scope.is_family(threads, process)
            || is_young_daemon(threads, process, scope.driver)
            || VITAL_NAMES.iter().any(|name| process.name.starts_with(name))
            || files[&process.id].iter().any(|(_, target)| is_device(target))
            || is_service(machine, threads, process)
    };
    processes()
        .filter(is_vital)
        .flat_map(|vital| threads::lineage(threads, vital.id))
        .map(|up| up.id)
        .collect()
}

/// An orphan that was born after the driver, or one of its children. A hook's server looks so, and
/// the command would wait for it for ever.
fn is_young_daemon(threads: &Threads, process: &Thread, driver: i32) -> bool {
    let is_young = |up: &Thread| threads.get(&driver).is_some_and(|driver| up.started >= driver.started);
    let is_orphan = |up: &Thread| up.parent == 1 || is_managed(threads, up);
    threads::lineage(threads, process.id).any(|up| is_young(up) && is_orphan(up))
}

fn is_managed(threads: &Threads, process: &Thread) -> bool {
    threads.get(&process.parent).is_some_and(|parent| parent.name == "systemd")
}

/// The main process of a system or desktop service. systemd kills one that stops answering.
fn is_service(machine: &Machine, threads: &Threads, process: &Thread) -> bool {
    let names_service = |line: &str| line.ends_with(".service") && !line.contains("/app.slice/");
    is_managed(threads, process)
        && machine.text(&format!("/proc/{}/cgroup", process.id)).lines().any(names_service)
}

/// Each descriptor with what it leads to.
fn open_files(machine: &Machine, process: i32) -> Vec<(u32, String)> {
    let target = |fd| {
        let link = machine.path(&format!("/proc/{process}/fd/{fd}")).read_link().ok()?;
        Some((fd, link.to_string_lossy().into_owned()))
    };
    machine.numbered(&format!("/proc/{process}/fd"), "").into_iter().filter_map(target).collect()
}

/// The driver and those who read its output, directly or not, such as `tee`.
fn pipeline(machine: &Machine, files: &HashMap<i32, Vec<(u32, String)>>, driver: i32) -> HashSet<i32> {
    let is_reading = |process: i32, fd: u32| {
        let info = machine.text(&format!("/proc/{process}/fdinfo/{fd}"));
        let flags = field(&info, "flags").and_then(|flags| i32::from_str_radix(flags, 8).ok());
        flags.is_some_and(|flags| flags & libc::O_ACCMODE == libc::O_RDONLY)
    };
    let (mut found, mut unvisited) = (HashSet::from([driver]), vec![driver]);
    while let Some(writer) = unvisited.pop() {
        let held = files.get(&writer).into_iter().flatten();
        for (_, pipe) in held.filter(|(fd, target)| target.starts_with("pipe:") && !is_reading(writer, *fd)) {
            for (&process, held) in files {
                if held.iter().any(|(fd, target)| target == pipe && is_reading(process, *fd))
                    && found.insert(process)
                {
                    unvisited.push(process);
                }
            }
        }
    }
    found
}
