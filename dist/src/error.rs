//! What the commands can fail with.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use muster_settings::text::diagnosis;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot write {}: {}", path.display(), diagnosis(cause))]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error(
        "cannot unpack Muster's libraries: {0}\n\
         help: set XDG_DATA_HOME to a writable directory, or use `muster install --prefix DIR`"
    )]
    Unpack(String),
    #[error(
        "{} is not private to this user\nhelp: remove it, or set TMPDIR to another directory",
        .0.display()
    )]
    NotPrivate(PathBuf),
    #[error(
        "programs could not find a library in {0:?}: the loader cannot search a path that holds \
         ':', '$' or a line break\nhelp: choose another directory"
    )]
    UnsearchablePath(PathBuf),
    #[error(
        "{} is missing, or is not from Muster {}\n\
         help: run the `muster` that lies beside Muster's other commands",
        .0.display(),
        crate::VERSION
    )]
    ForeignCommand(PathBuf),
    #[error(
        "cannot run the compiler {compiler:?}: {cause}\nhelp: install it, or name another in {variable}"
    )]
    Compiler {
        compiler: PathBuf,
        variable: &'static str,
        cause: io::Error,
    },
    #[error(
        "the compiler {0:?} is itself an MPI wrapper\n\
         help: name a plain compiler, such as gcc or clang, in {1}"
    )]
    WrapperAsCompiler(PathBuf, &'static str),
    #[error(
        "cannot build the modules mpi and mpi_f08: {0:?} failed\n{1}\n\
         help: name a compiler of Fortran 2018 in MUSTER_FC"
    )]
    Modules(PathBuf, String),
    #[error("cannot run `ar`, which mpifort needs: {0}\nhelp: install binutils")]
    Archiver(io::Error),
    #[error("{0} is not supported: Muster's library is shared\nhelp: link without that flag")]
    StaticLink(String),
    #[error("unknown query {0:?}\nhelp: -showme:help lists the queries")]
    UnknownQuery(String),
    #[error("{0}")]
    Usage(String),
    #[error("cannot run {program}: {cause}\nhelp: put it on PATH, or use --dry-run")]
    Submit {
        program: &'static str,
        cause: io::Error,
    },
    #[error("{0}")]
    Benchmark(String),
    #[error("{0}")]
    Jobs(String),
    #[error(transparent)]
    Measurement(#[from] muster_bench_kit::Error),
    #[error(transparent)]
    Adapter(#[from] muster_abi_adapter::Error),
    #[error(transparent)]
    Settings(#[from] muster_settings::Error),
    #[error(transparent)]
    Description(#[from] muster_abi_description::Error),
}

impl Error {
    /// Prints the error and gives the command's exit status.
    pub(crate) fn report(&self, command: &str) -> ExitCode {
        eprintln!("{command}: {self}");
        match self {
            Self::Compiler { cause, .. } | Self::Submit { cause, .. } => match cause.kind() {
                io::ErrorKind::NotFound => 127.into(),
                _ => 126.into(),
            },
            Self::Usage(_) | Self::Settings(_) | Self::Description(_) => 2.into(),
            Self::Measurement(muster_bench_kit::Error::Input(_)) => 2.into(),
            _ => ExitCode::FAILURE,
        }
    }
}

/// For `map_err`.
pub(crate) fn unwritable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Write {
        path: path.into(),
        cause,
    }
}

/// For `map_err`.
pub(crate) fn unreadable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Read {
        path: path.into(),
        cause,
    }
}

/// Writes to standard output. A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout();
    match (output.write_all(text.as_ref())).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::Write {
            path: "standard output".into(),
            cause,
        }),
        _ => Ok(()),
    }
}
