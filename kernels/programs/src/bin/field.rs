//! Field arithmetic as a kernel with a case per field and operation, such as `goldilocks/mul`.

use benchdrive_kernel::{Case, Kernel};
use benchdrive_programs::field::{Field, Goldilocks, KoalaBear, batch_inverse};
use clap::Parser;
use std::array;

/// Operations per iteration. They are independent, so the figure is throughput, not latency.
const LENGTH: usize = 256;

type Elements<F> = [F; LENGTH];

/// Times add, mul, square, inverse and batch_inverse over the Goldilocks and KoalaBear fields
#[derive(Parser)]
#[command(name = "field")]
struct Arguments {}

/// `equation` takes two operands and a result to whole numbers that must be equal modulo the order.
fn measure<F: Field>(
    case: &mut Case,
    operation: impl Fn(&Elements<F>, &Elements<F>, &mut Elements<F>),
    equation: fn(u128, u128, u128) -> (u128, u128),
) {
    let nonzero: Vec<u64> = case.random().take(2 * LENGTH).map(|bits| 1 + bits % (F::ORDER - 1)).collect();
    let (left, right) = nonzero.split_at(LENGTH);
    let [a, b] = [left, right].map(|values| array::from_fn(|at| F::new(values[at])));
    let mut results = a;
    operation(&a, &b, &mut results);

    let values = results.map(F::value);
    let reduce = |wide| wide % u128::from(F::ORDER);
    let sides = (0..LENGTH).map(|at| equation(left[at].into(), right[at].into(), values[at].into()));
    let (found, wanted): (Vec<_>, Vec<_>) =
        sides.map(|(found, wanted)| (reduce(found), reduce(wanted))).unzip();
    case.check(values.iter().all(|&value| value < F::ORDER), "a result is not reduced");
    case.verify(&found, &wanted);
    case.digest(values);
    case.work(LENGTH as u64, "element");
    case.parameter("field", F::NAME);
    case.measure(|| operation(&a, &b, &mut results));
}

fn each<F: Field>(operation: impl Fn(F, F) -> F) -> impl Fn(&Elements<F>, &Elements<F>, &mut Elements<F>) {
    move |a, b, results| (0..LENGTH).for_each(|at| results[at] = operation(a[at], b[at]))
}

fn add_cases<F: Field>(kernel: Kernel) -> Kernel {
    let name = |operation| format!("{}/{operation}", F::NAME);
    let inverts = |a, _, result| (a * result, 1);
    kernel
        .case(name("add"), |case| measure(case, each(F::add), |a, b, result| (result, a + b)))
        .case(name("mul"), |case| measure(case, each(F::multiply), |a, b, result| (result, a * b)))
        .case(name("square"), |case| measure(case, each(|a, _| F::square(a)), |a, _, result| (result, a * a)))
        .case(name("inverse"), move |case| measure(case, each(|a, _| F::inverse(a)), inverts))
        .case(name("batch_inverse"), move |case| measure::<F>(case, |a, _, to| batch_inverse(a, to), inverts))
}

fn main() {
    Arguments::parse();
    add_cases::<KoalaBear>(add_cases::<Goldilocks>(Kernel::new())).run()
}
