//! A program's streams, terminal and daemons are as they would be from the shell.
