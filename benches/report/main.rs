//! The time and memory of each subcommand, exporter and importer, on an input and on ten times as much.
//!
//! `cargo bench --bench report [-- WORD]` prints a Markdown table, of the rows that have WORD in their
//! job or input. `cargo test --bench report` runs it on tiny inputs.

mod campaigns;
mod files;

use campaigns::Shape;
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const BENCHDRIVE: &str = env!("CARGO_BIN_EXE_benchdrive");

struct Bench {
    /// The smaller input's, and the larger's.
    folders: [TempDir; 2],
    full_size: bool,
    filter: String,
}

impl Bench {
    /// Median seconds and megabytes. benchdrive measures itself, as a child of this large process
    /// would inherit its peak memory.
    fn measure(&self, folder: &Path, arguments: &str) -> [f64; 2] {
        let mut driver = Command::new(BENCHDRIVE);
        driver.args(["-k", if self.full_size { "3" } else { "1" }, "-w", "0", "--preset", "none"]);
        driver.args(["--prepare", "rm -rf output", "--json", "-", "--", BENCHDRIVE]);
        let output = driver.args(arguments.split(' ')).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let median = |metric: &str| report["conditions"][0]["metrics"][metric]["median"].as_f64().unwrap();
        [median("time"), median("memory_peak_resident") / 1e6]
    }

    /// Prints those of `rows` (names and arguments) that were asked for. `write` puts their input in
    /// a folder: `count` of `things`, or ten times that.
    fn rows(&self, rows: &[(String, String)], (count, things): (usize, &str), write: impl Fn(&Path, usize)) {
        let count = if self.full_size { count } else { count / 250 };
        let input = format!("{count} {things}");
        let asked =
            rows.iter().filter(|(name, _)| name.contains(&self.filter) || input.contains(&self.filter));
        for (nth, (name, arguments)) in asked.enumerate() {
            if nth == 0 {
                write(self.folders[0].path(), count);
                write(self.folders[1].path(), 10 * count);
            }
            let [[seconds, megabytes], [more_seconds, more_megabytes]] =
                self.folders.each_ref().map(|folder| self.measure(folder.path(), arguments));
            println!(
                "| {name} | {input} | {seconds:.3} s, {megabytes:.0} MB | {more_seconds:.3} s, {more_megabytes:.0} MB \
                 | {:.1}×, {:.1}× |",
                more_seconds / seconds,
                more_megabytes / megabytes
            );
        }
    }
}

/// From the parser, so that a new exporter is timed too.
fn export_flags() -> Vec<String> {
    let parser = benchdrive::cli::command();
    let flags = parser.find_subcommand("report").unwrap().get_arguments().filter_map(|it| it.get_long());
    flags.filter(|flag| *flag == "json" || flag.starts_with("export-")).map(String::from).collect()
}

fn main() {
    let bench = Bench {
        folders: [(); 2].map(|()| TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()),
        full_size: std::env::args().any(|argument| argument == "--bench"),
        filter: std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default(),
    };
    println!("| Job | Input | Time, peak memory | Ten times the input | Growth |\n|---|---|--:|--:|--:|");
    for (shape, count, input) in [
        (Shape::Matrix, 1000, "conditions in a matrix × 10 launches × 100 samples"),
        (Shape::List, 1000, "commands with one baseline × 10 launches × 100 samples"),
        (Shape::Pair, 10_000, "blocks of one comparison"),
    ] {
        let jobs = ["report whole", "verify whole", "compare whole whole", "merge --out output first second"];
        let named = |job: &str| (format!("`{}`", job.split(' ').next().unwrap()), job.to_owned());
        let mut rows = Vec::from(jobs.map(named));
        let export = |flag| (format!("`report --{flag}`"), format!("report whole --{flag} output"));
        rows.extend(export_flags().into_iter().map(export).filter(|_| shape != Shape::List));
        bench.rows(&rows, (count, input), |folder, count| campaigns::write(folder, shape, count));
    }
    let things = format!("benchmarks × {} values", files::VALUES);
    for (index, (tool, write)) in files::FORMATS.into_iter().enumerate() {
        let row = (format!("import {tool}"), format!("report import{index}"));
        bench.rows(&[row], (1000, &things), |folder, count| {
            write(&folder.join(format!("import{index}")), count)
        });
    }
}
