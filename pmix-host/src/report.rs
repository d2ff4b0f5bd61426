//! What the server tells the gate, and the gate the launcher: lines on a socket. The reader dismisses
//! the writer by closing its own direction, or by dying.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use muster_settings::text::reason;

const SERVING: &str = "\u{1}serving ";
const FAILED: &str = "\u{1}failed ";

#[derive(Debug, PartialEq, Eq)]
pub enum Report {
    /// A rank has called, and libpmix listens on this port.
    Serving(u16),
    /// The job cannot go on.
    Failed(String),
    /// A line for the user.
    Notice(String),
}

impl Report {
    pub(crate) fn send(&self) {
        let line = match self {
            Self::Serving(port) => format!("{SERVING}{port}\n"),
            Self::Failed(text) => format!("{FAILED}{}\n", text.replace('\n', " ")),
            Self::Notice(text) => format!("{text}\n"),
        };
        // Nobody is left to tell if this fails.
        let _ = io::stdout().write_all(line.as_bytes());
    }

    fn parse(line: &str) -> Self {
        let port = line.strip_prefix(SERVING).and_then(|it| it.parse().ok());
        match (port, line.strip_prefix(FAILED)) {
            (Some(port), _) => Self::Serving(port),
            (_, Some(text)) => Self::Failed(text.into()),
            _ => Self::Notice(line.into()),
        }
    }
}

impl From<io::Error> for Report {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("cannot serve PMIx: {}", reason(&error)))
    }
}

/// The reader's end. It never blocks.
pub struct Reports {
    socket: UnixStream,
    unread: Vec<u8>,
    has_ended: bool,
}

impl Reports {
    pub(crate) fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            unread: Vec::new(),
            has_ended: false,
        })
    }

    /// All that have come.
    pub fn take(&mut self) -> Vec<Report> {
        let outcome = self.socket.read_to_end(&mut self.unread);
        self.has_ended = !outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        let whole = match self.unread.iter().rposition(|&byte| byte == b'\n') {
            _ if self.has_ended => self.unread.len(),
            last => last.map_or(0, |last| last + 1),
        };
        let lines: Vec<u8> = self.unread.drain(..whole).collect();
        let lines = String::from_utf8_lossy(&lines);
        let lines = lines.lines().filter(|line| !line.is_empty());
        lines.map(Report::parse).collect()
    }

    /// Whether [`Self::take`] has found that the writer is gone.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn dismiss(&self) {
        // It fails only if the writer is gone.
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

impl AsFd for Reports {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

pub(crate) fn await_dismissal() {
    // Nothing is ever sent this way, and no signal interrupts.
    let _ = nix::unistd::read(io::stdout(), &mut [0]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_waits_for_its_line_end_or_for_the_writers() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let mut reports = Reports::new(ours).unwrap();
        write!(theirs, "a warning\n{SERVING}40").unwrap();
        assert_eq!(reports.take(), [Report::Notice("a warning".into())]);
        write!(theirs, "00\n{FAILED}no more").unwrap();
        assert_eq!(reports.take(), [Report::Serving(4000)]);
        assert!(!reports.has_ended());
        drop(theirs);
        assert_eq!(reports.take(), [Report::Failed("no more".into())]);
        assert!(reports.has_ended());
    }

    #[test]
    fn fuzz_reports() {
        let sample = format!("a warning\n{SERVING}4000\n{FAILED}no more");
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let in_pieces = |len: usize| {
                let (ours, mut theirs) = UnixStream::pair().unwrap();
                let (mut reports, mut all) = (Reports::new(ours).unwrap(), Vec::new());
                for piece in bytes.chunks(len) {
                    theirs.write_all(piece).unwrap();
                    all.extend(reports.take());
                }
                theirs.shutdown(Shutdown::Write).unwrap();
                all.extend(reports.take());
                all
            };
            assert_eq!(in_pieces(7), in_pieces(usize::MAX));
            Some(())
        });
    }
}
