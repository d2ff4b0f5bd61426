//! What a finished job did, and assertions on it.

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

/// How much of each stream a failure shows.
const SHOWN_BYTES: usize = 6000;

#[must_use = "a job that nothing checks tests nothing"]
pub struct Outcome {
    pub command: String,
    pub status: ExitStatus,
    /// Standard output, with invalid UTF-8 replaced.
    pub stdout: String,
    pub stdout_bytes: Vec<u8>,
    pub stderr: String,
    pub elapsed: Duration,
    pub timed_out: bool,
}

impl Outcome {
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        self.assert_code(0)
    }

    #[track_caller]
    pub fn assert_failure(&self) -> &Self {
        assert!(!self.status.success(), "expected a failure\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        let holds = self.status.code() == Some(code);
        assert!(holds, "expected exit status {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_stdout(&self, text: &str) -> &Self {
        assert!(self.stdout == text, "expected stdout {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_stderr(&self, text: &str) -> &Self {
        assert!(self.stderr == text, "expected stderr {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(&self, text: &str) -> &Self {
        let holds = self.stdout.contains(text);
        assert!(holds, "expected {text:?} in stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(&self, text: &str) -> &Self {
        let holds = self.stderr.contains(text);
        assert!(holds, "expected {text:?} in stderr\n{self}");
        self
    }

    /// Standard output is these lines, in any order, since ranks print in any order.
    #[track_caller]
    pub fn assert_lines(&self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> &Self {
        let mut expected: Vec<String> = lines.into_iter().map(|l| l.as_ref().into()).collect();
        expected.sort_unstable();
        let holds = self.sorted_lines() == expected;
        assert!(holds, "expected the lines {expected:?}\n{self}");
        self
    }

    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<&str> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ", self.command)?;
        if self.timed_out {
            writeln!(f, "was killed at its time limit")?;
        } else {
            writeln!(f, "ended with {}", self.status)?;
        }
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let (shown, rest) = text.split_at(text.floor_char_boundary(SHOWN_BYTES));
            if !shown.is_empty() {
                writeln!(f, "--- {name}\n{}", shown.trim_end())?;
            }
            if !rest.is_empty() {
                writeln!(f, "--- and {} more bytes", rest.len())?;
            }
        }
        Ok(())
    }
}
