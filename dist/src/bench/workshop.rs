//! A temporary directory in which a benchmark's program is compiled and run.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::error::{Error, Result, unwritable};
use crate::sweeper::Sweeper;
use crate::tree;

pub(super) struct Workshop {
    directory: TempDir,
    _sweeper: Option<Sweeper>,
    commands: PathBuf,
}

impl Workshop {
    pub(super) fn new() -> Result<Self> {
        let directory =
            TempDir::with_prefix("muster-bench-").map_err(unwritable(std::env::temp_dir()))?;
        Ok(Self {
            _sweeper: Sweeper::of(directory.path()),
            directory,
            commands: tree::bin_directory()?,
        })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(super) fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.path(name);
        match std::fs::write(&path, contents) {
            Ok(()) => Ok(path),
            Err(cause) => Err(Error::Write { path, cause }),
        }
    }

    /// Gives the executable.
    pub(super) fn compile(&self, name: &str, source: &str) -> Result<PathBuf> {
        let (source, program) = (
            self.write(&format!("{name}.c"), source.as_bytes())?,
            self.path(name),
        );
        self.run("mpicc", |mpicc| {
            mpicc.arg("-O2").arg(source).arg("-o").arg(&program)
        })?;
        Ok(program)
    }

    /// Runs one of Muster's commands, and gives its output.
    pub(super) fn run(
        &self,
        name: &str,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<String> {
        let path = self.commands.join(name);
        let mut command = Command::new(&path);
        let output = prepare(command.stdin(Stdio::null())).output();
        let output = output.map_err(|_| Error::ForeignCommand(path))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let problem = format!(
                "{name} failed ({}):\n{}",
                output.status,
                complaint.trim_end()
            );
            return Err(Error::Benchmark(problem));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
