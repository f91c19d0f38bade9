use benchdrive_kernel::{Case, Kernel};
use std::process::Command;

const ALONE: &str = r#"test -z "$BENCHDRIVE_FD$BENCHDRIVE_ORDERS_FD" -a ! -e /dev/fd/8 -a ! -e /dev/fd/9"#;

fn close(value: f64, wanted: f64) -> impl Fn(&mut Case) {
    move |case| {
        case.verify_close(&[value], &[wanted], 1e-3, 1e-3);
        case.measure(|| ());
    }
}

fn main() {
    let spawn = || Command::new("sh").args(["-c", ALONE]).status().unwrap().success();
    Kernel::new()
        .case("far", close(1.003, 1.0))
        .case("nan", close(f64::NAN, f64::NAN))
        .case("infinite", close(1.0, f64::INFINITY))
        .case("unchosen", |_| panic!("only the chosen case is built"))
        .case("idle", |_| ())
        .case("late", |case| {
            case.measure(|| ());
            case.check(false, "too late");
        })
        .case("parent", |case| {
            case.check(spawn(), "a child sees the pipe");
            case.measure(spawn);
        })
        .case("sum", |case| {
            let total: u64 = case.random().take(100).map(|bits| bits % 1000).sum();
            case.digest([total]);
            case.measure(|| ());
        })
        .run()
}
