//! `muster abi adapt`: a directory of libraries that run one MPI's programs on another.

use std::fs;
use std::path::{self, Path, PathBuf};

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};
use muster_abi_adapter::{MUSTER, Toolchain, libraries};
use muster_launcher::ADAPTER_RECORD;

use super::{described, mpi_argument};
use crate::error::{Error, Result, print, unreadable, unwritable};
use crate::files::Entry;
use crate::sweeper::{Sweeper, undisturbed};
use crate::{payload, tree};

pub(super) fn command() -> Command {
    let output = Arg::new("output")
        .short('o')
        .long("output")
        .value_name("DIR")
        .help("The directory for the libraries [default: FROM-on-TO, by their names]")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::DirPath);
    Command::new("adapt")
        .about("Build libraries that run the programs of one MPI on another")
        .arg(mpi_argument(
            "FROM",
            "The MPI that the programs were built for",
        ))
        .arg(mpi_argument(
            "TO",
            "The MPI to run them on (standard is Muster)",
        ))
        .arg(output)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (from, mut to) = (described(matches, "FROM")?, described(matches, "TO")?);
    if to.library.path.is_none() && to.name == MUSTER {
        to.library.path = Some(tree::root()?.join(payload::LIBRARY_PATH));
    }
    let libraries = libraries(&from, &to).map_err(|error| Error::Usage(error.to_string()))?;
    let named = matches.get_one::<PathBuf>("output").cloned();
    let directory = named.unwrap_or_else(|| format!("{}-on-{}", from.name, to.name).into());
    let directory = &path::absolute(&directory).map_err(unwritable(&directory))?;
    tree::check_searchable(directory).map_err(|error| Error::Usage(error.to_string()))?;
    check_vacant(directory)?;

    let draft = tempfile::tempdir().map_err(unwritable(std::env::temp_dir()))?;
    let _sweeper = Sweeper::of(draft.path());
    Toolchain::new().build(&libraries, draft.path())?;
    undisturbed(|| {
        Entry::data(ADAPTER_RECORD, to.to_toml().into_bytes()).write_in(directory)?;
        deliver(draft.path(), directory)
    })?;
    print(format!(
        "Built the adapter from {} to {}. To use it, put {} first on LD_LIBRARY_PATH.\n",
        from.name,
        to.name,
        directory.display()
    ))
}

/// The libraries have the names of a real MPI's, and must not replace those.
fn check_vacant(directory: &Path) -> Result<()> {
    let has_files = fs::read_dir(directory).is_ok_and(|mut files| files.next().is_some());
    if directory.is_file() || has_files && !directory.join(ADAPTER_RECORD).exists() {
        return Err(Error::Usage(format!(
            "{} exists, and is no adapter's directory\nhelp: name a new or empty one with --output",
            directory.display()
        )));
    }
    Ok(())
}

/// Each file is replaced at once, so a running job keeps the libraries that it has mapped.
fn deliver(draft: &Path, directory: &Path) -> Result<()> {
    for file in fs::read_dir(draft).map_err(unreadable(draft))? {
        let file = file.map_err(unreadable(draft))?;
        let entry = match fs::read_link(file.path()) {
            Ok(target) => Entry::link(file.file_name(), target),
            Err(_) => Entry::executable(
                file.file_name(),
                fs::read(file.path()).map_err(unreadable(draft))?,
            ),
        };
        entry.write_in(directory)?;
    }
    Ok(())
}
