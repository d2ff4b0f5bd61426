//! PMI-2, for older programs. It has the same store, barriers and names as PMI-1.
//!
//! A connection's requests are served strictly one at a time, whichever threads send them.

use std::collections::HashMap;
use std::time::Instant;

use muster_pmi_wire::pmi2::{Draft, HEADER_BYTES, Message};
use muster_pmi_wire::{LineBuffer, Outcome, RESERVED_KEY_PREFIX, Scope, WireError, limits};

use super::{Awaited, Server, Speaker};
use crate::barriers::Arrival;
use crate::message::Query;
use crate::store::Store;
use crate::{ConnectionId, Stage};

/// Values that never leave the node, and who waits for one to be put.
#[derive(Debug)]
pub(super) struct NodeAttributes {
    values: Store,
    waiters: HashMap<String, Vec<ConnectionId>>,
}

impl NodeAttributes {
    pub(super) fn new() -> Self {
        Self {
            values: Store::new(limits::KEY),
            waiters: HashMap::new(),
        }
    }
}

/// What the reply to a request needs to know of it.
#[derive(Debug)]
pub(super) struct Question {
    command: String,
    thread: Option<String>,
}

impl Question {
    fn draft(&self) -> Draft {
        let draft = Draft::new(format_args!("{}-response", self.command));
        self.thread
            .iter()
            .fold(draft, |draft, thread| draft.with("thrid", thread))
    }

    pub(super) fn reply(&self, outcome: Outcome<'_, &str>) -> String {
        let (draft, command) = (self.draft(), self.command.as_str());
        let is_get = matches!(command, "kvs-get" | "info-getjobattr" | "info-getnodeattr");
        let found = |draft: Draft, value| {
            draft
                .with("rc", 0)
                .with("found", "TRUE")
                .with("value", value)
        };
        match outcome {
            Ok(value) if is_get => found(draft, value),
            // Slurm's clients read the port from one field, and MPICH's from the other.
            Ok(port) if command == "name-lookup" => found(draft, port).with("port", port),
            Ok(name) if command == "job-getid" => draft.with("rc", 0).with("jobid", name),
            Ok(_) => draft.with("rc", 0),
            Err("not_found") if is_get => draft.with("rc", 0).with("found", "FALSE"),
            Err(reason) => draft.with("rc", 1).with("errmsg", reason),
        }
        .finish()
    }
}

impl Server {
    /// Serves one message. Gives false if none is complete.
    pub(super) fn read_pmi2(
        &mut self,
        now: Instant,
        input: &mut LineBuffer,
        speaker: &mut Speaker,
    ) -> Result<bool, WireError> {
        let Some(text) = input.next_pmi2_message()? else {
            return Ok(false);
        };
        self.traffic.count_request(HEADER_BYTES + text.len());
        let served = self.serve_pmi2(now, speaker, &Message::parse(text)?);
        served.map_err(|problem| WireError::malformed(text, problem))?;
        Ok(true)
    }

    /// Applies one request, or says why a correct client would not have sent it.
    fn serve_pmi2(
        &mut self,
        now: Instant,
        speaker: &mut Speaker,
        request: &Message<'_>,
    ) -> Result<(), String> {
        let (connection, rank) = (speaker.id, speaker.rank.expect("only a rank can send init"));
        let field = |name| {
            request
                .get(name)
                .ok_or_else(|| format!("it has no {name} field"))
        };
        let question = Question {
            command: request.command().into(),
            thread: request.get("thrid").map(Into::into),
        };
        let done = |outcome: Outcome<'static>| Some(question.reply(outcome.map(|()| "")));
        let ask = |server: &mut Self, query| {
            server.ask(connection, query);
            None
        };
        // There is none if the answer comes through `Server::answer`.
        let reply = match request.command() {
            "kvs-get" => match request
                .get("jobid")
                .filter(|name| !name.is_empty())
                .map(|name| self.check_store(name))
            {
                Some(Err(reason)) => done(Err(reason)),
                _ => ask(
                    self,
                    Query::Value {
                        owner: None,
                        key: field("key")?,
                    },
                ),
            },
            "info-getjobattr" => match field("key")? {
                "universeSize" => {
                    let size = self.config.universe_size.map(|size| size.to_string());
                    Some(question.reply(size.as_deref().ok_or("not_found")))
                }
                key if key.starts_with(RESERVED_KEY_PREFIX) => {
                    ask(self, Query::Value { owner: None, key })
                }
                _ => done(Err("not_found")),
            },
            "name-publish" => ask(
                self,
                Query::Publish {
                    service: field("name")?,
                    port: field("port")?,
                },
            ),
            "name-lookup" => ask(
                self,
                Query::Lookup {
                    service: field("name")?,
                },
            ),
            "name-unpublish" => ask(
                self,
                Query::Unpublish {
                    service: field("name")?,
                },
            ),
            "fullinit" => Some(self.describe_job(question.draft(), rank)),
            "job-getid" => Some(question.reply(Ok(&self.config.kvs_name))),
            "kvs-put" => done(self.put(field("key")?, field("value")?, false)),
            "kvs-fence" => {
                let arrival = Arrival {
                    rank,
                    connection,
                    echo: None,
                    deadline: None,
                    fallible: false,
                    numbered: false,
                };
                self.enter_barrier(now, Scope::World, arrival)?;
                None
            }
            "info-putnodeattr" => done(self.put_node_attribute(field("key")?, field("value")?)),
            "info-getnodeattr" => {
                let (key, NodeAttributes { values, waiters }) =
                    (field("key")?, &mut self.node_attributes);
                match values.get(key) {
                    Err(_) if request.get("wait").is_some_and(is_true) => {
                        waiters.entry(key.into()).or_default().push(connection);
                        None
                    }
                    outcome => Some(question.reply(outcome)),
                }
            }
            "finalize" => {
                self.set_stage(rank, Stage::Finalized);
                done(Ok(()))
            }
            "abort" => {
                let code = request.get("exitcode").and_then(|code| code.parse().ok());
                self.abort(
                    rank,
                    code.unwrap_or(1),
                    request.get("msg").or(request.get("message")),
                );
                return Ok(());
            }
            "spawn" | "job-connect" | "job-disconnect" | "ring" => done(Err("not_supported")),
            _ => return Err("unknown command".into()),
        };
        match reply {
            Some(reply) => self.actions.write(connection, &reply),
            None => speaker.awaited = Some(Awaited::Pmi2(Box::new(question))),
        }
        Ok(())
    }

    fn describe_job(&self, draft: Draft, rank: u32) -> String {
        let draft = draft
            .with("rc", 0)
            .with("pmi-version", 2)
            .with("pmi-subversion", 0);
        let draft = draft.with("rank", rank).with("size", self.layout.size());
        let draft = draft.with("appnum", self.appnum(rank));
        draft
            .with("debugged", "FALSE")
            .with("pmiverbose", "FALSE")
            .finish()
    }

    fn put_node_attribute(&mut self, key: &str, value: &str) -> Outcome<'static> {
        self.node_attributes.values.put(key, value)?;
        for waiter in self.node_attributes.waiters.remove(key).unwrap_or_default() {
            self.answer(waiter, Ok(value));
        }
        Ok(())
    }
}

fn is_true(text: &str) -> bool {
    text.eq_ignore_ascii_case("TRUE")
}
