//! Finds a host among many by any of its names.

use std::collections::HashMap;

use crate::Host;

/// Names are alike if they are the same but for case, or one is the other without its domain.
pub struct Namesakes<'a> {
    hosts: Vec<&'a Host>,
    /// The first host of each name, and the first whose name is that and a domain.
    by_name: HashMap<String, usize>,
    by_head: HashMap<String, usize>,
}

impl<'a> Namesakes<'a> {
    pub fn among(hosts: impl IntoIterator<Item = &'a Host>) -> Self {
        let hosts = Vec::from_iter(hosts);
        let (mut by_name, mut by_head) = (HashMap::new(), HashMap::new());
        for (index, host) in hosts.iter().enumerate() {
            let name = plain(&host.name);
            if let Some((head, _)) = name.split_once('.') {
                by_head.entry(head.into()).or_insert(index);
            }
            by_name.entry(name).or_insert(index);
        }
        Self {
            hosts,
            by_name,
            by_head,
        }
    }

    /// The first host whose name is like this one.
    pub fn find(&self, name: &str) -> Option<&'a Host> {
        let name = plain(name);
        let head = name.split_once('.').map(|(head, _)| head);
        let shorter = head.and_then(|head| self.by_name.get(head));
        let found = [self.by_name.get(&name), self.by_head.get(&name), shorter];
        Some(self.hosts[*found.into_iter().flatten().min()?])
    }
}

fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_asking_each_host_in_turn_would() {
        let names = [
            "a", "A.", "a.x", "a.y", "a.x.z", "b.x", "10.0.0.1", "10.0.0.2",
        ];
        let hosts = names.map(|name| Host::new(name, 1));
        for first in 0..hosts.len() {
            let hosts = || hosts.iter().cycle().skip(first).take(4);
            for name in names.into_iter().chain(["b", "c", "x"]) {
                let expected = hosts().find(|host| host.is_called(name));
                assert_eq!(Namesakes::among(hosts()).find(name), expected, "{name}");
            }
        }
    }
}
