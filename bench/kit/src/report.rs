//! A benchmark's results in each form, and the files that they go to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, ValueHint, value_parser};
use muster_settings::text::reason;

use crate::{Error, Result};

const FILES: [(&str, &str); 3] = [
    ("json", "Also write the results to this file, as JSON"),
    ("csv", "Also write the results to this file, as CSV"),
    ("svg", "Also plot the results in this file, as SVG"),
];

pub struct Report {
    /// For standard output.
    pub text: String,
    pub json: serde_json::Value,
    pub csv: String,
    pub svg: String,
    /// What the results show to be wrong. They are written, and then the exit status is 1.
    pub failure: Option<String>,
}

pub(crate) fn options() -> [Arg; 3] {
    FILES.map(|(name, help)| {
        (Arg::new(name).long(name).value_name("FILE").help(help))
            .value_parser(value_parser!(PathBuf))
            .value_hint(ValueHint::FilePath)
    })
}

fn paths(options: &ArgMatches) -> [Option<&PathBuf>; 3] {
    FILES.map(|(name, _)| options.get_one(name))
}

/// A bad path shows before the long wait. Nothing is changed, for the run may fail.
pub(crate) fn check_files(options: &ArgMatches) -> Result<()> {
    let paths = Vec::from_iter(paths(options).into_iter().flatten());
    for (index, path) in paths.iter().enumerate() {
        if paths[..index].contains(path) {
            return Err(Error::Input(format!(
                "{} is named for two formats\nhelp: give each a file of its own",
                path.display()
            )));
        }
        let trial = match File::create_new(path) {
            Ok(_) => fs::remove_file(path),
            // Opening a named pipe would end its reader's input.
            Err(_) if path.exists() && !path.is_file() && !path.is_dir() => Ok(()),
            Err(it) if it.kind() == ErrorKind::AlreadyExists && !path.exists() => Ok(()),
            Err(it) if it.kind() == ErrorKind::AlreadyExists => {
                File::options().append(true).open(path).map(drop)
            }
            Err(cause) => Err(cause),
        };
        trial.map_err(|cause| Error::Input(unwritable(path, &cause)))?;
    }
    Ok(())
}

fn unwritable(path: &Path, cause: &io::Error) -> String {
    format!("cannot write {}: {}", path.display(), reason(cause))
}

impl Report {
    pub(crate) fn deliver(self, options: &ArgMatches, mut out: impl Write) -> Result<()> {
        let mut failures = Vec::from_iter(self.failure);
        match out
            .write_all(self.text.as_bytes())
            .and_then(|()| out.flush())
        {
            // A reader that has left, as `head` does, is no error.
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                failures.push(unwritable("standard output".as_ref(), &cause));
            }
            _ => {}
        }
        let contents = [format!("{:#}\n", self.json), self.csv, self.svg];
        for (path, contents) in paths(options).into_iter().zip(contents) {
            if let Some(path) = path
                && let Err(cause) = fs::write(path, contents)
            {
                failures.push(unwritable(path, &cause));
            }
        }
        match failures.is_empty() {
            true => Ok(()),
            false => Err(Error::Failure(failures.join("\n"))),
        }
    }
}
