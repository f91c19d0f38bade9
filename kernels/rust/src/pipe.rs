//! The driver's two descriptors: orders come in as lines of words, answers go out as lines of JSON.
#![allow(unsafe_code)]

use crate::{
    case::{Description, Metric},
    fail, json,
    timing::{Batch, Body},
};
use std::{
    env,
    ffi::c_int,
    fs::File,
    io::{BufRead, BufReader, Write},
    mem::ManuallyDrop,
    os::fd::FromRawFd,
};

pub struct Pipe {
    /// Unbuffered, so that a forked child has nothing to flush.
    answers: File,
    orders: BufReader<File>,
}

impl Pipe {
    /// `None` when there is no driver.
    pub fn inherit() -> Option<Self> {
        env::var_os("BENCHDRIVE_FD")?;
        Some(Self { answers: claim("BENCHDRIVE_FD"), orders: BufReader::new(claim("BENCHDRIVE_ORDERS_FD")) })
    }

    pub fn greet<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let names: Vec<_> = names.map(json::string).collect();
        self.send(format!(r#"{{"hello":1,"cases":[{}],"orders":true}}"#, names.join(",")));
    }

    /// `None` when the driver wanted only the greeting.
    pub fn chosen_case(&mut self) -> Option<String> {
        let order = self.order()?;
        let name = order.strip_prefix("case ");
        Some(name.unwrap_or_else(|| fail(format!("cannot obey {order:?}: a case is chosen first"))).into())
    }

    pub fn describe(&mut self, case: &Description) {
        let work = |(amount, unit): &(f64, String)| {
            json::object([("amount", json::number(*amount)), ("unit", json::string(unit))])
        };
        let parameters = case.parameters.iter().map(|(name, value)| (name.as_str(), json::string(value)));
        let members = [
            ("case", Some(json::string(&case.name))),
            ("verified", case.verdict.as_ref().map(|verdict| verdict.is_ok().to_string())),
            ("reason", case.failure().map(json::string)),
            ("digest", case.digest.map(|digest| format!("\"{digest:016x}\""))),
            ("work", case.work.as_ref().map(work)),
            ("parameters", (!case.parameters.is_empty()).then(|| json::object(parameters))),
        ];
        self.send(json::object(members.into_iter().filter_map(|(key, value)| Some((key, value?)))));
    }

    /// `None` at the order to end.
    pub fn batch(&mut self) -> Option<Batch> {
        let order = self.order()?;
        Some(parse_batch(&order).unwrap_or_else(|| fail(format!("cannot obey {order:?}: unknown order"))))
    }

    pub fn answer(&mut self, batch: Batch, nanoseconds: u64, metrics: &[Metric]) {
        let mut members =
            vec![("iterations", batch.iterations.to_string()), ("nanoseconds", nanoseconds.to_string())];
        if matches!(batch.body, Body::Case { .. }) && !metrics.is_empty() {
            let series = |metric: &Metric| {
                json::object([
                    ("unit", json::string(&metric.unit)),
                    ("better", json::string(metric.better.name())),
                    ("samples", format!("[{}]", json::number(metric.mean(batch.iterations)))),
                ])
            };
            let all = metrics.iter().map(|metric| (metric.name.as_str(), series(metric)));
            members.push(("metrics", json::object(all)));
        }
        self.send(json::object(members));
    }

    pub fn end(mut self) {
        self.send(r#"{"end":true}"#.into());
    }

    fn order(&mut self) -> Option<String> {
        let mut line = String::new();
        match self.orders.read_line(&mut line) {
            Err(error) => fail(format!("cannot read the driver's orders: {error}")),
            Ok(_) if line.pop() != Some('\n') => fail("the driver's orders stopped before \"end\""),
            Ok(_) => (line != "end").then_some(line),
        }
    }

    fn send(&mut self, line: String) {
        if let Err(error) = self.answers.write_all((line + "\n").as_bytes()) {
            fail(format!("cannot answer the driver: {error}"));
        }
    }
}

fn parse_batch(order: &str) -> Option<Batch> {
    let (body, count) = match order.split(' ').collect::<Vec<_>>()[..] {
        ["run", count, untimed @ ("0" | "1")] => (Body::Case { untimed_call: untimed == "1" }, count),
        ["floor", count] => (Body::Floor, count),
        ["canary", count] => (Body::Canary, count),
        _ => return None,
    };
    Some(Batch { body, iterations: count.parse().ok()? })
}

/// Takes over the descriptor that `variable` names. A program that the kernel starts sees neither
/// the descriptor nor the variable, so it cannot speak in the kernel's place.
fn claim(variable: &str) -> File {
    const F_SETFD: c_int = 2;
    const FD_CLOEXEC: c_int = 1;
    unsafe extern "C" {
        fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    }

    let descriptor = env::var(variable).ok().and_then(|number| number.parse().ok()).unwrap_or(-1);
    // SAFETY: F_SETFD touches no memory, and fails on a number that is not an open descriptor.
    if unsafe { fcntl(descriptor, F_SETFD, FD_CLOEXEC) } != 0 {
        fail(format!("{variable} names no open descriptor: run under benchdrive, or unset BENCHDRIVE_FD"));
    }
    // SAFETY: std locks the environment against other Rust code. Against a C thread, the C library
    // only shifts the pointers of an inherited variable: it frees nothing that a reader could hold.
    unsafe { env::remove_var(variable) };
    // SAFETY: it was just seen to be open, and is only borrowed: ManuallyDrop never closes it.
    let inherited = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
    inherited.try_clone().unwrap_or_else(|error| fail(format!("cannot duplicate {variable}: {error}")))
}
