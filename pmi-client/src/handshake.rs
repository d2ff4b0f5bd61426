//! The first exchange with a server: one round trip with Muster's, five with another.

use muster_pmi_wire::{NodeMap, PROCESS_MAPPING_KEY, Reply, Request};

use crate::link::{Turn, pick};
use crate::{Error, Result};

/// The server's length limits in bytes, each counting a C string's final NUL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For the name of the store.
    pub kvs_name: usize,
    /// For a key.
    pub key: usize,
    /// For a value.
    pub value: usize,
}

/// What a server understands. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    /// PMI 1.1.
    Plain,
    /// PMI 1.2.
    Groups,
    /// Muster's extensions.
    Muster,
}

/// What does not change while the job runs.
#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) dialect: Dialect,
    pub(crate) limits: Limits,
    pub(crate) appnum: Option<u32>,
    pub(crate) kvs_name: String,
    pub(crate) node_map: Option<NodeMap>,
}

/// Gives `PMI_ID`, and learns rank and size.
pub(crate) fn identify(turn: &mut Turn<'_>, id: u32) -> Result<(u32, u32)> {
    turn.ask(&Request::InitAck { id }, pick!(Reply::InitAck => ()))?;
    let size = turn.reply(pick!(Reply::SetSize(size) => size))?;
    let rank = turn.reply(pick!(Reply::SetRank(rank) => rank))?;
    turn.reply(pick!(Reply::SetDebug(_) => (rank, size)))
}

pub(crate) fn init(turn: &mut Turn<'_>) -> Result<Job> {
    // Slurm refuses 1.2, so ask for 1.1 and let the reply announce more.
    let request = Request::Init {
        version: 1,
        subversion: 1,
        muster: true,
    };
    let announced =
        pick!(Reply::Init { accepted, subversion, muster, .. } => (accepted, subversion, muster));
    let dialect = match turn.ask(&request, announced)? {
        (false, ..) => return Err(Error::refused("init", "it does not speak PMI 1.1")),
        (_, _, true) => Dialect::Muster,
        (_, 2.., _) => Dialect::Groups,
        _ => Dialect::Plain,
    };
    // Muster's server has sent the answers already. Others may drop pipelined requests.
    let prompt = |turn: &mut Turn<'_>, request: Request<'_>| match dialect {
        Dialect::Muster => Ok(()),
        _ => turn.send(&request),
    };
    let [get_maxes, get_appnum, get_kvs_name] = Request::start_up();
    prompt(turn, get_maxes)?;
    let limits = turn
        .reply(pick!(Reply::Maxes { kvs_name, key, value } => Limits { kvs_name, key, value }))?;
    prompt(turn, get_appnum)?;
    let appnum = turn.reply(pick!(Reply::Appnum(appnum) => appnum.try_into().ok()))?;
    prompt(turn, get_kvs_name)?;
    let kvs_name = turn.reply(pick!(Reply::MyKvsName(name) => name.to_owned()))?;
    prompt(
        turn,
        Request::Get {
            kvs_name: &kvs_name,
            key: PROCESS_MAPPING_KEY,
            owner: None,
        },
    )?;
    let node_map = turn.reply(pick!(Reply::Get(value) => value.ok().and_then(NodeMap::parse)))?;
    Ok(Job {
        dialect,
        limits,
        appnum,
        kvs_name,
        node_map,
    })
}
