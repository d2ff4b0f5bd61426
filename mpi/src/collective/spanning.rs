//! What a team that spans nodes keeps for its two levels.

use std::sync::{Arc, OnceLock};

use super::Team;
use super::hierarchy::Levels;
use super::node_aware::{Lanes, Preference};
use super::nodes::Nodes;
use super::team::Form;
use crate::job::Job;
use crate::{Channel, Group, Result};

/// Worked out at the first collective, from the launcher's map and with no communication. If no two
/// ranks share a node, there are no levels.
#[derive(Default)]
pub(super) struct Spanning {
    subteams: OnceLock<Result<Option<Box<Subteams>>>>,
    pub(super) preference: Preference,
    /// Made at the first exchange that is not persistent.
    lanes: OnceLock<Arc<Lanes<Channel>>>,
}

struct Subteams {
    nodes: Arc<Nodes>,
    node: Arc<Team>,
    /// Only on a node's root.
    roots: Option<Channel>,
}

impl Spanning {
    /// Looks at no more members than a node has ranks.
    pub(super) fn of(group: &Group) -> Option<Self> {
        let job = Job::current().filter(|job| job.spans_nodes() || group.spans_worlds())?;
        (!group.iter().all(|process| job.shares_node(process))).then(Self::default)
    }

    pub(super) fn lanes(&self) -> &Arc<Lanes<Channel>> {
        self.lanes.get_or_init(Arc::default)
    }

    /// The wires for the next collective of the team on `channel`, which has `tag` there.
    pub(super) fn next_levels(
        &self,
        channel: &Channel,
        tag: i32,
        form: Form,
    ) -> Result<Option<Box<Levels<Channel>>>> {
        let subteams = self.subteams.get_or_init(|| Subteams::of(channel));
        Ok(subteams.as_ref().map_err(Clone::clone)?.as_ref().map(|it| {
            Box::new(Levels {
                nodes: Arc::clone(&it.nodes),
                node: it.node.next_wire(form),
                roots: it.roots.clone().map(|roots| (roots, tag)),
                board: (form == Form::Blocking).then(|| Arc::clone(&it.node)),
            })
        }))
    }
}

impl Subteams {
    fn of(channel: &Channel) -> Result<Option<Box<Self>>> {
        let (job, group) = (Job::current().expect("it spans nodes"), channel.peers());
        let nodes = Nodes::new(job.node_labels(group));
        if nodes.count() == group.size() {
            return Ok(None);
        }
        let (home, position) = nodes.locate(channel.rank());
        let members = Group::from_processes(nodes.members(home).map(|rank| group.process(rank)));
        let node = Team::intra(channel.id().derive("node"), position, members)?;
        node.serve(channel);
        let roots = (position == 0).then(|| {
            let roots = Group::from_processes(nodes.roots().map(|rank| group.process(rank)));
            Channel::open(channel.id().derive("roots"), home, roots).inspect(|it| it.serve(channel))
        });
        Ok(Some(Box::new(Self {
            roots: roots.transpose()?,
            nodes: Arc::new(nodes),
            node: Arc::new(node),
        })))
    }
}
