//! Measures nodes, has the job mapped, and claims its CPUs.
//!
//! Each node grants a claim only if the CPUs are still idle. A job that is denied any gives all back,
//! waits a random while and measures again, and it gives up only on a reading that it took while
//! it held nothing. So of jobs that get in each other's way, the last to look finds the CPUs free.

use std::time::Duration;
use std::{io, thread};

use muster_mapping::MAX_RANKS;
use muster_mapping::beowulf::{MASTER, Mapper, Nodes, Reading, State, Unfit};
use muster_settings::{self as settings, Settings};

use crate::cli::{Purpose, Request};
use crate::load::{self, Answer, Brief, Gauge, Kind, Posted, Question, Space, Tenant};
use crate::reach::reach;
use crate::refusal::{Refusal, status};
use crate::remote::{Canvass, Probes};
use crate::remote_shell::Method;
use crate::sys::Poller;

/// Load from outside Muster refuses a job only if it lasts through so many more measurements.
const SECOND_LOOKS: u32 = 2;
const LOOK_PAUSE: Duration = Duration::from_millis(100);
const CLAIM_ATTEMPTS: u32 = 20;
/// The longest wait after a denied claim grows by this much each time.
const BACKOFF_STEP: Duration = Duration::from_millis(20);
/// A claim waits for the job's own login, which may take this many network timeouts.
const PATIENCE_TIMEOUTS: u32 = 4;
/// How many nodes that are down a message names.
const NAMED_NODES: usize = 3;

/// CPUs that are held. Dropping it gives them back.
#[derive(Default)]
pub(crate) struct Claims {
    _on_master: Option<Posted>,
    pub probes: Probes,
    pub need: Need,
}

/// How a job reaches its nodes, and who it is there.
pub(crate) struct Site<'a> {
    pub request: &'a Request,
    pub settings: &'a Settings,
    pub method: Method,
    pub tenant: Tenant,
}

pub(crate) struct Findings {
    pub states: Vec<State>,
    pub map: Result<Vec<usize>, Refusal>,
    pub claims: Claims,
    /// Names the nodes that are down.
    pub warning: Option<String>,
}

impl Site<'_> {
    /// Measures no more than the map depends on.
    pub fn map(&self, mapper: &Mapper<'_>) -> Result<Findings, Refusal> {
        if mapper.needs_survey() {
            return self.survey(mapper, mapper.candidates());
        }
        let nodes = mapper.nodes();
        let mut states = vec![State::Unasked; nodes.hosts().len()];
        // Counting reads the cgroup's files, which a short job would notice.
        let cpus = match mapper.fills_cpus() {
            true => nodes.slots(MASTER).unwrap_or_else(load::count_cpus),
            false => MAX_RANKS,
        };
        states[MASTER] = State::Up(Reading::at_rest(cpus));
        let map = mapper.map(&states);
        Ok(self.findings(mapper, states, map, Claims::default()))
    }

    pub fn survey(&self, mapper: &Mapper<'_>, mut asked: Vec<usize>) -> Result<Findings, Refusal> {
        let (nodes, is_imagined) = (mapper.nodes(), self.request.purpose == Purpose::Imagine);
        asked.retain(|&node| !is_imagined || nodes.slots(node).is_none());
        let others = || asked.iter().copied().filter(|&node| node != MASTER);
        let reach = (others().next()).map(|_| reach(self.request, self.settings, self.method));
        let reach = reach.transpose()?;
        let limit = self.settings.duration(&settings::SURVEY_TIMEOUT);
        // Thirty years are for ever.
        let limit = limit.filter(|limit| !limit.is_zero());
        let limit = limit.unwrap_or(Duration::from_secs(1_000_000_000));
        let timeout = reach.as_ref().and_then(|reach| reach.timeout);
        let brief = |node: usize| Brief {
            tenant: self.tenant,
            space: match self.method {
                Method::Fork => Space::simulated(&nodes.hosts()[node].name),
                _ => Space::REAL,
            },
            slots: nodes.slots(node),
            patience: timeout.map(|timeout| timeout * PATIENCE_TIMEOUTS + limit),
        };
        let run = || {
            let poller = Poller::new()?;
            let mut survey = Survey {
                master: Gauge::new(brief(MASTER), false),
                canvass: Canvass::new(&poller)?,
                states: vec![State::Unasked; nodes.hosts().len()],
                asked: &asked,
                limit,
            };
            if let Some(reach) = &reach {
                let called = others().map(|node| (node, &nodes.hosts()[node], brief(node)));
                survey.canvass.call(&reach.shell, called)?;
            }
            let map = match is_imagined {
                true => survey.imagine(mapper)?,
                false => survey.settle(mapper, self.kind_of_claim(mapper))?,
            };
            let held = map.as_deref().ok().zip(self.kind_of_claim(mapper));
            let held = nodes.shares(held.map_or(&[], |(map, _)| map));
            let claims = Claims {
                probes: survey.canvass.finish(|node| held[node] > 0)?,
                _on_master: survey.master.into_claim(),
                need: Need::default(),
            };
            Ok(self.findings(mapper, survey.states, map, claims))
        };
        run().map_err(|error: io::Error| Refusal::system("cannot survey the nodes", &error))
    }

    fn kind_of_claim(&self, mapper: &Mapper<'_>) -> Option<Kind> {
        match self.request.purpose {
            _ if self.request.is_dry_run || !mapper.is_exclusive() => None,
            Purpose::Start => Some(Kind::Claim),
            Purpose::Reserve => Some(Kind::Reservation),
            Purpose::Imagine => None,
        }
    }

    fn findings(
        &self,
        mapper: &Mapper<'_>,
        states: Vec<State>,
        map: Result<Vec<usize>, Unfit>,
        mut claims: Claims,
    ) -> Findings {
        let nodes = mapper.nodes();
        let name = |node: usize| nodes.hosts()[node].name.clone();
        claims.need = Need {
            cpus: map.as_ref().map_or(0, |map| map.len() as u32),
            nodes: mapper.candidates().into_iter().map(name).collect(),
        };
        let fits_at_rest = || fits(mapper, &states, |it| Reading::at_rest(it.cpus));
        let warning = name_those_down(nodes, &states);
        let refuse = |unfit: Unfit| {
            let (status, advice) = match self.request.purpose {
                _ if unfit == Unfit::AllDown => (status::FAILED, ""),
                _ if !unfit.is_shortage() => (status::USAGE, ""),
                Purpose::Start => (status::NOT_IDLE, "; wait, ask for fewer, or unset NO_OVER"),
                Purpose::Reserve if fits_at_rest() => (status::NOT_IDLE, ""),
                Purpose::Reserve => (status::TOO_FEW_UP, ""),
                Purpose::Imagine => (
                    status::USAGE,
                    " when nothing else runs; it could never start",
                ),
            };
            let down = warning.as_ref().map(|warning| format!("; {warning}"));
            let message = format!("{unfit}{advice}{}", down.unwrap_or_default());
            Refusal { status, message }
        };
        Findings {
            map: map.map_err(refuse),
            states,
            claims,
            warning,
        }
    }
}

/// Whether the job would fit if the nodes that are up changed in this way.
fn fits(mapper: &Mapper<'_>, states: &[State], change: fn(Reading) -> Reading) -> bool {
    let changed = |state: &State| {
        state
            .reading()
            .map(change)
            .map_or(State::Unasked, State::Up)
    };
    let states: Vec<_> = states.iter().map(changed).collect();
    mapper.map(&states).is_ok()
}

fn name_those_down(nodes: &Nodes, states: &[State]) -> Option<String> {
    let name = |(node, state): (usize, &State)| {
        let State::Down(cause) = state else {
            return None;
        };
        Some(format!("{} is down: {cause}", nodes.hosts()[node].name))
    };
    let mut down: Vec<String> = states.iter().enumerate().filter_map(name).collect();
    if down.len() > NAMED_NODES {
        let more = down.split_off(NAMED_NODES).len();
        down.push(format!("and {more} more, which `beomap --explain` lists"));
    }
    (!down.is_empty()).then(|| down.join("; "))
}

struct Survey<'a> {
    master: Gauge,
    canvass: Canvass<'a>,
    asked: &'a [usize],
    states: Vec<State>,
    limit: Duration,
}

type Mapped = io::Result<Result<Vec<usize>, Unfit>>;

impl Survey<'_> {
    /// Says whether no node denied anything or failed.
    fn ask(&mut self, question: impl Fn(usize) -> Option<Question>) -> io::Result<bool> {
        let (mut answers, mut is_granted) = (Vec::new(), true);
        for (node, question) in self.asked.iter().filter_map(|&n| Some((n, question(n)?))) {
            match node {
                MASTER => match self.master.answer(question) {
                    Answer::Failed(cause) => return Err(io::Error::other(cause)),
                    // It comes first, and so settles most races before they spread.
                    Answer::Denied => return Ok(false),
                    answer => answers.push((node, answer)),
                },
                _ => self.canvass.ask(node, question),
            }
        }
        answers.extend(self.canvass.collect(self.limit)?);
        for (node, answer) in answers {
            is_granted &= matches!(answer, Answer::Reading(_) | Answer::Done);
            match answer {
                Answer::Reading(reading) => self.states[node] = State::Up(reading),
                Answer::Failed(cause) => self.states[node] = State::Down(cause),
                Answer::Done | Answer::Denied => {}
            }
        }
        Ok(is_granted)
    }

    fn settle(&mut self, mapper: &Mapper<'_>, claim: Option<Kind>) -> Mapped {
        let (mut looks, mut attempts) = (0, 0);
        let calm = |reading| Reading { busy: 0, ..reading };
        loop {
            self.ask(|_| Some(Question::Measure))?;
            let (map, kind) = match (mapper.map(&self.states), claim) {
                (Err(_), _) if looks < SECOND_LOOKS && fits(mapper, &self.states, calm) => {
                    looks += 1;
                    thread::sleep(LOOK_PAUSE);
                    continue;
                }
                (Ok(map), Some(kind)) => (map, kind),
                (outcome, _) => return Ok(outcome),
            };
            let shares = mapper.nodes().shares(&map);
            if self.ask(|n| (shares[n] > 0).then_some(Question::Claim(kind, shares[n])))? {
                return Ok(Ok(map));
            }
            self.ask(|node| (shares[node] > 0).then_some(Question::Release))?;
            attempts += 1;
            if attempts == CLAIM_ATTEMPTS {
                let (wanted, idle, place) = (map.len() as u32, 0, None);
                return Ok(Err(Unfit::NotIdle {
                    wanted,
                    idle,
                    place,
                }));
            }
            thread::sleep(BACKOFF_STEP * attempts * (load::random() % 1000) as u32 / 1000);
        }
    }

    /// A node that cannot tell its CPUs now may later, and is taken to be as large as any.
    fn imagine(&mut self, mapper: &Mapper<'_>) -> Mapped {
        self.ask(|_| Some(Question::Count))?;
        let counted = |node: usize| self.states[node].reading().map(|reading| reading.cpus);
        let known = |node| mapper.nodes().slots(node).or_else(|| counted(node));
        let all = 0..self.states.len();
        let largest = all.clone().filter_map(known).max();
        let largest = largest.unwrap_or_else(load::count_cpus);
        let at_rest = |node| State::Up(Reading::at_rest(known(node).unwrap_or(largest)));
        Ok(mapper.map(&all.map(at_rest).collect::<Vec<_>>()))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Need {
    pub cpus: u32,
    /// The names of all nodes that it could use.
    pub nodes: Vec<String>,
}
