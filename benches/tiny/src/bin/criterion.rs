use benchdrive_tiny::{chain, divide};
use std::hint::black_box;

fn main() {
    let pair = [355.0, 113.0];
    criterion::Criterion::default()
        .configure_from_args()
        .bench_function("divide", |bencher| bencher.iter(|| divide(black_box(&pair))))
        .bench_function("chain", |bencher| bencher.iter(chain()));
}
