//! `irq` and `workqueues`: the kernel's own work, steered away from the measured CPUs.

use super::{Intent, Planned, Refusal, Scope};
use crate::host::setting::{Kind, Setting, Step};
use crate::record::cpu_list;

pub fn irq(scope: &Scope) -> Planned {
    let reserved = scope.reserved()?;
    let settings = Setting::interrupts(&scope.machine).into_iter().chain([Setting::default_interrupt()]);
    let steps: Vec<Step> =
        settings.filter_map(|setting| scope.steer(setting, &reserved, Kind::Optional).ok()).collect();
    if steps.is_empty() {
        return Err(Refusal::unsupported("no interrupts are listed in /proc/irq"));
    }
    Ok(Intent::new(steps, format!("interrupts kept off CPU {}", cpu_list(&reserved))))
}

pub fn workqueues(scope: &Scope) -> Planned {
    const MASK: &str = "/sys/devices/virtual/workqueue/cpumask";
    let reserved = scope.reserved()?;
    let step = scope.steer(Setting::Mask(MASK.into()), &reserved, Kind::Required);
    let step = step.map_err(|error| Refusal::of(MASK, &error))?;
    Ok(Intent::new(vec![step], format!("unbound kernel work kept off CPU {}", cpu_list(&reserved))))
}
