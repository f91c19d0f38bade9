//! Command lines, names, credentials and files that must not be lost.
