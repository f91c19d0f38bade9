//! The derived files, and `analysis_manifest.json` with the hash of every file.

use super::read::optional;
use super::replace::{pretty, replace};
use super::{ENVIRONMENT, Error, MANIFEST, PRIMARY, RAW, SESSIONS, cannot};
use crate::sys::file_sha256;
use digest_io::IoWrapper;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes one file's content.
type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;
/// Receives a derived file's name and content.
pub type Emit<'a> = &'a mut dyn FnMut(&str, Content) -> io::Result<()>;
/// Hands every derived file to its argument.
type Derive<'a> = &'a dyn Fn(Emit) -> io::Result<()>;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Another version may analyse the same launches differently.
    benchdrive_version: String,
    sha256: BTreeMap<String, String>,
}

fn sha256(content: Content) -> io::Result<String> {
    let mut out = BufWriter::with_capacity(1 << 16, IoWrapper(Sha256::new()));
    content(&mut out)?;
    Ok(hex::encode(out.into_inner()?.0.finalize()))
}

/// Writes the derived files, then the manifest.
pub fn seal(folder: &Path, derive: Derive) -> Result<(), Error> {
    let write = || {
        let mut names = Vec::from_iter(primary_files(folder).map(String::from));
        derive(&mut |name, content| {
            names.push(name.into());
            replace(&folder.join(name), false, content)
        })?;
        let hash = |name: String| file_sha256(&folder.join(&name)).map(|hash| (name, hash));
        let sha256 = names.into_iter().map(hash).collect::<io::Result<_>>()?;
        let manifest = pretty(&Manifest { benchdrive_version: VERSION.into(), sha256 });
        replace(&folder.join(MANIFEST), true, |out| out.write_all(manifest.as_bytes()))
    };
    write().map_err(cannot("write the derived files in", folder))
}

fn primary_files(folder: &Path) -> impl Iterator<Item = &'static str> {
    PRIMARY.into_iter().filter(|name| folder.join(name).exists())
}

/// Removes the derived files, then the manifest: more launches would leave them stale.
pub fn unseal(folder: &Path) -> io::Result<()> {
    let listed = optional::<Manifest>(&folder.join(MANIFEST)).ok().flatten().map(|manifest| manifest.sha256);
    let derived = listed.iter().flat_map(BTreeMap::keys).map(String::as_str);
    let derived = derived.filter(|name| is_inside(name) && !PRIMARY.contains(name));
    let mut present = derived.chain([MANIFEST]).map(|name| folder.join(name)).filter(|path| path.is_file());
    present.try_for_each(std::fs::remove_file)
}

/// A manifest may come from anyone, so its names are not trusted as paths.
fn is_inside(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|file| file == name)
}

/// Derives the files that the manifest lists and the folder lacks. No file is overwritten, so that
/// an altered one still shows. `derive` is not called where nothing is missing.
pub fn restore_derived(folder: &Path, derive: Derive) -> Result<(), Error> {
    let Some(manifest) = optional::<Manifest>(&folder.join(MANIFEST))? else { return Ok(()) };
    let missing = |name: &str| manifest.sha256.contains_key(name) && !folder.join(name).exists();
    if manifest.benchdrive_version != VERSION || !manifest.sha256.keys().any(|name| missing(name)) {
        return Ok(());
    }
    derive(&mut |name, content| {
        if missing(name) { replace(&folder.join(name), false, content) } else { Ok(()) }
    })
    .map_err(cannot("write the derived files in", folder))
}

/// Refuses a folder whose account of its machine and sessions is not the one that was sealed, since
/// sealing it again would vouch for the change. The other records carry their own checksums.
pub fn check_unaltered(folder: &Path) -> Result<(), Error> {
    let Ok(Some(manifest)) = optional::<Manifest>(&folder.join(MANIFEST)) else { return Ok(()) };
    let altered = |name: &&str| manifest.sha256.get(*name) != file_sha256(&folder.join(name)).ok().as_ref();
    [SESSIONS, ENVIRONMENT]
        .into_iter()
        .find(altered)
        .map_or(Ok(()), |name| Err(Error::Altered(folder.join(name))))
}

#[derive(Default)]
pub struct Verification {
    pub files: usize,
    /// By file, what is wrong with it.
    pub problems: BTreeMap<String, &'static str>,
    /// The version that wrote the derived files, where it is not this one: they are then only hashed.
    pub other_version: Option<String>,
}

/// Checks every file against the manifest, and each derived file against a fresh analysis.
pub fn verify(folder: &Path, derive: Derive) -> Verification {
    let mut found = Verification::default();
    let manifest = match optional::<Manifest>(&folder.join(MANIFEST)) {
        Ok(Some(manifest)) => manifest,
        missing => {
            let problem =
                if missing.is_ok() { "is missing; `benchdrive resume` writes it" } else { "was altered" };
            found.problems.insert(MANIFEST.into(), problem);
            return found;
        }
    };
    found.files = manifest.sha256.len();
    for (name, listed) in &manifest.sha256 {
        let problem = match is_inside(name).then(|| file_sha256(&folder.join(name))) {
            Some(Ok(hash)) if hash == *listed => continue,
            Some(Ok(_)) => "was altered",
            _ => "is missing or unreadable",
        };
        found.problems.insert(name.clone(), problem);
    }
    for name in primary_files(folder).filter(|name| !manifest.sha256.contains_key(*name)) {
        found.problems.insert(name.into(), "is not in the manifest");
    }
    let intact = !PRIMARY.iter().any(|name| found.problems.contains_key(*name));
    if manifest.benchdrive_version != VERSION {
        found.other_version = Some(manifest.benchdrive_version);
    } else if intact {
        let recomputed = derive(&mut |name, content| {
            if manifest.sha256.get(name) != Some(&sha256(content)?) {
                found.problems.entry(name.into()).or_insert("is not what the launches give");
            }
            Ok(())
        });
        if recomputed.is_err() {
            found.problems.insert(RAW.into(), "cannot be analysed");
        }
    }
    found
}
