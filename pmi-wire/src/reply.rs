//! What a server sends.

use std::fmt;

use crate::fields::Fields;
use crate::{Tag, WireError};

/// A result, or the server's word for why it refused.
pub type Outcome<'a, T = ()> = Result<T, &'a str>;

/// Why a barrier ended without all its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierFailure {
    /// Extension: the time that the receiver allowed is over, and it has left the barrier.
    TimedOut,
    /// Extension: this member has exited.
    MemberLost(u32),
    /// Another server's non-zero `rc`.
    Refused,
}

/// One line from a server. Variants and fields are named as on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply<'a> {
    /// Accepts a `PMI_PORT` connection. The three `Set` lines follow.
    InitAck,
    /// The size of the job.
    SetSize(u32),
    /// The receiver's rank.
    SetRank(u32),
    /// Whether the receiver should log its traffic.
    SetDebug(i32),
    /// The server's version. `muster` grants the extensions.
    Init {
        accepted: bool,
        version: u32,
        subversion: u32,
        muster: bool,
    },
    /// Length limits, each counting a final NUL.
    Maxes {
        kvs_name: usize,
        key: usize,
        value: usize,
    },
    /// The receiver's segment of the command line; negative if unknown.
    Appnum(i32),
    /// The name of the job's store.
    MyKvsName(&'a str),
    /// How many ranks could usefully run; negative if unknown.
    UniverseSize(i32),
    /// Answers a put.
    Put(Outcome<'a>),
    /// Answers a get.
    Get(Outcome<'a, &'a str>),
    /// Ends a barrier. The only reply that may overtake, or be overtaken by, another.
    BarrierOut {
        tag: Option<Tag>,
        /// Extension: a success may carry the number of the round.
        outcome: Result<Option<u64>, BarrierFailure>,
    },
    /// Answers `publish_name`.
    Publish(Outcome<'a>),
    /// Answers `lookup_name` with the port.
    Lookup(Outcome<'a, &'a str>),
    /// Answers `unpublish_name`.
    Unpublish(Outcome<'a>),
    /// Answers the last block of a spawn, with a code per process (`0,0`) or nothing.
    Spawn(Outcome<'a, &'a str>),
    /// Extension: answers `ties`.
    TiesAck,
    /// Answers `finalize`.
    FinalizeAck,
}

impl<'a> Reply<'a> {
    /// Reads one line. Fields may come in any order, and unknown ones are ignored.
    pub fn parse(line: &'a str) -> Result<Self, WireError> {
        let fields = Fields::new(line);
        let command = fields.command()?;
        let outcome = match fields.optional_number::<i32>("rc")? {
            None | Some(0) => Ok(()),
            Some(_) => Err(fields.get("msg").unwrap_or("no_reason_given")),
        };
        let carrying = |key| match outcome {
            Ok(()) => fields.text(key).map(Ok),
            Err(reason) => Ok(Err(reason)),
        };
        Ok(match command {
            "initack" => Self::InitAck,
            "set" if fields.get("size").is_some() => Self::SetSize(fields.number("size")?),
            "set" if fields.get("rank").is_some() => Self::SetRank(fields.number("rank")?),
            "set" => Self::SetDebug(fields.number("debug")?),
            "response_to_init" => Self::Init {
                accepted: outcome.is_ok(),
                version: fields.optional_number("pmi_version")?.unwrap_or(1),
                subversion: fields.optional_number("pmi_subversion")?.unwrap_or(1),
                muster: fields.flag("muster"),
            },
            "maxes" => Self::Maxes {
                kvs_name: fields.number("kvsname_max")?,
                key: fields.number("keylen_max")?,
                value: fields.number("vallen_max")?,
            },
            "appnum" => Self::Appnum(fields.optional_number("appnum")?.unwrap_or(-1)),
            "my_kvsname" => Self::MyKvsName(fields.text("kvsname")?),
            "universe_size" => Self::UniverseSize(fields.optional_number("size")?.unwrap_or(-1)),
            "put_result" => Self::Put(outcome),
            "get_result" => Self::Get(carrying("value")?),
            "barrier_out" => Self::BarrierOut {
                tag: fields.optional_number("tag")?.map(Tag),
                outcome: match outcome {
                    Ok(()) => Ok(fields.optional_number("round")?),
                    Err("timed_out") => Err(BarrierFailure::TimedOut),
                    Err("member_lost") => Err(BarrierFailure::MemberLost(fields.number("rank")?)),
                    Err(_) => Err(BarrierFailure::Refused),
                },
            },
            "publish_result" => Self::Publish(outcome),
            "lookup_result" => Self::Lookup(carrying("port")?),
            "unpublish_result" => Self::Unpublish(outcome),
            "spawn_result" => Self::Spawn(outcome.map(|()| fields.get("errcodes").unwrap_or(""))),
            "ties_ack" => Self::TiesAck,
            "finalize_ack" => Self::FinalizeAck,
            _ => return Err(fields.malformed("unknown reply")),
        })
    }
}

/// Writes a reply's name and `rc`. MPICH 4 looks for `msg` even on success.
fn write_result<T>(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    outcome: &Outcome<'_, T>,
) -> fmt::Result {
    match outcome {
        Ok(_) => write!(f, "cmd={name}_result rc=0 msg=success"),
        Err(reason) => write!(f, "cmd={name}_result rc=1 msg={reason}"),
    }
}

impl fmt::Display for Reply<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InitAck => f.write_str("cmd=initack"),
            Self::SetSize(size) => write!(f, "cmd=set size={size}"),
            Self::SetRank(rank) => write!(f, "cmd=set rank={rank}"),
            Self::SetDebug(debug) => write!(f, "cmd=set debug={debug}"),
            Self::Init {
                accepted,
                version,
                subversion,
                muster,
            } => write!(
                f,
                "cmd=response_to_init rc={} pmi_version={version} pmi_subversion={subversion}{}",
                if *accepted { 0 } else { -1 },
                if *muster { " muster=1" } else { "" },
            ),
            Self::Maxes {
                kvs_name,
                key,
                value,
            } => {
                write!(
                    f,
                    "cmd=maxes rc=0 kvsname_max={kvs_name} keylen_max={key} vallen_max={value}"
                )
            }
            Self::Appnum(appnum) => write!(f, "cmd=appnum rc=0 appnum={appnum}"),
            Self::MyKvsName(name) => write!(f, "cmd=my_kvsname rc=0 kvsname={name}"),
            Self::UniverseSize(size) => write!(f, "cmd=universe_size rc=0 size={size}"),
            Self::Put(outcome) => write_result(f, "put", outcome),
            Self::Get(outcome) => {
                write_result(f, "get", outcome)?;
                outcome.map_or(Ok(()), |value| write!(f, " value={value}"))
            }
            Self::BarrierOut { tag, outcome } => {
                f.write_str("cmd=barrier_out")?;
                if let Some(Tag(tag)) = tag {
                    write!(f, " tag={tag}")?;
                }
                match outcome {
                    Ok(round) => round.map_or(Ok(()), |round| write!(f, " round={round}")),
                    Err(BarrierFailure::TimedOut) => f.write_str(" rc=1 msg=timed_out"),
                    Err(BarrierFailure::MemberLost(rank)) => {
                        write!(f, " rc=1 msg=member_lost rank={rank}")
                    }
                    Err(BarrierFailure::Refused) => f.write_str(" rc=1"),
                }
            }
            Self::Publish(outcome) => write_result(f, "publish", outcome),
            Self::Lookup(outcome) => {
                write_result(f, "lookup", outcome)?;
                outcome.map_or(Ok(()), |port| write!(f, " port={port}"))
            }
            Self::Unpublish(outcome) => write_result(f, "unpublish", outcome),
            Self::Spawn(outcome) => {
                write_result(f, "spawn", outcome)?;
                match outcome {
                    Ok("") | Err(_) => Ok(()),
                    Ok(codes) => write!(f, " errcodes={codes}"),
                }
            }
            Self::TiesAck => f.write_str("cmd=ties_ack rc=0"),
            Self::FinalizeAck => f.write_str("cmd=finalize_ack rc=0"),
        }
    }
}
