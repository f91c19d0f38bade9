use super::*;
use crate::record::sha256;
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn names_are_hidden_in_paths_and_left_in_other_words() {
    let secrets = vec![("/home/ubuntu".to_owned(), "~"), ("ubuntu".to_owned(), "$USER")];
    let privacy = Privacy { directory: "/home/ubuntu/ntt".into(), secrets };
    assert_eq!(privacy.path(Path::new("/home/ubuntu/ntt/./target/ntt")), "./target/ntt");
    assert_eq!(
        privacy.text("-I/home/ubuntu/lib:/scratch/ubuntu:/ubuntu2"),
        "-I~/lib:/scratch/$USER:/ubuntu2"
    );
    assert_eq!(privacy.text("cc (13.2.0-23ubuntu4)"), "cc (13.2.0-23ubuntu4)");
}

#[test]
fn files_are_hashed_and_never_run() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    fs::create_dir_all(at("src/cache")).unwrap();
    let script = "#!/bin/sh\ntouch ran\n";
    for (path, text) in [("run", script), ("src/a.c", "one"), ("src/cache/CACHEDIR.TAG", "")] {
        fs::write(at(path), text).unwrap();
    }
    fs::set_permissions(at("run"), fs::Permissions::from_mode(0o755)).unwrap();
    let take = || environment(folder.path(), &["./run".into(), "absent".into()], &["src".into()]).unwrap();

    let first = take();
    assert!(!at("ran").exists());
    assert_eq!(first.software["executable ./run"], sha256(script.as_bytes()));
    assert!(first.software["executable ./absent"].starts_with("unreadable"));
    let sources: Vec<_> = first.software.iter().filter(|(name, _)| name.starts_with("source")).collect();
    assert_eq!(sources, [(&"source ./src/a.c".to_owned(), &sha256(b"one"))]);
    assert_eq!(first.machine_fingerprint, machine_fingerprint());

    fs::write(at("src/a.c"), "two").unwrap();
    assert_ne!(take().software_fingerprint, first.software_fingerprint);
}

#[test]
fn a_missing_source_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = software::sources(&[folder.path().join("gone.c")], &Privacy::new(folder.path())).unwrap_err();
    assert!(error.to_string().contains("gone.c"), "{error}");
}

#[test]
fn a_shell_has_its_c_library_listed() {
    let facts = software::executables(&["/bin/sh".into()], &Privacy::new(Path::new("/")));
    assert!(facts.keys().any(|name| name.starts_with("library /") && name.contains("libc")), "{facts:?}");
}
