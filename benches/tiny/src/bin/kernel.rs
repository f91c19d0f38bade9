use benchdrive_tiny::{chain, divide};

fn main() {
    let pair = [355.0, 113.0];
    benchdrive_kernel::Kernel::new()
        .case("divide", |case| case.measure(|| divide(&pair)))
        .case("chain", |case| case.measure(chain()))
        .run()
}
