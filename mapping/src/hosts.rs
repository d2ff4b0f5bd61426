//! Hosts with their slots, and the list syntax `a,b:4,n[01-16]:8`.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;
use std::sync::Arc;

use crate::ranges::{self, MAX_NAME_BYTES};
use crate::{MAX_RANKS, parse_count};

/// One entry of a host list or hostfile.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Host {
    pub name: String,
    /// How many ranks it takes in each round. A bare name is one slot.
    pub slots: u32,
    /// Whether the slots were given.
    pub(crate) is_counted: bool,
    /// How many ranks it takes at the very most.
    pub max_slots: Option<u32>,
    /// The login name and port of its remote shell.
    pub user: Option<String>,
    pub port: Option<u16>,
}

impl Host {
    pub fn new(name: impl Into<String>, slots: u32) -> Self {
        Self {
            name: name.into(),
            slots,
            is_counted: true,
            max_slots: None,
            user: None,
            port: None,
        }
    }

    /// Reads `[user@]name[:slots]`, where the name may hold ranges. An IPv6 address takes slots
    /// only in brackets.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (user, rest) = match text.rsplit_once('@') {
            Some((user, rest)) => (Some(login_name(user)?), rest),
            None => (None, text),
        };
        let bracketed = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (name, slots) = match bracketed.filter(|(name, _)| is_ipv6(name)) {
            Some((name, "")) => (name, None),
            Some((name, after)) => (name, Some(after.strip_prefix(':').unwrap_or(after))),
            None if is_ipv6(rest) => (rest, None),
            None => rest
                .split_once(':')
                .map_or((rest, None), |(name, slots)| (name, Some(slots))),
        };
        let count = slots.map_or(Ok(1), parse_count);
        let count = count.map_err(|problem| format!("slots of {name}: {problem}"))?;
        Ok(Self {
            user,
            is_counted: slots.is_some(),
            ..Self::new(name, count)
        })
    }

    /// Whether this is the machine called `own_name`, judged with no look-up.
    pub fn is_local(&self, own_name: &str) -> bool {
        if let Ok(address) = self.name.parse::<IpAddr>() {
            return address.to_canonical().is_loopback();
        }
        let names = ["localhost.localdomain", "ip6-localhost", own_name];
        names.iter().any(|name| self.is_called(name))
    }

    /// Whether the names are the same but for case, or one is the other without its domain.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let [own, other] = [&self.name, name].map(|name| name.trim_end_matches('.'));
        let is_short_for = |short: &str, full: &str| {
            let head = full.split_once('.').map(|(head, _)| head);
            head.is_some_and(|head| head.eq_ignore_ascii_case(short))
        };
        own.eq_ignore_ascii_case(other) || is_short_for(own, other) || is_short_for(other, own)
    }
}

pub(crate) fn login_name(text: &str) -> Result<String, String> {
    if text.len() > MAX_NAME_BYTES {
        return Err(format!(
            "a login name is longer than the limit of {MAX_NAME_BYTES} bytes"
        ));
    }
    // `ssh` may paste it into a shell command of its configuration.
    let is_plain = |c: char| c.is_alphanumeric() || "-._@\\".contains(c);
    match !text.is_empty() && !text.starts_with('-') && text.chars().all(is_plain) {
        true => Ok(text.into()),
        false => Err(format!("{text:?} is not a login name")),
    }
}

fn is_name(text: &str) -> bool {
    // A leading dash would be an option to a remote shell.
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && !text.starts_with(['-', '.'])
        && text
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
}

fn is_ipv6(text: &str) -> bool {
    match text.split_once('%') {
        Some((address, zone)) => address.parse::<Ipv6Addr>().is_ok() && is_name(zone),
        None => text.parse::<Ipv6Addr>().is_ok(),
    }
}

/// Hosts in the order given, which is the order of ranks. A name may repeat; its slots add up.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hosts {
    /// Shared, since each program of a config file starts with a copy.
    entries: Arc<Vec<Host>>,
    slots: u32,
}

impl Hosts {
    pub fn push(&mut self, host: Host) -> Result<(), String> {
        let slots = self.slots.checked_add(host.slots);
        self.slots = slots
            .filter(|&slots| slots <= MAX_RANKS)
            .ok_or_else(|| format!("the hosts have more than the limit of {MAX_RANKS} slots"))?;
        Arc::make_mut(&mut self.entries).push(host);
        Ok(())
    }

    /// Adds a host like `pattern` for each name that the ranges in its name stand for.
    pub(crate) fn push_each(&mut self, pattern: &Host) -> Result<(), String> {
        for name in ranges::expand(&pattern.name, self.entries.len())? {
            if !(is_name(&name) || is_ipv6(&name)) {
                return Err(format!(
                    "{name:?} is not a host; write NAME, NAME[1-4], NAME:SLOTS or [IPV6]:SLOTS"
                ));
            }
            let mut host = pattern.clone();
            host.name = name;
            self.push(host)?;
        }
        Ok(())
    }

    /// Adds the hosts of a list such as `a,b:4,n[1-3]`.
    pub fn push_list(&mut self, list: &str) -> Result<(), String> {
        let mut items = ranges::items(list).peekable();
        if items.peek().is_none() {
            return Err("the list of hosts is empty".into());
        }
        items.try_for_each(|item| self.push_each(&Host::parse(item)?))
    }

    /// Gives some hosts another name, so that the names of one machine become one node.
    pub fn rename(&mut self, new_name: impl Fn(&Host) -> Option<String>) {
        for host in Arc::make_mut(&mut self.entries) {
            if let Some(name) = new_name(host) {
                host.name = name;
            }
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.retain(|host| host.name != name);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Host) -> bool) {
        Arc::make_mut(&mut self.entries).retain(is_kept);
        self.slots = self.iter().map(|host| host.slots).sum();
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Host> {
        self.entries.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Replaces each list by the entries here that it names, in its own order. A host for which it
    /// gives slots gets that many; a bare name gets the slots that it has here.
    pub fn narrow<'a>(&self, lists: impl IntoIterator<Item = &'a mut Hosts>) -> Result<(), String> {
        let merged = self.merged();
        let known: HashMap<_, _> = merged.iter().map(|host| (&host.name, host)).collect();
        for list in lists {
            for wanted in std::mem::take(list).merged() {
                let absent = || format!("host {} is not in the hostfile", wanted.name);
                let mut host = Host::clone(known.get(&wanted.name).ok_or_else(absent)?);
                if wanted.is_counted {
                    host.slots = wanted.slots;
                }
                host.user = wanted.user.or(host.user);
                list.push(host)?;
            }
        }
        Ok(())
    }

    /// One entry for each name, in order of first mention.
    pub fn merged(&self) -> Vec<Host> {
        let mut index_of = HashMap::new();
        let mut merged: Vec<Host> = Vec::new();
        for host in self.iter() {
            let index = *index_of.entry(&host.name).or_insert(merged.len());
            match merged.get_mut(index) {
                Some(earlier) => {
                    earlier.slots += host.slots;
                    earlier.is_counted = true;
                    earlier.max_slots = match (earlier.max_slots, host.max_slots) {
                        (Some(a), Some(b)) => Some(a.saturating_add(b)),
                        (a, b) => a.or(b),
                    };
                }
                None => merged.push(host.clone()),
            }
        }
        merged
    }
}

impl FromStr for Hosts {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut hosts = Self::default();
        hosts.push_list(list)?;
        Ok(hosts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(hosts: &Hosts) -> Vec<(&str, u32)> {
        hosts.iter().map(|h| (&*h.name, h.slots)).collect()
    }

    #[test]
    fn a_list_takes_names_addresses_and_slots() {
        let hosts = "a, bob@b:4,::1,[fe80::1%eth0]:2,".parse().unwrap();
        let expected = [("a", 1), ("b", 4), ("::1", 1), ("fe80::1%eth0", 2)];
        assert_eq!(slots(&hosts), expected);
    }

    #[test]
    fn each_host_of_a_range_gets_its_slots_and_user() {
        let hosts: Hosts = "bob@n[1,3]:4,[7-8]a".parse().unwrap();
        assert_eq!(slots(&hosts), [("n1", 4), ("n3", 4), ("7a", 1), ("8a", 1)]);
        let users: Vec<_> = hosts.iter().map(|host| host.user.as_deref()).collect();
        assert_eq!(users, [Some("bob"), Some("bob"), None, None]);
    }

    #[test]
    fn bad_lists_are_refused() {
        for bad in [
            "",
            ",",
            "a:x",
            "a:0",
            "a:",
            ":4",
            "-o",
            "a b",
            "@a",
            "-oProxyCommand=x@a",
            "$(x)@a",
            "fe80::1%$(x)",
            "n[1-2]]",
            "n[1-9]:16777216",
            "a:16777216,b",
        ] {
            assert!(bad.parse::<Hosts>().is_err(), "{bad}");
        }
    }

    #[test]
    fn this_machine_is_known_by_its_names_and_loopback() {
        let is_local = |name, own| Host::new(name, 1).is_local(own);
        for name in [
            "localhost",
            "LocalHost",
            "127.0.0.2",
            "::1",
            "n1",
            "N1.lab.",
        ] {
            assert!(is_local(name, "n1.lab") && is_local(name, "n1"), "{name}");
        }
        for name in ["n10", "n1.elsewhere", "192.0.2.1", "localhost2"] {
            assert!(!is_local(name, "n1.lab"), "{name}");
        }
    }

    #[test]
    fn a_list_narrows_a_hostfile() {
        let all: Hosts = "a:4,b:4,c:4".parse().unwrap();
        let mut narrowed = "c,a:2,b:1".parse().unwrap();
        all.narrow([&mut narrowed]).unwrap();
        assert_eq!(slots(&narrowed), [("c", 4), ("a", 2), ("b", 1)]);
        assert!(all.narrow([&mut "d".parse().unwrap()]).is_err());
    }
}
