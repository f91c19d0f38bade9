//! Becoming the user who typed `sudo`.

use nix::unistd::{
    Gid, Uid, User, getegid, geteuid, getgid, getuid, initgroups, seteuid, setgroups, setresgid, setresuid,
};
use std::ffi::CString;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Who ran `sudo`, where this process is root because someone else did.
pub fn invoker() -> Option<(Uid, Gid)> {
    let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
    let uid = Uid::from_raw(number("SUDO_UID")?);
    (geteuid().is_root() && !uid.is_root()).then_some((uid, Gid::from_raw(number("SUDO_GID")?)))
}

/// Takes on the invoker's rights. With `keep_root`, root stays the real user, so that children can
/// return to it and be signalled; otherwise it is gone for good, and `HOME`, `USER` and `LOGNAME`
/// are the invoker's again. It fails with `EBUSY` if the process has another thread.
pub fn become_invoker((uid, gid): (Uid, Gid), keep_root: bool) -> nix::Result<()> {
    // Only this thread could start another, so the answer holds until we return.
    if std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count) != 1 {
        return Err(nix::Error::EBUSY);
    }
    let user = User::from_uid(uid)?;
    match user.as_ref().and_then(|user| CString::new(user.name.as_str()).ok()) {
        Some(name) => initgroups(&name, gid)?,
        None => setgroups(&[gid])?,
    }
    if keep_root {
        setresgid(getgid(), gid, getgid())?;
        return setresuid(Uid::from_raw(0), uid, Uid::from_raw(0));
    }
    setresgid(gid, gid, gid)?;
    setresuid(uid, uid, uid)?;
    if let Some(user) = user {
        // SAFETY: there is no other thread, as checked above, so none is reading the environment.
        unsafe {
            std::env::set_var("HOME", &user.dir);
            std::env::set_var("USER", &user.name);
            std::env::set_var("LOGNAME", &user.name);
        }
    }
    // Changing user hides /proc/self from the process itself, which starts its helpers through it.
    nix::sys::prctl::set_dumpable(true)
}

/// Makes a system call with the real user's rights, which are root's where root was kept. The
/// kernel lets only those change the CPUs of a child that has returned to root.
pub fn as_real_user<T>(call: impl FnOnce() -> nix::Result<T>) -> nix::Result<T> {
    let (real, effective) = (getuid(), geteuid());
    if real == effective {
        return call();
    }
    /// Gives the rights up again, even if the call panics.
    struct Lent(Uid);
    impl Drop for Lent {
        fn drop(&mut self) {
            if seteuid(self.0).is_err() {
                std::process::abort();
            }
        }
    }
    seteuid(real)?;
    let _lent = Lent(effective);
    call()
}

/// A program that the driver runs for its own ends, such as git. Where root was kept as the real
/// user it gets none of that: a shell would take it up, and run the user's scripts as root.
pub fn without_root(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let (uid, gid) = (geteuid(), getegid());
    if getuid() != uid {
        // SAFETY: two plain system calls, which neither allocate nor lock.
        unsafe {
            command.pre_exec(move || {
                setresgid(gid, gid, gid)?;
                Ok(setresuid(uid, uid, uid)?)
            })
        };
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_is_never_changed_beside_another_thread() {
        let attempt = std::thread::spawn(|| become_invoker((geteuid(), getegid()), false));
        assert_eq!(attempt.join().unwrap(), Err(nix::Error::EBUSY));
    }
}
