//! Which MPI libraries the loader will look for when a program starts, and where it will find them.
//!
//! Asking the loader takes a process and a millisecond, which every job would pay. So its search is
//! repeated here, and it is asked only to confirm that a library is missing.

mod cache;
mod elf;

use std::cell::LazyCell;
use std::collections::{BTreeSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use self::elf::Elf;
use super::names::{Abi, is_pmix, is_runtime};
use crate::job::Variables;
use cache::Cache;

/// Where a loader looks last, on one distribution or another.
const SYSTEM_DIRECTORIES: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES"];

/// A library of an MPI that a program needs, itself or through other libraries.
#[derive(Debug)]
pub(super) struct Need {
    pub(crate) name: String,
    pub(crate) abi: Abi,
    pub(crate) path: Option<PathBuf>,
    /// Whether it needs libpmix in turn.
    pub(crate) has_pmix: bool,
}

/// A program, as it will be started.
pub(crate) struct Start<'a> {
    pub path: &'a Path,
    pub directory: Option<&'a Path>,
    pub variables: &'a Variables,
}

#[derive(Debug)]
pub(super) enum Linkage {
    /// A script, or a file that cannot be read.
    Opaque,
    /// It is static, or its loader is not glibc's.
    Fixed,
    Dynamic {
        loader: PathBuf,
        needs: Vec<Need>,
    },
}

/// A file whose needs are yet to be looked at.
struct Object {
    path: PathBuf,
    elf: Elf,
    /// The directories of `DT_RPATH` in the files that led to it.
    inherited: Vec<PathBuf>,
}

impl Linkage {
    pub fn of(start: &Start<'_>) -> Self {
        let Some(mut elf) = Elf::read(start.path) else {
            return Self::Opaque;
        };
        match elf.interpreter.take().filter(|path| is_glibc(path)) {
            None => Self::Fixed,
            Some(loader) => Self::Dynamic {
                loader,
                needs: start.search(elf),
            },
        }
    }

    pub fn needs(&self) -> &[Need] {
        match self {
            Self::Dynamic { needs, .. } => needs,
            _ => &[],
        }
    }

    /// The first library that the loader itself does not find. It knows more places than we do.
    pub fn missing(&self, start: &Start<'_>) -> Option<&Need> {
        let Self::Dynamic { loader, needs } = self else {
            return None;
        };
        let suspect = needs.iter().find(|need| need.path.is_none())?;
        let Some(listing) = start.ask(loader) else {
            return Some(suspect);
        };
        let is_missing = |need: &&Need| listing.contains(&format!("\t{} => not found", need.name));
        needs.iter().find(is_missing)
    }
}

fn is_glibc(loader: &Path) -> bool {
    let name = loader.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b"ld-linux") || name.starts_with(b"ld64.so")
}

impl Start<'_> {
    /// Walks the needs breadth first, as the loader does, but not into an MPI.
    fn search(&self, elf: Elf) -> Vec<Need> {
        let (mut needs, mut seen) = (Vec::new(), BTreeSet::new());
        if elf.needed.iter().all(|name| is_runtime(name)) {
            return needs;
        }
        // A program's `$ORIGIN` is behind any link to it.
        let path = fs::canonicalize(self.path).unwrap_or_else(|_| self.path.into());
        let library_path = self.variables.get(OsStr::new("LD_LIBRARY_PATH"));
        let library_path = self.directories(library_path, &path);
        let cache: LazyCell<Cache> = LazyCell::new(Cache::read);
        let inherited = Vec::new();
        let mut objects = VecDeque::from([Object {
            path,
            elf,
            inherited,
        }]);
        while let Some(object) = objects.pop_front() {
            let Object { path, elf, .. } = &object;
            let has_runpath = elf.runpath.is_some();
            let mut rpath = self.directories(elf.rpath.as_ref().filter(|_| !has_runpath), path);
            rpath.extend_from_slice(&object.inherited);
            let runpath = self.directories(elf.runpath.as_ref(), path);
            for name in &elf.needed {
                if is_runtime(name) || !seen.insert(name.clone()) {
                    continue;
                }
                let found = if name.as_bytes().contains(&b'/') {
                    first_library(self.directories(Some(name), path))
                } else {
                    let own = rpath.iter().filter(|_| !has_runpath);
                    let places = own.chain(&library_path).chain(&runpath);
                    first_library(places.map(|place| place.join(name)))
                        .or_else(|| first_library(cache.paths(name).map(PathBuf::from)))
                        .or_else(|| first_library(system_directories().map(|it| it.join(name))))
                };
                match Abi::of(name) {
                    Some(abi) => needs.push(Need {
                        name: name.to_string_lossy().into_owned(),
                        abi,
                        has_pmix: (found.iter().flat_map(|(_, elf)| &elf.needed))
                            .any(|it| is_pmix(it)),
                        path: found.map(|(path, _)| path),
                    }),
                    None => objects.extend(found.map(|(path, elf)| Object {
                        path,
                        elf,
                        inherited: rpath.clone(),
                    })),
                }
            }
        }
        needs
    }

    /// Reads a search path that belongs to `file`.
    fn directories(&self, list: Option<&OsString>, file: &Path) -> Vec<PathBuf> {
        let origin = file.parent().unwrap_or(file);
        let resolve = |entry: PathBuf| {
            let rest = entry.strip_prefix("$ORIGIN");
            match rest.or_else(|_| entry.strip_prefix("${ORIGIN}")) {
                Ok(rest) => origin.join(rest),
                Err(_) => self.directory.unwrap_or(Path::new("")).join(entry),
            }
        };
        let lists = list.into_iter().filter(|list| !list.is_empty());
        lists.flat_map(env::split_paths).map(resolve).collect()
    }

    /// What `ldd` would print. No code of the program runs.
    fn ask(&self, loader: &Path) -> Option<String> {
        let mut command = Command::new(loader);
        command.arg(fs::canonicalize(self.path).ok()?).env_clear();
        command.envs(
            (self.variables.iter())
                .filter(|(name, _)| LOADER_VARIABLES.iter().any(|known| name == known)),
        );
        command.env("LD_TRACE_LOADED_OBJECTS", "1");
        command.current_dir(self.directory.unwrap_or(Path::new(".")));
        let output = command.stdin(Stdio::null()).output().ok()?;
        let listing = String::from_utf8_lossy(&output.stdout).into_owned();
        output.status.success().then_some(listing)
    }
}

fn system_directories() -> impl Iterator<Item = PathBuf> {
    let debian = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    std::iter::once(debian.into()).chain(SYSTEM_DIRECTORIES.map(PathBuf::from))
}

fn first_library(paths: impl IntoIterator<Item = PathBuf>) -> Option<(PathBuf, Elf)> {
    (paths.into_iter()).find_map(|path| Elf::read(&path).map(|elf| (path, elf)))
}
