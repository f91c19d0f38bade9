//! Plonky3's NTT as a kernel, with the command line, input, check and digest of `ntt`.

use benchdrive_kernel::{Case, Kernel};
use benchdrive_programs::ntt::Job;
use clap::{Parser, ValueEnum};
use p3_baby_bear::BabyBear;
use p3_dft::{Radix2Bowers, Radix2DFTSmallBatch, Radix2Dit, TwoAdicSubgroupDft};
use p3_field::PrimeField32;
use p3_monty_31::dft::RecursiveDft;
use std::mem;

/// Times Plonky3's number-theoretic transform over the BabyBear field, on one column and one thread
#[derive(Parser)]
#[command(name = "ntt-plonky3")]
struct Arguments {
    #[command(flatten)]
    job: Job,
    /// Which of Plonky3's transforms
    #[arg(long, default_value = "recursive")]
    backend: Algorithm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    Recursive,
    SmallBatch,
    Bowers,
    Dit,
}

/// Conversions to and from Montgomery form stay outside the timing, as they would in a prover.
/// Validation also fills the transform's cache of twiddles, where it has one.
fn measure(case: &mut Case, job: Job, backend: &str, dft: impl TwoAdicSubgroupDft<BabyBear>) {
    let apply = |values| if job.inverse { dft.idft(values) } else { dft.dft(values) };
    let mut elements = Vec::new();
    job.validate(case, |values| {
        elements = apply(values.iter().copied().map(BabyBear::new).collect());
        values.iter_mut().zip(&elements).for_each(|(value, element)| *value = element.as_canonical_u32());
    });
    case.parameter("backend", backend);
    case.measure(|| elements = apply(mem::take(&mut elements)));
}

fn main() {
    let Arguments { job, backend } = Arguments::parse();
    Kernel::new()
        .case(job.case_name(), |case| match backend {
            Algorithm::Recursive => measure(case, job, "recursive", RecursiveDft::default()),
            Algorithm::SmallBatch => measure(case, job, "small-batch", Radix2DFTSmallBatch::default()),
            Algorithm::Bowers => measure(case, job, "bowers", Radix2Bowers),
            Algorithm::Dit => measure(case, job, "dit", Radix2Dit::default()),
        })
        .run()
}
