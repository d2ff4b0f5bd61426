//! How the members of a group, and only they, come to reach each other.
//!
//! 1. The members of each node meet in a PMI barrier that stays on that node. After it they find
//!    each other's inboxes. For a group on one node, that is all.
//! 2. They give their network addresses to the node's first member, its *root*.
//! 3. The roots meet in a PMI barrier, and gather and spread all addresses over a binomial tree.
//!    So the launcher answers one look-up per root, however many ranks there are.
//! 4. Each root spreads the addresses on its node.
//!
//! Under a launcher without group barriers, one barrier publishes every address. Under PMIx the
//! barrier is made of messages, and addresses are looked up when they are needed.
//!
//! A group and a tag name a *place*, and a *round* tells the meetings there apart. Nobody counts
//! them, as that would take memory for every tag ever used. Muster's launcher numbers the rounds of
//! a barrier on one node. Otherwise the first member picks the number, which travels with the
//! addresses or else alone.

use std::os::fd::AsFd;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use muster_net::{Config, InterfaceFilter, Ofi, Tcp, Transport};
use muster_pmi_client::{Client, Members};
use muster_settings::{INTERFACE, NETWORK, Settings};
use rustc_hash::FxHashSet;

use crate::acquaintances::{self, Card};
use crate::job::{Job, Launcher, Progress, Records, launcher_error};
use crate::{
    Channel, ContextId, Error, Group, RecvBuffer, Result, SendBuffer, SendMode, engine, error,
    lock, progress, report,
};

/// Returns an id that is new, and the same for all members.
pub(crate) fn meet(job: &Job, group: &Group, tag: &str) -> Result<ContextId> {
    let place = place_of(group, tag);
    let round = match assemble(job, group, place)? {
        Some(round) => round,
        None => {
            let tree = Tree::open(job, group, place.derive("round"))?;
            take_round(&mut tree.spread(with_round(Records::default()))?)?
        }
    };
    Ok(place.derive(round))
}

/// Like [`meet`], for a tag under which the group meets only once.
pub(crate) fn meet_once(job: &Job, group: &Group, tag: &str) -> Result<ContextId> {
    let place = place_of(group, tag);
    assemble(job, group, place).map(|_| place)
}

fn place_of(group: &Group, tag: &str) -> ContextId {
    ContextId::from_bits(0).derive((group, tag))
}

/// Makes the members reachable. Returns the round, if they have all learnt it on the way.
///
/// Every round at a place uses the same channels. No member sends on one before all have closed it
/// in the round before, since a barrier or another of the channels comes in between.
fn assemble(job: &Job, group: &Group, place: ContextId) -> Result<Option<u64>> {
    if group.spans_worlds() {
        return meet_across_worlds(job, group, place).map(|()| None);
    }
    let Some(launcher) = job.launcher().filter(|_| group.size() > 1) else {
        return Ok(Some(lone_round()));
    };
    let _stage = report::stage("meeting");
    // Even a group on one node needs an address: it may be joined to others later.
    let own_address = job.spans_nodes().then(|| start_network(job)).transpose()?;
    match (own_address, launcher) {
        (Some(own), Launcher::Pmi(client)) if client.supports_groups() => {
            exchange_addresses(job, client, group, place, own)
        }
        (_, Launcher::Pmi(client)) => meet_in_barrier(job, client, group, place),
        _ => barrier(job, launcher, group, place),
    }
}

/// A round that this process has never named before. The place says which process that is.
fn lone_round() -> u64 {
    static ROUNDS: AtomicU64 = AtomicU64::new(0);
    ROUNDS.fetch_add(1, Ordering::Relaxed)
}

/// Appends a round, of which the first member's reaches the others.
fn with_round(mut records: Records) -> Records {
    records.0.extend(lone_round().to_le_bytes());
    records
}

fn take_round(records: &mut Records) -> Result<u64> {
    let (rest, round) = records.0.split_last_chunk().ok_or_else(damaged)?;
    let (length, round) = (rest.len(), u64::from_le_bytes(*round));
    records.0.truncate(length);
    Ok(round)
}

fn damaged() -> Error {
    error!(Intern, "a member of the group has sent a damaged message")
}

/// A process can name one of another world only after an introduction. So it is those of its own
/// world that it may not have met, and whose cards it may lack.
#[cold]
fn meet_across_worlds(job: &Job, group: &Group, place: ContextId) -> Result<()> {
    let own = group.iter().filter(|it| it.world == job.me().world);
    let own_place = place.derive(job.me().world.0);
    assemble(job, &Group::from_processes(own), own_place)?;
    let tree = Tree::open(job, group, place.derive("cards"))?;
    let card = job.card(engine::with(|engine| engine.farewells()));
    let cards = tree.spread(tree.gather(Records(card.encode()))?)?;
    let cards = Card::decode_all(&cards.0).ok_or_else(damaged)?;
    // The group holds their worlds.
    drop(acquaintances::learn(&cards));
    Ok(())
}

/// Waits for the members, with no exchange of addresses.
pub(crate) fn synchronize(job: &Job, group: &Group) -> Result<()> {
    match job.launcher().filter(|_| group.size() > 1) {
        Some(launcher) => barrier(job, launcher, group, ContextId::from_bits(0)).map(drop),
        None => Ok(()),
    }
}

pub(crate) fn start_network(job: &Job) -> Result<Records> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = lock(&STARTING);
    if let Some(own) = job.own_network_address() {
        return Ok(own);
    }
    let _stage = report::stage("network");
    let settings = crate::settings::in_force()?;
    let config = network_config(job, &settings);
    let transport = match settings.text(&NETWORK) {
        Some("ofi") => Ofi::open(config).map(|ofi| Box::new(ofi) as Box<dyn Transport>),
        _ => Tcp::listen(config).map(|tcp| Box::new(tcp) as _),
    };
    let transport =
        transport.map_err(|cause| error!(Other, "cannot start the network: {cause}"))?;
    let own = job.publish_network(&*transport)?;
    engine::with(|engine| engine.attach_network(transport));
    // A thread that sleeps already does not watch the network yet.
    progress::wake_all();
    Ok(own)
}

pub(crate) fn network_config(job: &Job, settings: &Settings) -> Config {
    Config {
        me: engine::identity(job.me()),
        interfaces: InterfaceFilter::new(settings.text(&INTERFACE).unwrap_or_default()),
        timeout: crate::settings::network_timeout(settings),
    }
}

fn exchange_addresses(
    job: &Job,
    client: &Client,
    group: &Group,
    id: ContextId,
    own: Records,
) -> Result<Option<u64>> {
    let locals = Group::from_processes(group.iter().filter(|process| job.shares_node(*process)));
    if locals.size() == group.size() {
        return meet_in_barrier(job, client, group, id);
    }
    let node = Tree::meet(job, client, &locals, id.derive("node"))?;
    let mut records = node.gather(own)?;
    if node.is_root() {
        let mut seen = FxHashSet::default();
        let roots = group
            .iter()
            .filter(|process| seen.insert(job.node_of(process.rank)));
        let roots = Tree::meet(
            job,
            client,
            &Group::from_processes(roots),
            id.derive("roots"),
        )?;
        records = roots.spread(with_round(roots.gather(records.compacted())?))?;
    }
    let mut records = node.spread(records)?;
    let round = take_round(&mut records)?;
    job.learn(&records);
    Ok(Some(round))
}

/// A binomial tree over a channel of its own, rooted at rank 0.
struct Tree(Channel);

impl Tree {
    fn meet(job: &Job, client: &Client, group: &Group, id: ContextId) -> Result<Self> {
        if group.size() > 1 {
            pmi_barrier(client, group, id)?;
        }
        Self::open(job, group, id)
    }

    fn open(job: &Job, group: &Group, id: ContextId) -> Result<Self> {
        let rank = group.rank_of(job.me());
        let rank = rank.ok_or_else(|| error!(Group, "this process is not in the group"))?;
        Channel::open(id, rank, group.clone()).map(Self)
    }

    fn is_root(&self) -> bool {
        self.0.rank() == 0
    }

    fn parent(&self) -> Option<i32> {
        let rank = self.0.rank() as i32;
        (rank > 0).then(|| rank & (rank - 1))
    }

    /// Those with the smallest subtrees first.
    fn children(&self) -> impl DoubleEndedIterator<Item = i32> {
        let (rank, size) = (self.0.rank(), self.0.size());
        let children = (0..rank.trailing_zeros().min(31)).map(move |level| rank + (1 << level));
        children
            .filter(move |child| *child < size)
            .map(|child| child as i32)
    }

    fn send(&self, to: i32, records: &Records) -> Result<()> {
        self.0.send(
            &SendBuffer::from_bytes(&records.0),
            to,
            0,
            SendMode::Standard,
        )
    }

    fn receive(&self, from: i32) -> Result<Records> {
        let message = self.0.mprobe(from, 0)?;
        let mut bytes = vec![0; message.status().bytes];
        message
            .recv(&mut RecvBuffer::from_bytes(&mut bytes))
            .into_result()?;
        Ok(Records(bytes))
    }

    /// Returns the records of this rank's subtree.
    fn gather(&self, mut records: Records) -> Result<Records> {
        for child in self.children() {
            records.0.extend(self.receive(child)?.0);
        }
        if let Some(parent) = self.parent() {
            self.send(parent, &records)?;
        }
        Ok(records)
    }

    /// Returns the root's records.
    fn spread(&self, mut records: Records) -> Result<Records> {
        if let Some(parent) = self.parent() {
            records = self.receive(parent)?;
        }
        for child in self.children().rev() {
            self.send(child, &records)?;
        }
        Ok(records)
    }
}

/// Returns the round, if the launcher numbers it.
fn barrier(job: &Job, launcher: &Launcher, group: &Group, id: ContextId) -> Result<Option<u64>> {
    match launcher {
        Launcher::Pmi(client) => pmi_barrier(client, group, id),
        Launcher::Pmix(pmix) => {
            let tree = Tree::open(job, group, id.derive("barrier"))?;
            let ranks: Vec<u32> = group.iter().map(|process| process.rank).collect();
            let neighbours = tree.children().chain(tree.parent());
            let neighbours = neighbours.map(|member| ranks[member as usize]);
            let progress = Progress {
                wait_for_input: |descriptor, is_done| progress::wait_for_input(descriptor, is_done),
                advance: progress::advance,
            };
            pmix.acquaint(ranks.iter().copied().collect(), neighbours, progress)?;
            tree.spread(tree.gather(Records::default())?).map(|_| None)
        }
    }
}

/// Ranks compare their terms when one first writes to another, and none writes in this meeting. But
/// a rank that checks its collectives and one that does not could each wait for the other to begin.
/// So each that checks looks up the next member: if there are both kinds, one finds the other kind.
fn meet_in_barrier(
    job: &Job,
    client: &Client,
    group: &Group,
    id: ContextId,
) -> Result<Option<u64>> {
    let round = pmi_barrier(client, group, id)?;
    if job.is_checking()
        && let Some(rank) = group.rank_of(job.me())
    {
        job.compare_terms_with(group.process((rank + 1) % group.size()))?;
    }
    Ok(round)
}

fn pmi_barrier(client: &Client, group: &Group, id: ContextId) -> Result<Option<u64>> {
    let _stage = report::stage("barrier");
    let ranks: Vec<u32>;
    let members = if group.size() == client.size() as usize {
        Members::World
    } else {
        ranks = group.iter().map(|process| process.rank).collect();
        Members::Ranks(&ranks)
    };
    let tag = format!("{:x}", id.to_bits());
    let ticket = client
        .start_numbered_barrier(members, &tag)
        .map_err(launcher_error)?;
    let mut outcome = Ok(false);
    progress::wait_for_input(client.as_fd(), || {
        if matches!(outcome, Ok(false)) {
            outcome = client.test_barrier(&ticket);
        }
        !matches!(outcome, Ok(false))
    });
    outcome.map(|_| ticket.round()).map_err(launcher_error)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WorldId;

    /// Ranks can tell each other that their protocols differ only once they have passed a barrier.
    #[test]
    fn the_tags_of_barriers_are_the_same_in_every_protocol() {
        let place = place_of(&Group::world(WorldId(7), 4), "MPI_COMM_WORLD");
        let tags = [place, place.derive("node"), place.derive("roots")];
        let first = [
            2924052516910579303,
            15920094668234708303,
            12992733643067355215,
        ];
        assert_eq!(tags.map(ContextId::to_bits), first);
    }

    #[test]
    fn fuzz_rounds() {
        let samples = [&b""[..], b"addresses"].map(|it| with_round(Records(it.into())).0);
        fuzz::Fuzzer::new(samples).bytes(|bytes| {
            let mut records = Records(bytes.into());
            let round = take_round(&mut records).ok()?;
            assert_eq!([&records.0[..], &round.to_le_bytes()].concat(), bytes);
            Some(())
        });
    }
}
