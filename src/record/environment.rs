//! What a campaign ran on and with. No user name, host name or serial number belongs here.

use super::Topology;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Facts by name, such as `cpu model` or `executable ./ntt`.
pub type Facts = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// Hardware and its policy. Stable across reboots; a resume needs every one unchanged.
    pub machine: Facts,
    /// Kernel, distribution, tools, libraries, executables, sources and listed variables.
    /// A resume needs every one unchanged.
    pub software: Facts,
    /// Facts that may change within a campaign, such as load. In no fingerprint.
    pub context: Facts,
    /// The suite file's values, by key. A resume needs every one unchanged.
    #[serde(default)]
    pub suite: Facts,
    pub git: Option<Git>,
    pub topology: Topology,
    pub machine_fingerprint: String,
    pub software_fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Git {
    pub commit: String,
    /// The commit's date, in RFC 3339.
    pub date: String,
    pub dirty: bool,
}
