//! The suite's lists: a line is `PROGRAM RANKS KEY=VALUE...`.

use std::fmt;
use std::str::FromStr;

/// In seconds, as in the suite's own runner.
const DEFAULT_TIME_LIMIT: u64 = 180;

/// `mpiexec`'s statuses for a bad option, the time limit, and a program that does not start.
const LAUNCH_FAILURES: [i32; 4] = [2, 124, 126, 127];

#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    pub program: String,
    pub ranks: usize,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub time_limit: u64,
    /// In gigabytes.
    pub memory: f64,
    expects_fatal_error: bool,
}

pub fn parse(list: &str) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for (index, line) in list.lines().enumerate() {
        let text = line.split('#').next().unwrap_or_default();
        let mut words = text.split_whitespace();
        if let Some(program) = words.next() {
            let entry = Entry::parse(program, words);
            entries.push(entry.map_err(|error| format!("line {}: {error}", index + 1))?);
        }
    }
    Ok(entries)
}

impl Entry {
    fn parse<'a>(program: &str, mut words: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let mut entry = Self {
            program: program.into(),
            ranks: number(words.next().unwrap_or_default())?,
            time_limit: DEFAULT_TIME_LIMIT,
            ..Self::default()
        };
        // The suite's runner also passes over words with no `=`.
        for pair in words.filter_map(|word| word.split_once('=')) {
            match pair {
                ("arg", argument) => entry.arguments.push(argument.into()),
                ("env", setting) => {
                    let (name, value) = setting.split_once('=').ok_or("env= lacks a value")?;
                    entry.variables.push((name.into(), value.into()));
                }
                ("timeLimit", seconds) => entry.time_limit = number(seconds)?,
                ("mem", gigabytes) => entry.memory = number(gigabytes)?,
                ("resultTest", "TestErrFatal") => entry.expects_fatal_error = true,
                // MPICH's own exemptions, which Muster does not take.
                ("xfail" | "strict", _) => {}
                (key, value) => return Err(format!("{key}={value} is not supported")),
            }
        }
        Ok(entry)
    }

    /// Whether a run with this exit status and output is a pass.
    pub fn accepts(&self, code: Option<i32>, output: &str) -> bool {
        if self.expects_fatal_error {
            // Above 128 is a crash, which is not the error handler's doing.
            return code
                .is_some_and(|code| (1..128).contains(&code) && !LAUNCH_FAILURES.contains(&code));
        }
        let lines = output.lines().map(str::trim);
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
        code == Some(0) && matches!(lines[..], ["No Errors" | "No errors"])
    }
}

fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse()
        .map_err(|_| format!("{word:?} is not a number"))
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program)?;
        for argument in &self.arguments {
            write!(f, " {argument}")?;
        }
        write!(f, " (-n {})", self.ranks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_ranks_arguments_variables_and_limits() {
        let list = "# none 1\n\nring 3 arg=-n=5 env=A=b=c timeLimit=9 mem=1.5 xfail=x # note\n";
        let expected = Entry {
            program: "ring".into(),
            ranks: 3,
            arguments: vec!["-n=5".into()],
            variables: vec![("A".into(), "b=c".into())],
            time_limit: 9,
            memory: 1.5,
            expects_fatal_error: false,
        };
        assert_eq!(parse(list), Ok(vec![expected]));
    }

    #[test]
    fn an_unknown_key_is_an_error_and_not_a_weaker_test() {
        let error = parse("a 1\nb 1 resultTest=Other").unwrap_err();
        assert_eq!(error, "line 2: resultTest=Other is not supported");
    }

    #[test]
    fn a_pass_is_status_zero_and_no_errors_alone() {
        let entry = &parse("a 1").unwrap()[0];
        assert!(entry.accepts(Some(0), " No Errors\n"));
        assert!(!entry.accepts(Some(1), " No Errors\n"));
        assert!(!entry.accepts(Some(0), ""));
        assert!(!entry.accepts(Some(0), "wrong sum\n No Errors\n"));
        assert!(!entry.accepts(Some(0), " No Errors\n No Errors\n"));
    }

    #[test]
    fn a_crash_or_a_hang_is_not_the_fatal_error_that_was_expected() {
        let entry = &parse("a 1 resultTest=TestErrFatal").unwrap()[0];
        assert!(entry.accepts(Some(1), "fatal"));
        for code in [None, Some(0), Some(124), Some(127), Some(139)] {
            assert!(!entry.accepts(code, "fatal"), "{code:?}");
        }
    }
}
