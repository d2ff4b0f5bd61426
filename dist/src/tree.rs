//! Where this build's `lib` and `include` are.
//!
//! A command in an installed tree uses that tree. Any other unpacks its payload on first use,
//! into a directory named after the build. Programs record that path, so it is user data and not
//! a cache: nothing removes it, and an upgrade unpacks beside it.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use muster_settings::ownership;

use crate::error::{Error, Result, unreadable};
use crate::files::Entry;
use crate::{VERSION, bproc, payload};

/// The root of a tree that holds the payload, which is unpacked if need be.
pub(crate) fn root() -> Result<PathBuf> {
    if let Some(root) = installed() {
        check_searchable(&root)?;
        return Ok(root);
    }
    let obstacle = match data_home() {
        Some(home) => {
            let root = home.join("muster").join(payload::build_id());
            match unpack(&root) {
                Ok(_) => return Ok(root),
                Err(error) => error.to_string(),
            }
        }
        None => "there is no home directory".into(),
    };
    let obstacle = obstacle.lines().next().unwrap_or_default();
    unpack_temporarily(obstacle).map_err(|error| Error::Unpack(format!("{obstacle}; {error}")))
}

/// The directory of the running command.
pub(crate) fn bin_directory() -> Result<PathBuf> {
    let mut path = env::current_exe().map_err(unreadable("/proc/self/exe"))?;
    path.pop();
    Ok(path)
}

/// A copy of a command beside this one, unless it belongs to another MPI in the same directory.
pub(crate) fn command(name: &str, version_flag: &str) -> Result<Entry> {
    let path = bin_directory()?.join(name);
    let mut command = Command::new(&path);
    let answer = command.arg(version_flag).stdin(Stdio::null()).output();
    let answer = answer.map(|answer| answer.stdout).unwrap_or_default();
    let answer = String::from_utf8_lossy(&answer);
    if !(answer.contains("Muster") && answer.contains(VERSION)) {
        return Err(Error::ForeignCommand(path));
    }
    let bytes = fs::read(&path).map_err(unreadable(path))?;
    Ok(Entry::executable(format!("bin/{name}"), bytes))
}

/// Refuses a root that cannot be written into a program's library search path.
pub(crate) fn check_searchable(root: &Path) -> Result<()> {
    let mut bytes = root.as_os_str().as_bytes().iter();
    if bytes.any(|byte| b":$\n\r".contains(byte)) {
        return Err(Error::UnsearchablePath(root.into()));
    }
    Ok(())
}

/// Packagers strip installed libraries, so only the tree's record is compared.
fn installed() -> Option<PathBuf> {
    let root = bin_directory().ok()?.parent()?.to_owned();
    let id = fs::read_to_string(root.join(payload::BUILD_ID_PATH)).ok()?;
    (id == payload::build_id()).then_some(root)
}

pub(crate) fn data_home() -> Option<PathBuf> {
    absolute_variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")))
}

pub(crate) fn cache_home() -> Option<PathBuf> {
    absolute_variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name)?);
    path.is_absolute().then_some(path)
}

/// Writes what is missing or damaged, and says whether there was any such file.
fn unpack(root: &Path) -> Result<bool> {
    check_searchable(root)?;
    let mut wrote = false;
    for entry in launcher_for(root)
        .into_iter()
        .chain(bproc::entries(root))
        .chain(payload::adapters())
        .chain(payload::entries())
    {
        if !entry.is_in(root) {
            entry.write_in(root)?;
            wrote = true;
        }
    }
    Ok(wrote)
}

/// The library starts the `bin/mpiexec` of its own tree for a program that has no launcher. `None`
/// if the tree has that already, or there is none to give it.
fn launcher_for(root: &Path) -> Option<Entry> {
    let length = |bin: &Path| fs::metadata(bin.join("mpiexec")).ok().map(|it| it.len());
    let is_stale = length(&root.join("bin")) != length(&bin_directory().ok()?);
    is_stale.then(|| command("mpiexec", "--version").ok())?
}

/// For a home that is missing or read-only, as in many containers.
pub(crate) fn temporary_home() -> Result<PathBuf> {
    let shared = absolute_variable("TMPDIR").unwrap_or("/var/tmp".into());
    let name = format!("muster-{}", ownership::user());
    private_directory(ownership::unclaimed(shared.join(name)))
}

/// Makes the directory, or checks that only this user can write there.
pub(crate) fn private_directory(path: PathBuf) -> Result<PathBuf> {
    let made = match DirBuilder::new().mode(0o700).create(&path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => fs::symlink_metadata(&path),
    };
    // Anyone could have made this name first, to have their library loaded.
    match made {
        Ok(it) if it.is_dir() && ownership::is_own(&it) && it.mode() & 0o022 == 0 => Ok(path),
        Ok(_) => Err(Error::NotPrivate(path)),
        Err(cause) => Err(Error::Write { path, cause }),
    }
}

fn unpack_temporarily(obstacle: &str) -> Result<PathBuf> {
    let root = temporary_home()?.join(payload::build_id());
    if unpack(&root)? {
        eprintln!(
            "muster: {obstacle}\n\
             note: programs will load Muster from {}, which the system may clear\n\
             help: set XDG_DATA_HOME to a lasting directory, or use `muster install --prefix DIR`",
            root.display()
        );
    }
    Ok(root)
}
