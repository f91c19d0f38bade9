//! Each launch runs the version of the program that was meant.
