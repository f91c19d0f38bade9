//! Other tools' result files, with any number of benchmarks.

use itertools::Itertools;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

/// Of each benchmark. Where a format has launches and samples, they are ten launches of two.
pub const VALUES: usize = 20;

type Write = fn(&Path, usize);

pub const FORMATS: [(&str, Write); 9] = [
    ("hyperfine 1", hyperfine_1),
    ("hyperfine 2", hyperfine_2),
    ("pyperf", pyperf),
    ("JMH", jmh),
    ("Criterion", criterion),
    ("Google Benchmark's JSON", google_json),
    ("Google Benchmark's table", google_table),
    ("Go", go),
    ("evidence records", records),
];

fn benchmarks(count: usize) -> impl Iterator<Item = (String, Vec<f64>)> {
    let value = |index: usize, at: usize| (index + 1) as f64 * (1.0 + ((index + 7 * at) % 23) as f64 / 512.0);
    (0..count).map(move |index| (format!("Case{index}"), (0..VALUES).map(|at| value(index, at)).collect()))
}

fn list(count: usize, entry: impl Fn(String, Vec<f64>) -> Value) -> Value {
    benchmarks(count).map(|(name, values)| entry(name, values)).collect()
}

fn each_value<T>(count: usize, entry: fn(&str, f64) -> T) -> impl Iterator<Item = T> {
    benchmarks(count).flat_map(move |(name, values)| values.into_iter().map(move |value| entry(&name, value)))
}

fn save(path: &Path, content: impl ToString) {
    fs::write(path, content.to_string() + "\n").unwrap();
}

fn hyperfine_1(path: &Path, count: usize) {
    save(path, json!({"results": list(count, |name, times| json!({"command": name, "times": times}))}));
}

fn hyperfine_2(path: &Path, count: usize) {
    let launch = |time: &f64| json!({"time_wall_clock": {"value": time, "unit": "second"}, "exit_code": 0});
    let entry = |name, times: Vec<f64>| json!({"command": name, "measurements": Value::from_iter(times.iter().map(launch))});
    save(
        path,
        json!({"schema_version": 2, "primary_metric": "time_wall_clock", "results": list(count, entry)}),
    );
}

fn pyperf(path: &Path, count: usize) {
    let runs = |values: Vec<f64>| Value::from_iter(values.chunks(2).map(|values| json!({"values": values})));
    let entry = |name, values| json!({"metadata": {"name": name}, "runs": runs(values)});
    save(path, json!({"version": "1.0", "benchmarks": list(count, entry)}));
}

fn jmh(path: &Path, count: usize) {
    let scores = |values: Vec<f64>| json!({"scoreUnit": "us/op", "rawData": values.chunks(2).collect_vec()});
    save(
        path,
        list(
            count,
            |name, values| json!({"benchmark": name, "mode": "avgt", "primaryMetric": scores(values)}),
        ),
    );
}

fn criterion(path: &Path, count: usize) {
    for (name, times) in benchmarks(count) {
        let folder = path.join(name).join("new");
        fs::create_dir_all(&folder).unwrap();
        save(&folder.join("sample.json"), json!({"iters": vec![1; VALUES], "times": times}));
    }
}

fn google_json(path: &Path, count: usize) {
    let entry = |name: &str, time| json!({"name": name, "run_type": "iteration", "iterations": 9, "real_time": time, "cpu_time": time, "time_unit": "ns"});
    save(path, json!({"context": {}, "benchmarks": Value::from_iter(each_value(count, entry))}));
}

fn google_table(path: &Path, count: usize) {
    let rows = each_value(count, |name, time| format!("{name}  {time:.3} ns  {time:.3} ns  9")).join("\n");
    save(path, format!("{0}\nBenchmark  Time  CPU  Iterations\n{0}\n{rows}", "-".repeat(60)));
}

fn go(path: &Path, count: usize) {
    save(path, each_value(count, |name, time| format!("Benchmark{name}-8 9 {time} ns/op")).join("\n"));
}

fn records(path: &Path, count: usize) {
    let lines = |(name, values): (String, Vec<f64>)| {
        values.chunks(2).map(|samples| json!({"method": name, "samples_seconds": samples})).join("\n")
    };
    save(path, benchmarks(count).map(lines).join("\n"));
}
