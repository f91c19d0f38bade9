//! Uses each part of the library once. The transcripts describe it, and its C and Python twins.

use benchdrive_kernel::{Better, Case, Kernel};

fn total(values: &[u64]) -> u64 {
    values.iter().sum()
}

fn sum(case: &mut Case) {
    let values: Vec<u64> = case.random().take(100).map(|bits| bits % 1000).collect();
    case.verify(&[total(&values)], &[total(&values[..50]) + total(&values[50..])]);
    case.digest([total(&values)]);
    case.work(100, "value");
    case.parameter("length", 100);
    case.measure(|| total(&values));
}

/// Its metrics show how often the library has set up and called the body.
fn count(case: &mut Case) {
    let depth = case.metric("depth", "count", Better::Lower);
    let set_ups = case.metric("set_ups", "count", Better::Higher);
    let mut made = 0.0;
    let set_up = || {
        made += 1.0;
        (made, 0.0)
    };
    case.measure_with(set_up, |(made, calls)| {
        *calls += 1.0;
        depth.add(*calls);
        set_ups.add(*made);
    });
}

fn close(case: &mut Case) {
    let terms = [0.1, 0.2];
    case.verify_close(&[terms[0] + terms[1]], &[0.3], 1e-12, 0.0);
    case.parameter("note", "\"π\"\t\\");
    case.digest([-1, 0, 1]);
    case.digest("π".bytes());
    case.measure(|| terms[0] + terms[1]);
}

fn broken(case: &mut Case) {
    let values = [1, 2, 3];
    case.verify(&[total(&values[1..])], &[6]);
    case.check(true, "a later success hides nothing");
    case.measure(|| total(&values[1..]));
}

fn main() {
    Kernel::new().case("sum", sum).case("count", count).case("close", close).case("broken", broken).run()
}
