//! The TCP calls that `vigil` asks for. They carry questions and answers, and no data.

use std::io;
use std::time::Duration;

use crate::{
    Address, Closure, Config, Header, Identity, LinkId, Payload, Piece, Sink, Tcp, Transport,
};

const QUESTION: u8 = 0;
const ANSWER: u8 = 1;

/// The listener takes one call a round, and a whole node may be waiting for this rank.
const ROUNDS_PER_TURN: usize = 256;

pub(super) enum News {
    Answer,
    HangUp(Closure),
}

pub(super) struct Lifeline {
    tcp: Tcp,
    me: Identity,
}

/// Each packet names its sender in its header.
#[derive(Default)]
struct Heard {
    questions: Vec<LinkId>,
    news: Vec<(Identity, News)>,
    failure: Option<String>,
}

impl Sink for Heard {
    fn deliver(&mut self, piece: Piece, _: &[u8]) {
        let (world, rank) = (piece.header.context, piece.header.source);
        match piece.header.kind {
            QUESTION => self.questions.push(piece.link),
            _ => self.news.push((Identity { world, rank }, News::Answer)),
        }
    }

    fn place(&mut self, _: LinkId, _: Header, _: usize) -> Option<&mut [u8]> {
        None
    }

    fn placed(&mut self, _: Piece, _: usize) {}

    fn closed(&mut self, _: LinkId, peer: Identity, why: Closure) {
        // No data is lost with a call, and a peer that exits with a question unread resets it.
        let why = match why {
            Closure::Ended => why,
            _ => Closure::Unreachable(format!("it is silent on libfabric, and over TCP {why}")),
        };
        self.news.push((peer, News::HangUp(why)));
    }

    fn failed(&mut self, cause: String) {
        self.failure = Some(cause);
    }
}

impl Lifeline {
    pub fn listen(config: Config) -> io::Result<Self> {
        let me = config.me;
        Tcp::listen(config).map(|tcp| Self { tcp, me })
    }

    pub fn address(&self) -> Address<'_> {
        self.tcp.address()
    }

    pub fn call(&mut self, peer: Identity, address: Address<'_>) -> io::Result<LinkId> {
        self.tcp.connect(peer, address)
    }

    /// Says whether the question has gone out.
    pub fn ask(&mut self, call: LinkId) -> bool {
        self.say(call, QUESTION)
    }

    fn say(&mut self, call: LinkId, kind: u8) -> bool {
        let header = Header {
            kind,
            context: self.me.world,
            source: self.me.rank,
            tag: 0,
        };
        self.tcp.write(call, header, Payload::Bytes(&[])).is_some()
    }

    /// Answers the questions of others, and returns what has become of this rank's calls.
    pub fn tend(&mut self) -> io::Result<Vec<(Identity, News)>> {
        let mut heard = Heard::default();
        for _ in 0..ROUNDS_PER_TURN {
            if !self.tcp.tend(&mut heard) {
                break;
            }
        }
        for call in heard.questions {
            // A caller has one question open at most, so there is room unless it has gone.
            self.say(call, ANSWER);
        }
        heard
            .failure
            .map_or(Ok(heard.news), |cause| Err(io::Error::other(cause)))
    }

    pub fn longest_sleep(&mut self) -> Duration {
        self.tcp.prepare_to_sleep().unwrap_or_default()
    }
}
