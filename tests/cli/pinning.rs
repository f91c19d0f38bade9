//! Pinning never changes what a program does.
