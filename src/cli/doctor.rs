//! `benchdrive doctor`: what this machine permits, what makes it noisy, how noisy it is, and what
//! helps. It changes nothing.

use crate::host::{self, Finding, Guardian};
use crate::record::{Control, ControlReport, ControlState, Placement};
use crate::sys::scheduling::{self, SELF};
use itertools::Itertools;
use std::hint::black_box;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use strum::VariantArray;

const WATCH: Duration = Duration::from_millis(300);
const SAMPLE: Duration = Duration::from_millis(5);
const SAMPLES: usize = 100;

/// Call it before dropping root's rights, so that it can tell what they permit.
pub fn run() -> Result<u8, host::Error> {
    let busy = host::load_over(WATCH);
    let cpus = host::choose_cpus(&host::topology()?, 1, Placement::Close, &busy).unwrap_or_default();
    let previews = Guardian::start(false)?.preview(&Control::VARIANTS.iter().copied().collect(), &cpus)?;
    let (mut controls, noise) = on_a_thread_of_its_own(|| (own_controls(&cpus), measure_noise()));
    controls.extend(previews.into_iter().map(|preview| preview.report));
    let text = [permitted(&controls), state(&host::findings(&busy)), noise, advice(&controls)].join("\n");
    // A reader that has left needs no error.
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(0)
}

/// Affinity, priority and personality belong to a thread, and end with it.
fn on_a_thread_of_its_own<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| threads.spawn(work).join().expect("probes do not panic"))
}

/// Tries each per-process control, and leaves the calling thread pinned.
fn own_controls(cpus: &[usize]) -> Vec<ControlReport> {
    let pinned = cpus.first().is_some_and(|&id| core_affinity::set_for_current(core_affinity::CoreId { id }));
    let tried = [
        (
            Control::Pin,
            pinned.then_some(()).ok_or(nix::Error::EINVAL),
            format!("CPU {}", cpus.iter().join(",")),
        ),
        (Control::Aslr, scheduling::freeze_layout(), "off for the command".to_owned()),
        (
            Control::Nice,
            on_a_thread_of_its_own(|| scheduling::set_nice(SELF, host::NICE)),
            host::NICE.to_string(),
        ),
    ];
    let report = |(name, outcome, detail): (Control, nix::Result<()>, String)| match outcome {
        Ok(()) => ControlReport { name, state: ControlState::Applied, detail },
        Err(errno) => {
            let needs_root = name == Control::Nice && !nix::unistd::geteuid().is_root();
            let detail = if needs_root { "needs root" } else { errno.desc() }.to_owned();
            ControlReport { name, state: ControlState::Denied, detail }
        }
    };
    tried.map(report).into()
}

fn permitted(controls: &[ControlReport]) -> String {
    let line = |ControlReport { name, state, detail }: &ControlReport| {
        let state = if *state == ControlState::Applied { "available".to_owned() } else { state.to_string() };
        format!("  {:<17}{state:<13}{detail}\n", name.to_string())
    };
    format!("Controls\n{}", controls.iter().map(line).join(""))
}

fn state(findings: &[Finding]) -> String {
    let line = |Finding { name, value, advice }: &Finding| {
        let advice = advice.map(|advice| format!("  {:<17}noisy: {advice}\n", "")).unwrap_or_default();
        format!("  {name:<17}{value}\n{advice}")
    };
    format!("The machine now\n{}", findings.iter().map(line).join(""))
}

/// Times the same arithmetic again and again. Whatever differs is the machine.
fn measure_noise() -> String {
    let time = |rounds: u64| {
        let start = Instant::now();
        black_box((0..rounds).fold(1_u64, |value, _| black_box(value).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        start.elapsed().as_secs_f64()
    };
    let trial = 100_000;
    let fastest = (0..10).map(|_| time(trial)).fold(f64::INFINITY, f64::min).max(1e-6);
    let rounds = (trial as f64 * SAMPLE.as_secs_f64() / fastest) as u64;
    let times = (0..SAMPLES).map(|_| time(rounds)).sorted_by(f64::total_cmp).collect_vec();
    let at = |percent: usize| times[percent * (SAMPLES - 1) / 100];
    let spread = |low, high| (at(high) - at(low)) / at(50) * 100.0;
    format!(
        "Measured noise ({SAMPLES} timings of one {:.1} ms loop, pinned)\n  {:<17}within {:.2}%\n  {:<17}{:.1}% above the median\n",
        at(50) * 1e3,
        "middle half",
        spread(25, 75),
        "slowest",
        spread(50, 100),
    )
}

fn advice(controls: &[ControlReport]) -> String {
    let is_root = nix::unistd::geteuid().is_root();
    let is_sudo = std::env::var_os("SUDO_UID").is_some();
    let would_help = |control: &ControlReport| match control.state {
        ControlState::Applied => is_root,
        state => !is_root && state == ControlState::Denied,
    };
    let strong = [Control::Shield, Control::Governor, Control::Turbo, Control::Nice];
    let flags = if !controls.iter().any(|control| strong.contains(&control.name) && would_help(control)) {
        "-k 50"
    } else if is_root && !is_sudo {
        "--preset usable"
    } else {
        "--sudo --preset usable"
    };
    format!("What helps\n  benchdrive {flags} 'COMMAND'\n")
}
