//! Reads and writes an inherited stream without blocking, and without changing it.
//!
//! `O_NONBLOCK` belongs to an open file, which the user's shell and its other children share: set
//! there, it makes their writes fail. So a pipe or terminal is opened again through `/proc`, which
//! gives a private flag.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, send};

use super::Interest;

/// Opening `/dev/ptmx` again would make a new terminal.
const PTMX_DEVICE: u64 = libc::makedev(5, 2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    /// A file, which never waits for a reader, or a stream that was opened again.
    Direct,
    Socket,
    /// Opening was refused: ask whether there is room, then write only what is sure to fit.
    Polled,
}

pub(crate) struct SharedStream {
    file: File,
    method: Method,
    pub is_terminal: bool,
}

impl SharedStream {
    pub fn new(file: File, metadata: &Metadata, direction: Interest) -> Self {
        let kind = metadata.file_type();
        let is_terminal = kind.is_char_device() && file.is_terminal();
        let (file, method) = if kind.is_socket() {
            (file, Method::Socket)
        } else if !kind.is_fifo() && !is_terminal {
            (file, Method::Direct)
        } else if metadata.rdev() != PTMX_DEVICE
            && let Ok(private) = reopen(&file, direction)
        {
            (private, Method::Direct)
        } else {
            (file, Method::Polled)
        };
        Self {
            file,
            method,
            is_terminal,
        }
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        match self.method {
            Method::Direct => (&self.file).write(bytes),
            Method::Socket => Ok(send(self.file.as_raw_fd(), bytes, MsgFlags::MSG_DONTWAIT)?),
            Method::Polled => {
                self.check_ready(PollFlags::POLLOUT)?;
                let sure_to_fit = if self.is_terminal {
                    128
                } else {
                    libc::PIPE_BUF
                };
                (&self.file).write(&bytes[..bytes.len().min(sure_to_fit)])
            }
        }
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.method != Method::Direct {
            self.check_ready(PollFlags::POLLIN)?;
        }
        (&self.file).read(buffer)
    }

    fn check_ready(&self, events: PollFlags) -> io::Result<()> {
        match poll(&mut [PollFd::new(self.as_fd(), events)], PollTimeout::ZERO)? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(()),
        }
    }
}

fn reopen(file: &File, direction: Interest) -> io::Result<File> {
    File::options()
        .read(matches!(direction, Interest::Read))
        .write(matches!(direction, Interest::Write))
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

impl AsFd for SharedStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::descriptors::pipe;

    #[test]
    fn a_pipe_that_cannot_be_opened_again_is_filled_without_blocking() {
        let (mut reader, file) = pipe().unwrap();
        let stream = SharedStream {
            file,
            method: Method::Polled,
            is_terminal: false,
        };
        let mut written = 0;
        let error = loop {
            match stream.write(&[7; 100_000]) {
                Ok(count) => written += count,
                Err(error) => break error,
            }
        };
        assert_eq!(error.kind(), io::ErrorKind::WouldBlock);
        drop(stream);
        assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), written);
    }
}
