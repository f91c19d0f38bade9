//! The NTT as a kernel with one case.

use benchdrive_kernel::{Case, Kernel};
use benchdrive_programs::{
    ntt::Job,
    transform::{Backend, Montgomery, Plain, Transform},
};
use clap::{Parser, ValueEnum};

/// Times a number-theoretic transform over the BabyBear field
#[derive(Parser)]
#[command(name = "ntt")]
struct Arguments {
    #[command(flatten)]
    job: Job,
    /// How products are reduced
    #[arg(long, default_value = "montgomery")]
    backend: Reduction,
}

#[derive(Clone, Copy, ValueEnum)]
enum Reduction {
    Plain,
    Montgomery,
}

fn measure<B: Backend>(case: &mut Case, job: Job, backend: &str) {
    let transform = Transform::<B>::new(job);
    let mut values = job.validate(case, |values| transform.apply(values));
    case.parameter("backend", backend);
    case.measure(|| transform.apply(&mut values));
}

fn main() {
    let Arguments { job, backend } = Arguments::parse();
    Kernel::new()
        .case(job.case_name(), |case| match backend {
            Reduction::Plain => measure::<Plain>(case, job, "plain"),
            Reduction::Montgomery => measure::<Montgomery>(case, job, "montgomery"),
        })
        .run()
}
