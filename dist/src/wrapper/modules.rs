//! The Fortran modules, which each compiler must build for itself.
//!
//! They go in a directory named after their source and the compiler's version, which appears whole
//! or not at all. Programs do not load anything from it, so it may be deleted at any time.

use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{io, iter};

use super::Compiler;
use crate::error::{Error, Result, unwritable};
use crate::sweeper::Sweeper;
use crate::{payload, tree};

/// The static library of what the compiler emits for the modules, as `-l` takes it.
pub(super) const ARCHIVE: &str = "muster_modules";

/// Marks a tree whose files a package manager has listed. It would leave any others behind.
const MANAGED_PATH: &str = "lib/muster/managed";

/// The directory of this compiler's modules, which are built if need be.
pub(super) fn directory(compiler: &Compiler, root: &Path) -> Result<PathBuf> {
    let name = name(compiler)?;
    let source = root.join(payload::MODULES_PATH);
    let in_tree = source.with_file_name(&name);
    let in_home = tree::data_home().map(|home| home.join("muster/fortran").join(&name));
    let places = || iter::once(&in_tree).chain(&in_home);
    if let Some(place) = places().find(|place| place.is_dir()) {
        return Ok(place.clone());
    }
    let is_managed = root.join(MANAGED_PATH).exists();
    for place in places().skip(is_managed.into()) {
        match build(compiler, &source, place) {
            Err(Error::Write { .. }) => {}
            built => return built.map(|()| place.clone()),
        }
    }
    let place = tree::temporary_home()?.join("fortran").join(&name);
    build(compiler, &source, &place).map(|()| place)
}

/// One name may lead to several compilers, so the compiler itself is asked.
fn name(compiler: &Compiler) -> Result<String> {
    let mut command = compiler.command();
    let version = output(command.arg("--version")).map_err(|cause| compiler.cannot_run(cause))?;
    let arguments: Vec<_> = command.get_args().collect();
    let mut hasher = DefaultHasher::new();
    (payload::modules_id(), arguments, version.stdout).hash(&mut hasher);
    if !version.status.success() {
        (command.get_program(), version.stderr).hash(&mut hasher);
    }
    Ok(format!("{:016x}", hasher.finish()))
}

fn build(compiler: &Compiler, source: &Path, place: &Path) -> Result<()> {
    let parent = place.parent().expect("it has a name");
    fs::create_dir_all(parent).map_err(unwritable(place))?;
    let lock = File::create(place.with_extension("lock")).map_err(unwritable(place))?;
    // It only saves `make -j` some work, so a file system without locks will do.
    lock.lock().ok();
    if place.is_dir() {
        return Ok(());
    }
    let mut workshop = tempfile::Builder::new();
    workshop
        .prefix(".muster")
        .permissions(Permissions::from_mode(0o777));
    let workshop = workshop.tempdir_in(parent).map_err(unwritable(place))?;
    let _sweeper = Sweeper::of(workshop.path());

    let mut compile = compiler.command();
    compile
        .args(["-c", "-fPIC"])
        .arg(source)
        .args(["-o", "modules.o"]);
    run(compile, workshop.path(), |cause| compiler.cannot_run(cause))?;
    let mut archive = Command::new("ar");
    archive.args(["rcs", &format!("lib{ARCHIVE}.a"), "modules.o"]);
    run(archive, workshop.path(), Error::Archiver)?;

    match fs::rename(workshop.path(), place) {
        Err(cause) if !place.is_dir() => Err(unwritable(place)(cause)),
        _ => Ok(()),
    }
}

fn run(
    mut command: Command,
    directory: &Path,
    cannot_run: impl Fn(io::Error) -> Error,
) -> Result<()> {
    const LINES_SHOWN: usize = 20;
    let outcome = output(command.current_dir(directory)).map_err(cannot_run)?;
    if outcome.status.success() {
        return Ok(());
    }
    let messages = [outcome.stderr, outcome.stdout].concat();
    let messages = String::from_utf8_lossy(&messages);
    // Warnings may come first.
    let is_error = |line: &str| line.to_lowercase().contains("error");
    let first = messages.lines().position(is_error).unwrap_or(0);
    let lines = messages.lines().skip(first.saturating_sub(LINES_SHOWN / 4));
    let lines: Vec<_> = lines.take(LINES_SHOWN).collect();
    Err(Error::Modules(
        command.get_program().into(),
        lines.join("\n"),
    ))
}

fn output(command: &mut Command) -> io::Result<Output> {
    command.env("LC_ALL", "C").stdin(Stdio::null()).output()
}
