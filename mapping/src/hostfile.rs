//! Reads the union of Hydra's and Open MPI's hostfile dialects.

use muster_settings::text::not_one_of;

use crate::hosts::login_name;
use crate::{Host, Hosts, parse_count};

const KEYS: &[&str] = &[
    "slots",
    "cpu",
    "count",
    "max_slots",
    "max-slots",
    "user",
    "username",
    "port",
    "ifhn",
];

#[derive(Debug, PartialEq, Eq)]
pub struct HostfileError {
    pub line: usize,
    pub problem: String,
}

impl Hosts {
    /// Reads the text of a hostfile, which must list a host.
    pub fn from_hostfile(text: &str) -> Result<Self, HostfileError> {
        let mut hosts = Self::default();
        let mut open_comment = None;
        for (line, text) in (1..).zip(text.lines()) {
            let text = without_comments(text, line, &mut open_comment);
            add_line(&mut hosts, &text).map_err(|problem| HostfileError { line, problem })?;
        }
        let (line, problem) = match open_comment {
            Some(line) => (line, "this /* comment has no */"),
            None if hosts.is_empty() => (1, "the file lists no host"),
            None => return Ok(hosts),
        };
        let problem = problem.into();
        Err(HostfileError { line, problem })
    }
}

/// `open_comment` is the line on which a `/*` comment that is still open began.
fn without_comments(text: &str, line: usize, open_comment: &mut Option<usize>) -> String {
    let mut kept = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (open_comment.is_some(), c, chars.peek()) {
            (true, '*', Some('/')) | (false, '/', Some('*')) => {
                *open_comment = open_comment.xor(Some(line));
                chars.next();
                kept.push(' ');
            }
            (true, ..) => {}
            (false, '#', _) | (false, '/', Some('/')) => break,
            (false, ..) => kept.push(c),
        }
    }
    kept
}

fn add_line(hosts: &mut Hosts, line: &str) -> Result<(), String> {
    // Open MPI allows spaces around `=`.
    let line = line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
    let mut words = line.split_whitespace();
    let Some(first) = words.next() else {
        return Ok(());
    };
    let mut host = Host::parse(first)?;
    for word in words {
        let (key, value) = word.split_once('=').ok_or_else(|| {
            format!("{word:?} follows the host; write one host a line, with :N or slots=N")
        })?;
        let count = || parse_count(value).map_err(|problem| format!("{key}: {problem}"));
        match &*key.to_ascii_lowercase() {
            "slots" | "cpu" | "count" if host.is_counted => {
                return Err(format!("the slots of {} are given twice", host.name));
            }
            "slots" | "cpu" | "count" => (host.slots, host.is_counted) = (count()?, true),
            "max_slots" | "max-slots" => host.max_slots = Some(count()?),
            "user" | "username" => host.user = Some(login_name(value)?),
            "port" => {
                let port = value.parse();
                host.port = Some(port.map_err(|_| format!("{value:?} is not a port number"))?);
            }
            // Hydra's name for the interface that other nodes should use.
            "ifhn" => {}
            "binding" => return Err("binding= is not read from a hostfile; use --bind-to".into()),
            _ => return Err(not_one_of(key, KEYS)),
        }
    }
    match host.max_slots {
        Some(most) if !host.is_counted => host.slots = most,
        Some(most) if most < host.slots => {
            return Err(format!(
                "max_slots={most} is below the {} slots",
                host.slots
            ));
        }
        _ => {}
    }
    hosts.push_each(&host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_dialects_are_read_in_one_file() {
        let hosts = Hosts::from_hostfile(
            "# lab\na\n\tb:4 user=bob # Hydra\n\nann@c slots = 2 max_slots=8 port=22 // Open MPI\n\
             /* off\nd\n*/ ::1 cpu=3\n[::2]:5\ne[1,2] max-slots=6\n",
        )
        .unwrap();
        let hosts: Vec<_> = hosts.iter().collect();
        let slots: Vec<_> = hosts.iter().map(|h| (&*h.name, h.slots)).collect();
        let expected = [
            ("a", 1),
            ("b", 4),
            ("c", 2),
            ("::1", 3),
            ("::2", 5),
            ("e1", 6),
            ("e2", 6),
        ];
        assert_eq!(slots, expected);
        assert_eq!(hosts[1].user.as_deref(), Some("bob"));
        assert_eq!(hosts[2].user.as_deref(), Some("ann"));
        assert_eq!((hosts[2].max_slots, hosts[2].port), (Some(8), Some(22)));
    }

    #[test]
    fn a_bad_line_is_named() {
        for (text, line, expected) in [
            ("a\nb:x", 2, "slots of b: \"x\" is not a whole number"),
            ("a:2 binding=user:0,1", 1, "use --bind-to"),
            ("a slot=4", 1, "did you mean slots?"),
            ("\n\na 4", 3, "\"4\" follows the host"),
            ("a:2 slots=3", 1, "given twice"),
            ("a slots=4 max_slots=2", 1, "below the 4 slots"),
            ("a\n/* b\nc", 2, "has no */"),
            ("a\nn[2-1]:4", 2, "counts down"),
            ("a user=-l", 1, "not a login name"),
            ("# nothing\n", 1, "lists no host"),
        ] {
            let error = Hosts::from_hostfile(text).unwrap_err();
            assert_eq!(error.line, line, "{text}");
            assert!(error.problem.contains(expected), "{}", error.problem);
        }
    }
}
