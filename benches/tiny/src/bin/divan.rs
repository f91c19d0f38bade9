#[divan::bench(sample_size = 500_000)]
fn step(bencher: divan::Bencher) {
    bencher.bench_local(benchdrive_tiny::hashing_step());
}

fn main() {
    divan::main();
}
