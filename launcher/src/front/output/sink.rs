//! One destination of output, written without ever blocking.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::time::Instant;

use super::merger::Merger;
use crate::sys::{Interest, Poller, SharedStream, Token};

/// Less than this waits for the end of the loop's turn, to share a write with other ranks' lines.
const WORTH_A_WRITE: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// The reader is behind, and the poller will tell when it has caught up.
    Blocked,
    /// A write has failed, and all further output is dropped.
    Broken,
}

pub(super) struct Sink<'a> {
    pub name: String,
    pub merger: Merger,
    pub failure: Option<io::Error>,
    pub last_progress: Instant,
    stream: SharedStream,
    poller: &'a Poller,
    index: usize,
    state: State,
    /// How much of the merger's ready bytes has been written.
    sent: usize,
}

impl<'a> Sink<'a> {
    pub fn new(
        name: String,
        file: File,
        about: &Metadata,
        index: usize,
        poller: &'a Poller,
    ) -> Self {
        let stream = SharedStream::new(file, about, Interest::Write);
        Self {
            name,
            merger: Merger::new(stream.is_terminal),
            failure: None,
            last_progress: Instant::now(),
            stream,
            poller,
            index,
            state: State::Open,
            sent: 0,
        }
    }

    pub fn write(&mut self, now: Instant, lane: usize, bytes: &[u8]) {
        let lines = self.merger.write_lending(now, lane, bytes);
        if self.merger.ready.len() + lines.len() >= WORTH_A_WRITE {
            self.send_with(lines);
        }
    }

    pub fn handle_time(&mut self, now: Instant) {
        if self.state == State::Blocked {
            self.merger.excuse_delay(now);
        }
        self.merger.handle_time(now);
        self.send();
    }

    pub fn handle_ready(&mut self) {
        if self.state == State::Blocked {
            self.poller.forget(&self.stream);
            self.state = State::Open;
            self.merger.excuse_delay(Instant::now());
            self.send();
        }
    }

    fn send(&mut self) {
        self.send_with(&[]);
    }

    /// Writes the merger's ready bytes and then `lines`, whose unwritten rest joins them.
    fn send_with(&mut self, lines: &[u8]) {
        while self.state == State::Open && self.sent < self.merger.ready.len() + lines.len() {
            if let Err(error) = self.send_some(lines) {
                self.failure = Some(error);
                self.state = State::Broken;
            }
        }
        if self.state == State::Blocked {
            self.merger.ready.extend_from_slice(lines);
        } else {
            self.merger.ready.clear();
            self.sent = 0;
        }
    }

    fn send_some(&mut self, lines: &[u8]) -> io::Result<()> {
        let unsent = match self.sent.checked_sub(self.merger.ready.len()) {
            Some(of_lines) => &lines[of_lines..],
            None => &self.merger.ready[self.sent..],
        };
        match self.stream.write(unsent) {
            Ok(0) => Err(ErrorKind::WriteZero.into()),
            Ok(count) => {
                self.sent += count;
                self.last_progress = Instant::now();
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.state = State::Blocked;
                self.poller
                    .watch(&self.stream, Token::Sink(self.index), Interest::Write)
            }
            Err(error) => Err(error),
        }
    }
}
