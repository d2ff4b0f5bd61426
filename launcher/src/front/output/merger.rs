//! Merges streams into one so that no two share a line. It does no I/O.
//!
//! Finished lines pass at once, and the unfinished rest of a lane is held. Two kinds of rest cannot
//! be held for ever: a prompt, and a line without end. Such a rest is passed on, and its lane then
//! *has the floor*: its bytes pass as they come, and all other lanes are held until it ends the
//! line. If they have waited too long, the line is ended for it.

use std::collections::BTreeSet;
use std::mem;
use std::time::{Duration, Instant};

use memchr::memrchr;

use crate::destinations::Label;

/// An unfinished line that is this old is taken for a prompt.
const PROMPT_DELAY: Duration = Duration::from_millis(100);
/// An unfinished line that is this long is not held any further.
const LONG_LINE: usize = 64 << 10;
/// How long other lanes wait for the floor. Somebody is watching a terminal.
const PATIENCE: Duration = Duration::from_secs(10);
const TERMINAL_PATIENCE: Duration = Duration::from_secs(1);
/// Lanes that wait for the floor may hold this much together before their ranks must wait too.
const MOST_HELD: usize = 16 << 20;
const MOST_READY: usize = 256 << 10;
/// C's stdio writes to a pipe in blocks of this size, which end anywhere in a line.
const STDIO_BLOCK: usize = 4096;

#[derive(Default)]
struct Lane {
    label: Label,
    held: Vec<u8>,
    /// When its unfinished line should be shown; never, if a full buffer merely cut the line.
    show_at: Option<Instant>,
    is_closed: bool,
}

pub(super) struct Merger {
    /// The merged bytes. The caller removes what it has written.
    pub ready: Vec<u8>,
    is_terminal: bool,
    lanes: Vec<Lane>,
    /// Closed lanes that nobody will name again.
    retired: Vec<usize>,
    /// The lanes that hold anything, and how much that is in all.
    holding: BTreeSet<usize>,
    held_bytes: usize,
    /// The lane whose unfinished line the output ends with.
    open_line: Option<usize>,
    /// With the floor taken, when patience ends. Otherwise, when a prompt may be due.
    deadline: Option<Instant>,
}

impl Merger {
    pub fn new(is_terminal: bool) -> Self {
        Self {
            ready: Vec::new(),
            is_terminal,
            lanes: Vec::new(),
            retired: Vec::new(),
            holding: BTreeSet::new(),
            held_bytes: 0,
            open_line: None,
            deadline: None,
        }
    }

    pub fn add_lane(&mut self, label: Label) -> usize {
        let lane = Lane {
            label,
            ..Lane::default()
        };
        let is_free = |index: &mut usize| {
            self.lanes[*index].held.is_empty() && self.open_line != Some(*index)
        };
        if let Some(index) = self.retired.pop_if(is_free) {
            self.lanes[index] = lane;
            return index;
        }
        self.lanes.push(lane);
        self.lanes.len() - 1
    }

    /// Closes a lane for good, so that its place can be used again.
    pub fn retire(&mut self, now: Instant, lane: usize) {
        self.close(now, lane);
        self.retired.push(lane);
    }

    pub fn has_room(&self, lane: usize) -> bool {
        let must_wait = self.floor().is_some_and(|owner| owner != lane);
        self.ready.len() < MOST_READY && !(must_wait && self.held_bytes >= MOST_HELD)
    }

    /// Like [`Merger::write`], but saves the copy of many plain lines by returning them instead.
    /// They belong at the end of `ready`.
    pub fn write_lending<'a>(&mut self, now: Instant, lane: usize, bytes: &'a [u8]) -> &'a [u8] {
        let (lines, rest) = bytes.split_at(memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        let is_plain = self.lanes[lane].label.text.is_empty() && self.open_line.is_none();
        if !is_plain || self.lanes.len() == 1 || lines.len() < LONG_LINE || rest.len() >= LONG_LINE
        {
            self.write(now, lane, bytes);
            return &[];
        }
        self.release(lane, usize::MAX);
        self.open_line = None;
        self.hold(lane, rest);
        self.lanes[lane].show_at = self.show_at(now, bytes);
        if !rest.is_empty() {
            self.deadline = self.deadline.or(self.lanes[lane].show_at);
        }
        lines
    }

    /// When an unfinished line at the end of `bytes` should be shown.
    fn show_at(&self, now: Instant, bytes: &[u8]) -> Option<Instant> {
        let is_deliberate = match self.is_terminal {
            true => !bytes.len().is_multiple_of(STDIO_BLOCK),
            false => bytes.len() < STDIO_BLOCK,
        };
        is_deliberate.then(|| now + PROMPT_DELAY)
    }

    pub fn write(&mut self, now: Instant, lane: usize, bytes: &[u8]) {
        if self.lanes.len() == 1 {
            return self.emit(lane, bytes);
        }
        let show_at = self.show_at(now, bytes);
        let finished = memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        let (lines, rest) = bytes.split_at(finished);
        let earlier = self.lanes[lane].show_at.filter(|_| lines.is_empty());
        self.lanes[lane].show_at = earlier.or(show_at);
        match self.floor() {
            Some(owner) if owner != lane => {
                self.hold(lane, bytes);
                if self.is_terminal || !lines.is_empty() || self.held_bytes >= MOST_HELD {
                    self.deadline.get_or_insert(now + self.patience());
                }
            }
            Some(_) if lines.is_empty() => self.emit(lane, rest),
            Some(_) => {
                self.emit(lane, lines);
                self.hold(lane, rest);
                self.pass_floor(now);
            }
            None => {
                if !lines.is_empty() {
                    self.release(lane, usize::MAX);
                    self.emit(lane, lines);
                }
                self.hold(lane, rest);
                if self.lanes[lane].held.len() >= LONG_LINE {
                    self.pass_floor(now);
                } else if !rest.is_empty() {
                    self.deadline = self.deadline.or(show_at);
                }
            }
        }
    }

    /// A last line without its newline is passed on as it is.
    pub fn close(&mut self, now: Instant, lane: usize) {
        let floor = self.floor();
        self.lanes[lane].is_closed = true;
        match floor {
            None => self.release(lane, usize::MAX),
            Some(owner) if owner == lane => self.pass_floor(now),
            Some(_) if self.lanes[lane].held.is_empty() => {}
            Some(_) => drop(self.deadline.get_or_insert(now + self.patience())),
        }
    }

    /// Puts out a whole line at once, after the finished lines of every lane.
    pub fn interject(&mut self, now: Instant, line: &[u8]) {
        self.end_open_line();
        self.release_finished_lines();
        self.end_open_line();
        self.ready.extend_from_slice(line);
        self.pass_floor(now);
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn handle_time(&mut self, now: Instant) {
        if self.deadline.is_some_and(|due| due <= now) {
            if self.floor().is_some() {
                self.end_open_line();
            }
            self.pass_floor(now);
        }
    }

    /// Starts patience anew: the lane with the floor cannot go on while the reader is behind.
    pub fn excuse_delay(&mut self, now: Instant) {
        if self.floor().is_some() && self.deadline.is_some() {
            self.deadline = Some(now + self.patience());
        }
    }

    fn patience(&self) -> Duration {
        if self.is_terminal {
            TERMINAL_PATIENCE
        } else {
            PATIENCE
        }
    }

    fn floor(&self) -> Option<usize> {
        self.open_line.filter(|&lane| !self.lanes[lane].is_closed)
    }

    /// With the floor free, lets out all that waited for it, and gives it to a lane that needs it.
    fn pass_floor(&mut self, now: Instant) {
        self.release_finished_lines();
        let holding = || {
            self.holding
                .iter()
                .map(|&index| (index, &self.lanes[index]))
        };
        let next = holding().find(|(_, lane)| {
            lane.held.len() >= LONG_LINE || lane.show_at.is_some_and(|due| due <= now)
        });
        let Some((next, _)) = next else {
            self.deadline = holding().filter_map(|(_, lane)| lane.show_at).min();
            return;
        };
        self.release(next, usize::MAX);
        let is_contested =
            self.held_bytes >= MOST_HELD || (self.is_terminal && self.held_bytes > 0);
        self.deadline = is_contested.then(|| now + self.patience());
    }

    fn release_finished_lines(&mut self) {
        for index in self.holding.clone() {
            let lane = &self.lanes[index];
            let finished = match lane.is_closed {
                true => lane.held.len(),
                false => memrchr(b'\n', &lane.held).map_or(0, |at| at + 1),
            };
            self.release(index, finished);
        }
    }

    fn hold(&mut self, lane: usize, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.lanes[lane].held.extend_from_slice(bytes);
            self.held_bytes += bytes.len();
            self.holding.insert(lane);
        }
    }

    /// Passes on up to `most` of the bytes that a lane holds.
    fn release(&mut self, lane: usize, most: usize) {
        let count = most.min(self.lanes[lane].held.len());
        if count == 0 {
            return;
        }
        let held = mem::take(&mut self.lanes[lane].held);
        self.held_bytes -= held.len();
        self.holding.remove(&lane);
        self.emit(lane, &held[..count]);
        self.hold(lane, &held[count..]);
    }

    fn emit(&mut self, lane: usize, bytes: &[u8]) {
        let starts_a_line = self.open_line != Some(lane);
        if starts_a_line {
            self.end_open_line();
        }
        self.lanes[lane]
            .label
            .apply(bytes, starts_a_line, &mut self.ready);
        self.open_line = (!bytes.ends_with(b"\n")).then_some(lane);
    }

    fn end_open_line(&mut self) {
        if self.open_line.take().is_some() {
            self.ready.push(b'\n');
        }
    }
}

#[cfg(test)]
#[path = "merger_tests.rs"]
mod tests;
