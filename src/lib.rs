//! A whole-program benchmark driver. The pipeline, in order:
//!
//! 1. [`plan`] turns flags, a preset and a suite file into a [`record::Plan`].
//! 2. [`schedule`] says which launches come next, and [`campaign`] carries them out: [`host`] quiets
//!    the machine, [`launch`] runs each process, and [`protocol`] reads its pipe. [`evidence`] keeps
//!    every launch.
//! 3. [`analysis`] turns the evidence, or what [`import`] read, into a report.
//! 4. [`render`] writes the report in each format.
//!
//! [`cli`] wires these together. The library exists for the binary and its tests, and makes no
//! promise of stability.

pub mod analysis;
pub mod campaign;
pub mod cli;
pub mod evidence;
pub mod host;
pub mod import;
pub mod launch;
pub mod plan;
mod programs;
pub mod protocol;
pub mod record;
pub mod render;
pub mod schedule;
mod stats;
#[allow(unsafe_code)]
pub mod sys;
