//! Makes a program a benchdrive kernel. Named cases go in; timed samples come out.
//!
//! ```no_run
//! benchdrive_kernel::Kernel::new()
//!     .case("maximum", |case| {
//!         let keys: Vec<u64> = case.random().take(1000).collect();
//!         case.measure(|| keys.iter().max());
//!     })
//!     .run()
//! ```
//!
//! Under `benchdrive` the program obeys the driver's orders, which decide how often each body runs.
//! On its own it prints a short summary of each case.

mod case;
mod json;
mod pipe;
mod random;
mod summary;
mod timing;

pub use case::{Better, Case, Metric};
pub use random::{Integer, Random};

use pipe::Pipe;
use std::{env, fmt::Display, process};

type Build<'a> = Box<dyn FnOnce(&mut Case) + 'a>;

/// A program's cases.
#[derive(Default)]
#[must_use = "a kernel does nothing until `run` is called"]
pub struct Kernel<'a> {
    cases: Vec<(String, Build<'a>)>,
}

impl<'a> Kernel<'a> {
    /// A kernel with no cases yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a case. `build` runs only if the case is chosen: it makes the input, validates the
    /// result and ends with [`Case::measure`].
    pub fn case(mut self, name: impl Into<String>, build: impl FnOnce(&mut Case) + 'a) -> Self {
        let name = name.into();
        if name.is_empty() || name.contains(char::is_control) {
            fail(format!("cannot add the case {name:?}: a name is not empty and has no control characters"));
        }
        if self.cases.iter().any(|(held, _)| *held == name) {
            fail(format!("cannot add the case {name:?} twice: give each case its own name"));
        }
        self.cases.push((name, Box::new(build)));
        self
    }

    /// Obeys the driver, or prints a summary if there is none, and exits.
    ///
    /// Call it before starting threads: it takes the driver's variables out of the environment.
    pub fn run(self) -> ! {
        if self.cases.is_empty() {
            fail("this kernel has no cases: add one before running it");
        }
        let passed = match Pipe::inherit() {
            Some(pipe) => {
                self.obey(pipe);
                true
            }
            None => self.summarise(),
        };
        process::exit(i32::from(!passed))
    }

    fn obey(self, mut pipe: Pipe) {
        pipe.greet(self.cases.iter().map(|(name, _)| name.as_str()));
        if let Some(name) = pipe.chosen_case() {
            Case::run(&name, self.into_case(&name), Some(&mut pipe));
        }
        pipe.end();
    }

    fn summarise(self) -> bool {
        let cases = match env::var("BENCHDRIVE_CASE") {
            Ok(name) => vec![(name.clone(), self.into_case(&name))],
            Err(_) => self.cases,
        };
        let mut passed = true;
        for (name, build) in cases {
            passed &= Case::run(&name, build, None);
        }
        summary::close();
        passed
    }

    fn into_case(mut self, name: &str) -> Build<'a> {
        let names: Vec<&str> = self.cases.iter().map(|(name, _)| name.as_str()).collect();
        match names.iter().position(|held| *held == name) {
            Some(index) => self.cases.swap_remove(index).1,
            None => fail(format!("no case is named {name:?}: choose from {}", names.join(", "))),
        }
    }
}

/// Ends a kernel that is misused or has lost its driver. No caller could recover from either.
fn fail(message: impl Display) -> ! {
    eprintln!("error: {message}");
    process::exit(2)
}
