//! How two ends of a new connection prove themselves and agree to use it. No I/O.
//!
//! ```text
//! caller -> listener   hello      magic, caller, listener, caller's nonce, seal
//! caller <- listener   welcome    listener's nonce, seal
//! caller -> listener   proof      seal
//! lower  -> higher     choice     one byte
//! ```
//!
//! A seal is a keyed hash, under the listener's key, of the step and all that was said before. So
//! the key never travels, a stranger gets no answer, and a recorded handshake is of no use. Two
//! processes may call each other at once, on several addresses each: the one with the lower
//! identity chooses the first connection that is proven, and the rest are closed unused.

use siphasher::sip128::SipHasher24;

use crate::{Identity, Key};

type Seal = [u8; 16];

/// It is no version: processes have compared their protocols before they call, or do so next.
const MAGIC: [u8; 8] = *b"muster\x00\x01";
const CHOICE: u8 = b'!';
const IDENTITY_BYTES: usize = 12;
const NONCE_BYTES: usize = 8;
const SEAL_BYTES: usize = size_of::<Seal>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Awaited {
    Hello,
    Welcome,
    Proof,
    Choice,
}

/// What to do after a message.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// Send these bytes, which may be none, and read on.
    Continue(Vec<u8>),
    /// The connection is the link, if there is none yet. Then send these bytes, before any frame.
    Open(Vec<u8>),
    /// The other end is not who it should be.
    Refuse,
}

#[derive(Debug)]
pub(super) struct Handshake {
    key: Key,
    me: Identity,
    peer: Option<Identity>,
    nonce: u64,
    awaited: Awaited,
    transcript: Vec<u8>,
}

fn encode(identity: Identity) -> Vec<u8> {
    [
        &identity.world.to_le_bytes()[..],
        &identity.rank.to_le_bytes(),
    ]
    .concat()
}

impl Handshake {
    /// The caller's side, with the hello to send. `key` is the peer's.
    pub fn call(me: Identity, peer: Identity, key: Key, nonce: u64) -> (Self, Vec<u8>) {
        let mut handshake = Self {
            peer: Some(peer),
            awaited: Awaited::Welcome,
            ..Self::listen(me, key, nonce)
        };
        let hello = [&MAGIC[..], &encode(me), &encode(peer), &nonce.to_le_bytes()];
        let hello = handshake.say(&hello.concat());
        (handshake, hello)
    }

    /// The listener's side. `key` is its own.
    pub fn listen(me: Identity, key: Key, nonce: u64) -> Self {
        Self {
            key,
            me,
            peer: None,
            nonce,
            awaited: Awaited::Hello,
            transcript: Vec::new(),
        }
    }

    /// Who is at the other end, or is meant to be. `None` until a listener has had a good hello.
    pub fn peer(&self) -> Option<Identity> {
        self.peer
    }

    /// Whether the other end has shown that it has the key.
    pub fn is_proven(&self) -> bool {
        self.awaited == Awaited::Choice
    }

    /// The length of the next message. Read no more: frames may follow it.
    pub fn awaited_bytes(&self) -> usize {
        match self.awaited {
            Awaited::Hello => MAGIC.len() + 2 * IDENTITY_BYTES + NONCE_BYTES + SEAL_BYTES,
            Awaited::Welcome => NONCE_BYTES + SEAL_BYTES,
            Awaited::Proof => SEAL_BYTES,
            Awaited::Choice => 1,
        }
    }

    /// Takes the next message, of exactly [`Handshake::awaited_bytes`].
    pub fn handle(&mut self, message: &[u8]) -> Verdict {
        let awaited = self.awaited;
        match awaited {
            Awaited::Choice if message == [CHOICE] => Verdict::Open(Vec::new()),
            Awaited::Choice => Verdict::Refuse,
            _ if !self.hear(message) => Verdict::Refuse,
            Awaited::Hello => self.welcome(message).unwrap_or(Verdict::Refuse),
            Awaited::Welcome => {
                let proof = self.say(&[]);
                self.choose(proof)
            }
            Awaited::Proof => self.choose(Vec::new()),
        }
    }

    fn welcome(&mut self, hello: &[u8]) -> Option<Verdict> {
        let (world, rest) = hello.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let (rank, rest) = rest.split_first_chunk()?;
        rest.strip_prefix(&encode(self.me)[..])?;
        self.peer = Some(Identity {
            world: u64::from_le_bytes(*world),
            rank: u32::from_le_bytes(*rank),
        });
        self.awaited = Awaited::Proof;
        Some(Verdict::Continue(self.say(&self.nonce.to_le_bytes())))
    }

    fn choose(&mut self, mut reply: Vec<u8>) -> Verdict {
        self.awaited = Awaited::Choice;
        if Some(self.me) < self.peer {
            reply.push(CHOICE);
            return Verdict::Open(reply);
        }
        Verdict::Continue(reply)
    }

    fn seal(&mut self, content: &[u8]) -> Seal {
        self.transcript.extend(content);
        let seal = SipHasher24::new_with_key(&self.key).hash(&self.transcript);
        self.transcript.extend(seal.as_bytes());
        seal.as_bytes()
    }

    fn say(&mut self, content: &[u8]) -> Vec<u8> {
        [content, &self.seal(content)].concat()
    }

    fn hear(&mut self, message: &[u8]) -> bool {
        message.split_last_chunk().is_some_and(|(content, seal)| {
            // As one number, so that the time taken does not tell how much was right.
            u128::from_ne_bytes(*seal) == u128::from_ne_bytes(self.seal(content))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Key = [9; 16];

    fn rank(rank: u32) -> Identity {
        Identity { world: 77, rank }
    }

    /// Runs both ends to a standstill. Returns whether each has opened, and what the caller sent.
    fn run(caller: (Handshake, Vec<u8>), listener: Handshake) -> ([bool; 2], Vec<u8>) {
        let (mut ends, mut opened) = ([caller.0, listener], [false; 2]);
        let (mut inputs, mut record) = ([Vec::new(), caller.1.clone()], caller.1);
        while let Some(at) = (0..2).find(|&at| inputs[at].len() >= ends[at].awaited_bytes()) {
            let message: Vec<u8> = inputs[at].drain(..ends[at].awaited_bytes()).collect();
            let verdict = ends[at].handle(&message);
            opened[at] = matches!(verdict, Verdict::Open(_));
            let (Verdict::Continue(reply) | Verdict::Open(reply)) = verdict else {
                break;
            };
            record.extend(reply.iter().filter(|_| at == 0));
            inputs[1 - at].extend(reply);
        }
        (opened, record)
    }

    fn call(from: u32, to: u32, key: Key) -> (Handshake, Vec<u8>) {
        Handshake::call(rank(from), rank(to), key, 1)
    }

    #[test]
    fn both_ends_open_whichever_is_lower() {
        for caller in [1, 9] {
            let listener = Handshake::listen(rank(5), KEY, 2);
            assert_eq!(run(call(caller, 5, KEY), listener).0, [true, true]);
        }
    }

    #[test]
    fn a_wrong_key_or_a_wrong_listener_gets_no_answer() {
        for (_, hello) in [call(1, 5, [8; 16]), call(1, 6, KEY)] {
            let mut listener = Handshake::listen(rank(5), KEY, 2);
            assert_eq!(listener.handle(&hello), Verdict::Refuse);
            assert_eq!(listener.peer(), None);
        }
    }

    #[test]
    fn every_bit_of_a_hello_is_sealed() {
        let (_, hello) = call(1, 5, KEY);
        for bit in 0..hello.len() * 8 {
            let mut garbled = hello.clone();
            garbled[bit / 8] ^= 1 << (bit % 8);
            let verdict = Handshake::listen(rank(5), KEY, 2).handle(&garbled);
            assert_eq!(verdict, Verdict::Refuse);
        }
    }

    #[test]
    fn a_recorded_handshake_cannot_be_played_again() {
        let (_, record) = run(call(1, 5, KEY), Handshake::listen(rank(5), KEY, 2));
        let mut listener = Handshake::listen(rank(5), KEY, 3);
        let (hello, rest) = record.split_at(listener.awaited_bytes());
        assert!(matches!(listener.handle(hello), Verdict::Continue(_)));
        assert_eq!(listener.handle(&rest[..SEAL_BYTES]), Verdict::Refuse);
    }

    #[test]
    fn an_echo_does_not_pass_for_the_listener() {
        let (mut caller, hello) = call(1, 5, KEY);
        let echo = &hello[..caller.awaited_bytes()];
        assert_eq!(caller.handle(echo), Verdict::Refuse);
    }

    #[test]
    fn fuzz_handshakes() {
        let listen = || Handshake::listen(rank(5), KEY, 2);
        let (_, record) = run(call(1, 5, KEY), listen());
        fuzz::Fuzzer::new([&record]).bytes(|said| {
            let (mut listener, mut rest) = (listen(), said);
            loop {
                match listener.handle(rest.split_off(..listener.awaited_bytes())?) {
                    Verdict::Continue(_) => {}
                    Verdict::Open(_) => break,
                    Verdict::Refuse => return None,
                }
            }
            assert!(said.starts_with(&record), "a changed handshake has passed");
            Some(())
        });
    }

    #[test]
    fn promised_handshakes_keep_their_bytes() {
        let said = |caller| run(call(caller, 5, KEY), Handshake::listen(rank(5), KEY, 2)).1;
        fuzz::pin_bytes(muster_shm::PROTOCOL, "handshakes", [1, 9].map(said));
    }
}
