use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(benchdrive::cli::main())
}
