//! Tells on standard error how far a long run has come.
//!
//! A terminal gets one line that is redrawn. A file or pipe gets a plain line now and then.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const TERMINAL_DELAY: Duration = Duration::from_millis(500);
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// A line that wraps cannot be redrawn.
const MAX_COLUMNS: usize = 72;
const ERASE: &str = "\r\x1b[K";

pub(crate) struct Progress {
    start: Instant,
    display: Display,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|it| it == "dumb");
        Self {
            start: Instant::now(),
            display: Display::new(io::stderr().is_terminal() && !is_dumb),
        }
    }

    pub(crate) fn show(&mut self, done: usize, total: usize, step: &str) {
        let text = format!("{done} of {total} done; {step}");
        write(&self.display.show(self.start.elapsed(), &text));
    }

    /// Passes on a line of the job's own.
    pub(crate) fn interject(&mut self, line: &str) {
        write(&format!("{}{line}\n", self.display.erase()));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        write(self.display.erase());
    }
}

fn write(text: &str) {
    // A benchmark goes on when nobody watches.
    let _ = io::stderr().write_all(text.as_bytes());
}

struct Display {
    can_redraw: bool,
    is_drawn: bool,
    due: Duration,
}

impl Display {
    fn new(can_redraw: bool) -> Self {
        Self {
            can_redraw,
            is_drawn: false,
            due: if can_redraw {
                TERMINAL_DELAY
            } else {
                LINE_INTERVAL
            },
        }
    }

    /// What to write.
    fn show(&mut self, elapsed: Duration, text: &str) -> String {
        let line = format!("{} s: {text}", elapsed.as_secs());
        if elapsed < self.due {
            String::new()
        } else if self.can_redraw {
            self.is_drawn = true;
            format!("{ERASE}{line:.MAX_COLUMNS$}")
        } else {
            self.due = elapsed + LINE_INTERVAL;
            line + "\n"
        }
    }

    fn erase(&mut self) -> &'static str {
        if std::mem::take(&mut self.is_drawn) {
            ERASE
        } else {
            ""
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(can_redraw: bool, seconds: &[u64]) -> String {
        let mut display = Display::new(can_redraw);
        let show = |&at: &u64| display.show(Duration::from_secs(at), "step");
        seconds.iter().map(show).collect::<String>() + display.erase()
    }

    #[test]
    fn a_log_gets_whole_lines_and_few() {
        assert_eq!(shown(false, &[0, 9]), "");
        let expected = "11 s: step\n21 s: step\n";
        assert_eq!(shown(false, &[1, 11, 12, 20, 21]), expected);
    }

    #[test]
    fn a_terminal_is_left_clean() {
        assert_eq!(shown(true, &[0]), "");
        let expected = "\r\x1b[K1 s: step\r\x1b[K2 s: step\r\x1b[K";
        assert_eq!(shown(true, &[0, 1, 2]), expected);
    }
}
