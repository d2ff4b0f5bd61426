//! What agents say to each other. It does no I/O.
//!
//! An agent first writes its greeting, a line that its parent looks for behind whatever a login
//! prints. The rest is frames: a length of four bytes, a [`Message`] in `postcard`'s encoding, and
//! any raw bytes that belong to it.

use memchr::{memchr, memmem};
use serde::{Deserialize, Serialize};

use super::tunnel::TunnelId;
use crate::job::JobPlan;
use crate::load;
use crate::node::{Answer, Event, Order, Stream};

const GREETING: &str = "\0muster agent ";
/// Raise the protocol's number with any change to the types that travel.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (protocol 5)");
const MOST_NOISE: usize = 1 << 20;
/// Below any length that four bytes of stray text could spell.
const MOST_FRAME_BYTES: usize = 128 << 20;
const LENGTH_BYTES: usize = size_of::<u32>();

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// Between neighbours.
    Heartbeat,
    /// Between neighbours, with a message of their PMI servers.
    Pmi,

    /// The first frame down to an agent that is to be a `probe`, and then what is asked and told.
    Survey(load::Brief),
    Ask(load::Question),
    Tell(load::Answer),

    /// The first frame down, with the encoded [`JobPlan`].
    Start {
        agent: u32,
    },
    Order(Order),
    /// Down: so many bytes of a stream have been dealt with.
    Credit {
        stream: Stream,
        bytes: usize,
    },
    /// Down, with bytes of standard input; none at its end.
    Input,
    /// Down: the end of a rank's petition.
    Answer {
        rank: u32,
        answer: Answer,
    },
    /// Down: start an agent for a spawned job, at the far end of a new tunnel.
    OpenTunnel(TunnelId),
    /// Either way, with bytes of a tunnel; none at its end.
    Tunnel(TunnelId),

    Event {
        agent: u32,
        event: Event,
    },
    /// Up, with bytes of a stream; none at its end.
    Output(Stream),
    /// Up: so many bytes of standard input have been dealt with.
    InputTaken(usize),
}

impl Message {
    /// Whether it may come up from `child`, and names only what the job has.
    pub(super) fn may_come_from(&self, child: u32, job: &JobPlan) -> bool {
        match self {
            Self::Heartbeat | Self::Pmi | Self::InputTaken(_) => true,
            Self::Survey(_) | Self::Ask(_) | Self::Tell(_) => false,
            Self::Tunnel(id) => job.tree().subtree(child).contains(&id.agent),
            Self::Answer { .. } | Self::OpenTunnel(_) => false,
            Self::Output(stream) => stream.rank < job.size(),
            Self::Event { agent, event } => {
                job.tree().subtree(child).contains(agent)
                    && event.rank().is_none_or(|rank| rank < job.size())
            }
            Self::Start { .. } | Self::Order(_) | Self::Credit { .. } | Self::Input => false,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Frame {
    pub message: Message,
    pub bytes: Vec<u8>,
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        let bytes = Vec::new();
        Self { message, bytes }
    }
}

/// Why a stream cannot be read any further.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("it is Muster {0}, and this is {VERSION}; install the same version on every node")]
    Version(String),
    #[error("its login printed more than {} MiB", MOST_NOISE >> 20)]
    Noise,
    #[error(
        "its messages are garbled; does something that its login starts write to standard output?"
    )]
    Garbled,
}

pub(super) fn greeting() -> String {
    format!("{GREETING}{VERSION}\n")
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every type that travels has a known length")
}

/// What precedes a frame's raw bytes.
pub(super) fn head(message: &Message, raw_bytes: usize) -> Vec<u8> {
    let message = encode(message);
    let length = (message.len() + raw_bytes) as u32;
    [&length.to_le_bytes()[..], &message].concat()
}

/// Encodes a job, unless it is too large for a frame.
pub(crate) fn encode_job(job: &JobPlan) -> Result<Vec<u8>, String> {
    let bytes = encode(job);
    check_job_bytes(bytes.len() + head(&Message::Start { agent: u32::MAX }, 0).len())?;
    Ok(bytes)
}

/// Refuses a job that is known to take at least so many bytes.
pub(crate) fn check_job_bytes(bytes: usize) -> Result<(), String> {
    if bytes > MOST_FRAME_BYTES {
        let limit = MOST_FRAME_BYTES >> 20;
        return Err(format!(
            "the job's hosts, arguments and variables exceed the limit of {limit} MiB; \
             pass on fewer variables with -genvlist"
        ));
    }
    Ok(())
}

pub(super) fn decode_job(bytes: &[u8]) -> Option<JobPlan> {
    postcard::from_bytes(bytes)
        .ok()
        .filter(JobPlan::is_consistent)
}

/// Cuts a stream of bytes into frames.
pub(super) struct Decoder {
    /// The caller appends what it has read.
    pub bytes: Vec<u8>,
    taken: usize,
    pub awaits_greeting: bool,
}

impl Decoder {
    pub fn new(awaits_greeting: bool) -> Self {
        Self {
            bytes: Vec::new(),
            taken: 0,
            awaits_greeting,
        }
    }

    pub fn next_frame(&mut self) -> Result<Option<Frame>, Fault> {
        if self.awaits_greeting && !self.take_greeting()? {
            return Ok(None);
        }
        if let Some((length, rest)) = self.bytes[self.taken..].split_first_chunk() {
            let length = u32::from_le_bytes(*length) as usize;
            if length > MOST_FRAME_BYTES {
                return Err(Fault::Garbled);
            }
            if let Some(body) = rest.get(..length) {
                let (message, raw) = postcard::take_from_bytes(body).or(Err(Fault::Garbled))?;
                let bytes = raw.to_vec();
                self.taken += LENGTH_BYTES + length;
                return Ok(Some(Frame { message, bytes }));
            }
        }
        self.bytes.drain(..std::mem::take(&mut self.taken));
        Ok(None)
    }

    fn take_greeting(&mut self) -> Result<bool, Fault> {
        let start = memmem::find(&self.bytes, GREETING.as_bytes()).map(|at| at + GREETING.len());
        let line =
            start.and_then(|start| Some(start..start + memchr(b'\n', &self.bytes[start..])?));
        let Some(line) = line else {
            return (self.bytes.len() <= MOST_NOISE)
                .then_some(false)
                .ok_or(Fault::Noise);
        };
        self.taken = line.end + 1;
        let version = String::from_utf8_lossy(&self.bytes[line]);
        // A job that outlives an upgrade starts agents of the next release.
        let protocol = VERSION.trim_start_matches(env!("CARGO_PKG_VERSION"));
        match version.split_once(protocol).map(|(_release, rest)| rest) {
            Some("") => self.awaits_greeting = false,
            // A terminal has changed the line's end, and would change frames too.
            Some("\r") => return Err(Fault::Garbled),
            _ => return Err(Fault::Version(version.chars().take(64).collect())),
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(stream: &[u8], piece: usize) -> Result<Vec<Vec<u8>>, Fault> {
        let (mut decoder, mut frames) = (Decoder::new(true), Vec::new());
        for piece in stream.chunks(piece) {
            decoder.bytes.extend(piece);
            while let Some(frame) = decoder.next_frame()? {
                frames.push(frame.bytes);
            }
        }
        Ok(frames)
    }

    #[test]
    fn frames_are_found_behind_noise_however_the_stream_is_cut() {
        let mut stream = format!("Welcome\0muster\nno newline{}", greeting()).into_bytes();
        let payloads = [b"one\n".to_vec(), Vec::new(), greeting().into_bytes()];
        for bytes in &payloads {
            stream.extend(head(&Message::Pmi, bytes.len()));
            stream.extend(bytes);
        }
        for piece in 1..=stream.len() {
            assert_eq!(decode(&stream, piece).unwrap(), payloads);
        }
    }

    #[test]
    fn another_release_with_this_protocol_is_accepted() {
        let mut stream = (greeting().replace(env!("CARGO_PKG_VERSION"), "9.9.9")).into_bytes();
        stream.extend(head(&Message::Pmi, 0));
        assert_eq!(decode(&stream, 1).unwrap().len(), 1);
    }

    #[test]
    fn what_is_not_this_protocol_is_named() {
        let fault = |stream: String| decode(stream.as_bytes(), 1 << 18).unwrap_err();
        let other = fault(format!("{GREETING}9.9 (protocol 7)\n"));
        assert_eq!(other, Fault::Version("9.9 (protocol 7)".into()));
        assert_eq!(fault("x".repeat(MOST_NOISE + 1)), Fault::Noise);
        assert_eq!(fault(greeting() + "\t\t\t\t"), Fault::Garbled);
        assert_eq!(fault(greeting() + "\x01\0\0\0\x7f"), Fault::Garbled);
        assert_eq!(fault(greeting().replace('\n', "\r\n")), Fault::Garbled);
    }

    #[test]
    fn fuzz_frames() {
        let (rank, code, message) = (1, -1, Some("why".into()));
        let events = [
            Event::Aborted {
                rank,
                code,
                message,
            },
            Event::Traffic(vec![("requests".into(), 7)]),
            Event::Measured {
                rank,
                measurements: Box::default(),
            },
        ];
        let orders = [Order::SignalRank { rank, signal: 9 }, Order::Kill].map(Message::Order);
        let messages = events.map(|event| Message::Event { agent: 1, event });
        let frames = messages
            .iter()
            .chain(&orders)
            .map(|it| [head(it, 3), b"raw".into()].concat());
        let job = job();
        fuzz::Fuzzer::new(frames)
            .words([greeting()])
            .bytes(|bytes| {
                let greeted = [greeting().as_bytes(), bytes].concat();
                assert_eq!(decode(&greeted, 5), decode(&greeted, greeted.len()));
                assert_eq!(decode(bytes, 5), decode(bytes, greeted.len()));
                let mut decoder = Decoder::new(false);
                decoder.bytes.extend(bytes);
                let message = decoder.next_frame().ok()??.message;
                message.may_come_from(1, &job);
                let again: Message = postcard::from_bytes(&encode(&message)).unwrap();
                assert_eq!(encode(&again), encode(&message));
                Some(())
            });
    }

    fn job() -> JobPlan {
        let line = "--launcher fork -genvnone -host a:2,bob@b --pset p=1 -n 3 one : -env A 1 two";
        let request = crate::cli::Request::parse(line.split(' ').map(Into::into).collect());
        let mut job = crate::plan::Plan::new(request.unwrap()).unwrap().job;
        (job.name, job.pmix_secret) = ("job".into(), 1);
        (job.tenant.job, job.tenant.ticket) = (2, 2);
        job
    }

    #[test]
    fn fuzz_jobs() {
        fuzz::Fuzzer::new([encode(&job())]).bytes(|bytes| {
            let job = decode_job(bytes)?;
            for rank in 0..job.size() {
                assert!(job.programs.len() > job.app_nums[rank as usize] as usize);
                let host = job.host_of_agent(job.agent_of(rank)).unwrap();
                assert_eq!(host.name, job.host_of(rank));
            }
            Some(())
        });
    }

    #[test]
    fn the_limits_are_as_stated() {
        assert_eq!(fuzz::stated_limit("A job's hosts"), MOST_FRAME_BYTES);
        assert_eq!(fuzz::stated_limit("What a login prints"), MOST_NOISE);
    }
}
