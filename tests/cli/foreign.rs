//! Other tools' files, as people really have them.
