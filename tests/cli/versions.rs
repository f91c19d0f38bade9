//! The program that is measured is the version that was meant, from the first launch to the last.

mod inputs;
mod revisions;
mod valgrind;
mod watch;
