//! Finds a program on this machine, and makes it ready for `execve`.

use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use muster_settings::text::reason;
use nix::unistd::{AccessFlags, access};

use crate::job::{ProgramPlan, Variables};
use crate::refusal::{Refusal, status};
use crate::sys::c_string;
use crate::use_mpi::Start;

/// What `execvp` searches when there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

pub(super) struct Program {
    pub path: CString,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
}

impl Program {
    /// `base` is the working directory of `mpiexec`, if that is not this process.
    pub fn find(plan: &ProgramPlan, base: Option<&Path>) -> Result<Self, Refusal> {
        let chosen = plan.directory.as_ref().map(Path::new);
        let directory = match (base, chosen) {
            (Some(base), Some(chosen)) => Some(base.join(chosen)),
            (base, chosen) => base.or(chosen).map(PathBuf::from),
        };
        let directory = directory.as_deref().map(check_directory).transpose()?;
        let own_path = plan.variables.get(OsStr::new("PATH")).cloned();
        let search_path = own_path.unwrap_or_else(inherited_path);
        let mut path = find(plan, directory.as_deref(), &search_path)?;
        let mut arguments = plan.command.clone();
        if is_bare_script(&path) {
            arguments.splice(..1, ["sh".into(), "--".into(), path.into_os_string()]);
            path = "/bin/sh".into();
        }
        let entry = |(name, value): (&OsString, &OsString)| {
            let moved = directory
                .as_ref()
                .filter(|_| name == "PWD" && chosen.is_some());
            c_string(&[name, "=".as_ref(), moved.map_or(value, |to| to.as_os_str())])
        };
        Ok(Self {
            path: c_string(&[path.as_os_str()]),
            arguments: arguments.iter().map(|word| c_string(&[word])).collect(),
            environment: plan.variables.iter().map(entry).collect(),
            directory: directory.map(|directory| c_string(&[directory.as_os_str()])),
        })
    }

    pub fn start<'a>(&'a self, plan: &'a ProgramPlan) -> Start<'a> {
        let path = |path: &'a CString| Path::new(OsStr::from_bytes(path.as_bytes()));
        Start {
            path: path(&self.path),
            directory: self.directory.as_ref().map(path),
            variables: &plan.variables,
        }
    }

    pub fn absolute_path(&self) -> CString {
        let path = path::absolute(OsStr::from_bytes(self.path.as_bytes()));
        path.map_or_else(|_| self.path.clone(), |path| c_string(&[path.as_os_str()]))
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        let mut entries = self.environment.iter();
        entries.find_map(|entry| value_in(entry, name.as_ref()).map(OsString::from))
    }

    pub fn set(&mut self, variables: Variables) {
        for (name, value) in variables {
            (self.environment).retain(|entry| value_in(entry, &name).is_none());
            (self.environment).push(c_string(&[&name, "=".as_ref(), &value]));
        }
    }
}

fn value_in<'a>(entry: &'a CString, name: &OsStr) -> Option<&'a OsStr> {
    let rest = entry.as_bytes().strip_prefix(name.as_bytes())?;
    rest.strip_prefix(b"=").map(OsStr::from_bytes)
}

fn inherited_path() -> OsString {
    env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into())
}

/// Finds a tool of the launcher's own, as a shell would.
pub(crate) fn search(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let path = inherited_path();
    let mut candidates = env::split_paths(&path).map(|place| place.join(name));
    candidates.find(|file| file.is_file() && access(file, AccessFlags::X_OK).is_ok())
}

fn check_directory(directory: &Path) -> Result<PathBuf, Refusal> {
    let check = || {
        // Looking inside proves that it is a directory, and that it may be entered.
        fs::metadata(directory.join("."))?;
        path::absolute(directory)
    };
    check().map_err(|error| {
        let (directory, why) = (directory.display(), reason(&error));
        Refusal::usage(format!("cannot enter the directory {directory}: {why}"))
    })
}

/// Looks in `-path`, in `PATH`, and in the rank's working directory. A relative path is taken from
/// that directory too.
fn find(
    plan: &ProgramPlan,
    directory: Option<&Path>,
    search_path: &OsStr,
) -> Result<PathBuf, Refusal> {
    let name = Path::new(plan.executable.as_ref().unwrap_or(&plan.command[0]));
    let is_path = name.as_os_str().as_bytes().contains(&b'/');
    let lists = plan.search_path.as_deref().into_iter().chain([search_path]);
    let searched = lists.filter(|_| !is_path).flat_map(env::split_paths);
    let mut unusable = None;
    for place in searched.chain([PathBuf::new()]) {
        let candidate = directory.unwrap_or(Path::new("")).join(place).join(name);
        let problem = match fs::metadata(&candidate) {
            Ok(file) if file.is_file() && access(&candidate, AccessFlags::X_OK).is_ok() => {
                return Ok(candidate);
            }
            Ok(file) if file.is_file() => "it is not executable; try chmod +x".into(),
            Ok(_) if is_path => "it is not a file".into(),
            Err(why) if is_path && why.kind() == io::ErrorKind::PermissionDenied => reason(&why),
            _ => continue,
        };
        unusable.get_or_insert((candidate, problem));
    }
    let place = directory.map_or("the working directory".into(), |d| d.display().to_string());
    let (status, file, problem) = match unusable {
        Some((file, problem)) => (status::NOT_EXECUTABLE, file, problem),
        None if name.is_absolute() => (status::NOT_FOUND, name.into(), "not found".into()),
        None if is_path => (
            status::NOT_FOUND,
            name.into(),
            format!("not found from {place}"),
        ),
        None => (
            status::NOT_FOUND,
            name.into(),
            format!("not found in PATH or in {place}"),
        ),
    };
    let message = format!("cannot start {}: {problem}", file.display());
    Err(Refusal { status, message })
}

/// Whether the file is text without a `#!` line, which shells and `execvp` give to `sh`.
fn is_bare_script(path: &Path) -> bool {
    let mut start = [0; 128];
    let length = File::open(path).and_then(|mut file| file.read(&mut start));
    length.is_ok_and(|length| !start.starts_with(b"#!") && !start[..length].contains(&0))
}
