//! Naming the resource limit behind a failure.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

/// The message, followed by the limit that caused it if it tells of a lack of descriptors or processes.
/// It goes by the words, since a message may have come from another process.
pub fn with_limit(message: String) -> String {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let limit = |resource| match getrlimit(resource) {
        Ok((RLIM_INFINITY, _)) | Err(_) => "unlimited".to_owned(),
        Ok((soft, _)) => soft.to_string(),
    };
    if has(&[": Too many open files"]) {
        format!(
            "{message}; raise the limit on open files (`ulimit -n` is {})",
            limit(Resource::RLIMIT_NOFILE)
        )
    } else if has(&[": Resource temporarily unavailable", ": Try again"]) {
        let limit = limit(Resource::RLIMIT_NPROC);
        format!(
            "{message}; raise the limit on processes (`ulimit -u` is {limit}; a cgroup's pids.max counts too)"
        )
    } else {
        message
    }
}
