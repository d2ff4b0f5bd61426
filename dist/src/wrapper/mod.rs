//! `mpicc`, `mpicxx` and `mpifort`.
//!
//! The wrapper takes its own flags out of the command line and passes the rest on unchanged.
//! It then answers a build system's [`Query`], or becomes the compiler, with Muster's flags after
//! the user's.

mod compiler;
mod modules;
mod query;
mod stage;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use muster_settings::Settings;

use crate::error::{Error, Result, print};
use crate::{VERSION, tree};
use compiler::Compiler;
pub use compiler::Language;
pub(crate) use query::query_flags;
use query::{Query, shell_line};
use stage::{Stage, takes_value};

/// The name of the MPI library, as `-l` takes it.
pub(crate) const LIBRARY: &str = "mpi_abi";

/// Makefiles give these to other MPIs' wrappers. Here they would fail, or link another MPI first.
const OTHERS_LIBRARY_FLAGS: [&str; 2] = ["-lmpi", "-lmpich"];

/// With RUNPATH, unlike RPATH, LD_LIBRARY_PATH can choose another standard-ABI library.
pub(crate) const NEW_TAGS: &str = "-Wl,--enable-new-dtags";

/// Runs a wrapper with these arguments. Returns only after a query or an error.
pub fn wrap_compiler(language: Language, arguments: Vec<OsString>) -> ExitCode {
    match wrap(language, arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(language.wrapper()),
    }
}

fn wrap(language: Language, arguments: Vec<OsString>) -> Result<()> {
    let request = Request::parse(language, arguments)?;
    // `muster install` asks for the version, and is the way out where nothing can be unpacked.
    match request.query {
        Some(Query::Version) => return print(format!("Muster {VERSION}\n")),
        Some(Query::Help) => return print(query::help(language)),
        _ => {}
    }
    let settings = Settings::load()?;
    let compiler = Compiler::choose(language, request.compiler, &settings)?;
    let root = tree::root()?;
    let stage = Stage::of(&request.arguments);
    let needs_modules = (request.query).map_or(stage != Stage::Nothing, Query::needs_modules);
    let flags = match language {
        Language::Fortran if needs_modules => {
            Flags::for_fortran(&root, Some(&modules::directory(&compiler, &root)?))
        }
        _ => Flags::new(&root),
    };
    let full_arguments = |links: bool| {
        let link = if links { &flags.link[..] } else { &[] };
        [&request.arguments, &flags.compile, link].concat()
    };
    let command = |links| shell_line(&[compiler.words(), &full_arguments(links)].concat());

    let Some(query) = request.query else {
        // Not for a query: CMake reads standard error as part of the answer.
        for warning in settings.warnings() {
            eprintln!("{}: {warning}", language.wrapper());
        }
        // The compiler's own follows, since build systems search that for flags.
        if request.arguments == ["--help"] {
            print(query::help(language) + "\n")?;
        }
        if stage == Stage::Link {
            refuse_static_link(&request.arguments)?;
        }
        return Err(compiler.exec(full_arguments(stage == Stage::Link)));
    };
    print(match query {
        Query::Command => command(stage != Stage::Compile),
        Query::CompileCommand => command(false),
        Query::LinkCommand => command(true),
        Query::Compiler => shell_line(compiler.words()),
        Query::CompileFlags => shell_line(&flags.compile),
        Query::LinkFlags => shell_line(&flags.link),
        Query::IncludeDirectories => shell_line(&flags.include_directories),
        Query::LibraryDirectories => shell_line(&flags.library_directories),
        Query::Libraries => shell_line(&flags.libraries),
        Query::Version | Query::Help => unreachable!("they need no tree, and have been answered"),
    })
}

/// Builds the modules of the configured Fortran compiler inside a tree, and says where they are.
pub(crate) fn install_modules(root: &Path) -> Result<PathBuf> {
    let compiler = Compiler::choose(Language::Fortran, None, &Settings::load()?)?;
    modules::directory(&compiler, root)
}

/// A command line, with the wrapper's own flags set apart.
#[derive(Default)]
struct Request {
    query: Option<Query>,
    compiler: Option<OsString>,
    arguments: Vec<OsString>,
}

impl Request {
    fn parse(language: Language, arguments: Vec<OsString>) -> Result<Self> {
        let mut request = Self::default();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let compiler_flag = language.compiler_flag().as_bytes();
            if let Some(name) = argument.as_bytes().strip_prefix(compiler_flag) {
                request.compiler = Some(OsStr::from_bytes(name).into());
            } else if let Some(query) = Query::parse(&argument)? {
                request.query = Some(query);
            } else if !OTHERS_LIBRARY_FLAGS.iter().any(|flag| argument == *flag) {
                let value = takes_value(&argument).then(|| arguments.next()).flatten();
                request.arguments.push(argument);
                request.arguments.extend(value);
            }
        }
        Ok(request)
    }
}

/// The linker would only say that it cannot find the library.
fn refuse_static_link(arguments: &[OsString]) -> Result<()> {
    let is_static = |word: &&OsString| *word == "-static" || *word == "-static-pie";
    match arguments.iter().find(is_static) {
        Some(flag) => Err(Error::StaticLink(flag.to_string_lossy().into())),
        None => Ok(()),
    }
}

/// What a compiler needs to use the tree at some root.
pub(crate) struct Flags {
    pub(crate) compile: Vec<OsString>,
    pub(crate) link: Vec<OsString>,
    include_directories: Vec<OsString>,
    library_directories: Vec<OsString>,
    libraries: Vec<OsString>,
}

impl Flags {
    pub(crate) fn new(root: &Path) -> Self {
        Self::with(root, None, &[LIBRARY])
    }

    /// Without the directory of a compiler's modules, they serve `mpif.h` alone.
    pub(crate) fn for_fortran(root: &Path, modules: Option<&Path>) -> Self {
        let libraries = [modules::ARCHIVE, "muster_fortran", LIBRARY];
        Self::with(root, modules, &libraries[usize::from(modules.is_none())..])
    }

    fn with(root: &Path, modules: Option<&Path>, libraries: &[&str]) -> Self {
        let directories = |own: &str| -> Vec<OsString> {
            let own = root.join(own);
            [&*own].into_iter().chain(modules).map(Into::into).collect()
        };
        let (include_directories, library_directories) =
            (directories("include"), directories("lib"));
        let each = |flag, values: &[OsString]| -> Vec<OsString> {
            values
                .iter()
                .map(|value| joined(flag, value.as_ref()))
                .collect()
        };
        let libraries: Vec<OsString> = libraries.iter().map(Into::into).collect();
        let lib = root.join("lib");
        let mut link = each("-L", &library_directories);
        if lib.as_os_str().as_bytes().contains(&b',') {
            // `-Wl` splits at commas.
            link.extend(["-Xlinker".into(), joined("-rpath=", &lib)]);
        } else {
            link.push(joined("-Wl,-rpath,", &lib));
        }
        link.push(NEW_TAGS.into());
        link.extend(each("-l", &libraries));
        Self {
            compile: each("-I", &include_directories),
            link,
            include_directories,
            library_directories,
            libraries,
        }
    }
}

fn joined(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].into_iter().collect()
}
