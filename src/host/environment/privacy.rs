//! Takes the user's and the machine's names out of paths and text.

use itertools::Itertools;
use nix::unistd::{Uid, User};
use std::path::{Path, PathBuf};

pub struct Privacy {
    pub(super) directory: PathBuf,
    /// Each private text with what stands for it, the longest first.
    pub(super) secrets: Vec<(String, &'static str)>,
}

impl Privacy {
    pub fn new(directory: &Path) -> Self {
        let users =
            [Uid::current(), Uid::effective()].into_iter().filter_map(|uid| User::from_uid(uid).ok()?);
        let users = users.collect_vec();
        let homes = users.iter().map(|user| user.dir.clone()).chain(std::env::home_dir());
        let homes = homes.map(|home| (home.to_string_lossy().trim_end_matches('/').to_owned(), "~"));
        let host = nix::sys::utsname::uname().map(|names| names.nodename().to_string_lossy().into_owned());
        let hosts = host.iter().flat_map(|host| [host.as_str(), host.split('.').next().unwrap_or(host)]);
        let names = users.iter().filter(|user| !user.uid.is_root()).map(|user| (user.name.clone(), "$USER"));
        let secrets = homes.chain(names).chain(hosts.map(|host| (host.to_owned(), "$HOST")));
        let secrets = secrets.filter(|(secret, _)| !secret.is_empty());
        let secrets = secrets.sorted_by_key(|(secret, _)| std::cmp::Reverse(secret.len())).collect();
        Self { directory: directory.to_owned(), secrets }
    }

    pub fn path(&self, path: &Path) -> String {
        let path = path.components().collect::<PathBuf>();
        match path.strip_prefix(&self.directory) {
            Ok(inside) if self.directory.parent().is_some() => self.text(&format!("./{}", inside.display())),
            _ => self.text(&path.to_string_lossy()),
        }
    }

    /// A name is replaced where it is a whole part of a path. Elsewhere it may be chance: many a
    /// user is called `ubuntu`, and many a version too.
    pub fn text(&self, text: &str) -> String {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        self.secrets.iter().fold(text.to_owned(), |text, (secret, stand_in)| {
            let mut public = String::new();
            let mut rest = text.as_str();
            while let Some((before, after)) = rest.split_once(secret.as_str()) {
                public += before;
                let starts =
                    secret.starts_with('/') || public.ends_with(['/', '@']) || after.starts_with('@');
                public += if starts && !after.starts_with(is_word) { stand_in } else { secret };
                rest = after;
            }
            public + rest
        })
    }
}
