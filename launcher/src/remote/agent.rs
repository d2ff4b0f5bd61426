//! The event loop of an agent.
//!
//! It greets its parent, learns the job and its own place in it, starts its children and its ranks,
//! and from then on relays. It decides one thing only: without a parent, everything dies.

use std::env;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use muster_settings::{NETWORK_TIMEOUT, Settings};
use nix::sys::signal::Signal;

use super::Station;
use super::credit::Debtor;
use super::input::Delivery;
use super::link::Link;
use super::protocol::{Decoder, Fault, Frame, Message};
use super::pulse::{BEATS_PER_TIMEOUT, Pulse};
use crate::job::{JobPlan, ROOT};
use crate::node::{Consumer, Event, Order, Stream};
use crate::sys::signals::{self, Signals};
use crate::sys::{Interest, Poller, Token, continue_on_hangup};

/// It is long, since `mpiexec` cannot warn an agent of Ctrl-Z while that still logs in.
const TIMEOUTS_WITHOUT_A_JOB: u32 = 20;

/// Serves a job over standard input and output. An error has killed the ranks.
pub(crate) fn run() -> io::Result<()> {
    // The end of a login kills nothing, so an agent that has been stopped would keep its ranks for
    // ever. It serves without this where a sandbox refuses.
    let _ = continue_on_hangup(io::stderr());
    let poller = &Poller::new()?;
    let reader = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let writer = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut link = Link::new((reader, writer), Decoder::new(false), poller, Token::Uplink)?;
    link.greet();
    let first = await_start(&mut link, poller)?;
    let (number, encoded_job) = match first.message {
        Message::Start { agent } => (agent, first.bytes),
        Message::Survey(brief) => return super::probe::serve(link, poller, brief),
        _ => return Err(garbled()),
    };
    let job = &super::protocol::decode_job(&encoded_job).ok_or_else(garbled)?;
    let is_in_tree = (ROOT + 1..job.tree().agents()).contains(&number);
    let parent = is_in_tree.then(|| job.tree().parent(number)).flatten();
    let mut agent = Agent {
        job,
        number,
        parent: parent.ok_or_else(garbled)?,
        poller,
        station: Station::new(job, number, poller)?,
        signals: Signals::take_over()?,
        uplink: Uplink {
            link,
            debtor: Debtor::new(job),
        },
        input: None,
        is_suspended: false,
    };
    agent.start(&encoded_job)?;
    drop(encoded_job);
    agent.run()
}

fn await_start(link: &mut Link<'_>, poller: &Poller) -> io::Result<Frame> {
    let mut pulse = Pulse::new(patience_for_the_job());
    loop {
        link.flush()?;
        poller.wait(pulse.next_deadline())?.for_each(drop);
        link.silent_beats += u32::from(pulse.take_beat(Instant::now()));
        link.receive();
        match link.decoder.next_frame().map_err(io::Error::other)? {
            Some(frame) => return Ok(frame),
            None if link.has_ended() => return Err(orphaned()),
            None if link.silent_beats > BEATS_PER_TIMEOUT => {
                let seconds = pulse.timeout().as_secs_f64();
                let cause = format!("mpiexec has sent the agent no job in {seconds} s");
                return Err(io::Error::other(cause));
            }
            None => {}
        }
    }
}

/// The job's own timeout comes with the job, so this goes by the login's variable.
fn patience_for_the_job() -> Option<Duration> {
    let name = NETWORK_TIMEOUT.variable;
    let given = env::var_os(name).map(|value| (name.into(), value));
    let settings = Settings::from_variables(given).unwrap_or_default();
    let timeout = settings.duration(&NETWORK_TIMEOUT)?;
    (!timeout.is_zero()).then(|| timeout.saturating_mul(TIMEOUTS_WITHOUT_A_JOB))
}

fn garbled() -> io::Error {
    io::Error::other(Fault::Garbled)
}

fn orphaned() -> io::Error {
    io::Error::other("the link towards mpiexec has closed or fallen silent")
}

/// The link to the parent, which takes the ranks' output.
struct Uplink<'a> {
    link: Link<'a>,
    debtor: Debtor,
}

impl Consumer for Uplink<'_> {
    fn has_room(&self, stream: Stream) -> bool {
        self.debtor.may_send(stream)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        self.debtor.handle_sent(stream, bytes.len());
        self.link.send(&Message::Output(stream), bytes);
    }

    fn close(&mut self, stream: Stream) {
        self.link.send(&Message::Output(stream), &[]);
    }
}

struct Agent<'a> {
    job: &'a JobPlan,
    number: u32,
    parent: u32,
    poller: &'a Poller,
    station: Station<'a>,
    signals: Signals,
    uplink: Uplink<'a>,
    input: Option<Delivery<'a>>,
    /// `mpiexec` has been stopped with Ctrl-Z, and its silence means nothing.
    is_suspended: bool,
}

impl Agent<'_> {
    fn start(&mut self, encoded_job: &[u8]) -> io::Result<()> {
        (self.poller).watch(&self.signals, Token::Signals, Interest::Read)?;
        self.station.start_children(encoded_job)?;
        if let Err(refusal) = self.station.prepare(0) {
            self.tell(refusal.into());
        }
        if self.job.stdin_rank.is_some_and(|rank| self.runs(rank)) {
            let (delivery, input) = Delivery::new(self.poller)?;
            self.station.node.give_input(input);
            self.input = Some(delivery);
        }
        // Orders may have come with the job.
        self.receive()
    }

    fn run(mut self) -> io::Result<()> {
        loop {
            self.station.node.start_batch();
            let now = Instant::now();
            if self.station.handle_time(now)? {
                self.beat()?;
            }
            self.deliver_input()?;
            let is_busy = self.station.node.pipes.resume(&mut self.uplink)?;
            self.station.node.wind_down(now, &mut self.uplink);
            while let Some(frame) = self.station.poll_upward(&mut self.uplink)? {
                self.uplink.link.send(&frame.message, &frame.bytes);
            }
            self.station.flush()?;
            self.uplink.link.flush()?;
            if self.station.is_done() && self.uplink.link.is_flushed() {
                return Ok(());
            }
            let deadline = is_busy.then_some(now);
            for token in (self.poller).wait(deadline.or(self.station.next_deadline(now)))? {
                match token {
                    Token::Signals => self.handle_signals()?,
                    Token::Uplink => self.receive()?,
                    _ => self.station.handle_ready(token, &mut self.uplink)?,
                }
            }
        }
    }

    fn beat(&mut self) -> io::Result<()> {
        let link = &mut self.uplink.link;
        link.beat();
        if self.is_suspended {
            link.silent_beats = 0;
        }
        match link.silent_beats > BEATS_PER_TIMEOUT {
            true => Err(orphaned()),
            false => Ok(()),
        }
    }

    fn receive(&mut self) -> io::Result<()> {
        self.uplink.link.receive();
        while let Some(frame) = (self.uplink.link.decoder.next_frame()).map_err(io::Error::other)? {
            self.handle_frame(frame)?;
        }
        match self.uplink.link.has_ended() {
            true => Err(orphaned()),
            false => Ok(()),
        }
    }

    fn handle_frame(&mut self, Frame { message, bytes }: Frame) -> io::Result<()> {
        match (&message, self.job.stdin_rank) {
            (Message::Heartbeat, _) => {}
            (Message::Pmi, _) => {
                let outcome = self.station.node.pmi.handle_message(self.parent, &bytes);
                outcome.map_err(|_| garbled())?;
            }
            (&Message::Order(order), _) => {
                self.is_suspended = self.parent == ROOT && order == Order::Signal(libc::SIGTSTP);
                self.station.obey(order);
            }
            (&Message::Credit { stream, bytes }, _) if self.runs(stream.rank) => {
                self.uplink.debtor.handle_credit(stream, bytes);
            }
            (Message::Credit { stream, .. }, _) => {
                self.station.send_towards(stream.rank, &message, &[]);
            }
            (Message::Answer { rank, answer }, _) => self.station.answer(*rank, answer.clone())?,
            (&(Message::OpenTunnel(id) | Message::Tunnel(id)), _) => {
                self.station.handle_tunnel(id, &message, &bytes);
            }
            (Message::Input, Some(rank)) => match &mut self.input {
                Some(input) => input.handle_input(&bytes),
                None => self.station.send_towards(rank, &message, &bytes),
            },
            _ => return Err(garbled()),
        }
        Ok(())
    }

    fn deliver_input(&mut self) -> io::Result<()> {
        if let Some(input) = &mut self.input
            && let Some(credit) = input.flush()?
        {
            self.uplink.link.send(&credit, &[]);
        }
        self.input.take_if(|input| input.is_complete());
        Ok(())
    }

    /// Other signals are ignored: whoever sends them to a whole job also reaches `mpiexec`, and the
    /// ranks would get them twice.
    fn handle_signals(&mut self) -> io::Result<()> {
        while let Some(signal) = self.signals.next() {
            if signal == Signal::SIGCHLD {
                self.station.reap()?;
            } else if signals::ENDING.contains(&signal) {
                self.tell(Event::Signalled(signal as i32));
            }
        }
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        let agent = self.number;
        self.uplink.link.send(&Message::Event { agent, event }, &[]);
    }

    fn runs(&self, rank: u32) -> bool {
        self.job.agent_of(rank) == self.number
    }
}
