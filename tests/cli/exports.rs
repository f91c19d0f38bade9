//! The exports and the derived files. The kernel states its own time, so every figure is exact.

use crate::desk::{Desk, Ran};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

const HOSTILE: [&str; 7] =
    ["=1+1", "a`b``c", "a|b\\|c", "<script>x</script>", "two\nlines", "[a](b) *c* &amp;", "a, \"b\""];

/// Times of 1 s and 2 s, and a command that fails after three launches.
fn campaign() -> Desk {
    let desk = Desk::new();
    desk.script("says", "echo $1 >&$BENCHDRIVE_FD");
    desk.script("tires", "echo >>count; [ $(wc -l <count) -le 3 ] && echo 0.777 >&$BENCHDRIVE_FD");
    desk.run("-k 8 -w 0 --keep-going --out out -n one './says 1' -n two './says 2' -n bad ./tires").exits(1);
    desk
}

fn export(desk: &Desk, format: &str) -> Ran {
    desk.run(&format!("report out --export-{format} -"))
}

fn column(table: &str, heading: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let at = reader.headers().unwrap().iter().position(|it| it == heading).expect(heading);
    reader.records().map(|record| record.unwrap()[at].to_owned()).collect()
}

#[test]
fn a_failed_row_gives_no_figure_in_any_format() {
    let desk = campaign();
    for format in "markdown asciidoc orgmode csv radar bencher github gobench best".split(' ') {
        let text = export(&desk, format).exits(1).out;
        let figures = text.lines().filter(|line| line.to_lowercase().contains("bad") && line.contains("777"));
        assert!(figures.count() == 0 && !text.contains("NaN") && !text.is_empty(), "{format}: {text}");
    }
    let hyperfine = export(&desk, "json").json();
    assert_eq!(hyperfine["results"].as_array().unwrap().len(), 2);
    assert_eq!(hyperfine["failed"][0]["name"], "bad");
    assert!(!desk.read("out/condition_statistics.csv").contains(",0.777,"));
}

#[test]
fn dashboards_get_medians_in_their_own_units() {
    let desk = campaign();
    let radar: Vec<Value> = export(&desk, "radar").out.lines().map(|it| it.parse().unwrap()).collect();
    let line = |metric, value| json!({"metric": metric, "value": value, "unit": "s"});
    assert_eq!(radar, [line("one//time", 1.0), line("two//time", 2.0)]);
    let latency = |it: f64| json!({"latency": {"value": it, "lower_value": it, "upper_value": it}});
    assert_eq!(export(&desk, "bencher").json(), json!({"one": latency(1e9), "two": latency(2e9)}));
    let github = export(&desk, "github").json();
    assert_eq!((&github[1]["value"], &github[1]["range"]), (&json!(2.0), &json!("2.00 … 2.00")));
    assert_eq!(export(&desk, "best").json()["datasets"][0]["best"], "one");
}

#[test]
fn the_csv_has_hyperfine_s_columns_and_then_ours() {
    let desk = campaign();
    let table = desk.run("report out --metrics time:ms --export-csv -").out;
    assert!(table.starts_with("command,time_wall_clock_unit,time_wall_clock_mean,time_wall_clock_stddev,"));
    assert_eq!(column(&table, "time_wall_clock_median"), ["1000", "2000", ""]);
    assert_eq!(column(&table, "time_wall_clock_verdict"), ["", "slower", ""]);
    assert_eq!(column(&table, "status"), ["ok", "ok", "failed"]);
}

#[test]
fn exported_launches_read_back_with_their_failure() {
    let desk = campaign();
    for format in ["json", "gobench"] {
        desk.write("exported", export(&desk, format).out);
        let table = desk.run("report exported --export-csv -").exits(1).out;
        let columns = ["time_wall_clock_median", "launches", "status"].map(|it| column(&table, it));
        let mut rows: Vec<_> = (0..3).map(|row| columns.each_ref().map(|it| it[row].as_str())).collect();
        rows.sort();
        assert_eq!(rows, [["", "0", "failed"], ["1", "8", "ok"], ["2", "8", "ok"]], "{format}");
    }
}

#[test]
fn markdown_leads_with_the_gate() {
    let text = campaign().run("report out --fail-above 5 --export-markdown -").out;
    assert!(text.starts_with("**Gate failed"), "{text}");
    assert!(text.contains("| `two` | 2.00 s | 2.00 … 2.00 | **100.0%** | **slower** |"), "{text}");
}

fn named(names: &[&str]) -> Desk {
    let desk = Desk::new();
    let results: Vec<_> = names.iter().map(|name| json!({"command": name, "times": [1.0]})).collect();
    desk.write("out", json!({"results": results}).to_string());
    desk
}

#[test]
fn names_stay_text() {
    let desk = named(&HOSTILE);
    let mut cells = Vec::new();
    for event in Parser::new_ext(
        &export(&desk, "markdown").exits(0).out,
        Options::all() - Options::ENABLE_SMART_PUNCTUATION,
    ) {
        match event {
            Event::Start(Tag::TableCell | Tag::Paragraph) => cells.push(String::new()),
            Event::Text(text) | Event::Code(text) => cells.last_mut().unwrap().push_str(&text),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => panic!("{event:?}"),
            _ => {}
        }
    }
    for name in HOSTILE {
        assert!(cells.contains(&name.replace('\n', "\\n")), "{name} in {cells:?}");
    }
    assert_eq!(column(&export(&desk, "csv").out, "command"), HOSTILE.map(|it| it.replace('=', "'=")));
    for format in ["asciidoc", "orgmode"] {
        let text = export(&desk, format).out;
        let bars: Vec<_> =
            text.lines().filter(|it| it.starts_with("| ")).map(|it| it.matches('|').count()).collect();
        assert!(bars.len() > HOSTILE.len() && !text.contains("<script"), "{text}");
        assert_eq!(bars[..=HOSTILE.len()], [bars[0]; HOSTILE.len() + 1], "{text}");
    }
}

#[test]
fn a_page_shows_names_as_text() {
    let page = export(&named(&HOSTILE), "html").exits(0).out;
    assert!(!page.contains("<script>x") && page.contains("&#60;script&#62;x"), "{page}");
}

#[test]
fn names_that_a_format_spells_alike_stay_apart() {
    let desk = named(&["a/b c", "a//b c", "A/b_c"]);
    assert!(export(&desk, "radar").out.contains(r#""a/b c#2//time""#));
    assert!(export(&desk, "gobench").out.contains("BenchmarkA/b_c#2\t"));
}

#[test]
fn a_matrix_s_derived_files_hold_its_analyses_and_come_back_the_same() {
    let desk = Desk::new();
    desk.script("says", r#"t=$((4 * ${#1} / $2)); echo "{\"samples_seconds\":[$t,$t,$t]}" >&$BENCHDRIVE_FD"#);
    desk.run(
        "-k 8 -L backend a,bb -L workers 1,2 --axis backend --single-thread-reference a --out out \
         './says {backend} {workers}'",
    )
    .exits(0);
    let of = |file: &str, heading| column(&desk.read(&format!("out/{file}.csv")), heading);
    assert_eq!(of("best_backend", "best"), ["a", "a"]);
    assert_eq!(of("scaling", "speedup"), ["1", "2", "1", "2"]);
    assert_eq!(of("throughput", "per_second"), ["0.25", "0.125", "0.5", "0.25"]);
    assert_eq!(of("single_thread", "ratio"), ["2"]);
    let count = |file, heading, value: &str| of(file, heading).iter().filter(|it| *it == value).count();
    assert_eq!(count("raw_samples", "phase", "measured"), 4 * 8 * 3);
    assert_eq!(count("process_statistics", "metric", "time"), 4 * 8);
    assert_eq!(count("condition_statistics", "metric", "time"), 4);
    assert!(desk.read("out/REPORT.md").contains("## Limits"));
    desk.shell("cp -r out first; rm out/*.csv out/*.md out/*.txt; benchdrive report out; diff -r first out")
        .exits(0);
}
