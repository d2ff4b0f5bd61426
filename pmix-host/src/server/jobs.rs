//! Describes jobs to libpmix, which passes that on to the ranks.

use std::path::Path;

use muster_pmix::{Infos, Status, Value};

use super::{Host, Pairs, Result};
use crate::Shape;
use crate::variables::SERVER_NAMESPACE;

fn pairs<const N: usize>(pairs: [(&str, Value); N]) -> Pairs {
    pairs.map(|(key, value)| (key.into(), value)).into()
}

/// Before version 4.2 no packed map can be made, but a plain list is understood.
fn or_plain(packed: Result<Value, Status>, list: &str) -> Result<Value> {
    match packed {
        Err(Status::ERR_NOT_SUPPORTED) => Ok(Value::String(format!("pmix[{list}]"))),
        packed => Ok(packed?),
    }
}

impl Host {
    /// Starts libpmix's server for this node's ranks, and returns its port.
    pub(super) fn open(&self, directory: &Path) -> Result<u16> {
        let (brief, shape) = (&self.brief, &self.brief.shape);
        let directory = directory.to_str().ok_or(Status::ERR_BAD_PARAM)?;
        let host = shape.hosts[brief.node as usize].as_str();
        self.api.init(Infos::from_iter([
            ("pmix.srv.nspace", SERVER_NAMESPACE.into()),
            ("pmix.srv.rank", Value::Rank(0)),
            ("pmix.srvr.tmpdir", directory.into()),
            ("pmix.sys.tmpdir", directory.into()),
            ("pmix.hname", host.into()),
            ("pmix.fqdn", Value::Bool(true)),
        ]))?;
        let universe = brief.universe_size.unwrap_or(shape.size());
        let mut facts = self.describe(shape)?;
        facts.extend(pairs([
            ("pmix.univ.size", Value::U32(universe)),
            ("pmix.tmpdir", directory.into()),
            ("pmix.nsdir", directory.into()),
            // Or else the first rank to finalize would remove them.
            ("pmix.tdir.rmclean", Value::Bool(true)),
        ]));
        if brief.is_crowded {
            facts.push(("pmix.ndosub".into(), Value::Bool(true)));
        }
        let facts = facts.into_iter().collect();
        (self.api).register_job(&brief.namespace, self.lines.len(), facts)?;
        let ranks = self.lines.keys().map(|&rank| self.job.with_rank(rank));
        (ranks.clone()).try_for_each(|rank| self.api.register_rank(&rank))?;
        Ok(self.api.port(&ranks.last().ok_or(Status::ERR_NOT_FOUND)?)?)
    }

    /// What is to be known of any job.
    pub(super) fn describe(&self, shape: &Shape) -> Result<Pairs> {
        let mut ranks_on = vec![Vec::new(); shape.hosts.len()];
        let mut of_ranks = Vec::new();
        for (rank, (&node, &app)) in (0..).zip(shape.node_of.iter().zip(&shape.app_nums)) {
            let neighbours = &mut ranks_on[node as usize];
            let place = Value::U16(neighbours.len() as u16);
            neighbours.push(rank.to_string());
            let facts = pairs([
                ("pmix.rank", Value::Rank(rank)),
                ("pmix.appnum", Value::U32(app)),
                ("pmix.lrank", place.clone()),
                ("pmix.nrank", place),
                ("pmix.hname", shape.hosts[node as usize].as_str().into()),
            ]);
            of_ranks.push(("pmix.pdata".into(), Value::Infos(facts)));
        }
        let nodes = shape.hosts.iter().zip(ranks_on);
        let nodes = nodes.filter(|(_, ranks)| !ranks.is_empty());
        let nodes = nodes.map(|(host, ranks)| (host.as_str(), ranks.join(",")));
        let (hosts, ranks): (Vec<_>, Vec<_>) = nodes.unzip();
        let apps = shape
            .app_nums
            .iter()
            .max()
            .map_or(1, |last| last.saturating_add(1));
        let (library, hosts, ranks) = (&self.api.library, hosts.join(","), ranks.join(";"));
        let mut facts = pairs([
            ("pmix.job.size", Value::U32(shape.size())),
            ("pmix.max.size", Value::U32(shape.size())),
            ("pmix.job.napps", Value::U32(apps)),
            ("pmix.nmap", or_plain(library.node_map(&hosts), &hosts)?),
            ("pmix.pmap", or_plain(library.process_map(&ranks), &ranks)?),
        ]);
        facts.extend(of_ranks);
        Ok(facts)
    }
}
