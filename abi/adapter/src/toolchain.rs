//! Turns C sources into shared libraries.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, io, thread};

use crate::Error;

const COMPILE_FLAGS: &[&str] = &[
    "-c",
    "-std=gnu11",
    "-pipe",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
    // Where it is the default, it would guard every status on the stack.
    "-fno-stack-protector",
    "-I.",
];

/// Saves a tenth of a wrapper's instructions, where the compiler is GCC on x86-64.
const TUNED: &[&str] = &[
    "-O2",
    // To load two fields at once, which the target has just stored apart, stalls.
    "-fno-tree-slp-vectorize",
    "-fno-if-conversion",
    "-maccumulate-outgoing-args",
];

/// Never `-Bsymbolic`, which would part exported data from a program's copy of it.
const LINK_FLAGS: &[&str] = &[
    "-shared",
    "-pthread",
    "-Wl,-O1,--as-needed,--hash-style=gnu,--build-id,-z,relro,-z,noexecstack",
    // The target holds the addresses of callbacks.
    "-Wl,-z,nodelete",
];

/// The old kind of run path, since `LD_LIBRARY_PATH` may lead to a real MPI of the same name.
const FIND_NEIGHBOURS: &str = "-Wl,--disable-new-dtags,-rpath,$ORIGIN";

/// How many lines of a compiler's complaint are passed on.
const MESSAGE_LINES: usize = 30;

/// A shared library that is yet to be compiled.
#[derive(Clone, Debug, Default, Hash)]
pub struct Library {
    /// Its names. The first holds the code, and each other is an empty library that needs it.
    pub(crate) sonames: Vec<String>,
    /// Its files. Those whose names end in `.c` are compiled.
    pub(crate) sources: Vec<Source>,
    /// More arguments for the link, which runs among the sources.
    pub(crate) link_flags: Vec<String>,
}

/// A file of a [`Library`].
#[derive(Clone, Debug, Hash)]
pub(crate) struct Source {
    /// Its name, without a directory.
    pub name: String,
    /// What it holds.
    pub text: String,
    /// Whether its speed matters more than the time that it takes to compile.
    pub is_hot: bool,
}

impl Source {
    /// A file whose speed matters little.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            is_hot: false,
        }
    }

    /// The same file, to be optimized fully.
    #[must_use]
    pub(crate) fn hot(self) -> Self {
        Self {
            is_hot: true,
            ..self
        }
    }
}

/// A C compiler, and how hard it should work.
#[derive(Clone, Debug, Hash)]
pub struct Toolchain {
    /// The command.
    pub cc: OsString,
    /// Whether to optimize.
    pub optimized: bool,
}

impl Default for Toolchain {
    fn default() -> Self {
        Self::new()
    }
}

impl Toolchain {
    /// The compiler that `MUSTER_CC` names, or else `cc`, optimizing.
    pub fn new() -> Self {
        let named = env::var_os("MUSTER_CC").filter(|cc| !cc.is_empty());
        Self {
            cc: named.unwrap_or("cc".into()),
            optimized: true,
        }
    }

    /// Writes each library into `directory` under each of its names, linked against the earlier
    /// ones. The first also gets a link without a version, for those who probe for it.
    pub fn build(&self, libraries: &[Library], directory: &Path) -> Result<(), Error> {
        let directory = &path::absolute(directory).map_err(cannot_write(directory))?;
        let scratch = tempfile::tempdir_in(directory).map_err(cannot_write(directory))?;
        let mut units = Vec::new();
        for library in libraries {
            let place = scratch.path().join(&library.sonames[0]);
            fs::create_dir(&place).map_err(cannot_write(&place))?;
            for source in &library.sources {
                let path = place.join(&source.name);
                fs::write(&path, &source.text).map_err(cannot_write(&path))?;
            }
            units.extend(library.units().map(|unit| (place.clone(), unit)));
        }
        self.compile_all(units)?;

        let mut earlier = Vec::new();
        for library in libraries {
            let place = scratch.path().join(&library.sonames[0]);
            self.link(library, &place, &earlier, directory)?;
            earlier.push(directory.join(&library.sonames[0]));
        }
        if let Some((soname, name)) = libraries.first().and_then(Library::unversioned_name) {
            let path = directory.join(name);
            let _ = fs::remove_file(&path);
            symlink(soname, &path).map_err(cannot_write(&path))?;
        }
        Ok(())
    }

    fn compile_all(&self, mut units: Vec<(PathBuf, &Source)>) -> Result<(), Error> {
        // The longest are taken first, so that the compilers end together.
        units.sort_by_key(|(_, unit)| unit.text.len() * if unit.is_hot { 4 } else { 1 });
        let units = Mutex::new(units);
        let next = || units.lock().expect("nothing panics under the lock").pop();
        let work = || {
            while let Some((place, unit)) = next() {
                self.compile(&place, unit)?;
            }
            Ok(())
        };
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            (workers.into_iter()).try_for_each(|worker| worker.join().expect("it only runs `cc`"))
        })
    }

    fn compile(&self, place: &Path, unit: &Source) -> Result<(), Error> {
        let attempt = |flags: &[&str]| {
            let mut cc = self.command(place);
            cc.args(COMPILE_FLAGS).args(flags).arg(&unit.name);
            self.run(&mut cc, &unit.name)
        };
        match (self.optimized, unit.is_hot) {
            (false, _) => attempt(&["-O0"]),
            (true, false) => attempt(&["-O1", "-fno-inline"]),
            (true, true) => attempt(TUNED).or_else(|_| attempt(&["-O2"])),
        }
    }

    fn link(
        &self,
        library: &Library,
        place: &Path,
        earlier: &[PathBuf],
        directory: &Path,
    ) -> Result<(), Error> {
        let start = |soname: &str| {
            let mut cc = self.command(place);
            cc.args(LINK_FLAGS).arg(format!("-Wl,-soname,{soname}"));
            cc.args(self.optimized.then_some("-Wl,--strip-all"));
            cc.arg("-o").arg(directory.join(soname));
            cc
        };
        let (soname, aliases) = library.sonames.split_first().expect("it has a name");
        let mut cc = start(soname);
        cc.args((library.units()).map(|unit| Path::new(&unit.name).with_extension("o")));
        cc.args(earlier).args(&library.link_flags);
        cc.args((!earlier.is_empty()).then_some(FIND_NEIGHBOURS));
        self.run(&mut cc, soname)?;
        for alias in aliases {
            let mut cc = start(alias);
            cc.args([
                "-nostdlib",
                FIND_NEIGHBOURS,
                "-Wl,--no-as-needed,-z,noseparate-code",
            ]);
            self.run(cc.arg(directory.join(soname)), alias)?;
        }
        Ok(())
    }

    fn command(&self, place: &Path) -> Command {
        // A relative path would be looked for from `place`.
        let is_path = self.cc.as_encoded_bytes().contains(&b'/');
        let path = is_path.then(|| path::absolute(&self.cc).ok()).flatten();
        let mut command = Command::new(path.map_or(self.cc.clone(), OsString::from));
        command.current_dir(place).stdin(Stdio::null());
        command.env("TMPDIR", place);
        command
    }

    fn run(&self, command: &mut Command, what: &str) -> Result<(), Error> {
        let compiler = self.cc.clone();
        match command.output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => {
                let messages = String::from_utf8_lossy(&output.stderr);
                let lines: Vec<_> = messages.lines().take(MESSAGE_LINES).collect();
                Err(Error::Compilation {
                    compiler,
                    what: what.into(),
                    messages: lines.join("\n"),
                })
            }
            Err(cause) => Err(Error::Compiler { compiler, cause }),
        }
    }
}

impl Library {
    fn units(&self) -> impl Iterator<Item = &Source> {
        (self.sources.iter()).filter(|source| source.name.ends_with(".c"))
    }

    /// Such as `libmpi.so.12` and `libmpi.so`.
    fn unversioned_name(&self) -> Option<(&str, String)> {
        let soname = self.sonames.first()?;
        Some((soname, format!("{}.so", soname.split_once(".so.")?.0)))
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write {
        path: path.into(),
        cause,
    }
}
