fn main() {
    benchdrive_kernel::Kernel::new().case("step", |case| case.measure(benchdrive_tiny::hashing_step())).run()
}
