//! The built `benchdrive`, used as its users use it. No test changes the machine or needs it quiet.

mod campaigns;
mod commands;
mod defaults;
mod desk;
mod docs;
mod evidence;
mod examples;
mod exports;
mod foreign;
mod gate;
mod hooks;
mod imports;
mod kernels;
mod machine;
mod pinning;
mod resume;
mod shards;
mod streams;
mod suites;
mod supervision;
mod typing;
mod verdicts;
mod versions;
