//! The questions that build systems ask of MPICH's and Open MPI's wrappers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::Language;
use crate::error::{Error, Result};
use crate::examples;

#[derive(Clone, Copy)]
pub(super) enum Query {
    Command,
    CompileCommand,
    LinkCommand,
    Compiler,
    CompileFlags,
    LinkFlags,
    IncludeDirectories,
    LibraryDirectories,
    Libraries,
    Version,
    Help,
}

/// Each query, its spellings, and what it prints.
#[rustfmt::skip]
const QUERIES: &[(Query, &[&str], &str)] = &[
    (Query::Command, &["-show", "-showme"], "the command that would run"),
    (Query::CompileCommand, &["-compile-info", "-compile_info"], "a command that compiles"),
    (Query::LinkCommand, &["-link-info", "-link_info"], "a command that links"),
    (Query::Compiler, &["-showme:command"], "the compiler"),
    (Query::CompileFlags, &["-showme:compile", "-show-compile-info"], "the flags to compile"),
    (Query::LinkFlags, &["-showme:link", "-show-link-info"], "the flags to link"),
    (Query::IncludeDirectories, &["-showme:incdirs"], "the directories of the headers and modules"),
    (Query::LibraryDirectories, &["-showme:libdirs"], "the directories of the libraries"),
    (Query::Libraries, &["-showme:libs"], "the libraries' names"),
    (Query::Version, &["-showme:version"], "Muster's version"),
    (Query::Help, &["-showme:help"], "this list"),
];

impl Query {
    /// Whether the answer names directories, and so needs the Fortran modules built.
    pub(super) fn needs_modules(self) -> bool {
        !matches!(self, Self::Compiler | Self::Version | Self::Help)
    }

    /// Takes one dash or two. `None` is an argument for the compiler.
    pub(super) fn parse(argument: &OsStr) -> Result<Option<Self>> {
        let argument = argument.to_string_lossy();
        let flag = &argument[usize::from(argument.starts_with("--"))..];
        match QUERIES.iter().find(|(_, flags, _)| flags.contains(&flag)) {
            Some((query, ..)) => Ok(Some(*query)),
            None if flag.starts_with("-showme:") => Err(Error::UnknownQuery(argument.into())),
            None => Ok(None),
        }
    }
}

pub(super) fn help(language: Language) -> String {
    let (wrapper, flag) = (language.wrapper(), language.compiler_flag());
    let mut text = format!(
        "Usage: {wrapper} [{flag}COMPILER] [QUERY] [COMPILER ARGUMENT]...\n\n\
         Runs the compiler with the flags for Muster. A query prints instead:\n"
    );
    for (_, flags, answer) in QUERIES {
        text += &format!("  {:<38}{answer}\n", flags.join(", "));
    }
    text + "\n" + &examples::examples_for_help(wrapper)
}

/// Every spelling of every query, with one dash.
pub(crate) fn query_flags() -> impl Iterator<Item = &'static str> {
    QUERIES.iter().flat_map(|(_, flags, _)| *flags).copied()
}

/// A line that a shell reads back as these words.
pub(super) fn shell_line(words: &[OsString]) -> Vec<u8> {
    let words: Vec<Vec<u8>> = words.iter().map(|word| quote(word.as_bytes())).collect();
    [words.join(&b' '), b"\n".into()].concat()
}

fn quote(word: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) {
        return word.into();
    }
    // CMake knows only this form: the flag, then its value in double quotes.
    let flags: [&[u8]; 4] = [b"-I", b"-L", b"-D", b"-Wl,"];
    let flag = flags.into_iter().find(|flag| word.starts_with(flag));
    let (flag, value) = word.split_at(flag.map_or(0, <[u8]>::len));
    if !value.iter().any(|byte| b"\"$`\\!".contains(byte)) {
        return [flag, b"\"", value, b"\""].concat();
    }
    let pieces: Vec<&[u8]> = value.split(|&byte| byte == b'\'').collect();
    [flag, b"'", &pieces.join(&br"'\''"[..]), b"'"].concat()
}
