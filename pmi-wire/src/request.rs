//! What a client sends.

use std::fmt;

use crate::fields::Fields;
use crate::{Group, WireError};

/// One line from a client. Variants and fields are named as on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// Opens a `PMI_PORT` connection with the value of `PMI_ID`.
    InitAck { id: u32 },
    /// Starts or restarts the conversation.
    ///
    /// Extension: with `muster` set, the server goes on to answer [`Request::start_up`] unasked.
    Init {
        version: u32,
        subversion: u32,
        muster: bool,
    },
    /// Asks for the length limits.
    GetMaxes,
    /// Asks which segment of the command line started the sender.
    GetAppnum,
    /// Asks for the name of the job's store.
    GetMyKvsName,
    /// Asks how many ranks could usefully run.
    GetUniverseSize,
    /// Stores a value.
    ///
    /// Extensions: a `quiet` put gets no reply, and its refusal fails the job; other nodes find an
    /// `unlisted` value only by its owner.
    Put {
        kvs_name: &'a str,
        key: &'a str,
        value: &'a str,
        quiet: bool,
        unlisted: bool,
    },
    /// Fetches a value, without waiting for it. Extension: from the node of `owner`, the rank that put it.
    Get {
        kvs_name: &'a str,
        key: &'a str,
        owner: Option<u32>,
    },
    /// Enters a barrier: of the whole job if there is no `group`.
    ///
    /// Extensions: the sender leaves it again after `timeout_ms`; and if it is `fallible`, a member's
    /// exit is an error reply where it would otherwise fail the job. If it is `numbered`, and all
    /// members are on one node, the reply has a number that no other round on that node has.
    BarrierIn {
        group: Option<Group>,
        timeout_ms: Option<u64>,
        fallible: bool,
        numbered: bool,
    },
    /// Announces a port under a service name.
    PublishName { service: &'a str, port: &'a str },
    /// Asks for the port of a service.
    LookupName { service: &'a str },
    /// Withdraws a service name.
    UnpublishName { service: &'a str },
    /// Begins the lines of a [`SpawnBlock`](crate::SpawnBlock).
    Spawn,
    /// Extension: whether the sender is connected to processes of another job, so that a failure
    /// of either concerns both.
    Ties { is_connected: bool },
    /// Extension: a piece of the sender's report, which runs to the end of the line. It gets no reply.
    Report { is_last: bool, piece: &'a str },
    /// Extension: what the sender waits for, in place of its earlier note. The text runs to the
    /// end of the line. It gets no reply.
    Note { text: &'a str },
    /// Ends the job. The message runs to the end of the line.
    Abort {
        exit_code: i32,
        message: Option<&'a str>,
    },
    /// Ends the conversation.
    Finalize,
}

impl<'a> Request<'a> {
    /// What every client asks after `init`, before it gets `PMI_process_mapping`.
    pub fn start_up() -> [Self; 3] {
        [Self::GetMaxes, Self::GetAppnum, Self::GetMyKvsName]
    }

    /// Reads one line. Fields may come in any order, and unknown ones are ignored.
    pub fn parse(line: &'a str) -> Result<Self, WireError> {
        if line.trim_matches(' ') == "mcmd=spawn" {
            return Ok(Self::Spawn);
        }
        let fields = Fields::new(line);
        Ok(match fields.command()? {
            "initack" => Self::InitAck {
                id: fields.number("pmiid")?,
            },
            "init" => Self::Init {
                version: fields.number("pmi_version")?,
                subversion: fields.number("pmi_subversion")?,
                muster: fields.flag("muster"),
            },
            "get_maxes" => Self::GetMaxes,
            "get_appnum" => Self::GetAppnum,
            "get_my_kvsname" => Self::GetMyKvsName,
            "get_universe_size" => Self::GetUniverseSize,
            "put" => Self::Put {
                kvs_name: fields.text("kvsname")?,
                key: fields.text("key")?,
                value: fields.text("value")?,
                quiet: fields.flag("quiet"),
                unlisted: fields.flag("unlisted"),
            },
            "get" => Self::Get {
                kvs_name: fields.text("kvsname")?,
                key: fields.text("key")?,
                owner: fields.optional_number("owner")?,
            },
            "ties" => Self::Ties {
                is_connected: fields.flag("connected"),
            },
            "report" => Self::Report {
                is_last: fields.flag("last"),
                piece: fields.rest("piece").unwrap_or_default(),
            },
            "note" => Self::Note {
                text: fields.rest("text").unwrap_or_default(),
            },
            "barrier_in" => Self::BarrierIn {
                group: parse_group(&fields)?,
                timeout_ms: fields.optional_number("timeout_ms")?,
                fallible: fields.flag("fallible"),
                numbered: fields.flag("numbered"),
            },
            "publish_name" => Self::PublishName {
                service: fields.text("service")?,
                port: fields.text("port")?,
            },
            "lookup_name" => Self::LookupName {
                service: fields.text("service")?,
            },
            "unpublish_name" => Self::UnpublishName {
                service: fields.text("service")?,
            },
            "abort" => Self::Abort {
                exit_code: fields.optional_number("exitcode")?.unwrap_or(1),
                message: fields.rest("message"),
            },
            "finalize" => Self::Finalize,
            _ => return Err(fields.malformed("unknown command")),
        })
    }
}

fn parse_group(fields: &Fields<'_>) -> Result<Option<Group>, WireError> {
    let invalid = || fields.malformed("the group is not WORLD:TAG, NODE:TAG or RANK,RANK,...:TAG");
    fields
        .get("group")
        .map(|text| Group::parse(text).ok_or_else(invalid))
        .transpose()
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = |set: &bool, field| if *set { field } else { "" };
        match self {
            Self::InitAck { id } => write!(f, "cmd=initack pmiid={id}"),
            Self::Init {
                version,
                subversion,
                muster,
            } => {
                let muster = flag(muster, " muster=1");
                write!(
                    f,
                    "cmd=init pmi_version={version} pmi_subversion={subversion}{muster}"
                )
            }
            Self::GetMaxes => f.write_str("cmd=get_maxes"),
            Self::GetAppnum => f.write_str("cmd=get_appnum"),
            Self::GetMyKvsName => f.write_str("cmd=get_my_kvsname"),
            Self::GetUniverseSize => f.write_str("cmd=get_universe_size"),
            Self::Put {
                kvs_name,
                key,
                value,
                quiet,
                unlisted,
            } => {
                let (quiet, unlisted) = (flag(quiet, " quiet=1"), flag(unlisted, " unlisted=1"));
                write!(
                    f,
                    "cmd=put{quiet}{unlisted} kvsname={kvs_name} key={key} value={value}"
                )
            }
            Self::Get {
                kvs_name,
                key,
                owner,
            } => {
                write!(f, "cmd=get kvsname={kvs_name} key={key}")?;
                owner.map_or(Ok(()), |owner| write!(f, " owner={owner}"))
            }
            Self::Ties { is_connected } => {
                write!(f, "cmd=ties connected={}", u8::from(*is_connected))
            }
            Self::Note { text } => write!(f, "cmd=note text={text}"),
            Self::Report { is_last, piece } => {
                write!(f, "cmd=report last={} piece={piece}", u8::from(*is_last))
            }
            Self::BarrierIn {
                group,
                timeout_ms,
                fallible,
                numbered,
            } => {
                f.write_str("cmd=barrier_in")?;
                if let Some(group) = group {
                    write!(f, " group={group}")?;
                }
                if let Some(timeout_ms) = timeout_ms {
                    write!(f, " timeout_ms={timeout_ms}")?;
                }
                f.write_str(flag(fallible, " fallible=1"))?;
                f.write_str(flag(numbered, " numbered=1"))
            }
            Self::PublishName { service, port } => {
                write!(f, "cmd=publish_name service={service} port={port}")
            }
            Self::LookupName { service } => write!(f, "cmd=lookup_name service={service}"),
            Self::UnpublishName { service } => write!(f, "cmd=unpublish_name service={service}"),
            Self::Spawn => f.write_str("mcmd=spawn"),
            Self::Abort { exit_code, message } => {
                write!(f, "cmd=abort exitcode={exit_code}")?;
                message.map_or(Ok(()), |message| write!(f, " message={message}"))
            }
            Self::Finalize => f.write_str("cmd=finalize"),
        }
    }
}
