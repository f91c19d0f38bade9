//! Launches in; the metrics that they hold, and each launch's value of one, out.

use super::subject::Subject;
use super::{Error, MetricInfo};
use crate::record::{Better, Judging, Launch, Metric, Origin, TIME};
use crate::stats;
use itertools::Itertools;

/// No measurement is larger, nor any time smaller than the inverse. Within these, squares and
/// ratios stay finite.
const LARGEST: f64 = 1e100;

/// A metric, and how to find it in a launch.
pub(super) struct Source {
    pub info: MetricInfo,
    /// The name that a kernel sends it under.
    sent_as: String,
    collected: Option<Metric>,
}

/// One launch's value of one metric.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    /// The median of the samples.
    pub value: f64,
    /// In the order taken. Empty where the launch is one sample.
    pub samples: &'a [f64],
    pub launch: &'a Launch,
    pub position: usize,
}

impl Reading<'_> {
    /// Whether the driver told the launch how many iterations to do.
    fn is_paced(&self) -> bool {
        self.launch.kernel.as_ref().is_some_and(|run| run.iterations.is_some())
    }
}

impl Source {
    fn new(name: &str, label: &str, unit: &str, better: Better) -> Self {
        let info = MetricInfo {
            name: name.into(),
            label: label.into(),
            unit: unit.into(),
            better,
            ..Default::default()
        };
        let collected = if name == TIME { Some(Metric::WallClock) } else { Metric::named(name) };
        let collected = collected.filter(|metric| metric.unit() == unit && better == Better::Lower);
        Self { info, sent_as: name.into(), collected }
    }

    /// The headline time, or one of the driver's own metrics.
    fn built_in(name: &str) -> Option<Self> {
        match Metric::named(name) {
            Some(metric) => Some(Self::new(name, metric.label(), metric.unit(), Better::Lower)),
            None => (name == TIME).then(|| Self::new(TIME, TIME, "s", Better::Lower)),
        }
    }

    pub fn is_time(&self) -> bool {
        self.info.name == TIME
    }

    /// Whether it is read from a counter, so that its value depends on the machine and the method.
    pub fn is_counter(&self) -> bool {
        self.collected.is_some_and(|metric| matches!(metric.origin(), Origin::Hardware(_)))
    }

    /// Whether it is time or work that adds up over launches, so that its mean is what a user pays.
    pub fn is_cost(&self) -> bool {
        self.info.better == Better::Lower && (self.info.unit == "s" || self.is_counter())
    }

    /// Whether a reading is the total of a launch whose iterations the driver chose to fill a time.
    /// Such a total says nothing of the kernel's speed. Its memory does not depend on that choice.
    pub fn is_paced_total(&self, reading: &Reading) -> bool {
        reading.is_paced() && reading.samples.is_empty() && self.info.unit != "B"
    }

    /// Whether the readings of two rows are figures of the same kind.
    pub fn can_compare(&self, baseline: &Reading, candidate: &Reading) -> bool {
        let alike = self.is_time() || self.info.unit == "B" || baseline.is_paced() == candidate.is_paced();
        alike && !self.is_paced_total(baseline) && !self.is_paced_total(candidate)
    }

    /// Whether it moves with the machine's speed and load. Sizes and amounts of work do not.
    pub fn drifts(&self) -> bool {
        match self.collected {
            Some(metric) => metric.drifts(),
            None => !matches!(self.info.unit.as_str(), "B" | "count" | "B/op" | "allocs/op"),
        }
    }

    /// In launch order.
    pub fn read<'a>(&self, subject: &Subject<'a>) -> Result<Vec<Reading<'a>>, Error> {
        let least = if self.is_time() { LARGEST.recip() } else { -LARGEST };
        let check = |value: f64| match (least..=LARGEST).contains(&value) {
            true => Ok(value),
            false => Err(self.invalid(subject, value)),
        };
        let mut readings = Vec::with_capacity(subject.measured.len());
        for &(position, launch) in &subject.measured {
            let samples = self.samples(launch);
            let value = if samples.is_empty() {
                let Some(value) = self.collected.and_then(|metric| launch.metrics.get(metric)) else {
                    continue;
                };
                check(value)?
            } else {
                samples.iter().try_for_each(|&sample| check(sample).map(drop))?;
                stats::median(samples.iter().copied())
            };
            readings.push(Reading { value, samples, launch, position });
        }
        // A row never mixes figures per iteration with those of whole launches.
        if readings.iter().any(|reading| !reading.samples.is_empty()) {
            readings.retain(|reading| !self.is_paced_total(reading));
        }
        Ok(readings)
    }

    pub fn invalid(&self, subject: &Subject, value: f64) -> Error {
        Error::Invalid { name: subject.condition.name.clone(), metric: self.info.name.clone(), value }
    }

    fn samples<'a>(&self, launch: &'a Launch) -> &'a [f64] {
        let Some(kernel) = &launch.kernel else { return &[] };
        if self.is_time() && !kernel.samples_seconds.is_empty() {
            return &kernel.samples_seconds;
        }
        let series = kernel.metrics.get(&self.sent_as);
        let alike =
            series.filter(|series| series.unit == self.info.unit && series.better == self.info.better);
        alike.map_or(&[], |series| &series.samples)
    }
}

/// Every metric that was collected or asked for: those shown first, and the headline first of all.
pub(super) fn catalogue(subjects: &[Subject], judging: &Judging) -> Result<Vec<Source>, Error> {
    let mut rest = collected(subjects);
    let known: Vec<String> = rest.iter().map(|source| source.info.name.clone()).collect();
    let all_ran = subjects.iter().all(|subject| !subject.measured.is_empty());
    let mut names: Vec<&str> = judging.metrics.iter().map(|metric| metric.name.as_str()).collect();
    // Some tools' files hold a rate and no time.
    if names.is_empty() || names == [TIME] {
        names =
            vec![known.first().filter(|_| !known.iter().any(|name| name == TIME)).map_or(TIME, |name| name)];
    }
    let mut sources = Vec::new();
    for name in names.into_iter().chain(judging.gated_metrics()).unique() {
        let found = rest.iter().position(|source| source.info.name == name).map(|at| rest.remove(at));
        let mut source = match found.or_else(|| Source::built_in(name)) {
            Some(source) => source,
            None if all_ran => return Err(Error::UnknownMetric { name: name.into(), known: known.clone() }),
            // The kernel that sends it may be one that failed.
            None => Source::new(name, name, "", Better::Lower),
        };
        source.info.shown = true;
        source.info.display_unit =
            judging.metrics.iter().find(|it| it.name == name).and_then(|it| it.unit.clone());
        sources.push(source);
    }
    sources.extend(rest);
    Ok(sources)
}

fn collected(subjects: &[Subject]) -> Vec<Source> {
    let launches = || subjects.iter().flat_map(|subject| &subject.measured).map(|(_, launch)| *launch);
    let mut seen = [false; Metric::ALL.len()];
    for (metric, _) in launches().flat_map(|launch| &launch.metrics.0) {
        seen[*metric as usize] = true;
    }
    let kernels = || launches().filter_map(|launch| launch.kernel.as_deref());
    let timed = seen[Metric::WallClock as usize] || kernels().any(|run| !run.samples_seconds.is_empty());
    let names = Metric::ALL.iter().filter(|&&metric| seen[metric as usize]).map(|metric| metric.name());
    let mut sources: Vec<_> =
        timed.then_some(TIME).into_iter().chain(names).filter_map(Source::built_in).collect();
    let sent = kernels().flat_map(|run| &run.metrics).filter(|(_, series)| !series.samples.is_empty());
    for (name, series) in
        sent.unique_by(|(name, series)| (*name, &series.unit, series.better == Better::Lower))
    {
        let mut source = Source::new(name, name, &series.unit, series.better);
        match sources.iter().find(|other| other.info.name == *name) {
            Some(other) if (&other.info.unit, other.info.better) == (&series.unit, series.better) => continue,
            // One name in two units is two metrics, which are never compared with each other.
            Some(_) => {
                source.info.name = format!("{name} ({})", series.unit);
                source.info.label = source.info.name.clone();
            }
            None => {}
        }
        sources.push(source);
    }
    sources
}
