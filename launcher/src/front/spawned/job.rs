//! One spawned job: a station, and a verdict of its own.
//!
//! Until all its ranks are ready it is *starting*, and a failure is only its parent's business.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::process::ExitStatus;
use std::time::Instant;

use muster_pmi_server::{Petition, Stage};
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::front::names::Names;
use crate::front::output::{Output, Routes};
use crate::front::verdict::{Deed, Verdict};
use crate::job::{JobPlan, ROOT};
use crate::node::{Answer, Consumer, Event, Order, Purpose};
use crate::plan::Plan;
use crate::refusal::Refusal;
use crate::remote::{Creditor, Frame, Message, Station, encode_job};
use crate::rules::Rules;
use crate::sys::{Interest, Poller, Token};

self_cell::self_cell!(
    /// A poller of its own keeps the station's tokens apart from those of other jobs.
    struct Site {
        owner: (JobPlan, Poller),
        #[not_covariant]
        dependent: Station,
    }
);

/// What the rest of `mpiexec` must know.
pub(super) enum News {
    /// The end of the start, for the rank that asked.
    Started(Result<(), String>),
    Petition(u32, Petition),
    /// The job's first failure.
    Failed {
        status: u8,
        text: String,
    },
    /// It is being killed because of that.
    Killed,
    Signalled(Signal),
    /// What this agent says of its ranks' waits.
    Testimony(u32, Event),
    /// This agent will say no more.
    Lost(u32),
}

pub(super) struct Job {
    site: Site,
    routes: Routes,
    creditor: Creditor,
    verdict: Verdict,
    /// The agents whose ranks are not ready; `None` once the start has ended.
    unready: Option<BTreeSet<u32>>,
    /// The agents whose ranks have not ended, and those whose output has not.
    pub(crate) running: BTreeSet<u32>,
    draining: BTreeSet<u32>,
    /// Those that are neither lost nor dismissed.
    pub(crate) reachable: BTreeSet<u32>,
    /// It was killed from outside or has failed to start, so nothing that follows is news.
    is_condemned: bool,
    news: VecDeque<News>,
}

impl Job {
    /// `first` is the station of the job in `plan`, and `busy` how many descriptors are in use.
    pub fn start(
        job: JobPlan,
        (plan, first): (&Plan, &mut Station<'_>),
        (output, names): (&mut Output<'_>, &Names),
        busy: u64,
    ) -> Result<Self, Refusal> {
        let broken = |error| Refusal::system("cannot start the job", &error);
        let encoded = job.reach.as_ref().map(|_| encode_job(&job));
        let encoded = encoded.transpose().map_err(Refusal::usage)?;
        let site = Site::try_new((job, Poller::new().map_err(broken)?), |(job, poller)| {
            let mut station = first.for_spawned(job, poller).map_err(broken)?;
            station.node.pmi.keep_names_in(names.for_job(job.number()));
            station.prepare(busy + plan.destinations.files(job))?;
            let started = station.start_children_beside(Some(first), &encoded.unwrap_or_default());
            started.map(|()| station).map_err(broken)
        })?;
        let job = &site.borrow_owner().0;
        let agents = 0..job.tree().agents();
        let rules = Rules {
            time_limit: None,
            lists_statuses: false,
            ..plan.rules
        };
        Ok(Self {
            routes: output.route(&plan.destinations, job)?,
            creditor: Creditor::new(job),
            verdict: Verdict::new(rules, Instant::now()),
            unready: Some(
                (agents.clone())
                    .filter(|&it| job.host_of_agent(it).is_some())
                    .collect(),
            ),
            running: agents.clone().collect(),
            reachable: agents.clone().collect(),
            draining: agents.collect(),
            is_condemned: false,
            news: VecDeque::new(),
            site,
        })
    }

    pub fn plan(&self) -> &JobPlan {
        &self.site.borrow_owner().0
    }

    pub fn watch_with(&self, poller: &Poller) -> io::Result<()> {
        let (job, own) = self.site.borrow_owner();
        poller.watch(own, Token::Spawned(job.number()), Interest::Read)
    }

    fn with_station<R>(&mut self, action: impl FnOnce(&mut Station<'_>) -> R) -> R {
        self.site.with_dependent_mut(|_, station| action(station))
    }

    pub fn handle_ready(&mut self, output: &mut Output<'_>) -> io::Result<()> {
        let inlet = &mut output.inlet(&self.routes);
        self.site.with_dependent_mut(|(_, poller), station| {
            let mut ready = poller.wait(Some(Instant::now()))?;
            ready.try_for_each(|token| station.handle_ready(token, inlet))
        })
    }

    pub fn handle_exit(&mut self, pid: Pid, status: ExitStatus) -> io::Result<()> {
        self.with_station(|station| station.handle_exit(pid, status).map(drop))
    }

    pub fn answer(&mut self, rank: u32, answer: Answer) -> io::Result<()> {
        self.with_station(|station| station.answer(rank, answer))
    }

    /// Passes on a signal that does not ask the job to end.
    pub fn signal(&mut self, signal: i32) {
        self.with_station(|station| station.obey(Order::Signal(signal)));
    }

    pub fn sample(&mut self, purpose: Purpose) {
        if !self.reachable.is_empty() {
            self.with_station(|station| station.obey(Order::Sample(purpose)));
        }
    }

    pub fn tell_to_end(&mut self, now: Instant, signal: Signal) {
        self.verdict.handle_signal(now, signal);
        self.carry_out_deeds();
    }

    pub fn condemn(&mut self) {
        self.is_condemned = true;
        self.verdict.kill();
        self.carry_out_deeds();
    }

    /// Kills a job that has been told to end, and has not.
    pub fn cut_short(&mut self) {
        self.verdict.handle_cut_short();
        self.verdict.kill();
        self.carry_out_deeds();
    }

    pub fn is_doomed(&self) -> bool {
        self.verdict.is_doomed()
    }

    /// The first half of a turn of the loop: starts ranks, and judges what has happened.
    pub fn advance(&mut self, now: Instant, output: &mut Output<'_>) -> io::Result<()> {
        self.verdict.handle_time(now);
        self.carry_out_deeds();
        self.with_station(|station| {
            station.node.start_batch();
            station.handle_time(now)
        })?;
        loop {
            let mut inlet = output.inlet(&self.routes);
            let frame = (self.site).with_dependent_mut(|_, station| {
                let frame = station.poll_upward(&mut inlet);
                if matches!(frame, Ok(None)) {
                    station.node.wind_down(now, &mut inlet);
                }
                frame
            });
            let Some(Frame { message, bytes }) = frame? else {
                return Ok(());
            };
            match message {
                Message::Output(stream) if bytes.is_empty() => inlet.close(stream),
                Message::Output(stream) => {
                    self.creditor.handle_received(stream, bytes.len());
                    inlet.write(stream, &bytes);
                }
                Message::Event {
                    event: Event::Notice(text),
                    ..
                } => output.say(&text),
                Message::Event { agent, event } => self.handle_event(now, agent, event),
                _ => {}
            }
        }
    }

    /// The second half, after output has been written. Says whether there is more to do at once.
    pub fn flush(&mut self, output: &mut Output<'_>) -> io::Result<bool> {
        let mut inlet = output.inlet(&self.routes);
        self.site.with_dependent_mut(|_, station| {
            let send = |rank, credit: &Message| station.send_towards(rank, credit, &[]);
            self.creditor.pay(&inlet, send);
            station.flush()?;
            Ok(station.node.pipes.resume(&mut inlet)? || !self.news.is_empty())
        })
    }

    fn handle_event(&mut self, now: Instant, agent: u32, event: Event) {
        self.verdict.handle_event(now, &event);
        self.carry_out_deeds();
        match event {
            Event::Ready => {
                if let Some(unready) = &mut self.unready {
                    unready.remove(&agent);
                }
                if self.unready.take_if(|unready| unready.is_empty()).is_some() {
                    self.news.push_back(News::Started(Ok(())));
                }
            }
            Event::Exited {
                rank,
                stage: Stage::Uninitialized,
                ..
            } if self.plan().has_mpi_parent() && self.unready.is_some() => {
                let host = self.plan().host_of(rank);
                self.fail_to_start(format!(
                    "rank {rank} on {host} exited without calling MPI_Init"
                ));
            }
            Event::Petition { rank, petition } => {
                self.news.push_back(News::Petition(rank, petition))
            }
            Event::Signalled(number) => self
                .news
                .extend(Signal::try_from(number).map(News::Signalled)),
            Event::Samples { .. } | Event::Still(_) | Event::Balance(_) => {
                self.news.push_back(News::Testimony(agent, event));
            }
            Event::Ended => drop(self.running.remove(&agent)),
            Event::Drained => drop(self.draining.remove(&agent)),
            Event::Lost { .. } => {
                let lost = self.plan().tree().subtree(agent);
                self.news.extend(lost.clone().map(News::Lost));
                self.running.retain(|agent| !lost.contains(agent));
                self.draining.retain(|agent| !lost.contains(agent));
                self.reachable.retain(|agent| !lost.contains(agent));
            }
            _ => {}
        }
        if self.draining.is_empty() {
            self.reachable.clear();
            self.fail_to_start("the job has been ended".into());
            self.with_station(|station| {
                if !station.is_dismissed() {
                    station.obey(Order::Dismiss);
                }
            });
        }
    }

    /// Does nothing once the start has ended.
    fn fail_to_start(&mut self, cause: String) {
        if self.unready.take().is_some() {
            self.news.push_back(News::Started(Err(cause)));
            self.condemn();
        }
    }

    fn carry_out_deeds(&mut self) {
        while let Some(deed) = self.verdict.poll_deed() {
            match deed {
                Deed::Say { about, text } => self.handle_failure(about, text),
                Deed::Order(order) => {
                    self.with_station(|station| station.obey(order));
                    if order == Order::Kill && !self.is_condemned {
                        self.news.push_back(News::Killed);
                    }
                }
                Deed::Survey(_) => {}
            }
        }
    }

    fn handle_failure(&mut self, about: Option<u32>, text: String) {
        let (job, status) = (self.plan(), self.verdict.status());
        let whose = match self.unready {
            Some(_) => String::new(),
            None => format!(" of spawned job {}", job.number()),
        };
        let text = match about {
            Some(rank) => format!("rank {rank}{whose} on {} {text}", job.host_of(rank)),
            None => text,
        };
        if self.unready.is_some() {
            self.fail_to_start(text);
        } else if !self.is_condemned {
            self.news.push_back(News::Failed { status, text });
        }
    }

    pub fn poll_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }

    /// How many of its ranks `mpiexec` runs itself.
    pub fn own_ranks(&self) -> u64 {
        self.plan().tree().ranks_of(ROOT).len() as u64
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let station = self
            .site
            .with_dependent(|_, station| station.next_deadline(now));
        station
            .into_iter()
            .chain(self.verdict.next_deadline())
            .min()
    }

    pub fn has_ended(&self) -> bool {
        self.running.is_empty()
    }

    pub fn is_over(&self) -> bool {
        self.news.is_empty() && self.site.with_dependent(|_, station| station.is_done())
    }

    /// Frees what it has had of `mpiexec`.
    pub fn retire(self, poller: &Poller, output: &mut Output<'_>) {
        poller.forget(&self.site.borrow_owner().1);
        output.retire(&self.routes);
    }
}
