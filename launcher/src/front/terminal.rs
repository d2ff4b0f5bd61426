//! Standard input.
//!
//! A file or pipe is handed to the reading rank as it is: the bytes are exact, the pace is the
//! rank's, and what it does not read stays for the next command. A terminal cannot be, because
//! ranks are never its foreground group, so the launcher copies from it into a pipe.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use crate::sys::descriptors::{pipe, set_nonblocking};
use crate::sys::{Interest, Poller, SharedStream, Token};

/// No signal tells a running job that it has come to the foreground.
const BACKGROUND_RETRY: Duration = Duration::from_millis(200);

/// Returns what the rank reads, and the copier if one is needed.
pub(super) fn connect_stdin(poller: &Poller) -> io::Result<(OwnedFd, Option<TerminalInput<'_>>)> {
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if !stdin.is_terminal() {
        return Ok((stdin.into(), None));
    }
    let metadata = stdin.metadata()?;
    let terminal = SharedStream::new(stdin, &metadata, Interest::Read);
    let (reader, pipe) = pipe()?;
    set_nonblocking(&pipe)?;
    poller.watch(&terminal, Token::Input, Interest::Read)?;
    let copier = TerminalInput {
        poller,
        terminal,
        pipe,
        unsent: Vec::new(),
        retry: None,
    };
    Ok((reader.into(), Some(copier)))
}

pub(super) struct TerminalInput<'a> {
    poller: &'a Poller,
    terminal: SharedStream,
    pipe: File,
    unsent: Vec<u8>,
    retry: Option<Instant>,
}

impl TerminalInput<'_> {
    pub fn next_deadline(&self) -> Option<Instant> {
        self.retry
    }

    /// Copies what it can. It is gone when the input has ended or the rank has closed it.
    pub fn pump(mut self) -> io::Result<Option<Self>> {
        self.stop_watching();
        self.retry = None;
        if self.unsent.is_empty() {
            let mut buffer = [0; 4096];
            match self.terminal.read(&mut buffer) {
                Ok(count @ 1..) => self.unsent.extend(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // The job is in the background, and what is typed is for someone else.
                Err(error) if error.raw_os_error() == Some(libc::EIO) => {
                    self.retry = Some(Instant::now() + BACKGROUND_RETRY);
                    return Ok(Some(self));
                }
                Ok(0) | Err(_) => return Ok(None),
            }
        }
        match self.pipe.write(&self.unsent) {
            Ok(count) => drop(self.unsent.drain(..count)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => return Ok(None),
        }
        match self.unsent.is_empty() {
            true => self
                .poller
                .watch(&self.terminal, Token::Input, Interest::Read)?,
            false => self
                .poller
                .watch(&self.pipe, Token::Input, Interest::Write)?,
        }
        Ok(Some(self))
    }

    fn stop_watching(&self) {
        self.poller.forget(&self.terminal);
        self.poller.forget(&self.pipe);
    }
}

impl Drop for TerminalInput<'_> {
    fn drop(&mut self) {
        self.stop_watching();
    }
}
