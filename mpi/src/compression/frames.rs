//! A message as a row of frames. Each holds the next [`FRAME_DATA`] packed bytes, and is one packet.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use muster_compress::{Codec, HEADER_BYTES, max_frame_len};
use muster_shm::MAX_BURST_BYTES;

use super::{Compression, Element, Terms};
use crate::{RecvBuffer, Result, SendBuffer, error, lock};

/// The most whole cache lines that fit in one packet even if they do not shrink.
pub(super) const FRAME_DATA: usize = (MAX_BURST_BYTES - HEADER_BYTES) / 64 * 64;

const _: () = assert!(max_frame_len(FRAME_DATA) <= MAX_BURST_BYTES);

/// The memory that all messages share, made on first use.
#[derive(Default)]
struct Workbench {
    codec: Codec,
    /// For data that does not lie in one piece.
    stage: Vec<u8>,
}

static WORKBENCH: Mutex<Option<Box<Workbench>>> = Mutex::new(None);

static INPUT_BYTES: AtomicU64 = AtomicU64::new(0);
static OUTPUT_BYTES: AtomicU64 = AtomicU64::new(0);

/// The bytes that this process has sent as frames, before and after compression.
pub(crate) fn totals() -> (u64, u64) {
    (
        INPUT_BYTES.load(Ordering::Relaxed),
        OUTPUT_BYTES.load(Ordering::Relaxed),
    )
}

/// The frames of some data, kept so that it is encoded only once however many get it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tape(Arc<Mutex<Recording>>);

#[derive(Debug, Default)]
struct Recording {
    frames: Vec<Vec<u8>>,
    declared: Option<Element>,
    forgets: bool,
}

impl Tape {
    /// For a receiver that must take the frames that others get, but passes none on.
    pub fn forgetful() -> Self {
        let recording = Recording {
            forgets: true,
            ..Recording::default()
        };
        Self(Arc::new(Mutex::new(recording)))
    }

    fn record(&self, frame: &[u8]) {
        let mut recording = lock(&self.0);
        if !recording.forgets {
            recording.frames.push(frame.to_vec());
        }
    }

    pub(super) fn note_declared(&self, element: Element) {
        lock(&self.0).declared = Some(element);
    }

    /// What the sender took the data for, unless it sent it with no regard to compression.
    pub fn declared(&self) -> Option<Element> {
        lock(&self.0).declared
    }

    /// Replaces the data that has been sent by what its receivers got.
    pub fn play_back(&self, setting: Compression, data: &mut RecvBuffer<'_>) -> Result<()> {
        let mut decoder = Decoder::new(setting, data.len(), None);
        let frames = &lock(&self.0).frames;
        (frames.iter()).try_for_each(|frame| decoder.take(frame, false, data).map(drop))
    }
}

/// The sender's side of a message.
#[derive(Debug)]
pub(crate) struct Encoder {
    pub terms: Terms,
    /// How many frames have been sent.
    sent: usize,
    room: Vec<u8>,
    /// The length of the frame that waits in `room`, if one does.
    waiting: Option<usize>,
}

impl Encoder {
    pub fn new(terms: Terms) -> Self {
        Self {
            terms,
            sent: 0,
            room: Vec::new(),
            waiting: None,
        }
    }

    /// The next frame. It stays the same until [`Self::advance`].
    pub fn frame(&mut self, data: &SendBuffer<'_>) -> &[u8] {
        let len = self.waiting.unwrap_or_else(|| self.prepare(data));
        &self.room[..*self.waiting.insert(len)]
    }

    /// Counts the frame as sent. Gives its length, and the offset in `data` that has been reached.
    pub fn advance(&mut self, data: &SendBuffer<'_>) -> (usize, usize) {
        let (start, len) = self.next_part(data);
        let frame_len = self.waiting.take().expect("a frame has been made");
        self.sent += 1;
        INPUT_BYTES.fetch_add(len as u64, Ordering::Relaxed);
        OUTPUT_BYTES.fetch_add(frame_len as u64, Ordering::Relaxed);
        (frame_len, start + len)
    }

    fn next_part(&self, data: &SendBuffer<'_>) -> (usize, usize) {
        let start = self.sent * FRAME_DATA;
        (start, FRAME_DATA.min(data.len() - start))
    }

    fn prepare(&mut self, data: &SendBuffer<'_>) -> usize {
        let Some(tape) = self.terms.tape.clone() else {
            return self.encode(data);
        };
        let frames = &mut lock(&tape.0).frames;
        if let Some(frame) = frames.get(self.sent) {
            self.room.clone_from(frame);
            return frame.len();
        }
        let len = self.encode(data);
        frames.push(self.room[..len].to_vec());
        len
    }

    fn encode(&mut self, data: &SendBuffer<'_>) -> usize {
        let (start, len) = self.next_part(data);
        self.room.resize(max_frame_len(len), 0);
        let mut workbench = lock(&WORKBENCH);
        let Workbench { codec, stage } = &mut **workbench.get_or_insert_default();
        let bytes = match data.as_bytes() {
            Some(bytes) => &bytes[start..][..len],
            None => {
                stage.resize(len, 0);
                data.pack(start, stage);
                stage
            }
        };
        let (setting, element) = (self.terms.setting, self.terms.element);
        match setting.accuracy() {
            Some(accuracy) => {
                let accuracy = accuracy * self.terms.share;
                codec.encode_within(setting, accuracy, element, bytes, &mut self.room)
            }
            None => codec.encode(setting, element, bytes, &mut self.room),
        }
    }
}

/// The receiver's side of a message.
#[derive(Debug)]
pub(crate) struct Decoder {
    setting: Compression,
    /// The length of the whole message, and how much of it has been decoded.
    len: usize,
    done: usize,
    /// The first pieces of a frame.
    held: Vec<u8>,
    tape: Option<Tape>,
}

impl Decoder {
    pub(super) fn new(setting: Compression, len: usize, tape: Option<Tape>) -> Self {
        Self {
            setting,
            len,
            done: 0,
            held: Vec::new(),
            tape,
        }
    }

    /// Takes a piece of a frame, and says how many more bytes `room` now holds. What has no place
    /// there is dropped.
    pub fn take(
        &mut self,
        piece: &[u8],
        continues: bool,
        room: &mut RecvBuffer<'_>,
    ) -> Result<usize> {
        if !continues && self.held.is_empty() {
            return self.decode(piece, room);
        }
        self.held.extend_from_slice(piece);
        if continues {
            return Ok(0);
        }
        let mut frame = std::mem::take(&mut self.held);
        let stored = self.decode(&frame, room);
        frame.clear();
        self.held = frame;
        stored
    }

    fn decode(&mut self, frame: &[u8], room: &mut RecvBuffer<'_>) -> Result<usize> {
        let (start, len) = (self.done, FRAME_DATA.min(self.len - self.done));
        let fitting = len.min(room.len().saturating_sub(start));
        let mut workbench = lock(&WORKBENCH);
        let Workbench { codec, stage } = &mut **workbench.get_or_insert_default();
        let mut decode = |into: &mut [u8]| match codec.decode(self.setting, frame, into) {
            Ok(header) if header.data_len == len => Ok(()),
            Ok(_) => Err(damaged(start, &"it has the wrong length")),
            Err(cause) => Err(damaged(start, &cause)),
        };
        match room.as_bytes_mut().filter(|_| fitting == len) {
            Some(bytes) => decode(&mut bytes[start..][..len])?,
            None => {
                stage.resize(len, 0);
                decode(stage)?;
                room.unpack(start.min(room.len()), &stage[..fitting]);
            }
        }
        drop(workbench);
        if let Some(tape) = &self.tape {
            tape.record(frame);
        }
        self.done += len;
        Ok(fitting)
    }
}

#[cold]
fn damaged(offset: usize, cause: &dyn std::fmt::Display) -> crate::Error {
    error!(
        Other,
        "a compressed message was damaged on its way, from byte {offset} on ({cause}); \
         check the network and the memory of both nodes"
    )
}
