//! Verdicts and gates say what the data shows, and no more.
