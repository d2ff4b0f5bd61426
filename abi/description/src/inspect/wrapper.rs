//! Runs an MPI's compiler wrapper, and what it builds, in a directory of their own.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::Error;
use crate::elf::Exports;

/// With this, Open MPI's header keeps the names that MPI-3 removed, which old programs use.
const FLAGS: [&str; 2] = ["-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"];

/// The variables that choose the compiler behind a wrapper.
const COMPILER_VARIABLES: [&str; 2] = ["MPICH_CC", "OMPI_CC"];

pub(super) struct Wrapper {
    path: PathBuf,
    directory: TempDir,
    /// A packaged wrapper often names a compiler that is not installed.
    uses_system_compiler: bool,
}

impl Wrapper {
    pub fn new(mpicc: &Path, place: &Path) -> Result<Self, Error> {
        let missing = || Error::NoWrapper(mpicc.into());
        let mut places = vec![mpicc.to_owned()];
        if !mpicc.as_os_str().as_encoded_bytes().contains(&b'/') {
            let path = env::var_os("PATH").unwrap_or_default();
            places = env::split_paths(&path).map(|it| it.join(mpicc)).collect();
            places.retain(|place| place.is_file());
        }
        // Wrappers tell by their own name what to do, so links stay as they are.
        let path = places
            .first()
            .filter(|it| it.exists())
            .ok_or_else(missing)?;
        if path.is_dir() {
            let (path, guess) = (path.display(), path.join("bin/mpicc"));
            return Err(Error::Inspection(format!(
                "{path} is a directory\nhelp: name the wrapper itself, such as {}",
                guess.display()
            )));
        }
        let directory = TempDir::with_prefix_in("muster-inspect-", place);
        Ok(Self {
            path: path::absolute(path).map_err(|_| missing())?,
            directory: directory.map_err(no_room)?,
            uses_system_compiler: false,
        })
    }

    /// What the preprocessor makes of `source`.
    pub fn preprocess(&mut self, source: &str) -> Result<String, Error> {
        let task = "read mpi.h";
        let output = self.compile(task, source, &["-E"]).or_else(|error| {
            self.uses_system_compiler = true;
            self.compile(task, source, &["-E"]).map_err(|_| error)
        })?;
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// What the program `source` prints.
    pub fn run(&self, source: &str) -> Result<String, Error> {
        let flags = [
            "-o",
            "probe",
            "-ldl",
            "-Wl,--trace",
            "-Wl,--allow-shlib-undefined",
        ];
        let linked = self.compile("build a program", source, &flags)?;
        let library = self.library(&String::from_utf8_lossy(&linked.stdout))?;

        // Not every wrapper records where its library is.
        let files = [Some(library.clone()), library.canonicalize().ok()];
        let directories = files.iter().flatten().filter_map(|file| file.parent());
        let mut path: Vec<OsString> = directories.map(OsString::from).collect();
        path.extend(env::var_os("LD_LIBRARY_PATH").filter(|it| !it.is_empty()));

        let mut probe = self.command(&self.directory.path().join("probe"));
        probe.env("LD_LIBRARY_PATH", path.join(":".as_ref()));
        probe.env_remove("LD_PRELOAD").env_remove("LD_AUDIT");
        let output = finish(&mut probe).map_err(|problem| {
            let help =
                "load this MPI's environment, and let TMPDIR be a place where programs may run";
            self.failure(&format!(
                "a program that it built does not run: {problem}\nhelp: {help}"
            ))
        })?;
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    pub fn failure(&self, problem: &str) -> Error {
        Error::Inspection(format!("cannot inspect {}: {problem}", self.path.display()))
    }

    /// The MPI among the files that the linker names, one on each line.
    fn library(&self, trace: &str) -> Result<PathBuf, Error> {
        // Older linkers write `-lmpi (PATH)`.
        let files = trace.lines().map(|line| match line.strip_suffix(')') {
            Some(rest) => rest.split_once(" (").map_or(line, |(_, file)| file),
            None => line,
        });
        let is_mpi =
            |it: &PathBuf| Exports::read(it).is_ok_and(|it| it.functions.contains("PMPI_Init"));
        let mut libraries = files.filter(|file| file.contains(".so")).map(PathBuf::from);
        libraries.find(is_mpi).ok_or_else(|| {
            self.failure("it links no shared library that has PMPI_Init\nhelp: use a shared build of this MPI")
        })
    }

    fn compile(&self, task: &str, source: &str, flags: &[&str]) -> Result<Output, Error> {
        fs::write(self.directory.path().join("probe.c"), source).map_err(no_room)?;
        let mut mpicc = self.command(&self.path);
        for name in COMPILER_VARIABLES {
            if self.uses_system_compiler && env::var_os(name).is_none() {
                mpicc.env(name, "cc");
            }
        }
        finish(mpicc.args(FLAGS).arg("probe.c").args(flags)).map_err(|problem| {
            let help = "name an mpicc that can build a C program here";
            self.failure(&format!("it cannot {task}: {problem}\nhelp: {help}"))
        })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.directory.path())
            .stdin(Stdio::null());
        command
    }
}

/// Runs a command. If it fails, gives the start of its messages.
fn finish(command: &mut Command) -> Result<Output, String> {
    let output = command.output().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => "its interpreter is missing".to_owned(),
        _ => cause.to_string(),
    })?;
    if output.status.success() {
        return Ok(output);
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    let lines = messages.lines().take(10).map(|line| format!("\n  {line}"));
    Err(output.status.to_string() + &lines.collect::<String>())
}

fn no_room(cause: std::io::Error) -> Error {
    Error::Inspection(format!(
        "cannot write in {}: {cause}\nhelp: set TMPDIR to another directory",
        env::temp_dir().display()
    ))
}
