//! The built `benchdrive`, used as its users use it. No test changes the machine or needs it quiet.

mod desk;
