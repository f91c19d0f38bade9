//! The real kernels: their results agree, and a wrong one is caught.

use crate::program::{Language, Program, assert_refused, mutate, read};
use benchdrive_kernel::Kernel;
use benchdrive_programs::{
    ntt::Job,
    transform::{Plain, Transform},
};
use serde_json::json;
use std::{env, sync::LazyLock};

fn built(path: &str) -> Program {
    Program::new(&format!("'{path}'"))
}

static NTTS: LazyLock<[Program; 2]> =
    LazyLock::new(|| [built(env!("CARGO_BIN_EXE_ntt")), Program::build(Language::C, &read("c/ntt.c"))]);

#[test]
fn every_backend_gives_one_digest() {
    for (bits, (flag, case)) in
        (1..=14).flat_map(|bits| [(bits, ("", "forward")), (bits, ("--inverse", "inverse"))])
    {
        let wanted = NTTS[0].describe(&format!("{} {flag}", 1 << bits), case);
        assert!(wanted["digest"].is_string());
        for program in &*NTTS {
            for backend in ["plain", "montgomery"] {
                let found = program.describe(&format!("2^{bits} {flag} --backend {backend}"), case);
                assert_eq!((&found["verified"], &found["digest"]), (&json!(true), &wanted["digest"]));
                assert_eq!(found["work"], json!({"amount": bits << (bits - 1), "unit": "butterfly"}));
            }
        }
    }
}

/// Plonky3's transform gives this too. A change would invalidate users' committed digests.
#[test]
fn the_digest_is_stable() {
    assert_eq!(NTTS[0].describe("2^12", "forward")["digest"], "e4eee905523bff5e");
}

#[test]
fn bad_sizes_and_backends_are_refused() {
    for program in &*NTTS {
        for size in ["0", "1", "1000", "2^0", "2^28", "2^64", "2^", "big", "''", "99999999999999999999"] {
            assert_refused(&program.alone(size), "a power of two from 2 to 2^27");
        }
        assert_refused(&program.alone("8 --backend fast"), "montgomery");
        assert_refused(&program.alone(""), "Usage");
    }
}

#[test]
#[ignore = "a kernel that a_broken_backend_is_not_verified runs"]
fn kernel_that_swaps_two_values() {
    let job = Job { size: 256, inverse: false };
    let kernel = Kernel::new().case("forward", |case| {
        job.validate(case, |values| {
            Transform::<Plain>::new(job).apply(values);
            values.swap(100, 101);
        });
        case.measure(|| ());
    });
    if env::var_os("BENCHDRIVE_FD").is_some() {
        kernel.run()
    }
}

#[test]
fn a_broken_backend_is_not_verified() {
    let rust = built(env::current_exe().unwrap().to_str().unwrap());
    let c = Program::build(Language::C, &mutate(&read("c/ntt.c"), "(low - product)", "(product - low)"));
    for (program, arguments) in [(rust, "--ignored kernel_that_swaps_two_values"), (c, "256")] {
        let found = program.describe(arguments, "forward");
        assert_eq!(found["verified"], false);
        assert_eq!(found["reason"], "the result is not the transform of the input");
        assert_ne!(found["digest"], NTTS[0].describe("256", "forward")["digest"]);
    }
}

#[test]
fn every_field_case_is_verified() {
    let field = built(env!("CARGO_BIN_EXE_field"));
    for name in ["goldilocks", "koalabear"] {
        for operation in ["add", "mul", "square", "inverse", "batch_inverse"] {
            assert_eq!(field.describe("", &format!("{name}/{operation}"))["verified"], true);
        }
    }
}

#[test]
fn spin_does_the_extra_work_or_refuses() {
    let spin = built(env!("CARGO_BIN_EXE_spin"));
    // 22 log 22 is 1% of 1000 log 1000.
    for (load, work) in [("compute", 1010), ("sort", 1022), ("table", 10_100)] {
        let answers =
            spin.answers(&format!("{load} 1000 --extra 1"), &format!("case {load}\nrun 2 1\nend\n"));
        assert_eq!((&answers[1]["work"]["amount"], answers[1].get("digest")), (&json!(work), None));
    }
    assert_refused(&spin.alone("compute 10 --extra 1"), "no more work");
    assert_refused(&spin.alone("compute 10 --extra -1"), "from 0 to 1000");
    assert_refused(&spin.alone("table 2^40"), "too large");
}
