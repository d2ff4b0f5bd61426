//! This machine's network addresses, and the order in which to try another's.

use std::ffi::CStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Which interfaces may be used: all, those of a list, or with a leading `^` those not in it. An
/// entry is a name such as `eth0`, or a subnet such as `10.1.0.0/16`.
#[derive(Clone, Debug, Default)]
pub struct InterfaceFilter {
    text: String,
}

impl InterfaceFilter {
    /// Reads a list separated by commas. The empty list allows every interface.
    pub fn new(text: &str) -> Self {
        Self { text: text.into() }
    }

    fn allows(&self, interface: &Interface) -> bool {
        let (excludes, list) = match self.text.strip_prefix('^') {
            Some(list) => (true, list),
            None => (self.text.is_empty(), self.text.as_str()),
        };
        let names = |entry: &str| {
            let subnet = entry.split_once('/');
            match subnet.and_then(|(base, bits)| base.parse().ok().zip(bits.parse().ok())) {
                Some((base, bits)) => shares_prefix(base, interface.address, bits),
                None => entry == interface.name,
            }
        };
        list.split(',').map(str::trim).any(names) != excludes
    }

    /// The allowed ones among `all`, or an error that lists what there is.
    pub(crate) fn select(&self, all: &[Interface]) -> io::Result<Vec<Interface>> {
        let allowed = all.iter().filter(|interface| self.allows(interface));
        let allowed: Vec<_> = allowed.cloned().collect();
        if allowed.is_empty() {
            let describe = |found: &Interface| format!("{} ({})", found.name, found.address);
            let known: Vec<_> = all.iter().map(describe).collect();
            return Err(io::Error::other(format!(
                "no network interface matches {:?}; those that are up are: {}",
                self.text,
                known.join(", ")
            )));
        }
        Ok(allowed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Interface {
    pub name: String,
    pub address: IpAddr,
    pub prefix: u32,
}

fn shares_prefix(one: IpAddr, other: IpAddr, bits: u32) -> bool {
    match (one, other) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
        _ => false,
    }
}

/// The addresses of the interfaces that are up. Link-local IPv6 ones mean nothing to a peer.
pub(crate) fn list() -> io::Result<Vec<Interface>> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the call stores the head of a list, which is freed below.
    if unsafe { libc::getifaddrs(&mut first) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let mut interfaces = Vec::new();
    let mut next = first;
    // SAFETY: each entry, its name and its addresses are valid until the list is freed.
    unsafe {
        while let Some(entry) = next.as_ref() {
            next = entry.ifa_next;
            if entry.ifa_flags & libc::IFF_UP as u32 != 0
                && let Some((address, mask)) = ip_of(entry.ifa_addr).zip(ip_of(entry.ifa_netmask))
                && !matches!(address, IpAddr::V6(v6) if v6.is_unicast_link_local())
            {
                interfaces.push(Interface {
                    name: CStr::from_ptr(entry.ifa_name).to_string_lossy().into(),
                    address,
                    prefix: match mask {
                        IpAddr::V4(mask) => mask.to_bits().count_ones(),
                        IpAddr::V6(mask) => mask.to_bits().count_ones(),
                    },
                });
            }
        }
        libc::freeifaddrs(first);
    }
    Ok(interfaces)
}

/// # Safety
/// `address` is null, or points to a socket address as long as its family requires.
pub(crate) unsafe fn ip_of(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: the family says which structure this is.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let v4 = address.cast::<libc::sockaddr_in>().read_unaligned();
                Some(Ipv4Addr::from(v4.sin_addr.s_addr.to_ne_bytes()).into())
            }
            libc::AF_INET6 => {
                let v6 = address.cast::<libc::sockaddr_in6>().read_unaligned();
                Some(Ipv6Addr::from(v6.sin6_addr.s6_addr).into())
            }
            _ => None,
        }
    }
}

/// Those of a peer's addresses that are worth a try, best first.
///
/// An address that this machine has too, such as loopback or a container bridge's, leads here. So
/// it is right exactly when the peer is here as well. Of the others, one on an own subnet needs no
/// router.
pub(crate) fn candidates(own: &[Interface], theirs: &[IpAddr], is_here: bool) -> Vec<IpAddr> {
    let is_own = |address: &IpAddr| own.iter().any(|mine| mine.address == *address);
    let is_near = |address| {
        own.iter()
            .any(|mine| shares_prefix(mine.address, address, mine.prefix))
    };
    let leads_there = |address: &IpAddr| is_here || !is_own(address) && !address.is_loopback();
    let mut usable: Vec<_> = theirs.iter().copied().filter(leads_there).collect();
    usable.sort_by_key(|address| {
        (
            !address.is_loopback(),
            !is_near(*address),
            address.is_ipv6(),
        )
    });
    usable
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Interface> {
        let entries = [
            ("lo", "127.0.0.1", 8),
            ("docker0", "172.17.0.1", 16),
            ("eth0", "10.1.0.5", 24),
            ("eth0", "fd00::5", 64),
        ];
        let interface = |(name, address, prefix): (&str, &str, u32)| Interface {
            name: name.into(),
            address: address.parse().unwrap(),
            prefix,
        };
        entries.map(interface).into()
    }

    fn addresses(text: &str) -> Vec<IpAddr> {
        text.split(' ').map(|word| word.parse().unwrap()).collect()
    }

    #[test]
    fn near_addresses_come_first_and_own_ones_never() {
        let theirs = addresses("127.0.0.1 172.17.0.1 192.0.2.9 fd00::6 10.1.0.6");
        let expected = addresses("10.1.0.6 fd00::6 192.0.2.9");
        assert_eq!(candidates(&machine(), &theirs, false), expected);
    }

    #[test]
    fn a_peer_on_this_machine_is_tried_on_loopback_first() {
        let theirs = addresses("10.1.0.5 127.0.0.1");
        let expected = addresses("127.0.0.1 10.1.0.5");
        assert_eq!(candidates(&machine(), &theirs, true), expected);
    }

    #[test]
    fn a_filter_takes_names_subnets_and_exclusions() {
        let selected = |text| -> Vec<_> {
            let interfaces = InterfaceFilter::new(text).select(&machine()).unwrap();
            interfaces.iter().map(|found| found.address).collect()
        };
        assert_eq!(selected("").len(), 4);
        assert_eq!(selected("eth0"), addresses("10.1.0.5 fd00::5"));
        assert_eq!(selected("10.0.0.0/8, lo"), addresses("127.0.0.1 10.1.0.5"));
        assert_eq!(selected("^lo,docker0,fd00::/8"), addresses("10.1.0.5"));
    }

    #[test]
    fn a_filter_that_leaves_nothing_names_the_choices() {
        let error = InterfaceFilter::new("ib0").select(&machine()).unwrap_err();
        assert!(error.to_string().contains("\"ib0\""));
        assert!(error.to_string().contains("eth0 (10.1.0.5)"));
    }

    #[test]
    fn fuzz_filters() {
        fuzz::Fuzzer::new(["eth0, 172.16.0.0/12,fd00::/8"]).text(|text| {
            let list = Some(text.trim_start_matches('^')).filter(|list| !list.is_empty())?;
            let [only, others] = [list, &format!("^{list}")].map(InterfaceFilter::new);
            assert!(
                machine()
                    .iter()
                    .all(|it| only.allows(it) != others.allows(it))
            );
            only.select(&machine()).ok().map(drop)
        });
    }
}
