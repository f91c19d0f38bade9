//! One chosen case: its description and body go in, and each batch that is asked for is timed.

use crate::{
    Build, fail,
    pipe::Pipe,
    random::{self, Integer, Random},
    summary,
    timing::{self, Batch, Body},
};
use std::{cell::Cell, fmt::Debug, rc::Rc};

/// Which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    /// Less is better, as with bytes or comparisons.
    Lower,
    /// More is better, as with cache hits.
    Higher,
}

impl Better {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
        }
    }
}

/// A figure that the body adds to. Each sample reports its mean per timed iteration.
#[derive(Clone, Debug)]
pub struct Metric {
    pub(crate) name: String,
    pub(crate) unit: String,
    pub(crate) better: Better,
    total: Rc<Cell<f64>>,
}

impl Metric {
    /// Adds to this sample's total.
    #[inline]
    pub fn add(&self, amount: f64) {
        self.total.set(self.total.get() + amount);
    }

    pub(crate) fn mean(&self, iterations: u64) -> f64 {
        self.total.get() / iterations.max(1) as f64
    }
}

#[derive(Default)]
pub(crate) struct Description {
    pub name: String,
    /// `None` until something is checked. The first failure stays.
    pub verdict: Option<Result<(), String>>,
    pub digest: Option<u64>,
    pub work: Option<(f64, String)>,
    pub parameters: Vec<(String, String)>,
    pub metrics: Vec<Metric>,
}

impl Description {
    pub fn failure(&self) -> Option<&str> {
        self.verdict.as_ref()?.as_ref().err().map(String::as_str)
    }
}

/// The chosen case. Describe and validate it, then call [`measure`](Self::measure) once, last.
pub struct Case<'a> {
    description: Description,
    random: Random,
    pipe: Option<&'a mut Pipe>,
    measured: bool,
}

impl<'a> Case<'a> {
    /// Whether it passed its checks.
    pub(crate) fn run(name: &str, build: Build, pipe: Option<&'a mut Pipe>) -> bool {
        let description = Description { name: name.into(), ..Description::default() };
        let mut case = Self { description, random: Random::named(name), pipe, measured: false };
        build(&mut case);
        if !case.measured {
            fail(format!("the case {name:?} measured nothing: end it with a call to measure"));
        }
        case.description.failure().is_none()
    }

    /// The case's own stream of numbers, which depends on its name alone.
    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// What one iteration does, such as 1024 of `"byte"`.
    pub fn work(&mut self, amount: u64, unit: &str) {
        self.describe().work = Some((amount as f64, unit.into()));
    }

    /// A fact about the case, kept with its results. A later value replaces an earlier one.
    pub fn parameter(&mut self, name: &str, value: impl ToString) {
        let parameters = &mut self.describe().parameters;
        parameters.retain(|(held, _)| held != name);
        parameters.push((name.into(), value.to_string()));
    }

    /// Declares another figure to report beside the time.
    pub fn metric(&mut self, name: &str, unit: &str, better: Better) -> Metric {
        let metric = Metric { name: name.into(), unit: unit.into(), better, total: Rc::default() };
        let metrics = &mut self.describe().metrics;
        if metrics.iter().any(|held| held.name == name) {
            fail(format!("cannot add the metric {name:?} twice: give each metric its own name"));
        }
        metrics.push(metric.clone());
        metric
    }

    /// Adds an exact result to the digest by which programs are compared.
    pub fn digest(&mut self, values: impl IntoIterator<Item: Integer>) {
        let digest = &mut self.describe().digest;
        *digest = Some(random::absorb(digest.unwrap_or(0), values));
    }

    /// Fails the case with `reason` unless `passed`.
    pub fn check(&mut self, passed: bool, reason: &str) {
        let description = self.describe();
        if description.failure().is_none() {
            description.verdict = Some(if passed { Ok(()) } else { Err(reason.into()) });
        }
    }

    /// Fails the case unless the result equals the reference.
    pub fn verify<T: PartialEq + Debug>(&mut self, result: &[T], reference: &[T]) {
        self.compare(result, reference, T::eq);
    }

    /// Fails the case unless each value is within `absolute + relative * |reference|` of its
    /// reference. NaN is close to nothing, and an infinity only to itself.
    pub fn verify_close<T>(&mut self, result: &[T], reference: &[T], relative: f64, absolute: f64)
    where
        T: Copy + Debug + Into<f64>,
    {
        self.compare(result, reference, |&value, &wanted| {
            let (value, wanted): (f64, f64) = (value.into(), wanted.into());
            let error = (value - wanted).abs();
            value == wanted || error.is_finite() && error <= absolute + relative * wanted.abs()
        });
    }

    /// Times `body`. What it returns is kept from the optimiser, and dropped inside the timing.
    pub fn measure<Output>(&mut self, mut body: impl FnMut() -> Output) {
        self.measure_with(|| (), move |()| body());
    }

    /// Times `body` on a state that `set_up` makes before each sample, outside the timing.
    /// All of a sample's iterations share that state.
    pub fn measure_with<State, Output>(
        &mut self,
        mut set_up: impl FnMut() -> State,
        mut body: impl FnMut(&mut State) -> Output,
    ) {
        let metrics = self.describe().metrics.clone();
        self.serve(&mut |Batch { body: wanted, iterations }| match wanted {
            Body::Case { untimed_call } => {
                if untimed_call {
                    timing::time(1, &mut set_up(), &mut body);
                }
                let mut state = set_up();
                metrics.iter().for_each(|metric| metric.total.set(0.0));
                timing::time(iterations, &mut state, &mut body)
            }
            Body::Floor => timing::floor::<Output>(iterations),
            Body::Canary => timing::canary::<Output>(iterations),
        });
    }

    fn serve(&mut self, time: &mut dyn FnMut(Batch) -> u64) {
        self.measured = true;
        let Some(pipe) = &mut self.pipe else { return summary::show(&self.description, time) };
        pipe.describe(&self.description);
        while let Some(batch) = pipe.batch() {
            pipe.answer(batch, time(batch), &self.description.metrics);
        }
    }

    fn compare<T: Debug>(&mut self, result: &[T], reference: &[T], agree: impl Fn(&T, &T) -> bool) {
        let (length, wanted) = (result.len(), reference.len());
        self.check(length == wanted, &format!("the result has {length} values, not {wanted}"));
        if let Some(at) = result.iter().zip(reference).position(|(value, wanted)| !agree(value, wanted)) {
            self.check(false, &format!("value {at} is {:?}, not {:?}", result[at], reference[at]));
        }
    }

    /// The driver has the description by the time `measure` returns, so a later check would be lost.
    fn describe(&mut self) -> &mut Description {
        if self.measured {
            fail(format!("the case {:?} goes on after measuring: measure once, last", self.description.name));
        }
        &mut self.description
    }
}
