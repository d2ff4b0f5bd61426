//! Reads `FLAGS PROGRAM ARGUMENTS [: FLAGS PROGRAM ARGUMENTS]...`.
//!
//! A flag takes one dash or two, and its value follows it or an `=`. The first word that is not a
//! flag is the program, and every word from there to the next `:` is the program's own.

use std::ffi::{OsStr, OsString};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use muster_settings::text::{self, did_you_mean, nearest};

use super::config_file::{self, Word};
use super::flags::{self, Effect, Flag};
use super::foreign::advice_for;
use super::values::split_at_equals;
use super::{Block, Request};
use crate::job::MOST_PROGRAMS;
use crate::refusal::Refusal;
use crate::remote::check_job_bytes;

/// A few bytes can stand for a long list, and every line of a config file can have its own.
pub(crate) const MOST_LISTED_HOSTS: usize = 1 << 20;

/// A complaint, and the line of the config file that it is about.
struct Fault {
    line: usize,
    problem: String,
}

impl Word {
    fn fault(&self, problem: impl Into<String>) -> Fault {
        let (line, problem) = (self.line, problem.into());
        Fault { line, problem }
    }

    fn is_separator(&self) -> bool {
        self.text == ":" && !self.is_quoted
    }
}

impl Request {
    pub fn parse(arguments: Vec<OsString>) -> Result<Self, Refusal> {
        let word = |text| Word {
            text,
            line: 0,
            is_quoted: false,
        };
        let words: Vec<Word> = arguments.into_iter().map(word).collect();
        let mut request = Self::default();
        let outcome = request.read_blocks(&words, &Block::default());
        if request.query.is_some() {
            return Ok(request);
        }
        let ends_with_a_program = outcome.map_err(|fault| Refusal::usage(fault.problem))?;
        if let Some(path) = request.config_file.take() {
            request.read_config_file(&path)?;
        } else if request.blocks.is_empty() {
            // A flag may have taken the program for its value.
            let place = words.last().map(|last| format!(" after {:?}", last.text));
            return Err(Refusal::usage(format!(
                "no program to run{}; try `mpiexec -n 4 ./app`, or --help",
                place.unwrap_or_default()
            )));
        } else if !ends_with_a_program {
            return Err(Refusal::usage("no program follows the last `:`"));
        }
        Ok(request)
    }

    /// The command line's flags for one program apply to each program of the file.
    fn read_config_file(&mut self, path: &Path) -> Result<(), Refusal> {
        let name = path.display();
        if !self.blocks.is_empty() {
            let problem = format!("name programs in {name} or on the command line, not in both");
            return Err(Refusal::usage(problem));
        }
        let at = |line, problem: &str| Refusal::usage(format!("{name}:{line}: {problem}"));
        let defaults = self.block.clone();
        for words in config_file::split(&text::read(path)?) {
            let words = words.map_err(|(line, why)| at(line, why))?;
            let outcome = self.read_blocks(&words, &defaults);
            outcome.map_err(|fault| at(fault.line, &fault.problem))?;
            if self.config_file.is_some() {
                return Err(at(words[0].line, "a config file cannot name another"));
            }
            if self.query.is_some() {
                return Err(at(
                    words[0].line,
                    "--help and --version belong on the command line",
                ));
            }
        }
        if self.blocks.is_empty() {
            return Err(Refusal::usage(format!("{name} names no program")));
        }
        Ok(())
    }

    /// Says whether the last part, after any `:`, names a program.
    fn read_blocks(&mut self, words: &[Word], defaults: &Block) -> Result<bool, Fault> {
        let mut has_program = false;
        for segment in words.split(Word::is_separator) {
            let command = self.read_flags(segment)?;
            has_program = !command.is_empty();
            if has_program {
                self.block.command = command.iter().map(|word| word.text.clone()).collect();
                (self.end_block(defaults)).map_err(|why| command[0].fault(why))?;
            } else if let Some(last) = segment.last()
                && self.block != *defaults
                && self.config_file.is_none()
            {
                // Flags for the whole job may stand alone, but these were meant for a program.
                return Err(last.fault(format!("no program follows {:?}", last.text)));
            }
        }
        Ok(has_program)
    }

    fn end_block(&mut self, defaults: &Block) -> Result<(), String> {
        if self.blocks.len() == MOST_PROGRAMS {
            return Err(format!(
                "the job has more than the limit of {MOST_PROGRAMS} programs; \
                 start equal ones together with -n"
            ));
        }
        if self.block.hosts != defaults.hosts {
            self.listed_hosts += self.block.hosts.iter().len();
        }
        if self.listed_hosts > MOST_LISTED_HOSTS {
            return Err(format!(
                "the programs' lists together pass the limit of {MOST_LISTED_HOSTS} hosts; \
                 let them share a hostfile"
            ));
        }
        // Each program of a config file has a copy of the command line's flags.
        self.bytes_of_blocks += self.block.bytes();
        check_job_bytes(self.bytes_of_blocks)?;
        let block = mem::replace(&mut self.block, defaults.clone());
        self.blocks.push(block);
        Ok(())
    }

    /// Returns the words after the flags.
    fn read_flags<'a>(&mut self, mut words: &'a [Word]) -> Result<&'a [Word], Fault> {
        while let Some((word, rest)) = words.split_first() {
            let name = match word.text.as_bytes() {
                b"--" => return Ok(rest),
                [b'-', b'-', name @ ..] | [b'-', name @ ..] => OsStr::from_bytes(name),
                // An en dash, an em dash or a minus, as pasted from a web page.
                [0xe2, 0x80, 0x93 | 0x94, ..] | [0xe2, 0x88, 0x92, ..] => {
                    let problem = format!("{:?} starts with a typographic dash; type -", word.text);
                    return Err(word.fault(problem));
                }
                _ => break,
            };
            words = self
                .read_flag(word, name, rest)
                .map_err(|why| word.fault(why))?;
        }
        Ok(words)
    }

    /// Returns the words after the flag's values.
    fn read_flag<'a>(
        &mut self,
        word: &Word,
        name: &OsStr,
        mut rest: &'a [Word],
    ) -> Result<&'a [Word], String> {
        let (name, attached) = split_at_equals(name).map_or((name, None), |(n, v)| (n, Some(v)));
        let spelling = split_at_equals(&word.text).map_or(&*word.text, |(flag, _)| flag);
        let spelling = spelling.display();
        let flag = find(name).map_err(|nearest| {
            if let Some(advice) = name.to_str().and_then(advice_for) {
                return format!("unknown flag {spelling}; {advice}");
            }
            let suggestion = did_you_mean(nearest);
            format!("unknown flag {spelling}{suggestion} (--help lists them all)")
        })?;
        let mut values: Vec<&OsStr> = attached.into_iter().collect();
        if values.len() > flag.value_count() {
            return Err(format!("{spelling} takes no value"));
        }
        // `NAME=VALUE` stands for both of `NAME VALUE`.
        let is_pair = |values: &[&OsStr]| matches!(values, [one] if split_at_equals(one).is_some());
        while values.len() < flag.value_count() && !is_pair(&values) {
            let missing = || format!("{spelling} needs {}", flag.values);
            let (value, after) = rest.split_first().ok_or_else(missing)?;
            values.push(&value.text);
            rest = after;
        }
        if let ([pair], 2) = (&values[..], flag.value_count()) {
            values = split_at_equals(pair).map_or(Vec::new(), |(name, value)| vec![name, value]);
        }
        self.apply(flag, &values)
            .map_err(|why| format!("{spelling}: {why}"))?;
        Ok(rest)
    }

    fn apply(&mut self, flag: &Flag, values: &[&OsStr]) -> Result<(), String> {
        match flag.effect {
            Effect::Switch(turn_on) => turn_on(self),
            Effect::Value(take) => take(self, values[0])?,
            Effect::Pair(take) => take(self, values[0], values[1])?,
            Effect::Setting(setting) => {
                let value = super::values::text(values[0])?;
                self.settings.push((setting, value.into()));
            }
            Effect::TurnOn(setting) => self.settings.push((setting, "on".into())),
            Effect::None => {}
        }
        Ok(())
    }
}

/// The flag of that name, or else a spelling that is near, if there is one.
fn find(name: &OsStr) -> Result<&'static Flag, Option<&'static str>> {
    let bare = |spelling: &'static str| spelling.trim_start_matches('-');
    let found = flags::all().find(|flag| flag.spellings().any(|spelling| bare(spelling) == name));
    found.ok_or_else(|| {
        let spellings = || flags::all().flat_map(Flag::spellings);
        // `-n4` is nearer to `-n` than to `-np`.
        let name = name.to_string_lossy();
        let near = nearest(
            name.trim_end_matches(char::is_numeric),
            spellings().map(bare),
        )?;
        spellings().find(|spelling| bare(spelling) == near)
    })
}
