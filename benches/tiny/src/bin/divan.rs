use divan::{Bencher, black_box};

#[divan::bench(sample_size = 500_000)]
fn divide(bencher: Bencher) {
    let pair = [355.0, 113.0];
    bencher.bench_local(|| benchdrive_tiny::divide(black_box(&pair)));
}

#[divan::bench(sample_size = 500_000)]
fn chain(bencher: Bencher) {
    bencher.bench_local(benchdrive_tiny::chain());
}

fn main() {
    divan::main();
}
