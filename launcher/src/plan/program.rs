//! Finds each program, and builds its arguments and environment.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use muster_settings::text::reason;
use muster_settings::{INITIAL_ERRHANDLER, Settings, Source};
use nix::unistd::{AccessFlags, access};

use crate::cli::{Block, Request};
use crate::node::{Program, is_from_another_job};
use crate::refusal::{Refusal, status};

/// What `execvp` searches when there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

type Variables = BTreeMap<OsString, OsString>;

pub(super) fn prepare_all(
    request: &Request,
    settings: &Settings,
    app_nums: &[u32],
    host: &str,
) -> Result<Vec<Program>, Refusal> {
    let prepare = |(index, block)| {
        prepare(block, variables(request, block, settings)).map_err(|refusal| {
            let rank = app_nums.partition_point(|&app_num| app_num < index);
            let message = format!("rank {rank} on {host} {}", refusal.message);
            Refusal { message, ..refusal }
        })
    };
    (0..).zip(&request.blocks).map(prepare).collect()
}

fn variables(request: &Request, block: &Block, settings: &Settings) -> Variables {
    let (job, own) = (&request.environment, &block.environment);
    let only = own
        .inherits
        .as_ref()
        .or(job.inherits.as_ref())
        .and_then(Option::as_ref);
    let mut variables: Variables = env::vars_os()
        .filter(|(name, _)| only.is_none_or(|names| names.contains(name)))
        .collect();
    // gfortran would otherwise hold a rank's output until it ends.
    let unbuffered = variables.entry("GFORTRAN_UNBUFFERED_PRECONNECTED".into());
    unbuffered.or_insert_with(|| "y".into());
    if *settings.source(&INITIAL_ERRHANDLER) != Source::Default {
        let handler = settings.text(&INITIAL_ERRHANDLER).unwrap_or_default();
        variables.insert(INITIAL_ERRHANDLER.variable.into(), handler.into());
    }
    variables.extend(job.set.iter().chain(&own.set).cloned());
    variables.retain(|name, _| !is_from_another_job(name.as_bytes()));
    variables
}

fn prepare(block: &Block, mut variables: Variables) -> Result<Program, Refusal> {
    let directory = block
        .directory
        .as_deref()
        .map(check_directory)
        .transpose()?;
    if let (Some(directory), Some(pwd)) = (&directory, variables.get_mut(OsStr::new("PWD"))) {
        *pwd = directory.into();
    }
    let own_path = variables.get(OsStr::new("PATH")).cloned();
    let search_path = own_path.or_else(|| env::var_os("PATH"));
    let search_path = search_path.unwrap_or_else(|| DEFAULT_PATH.into());
    let mut path = find(block, directory.as_deref(), &search_path)?;
    let mut arguments = block.command.clone();
    if is_bare_script(&path) {
        arguments.splice(..1, ["sh".into(), "--".into(), path.into_os_string()]);
        path = "/bin/sh".into();
    }
    let entry = |(name, value): (&OsString, &OsString)| c_string(&[name, "=".as_ref(), value]);
    Ok(Program {
        path: c_string(&[path.as_os_str()]),
        arguments: arguments
            .iter()
            .map(|argument| c_string(&[argument]))
            .collect(),
        environment: variables.iter().map(entry).collect(),
        directory: directory.map(|directory| c_string(&[directory.as_os_str()])),
    })
}

fn c_string(parts: &[&OsStr]) -> CString {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
    parts.iter().for_each(|part| bytes.extend(part.as_bytes()));
    CString::new(bytes).expect("arguments, variables and checked text files hold no NUL")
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
fn find(block: &Block, directory: Option<&Path>, search_path: &OsStr) -> Result<PathBuf, Refusal> {
    let name = Path::new(&block.command[0]);
    let is_path = name.as_os_str().as_bytes().contains(&b'/');
    let lists = block
        .search_path
        .as_deref()
        .into_iter()
        .chain([search_path]);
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
