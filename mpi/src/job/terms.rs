//! What processes must have in common before one writes to another. It does no I/O.
//!
//! The terms stand before each address that a rank publishes, so nobody learns an address without
//! comparing them. Every protocol keeps the first two fields, to be able to name any other.
//!
//! ```text
//! protocol-3/0.1.0/off/tcp/ADDRESS        protocol, release, checking mode, transport
//! ```

use muster_settings::{CHECK, NETWORK};
use muster_shm::PROTOCOL;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms<'a> {
    pub is_checking: bool,
    /// Empty for the address of an inbox.
    pub transport: &'a str,
}

/// The protocol and the release, which are all that separate jobs compare.
pub(crate) fn build() -> String {
    [PROTOCOL, "/", RELEASE].concat()
}

/// If that text is of another protocol, what to say after its owner's name.
pub(crate) fn compare_builds(theirs: &str) -> Result<(), String> {
    let (protocol, rest) = theirs.split_once('/').unwrap_or(("no protocol", "unknown"));
    if protocol == PROTOCOL {
        return Ok(());
    }
    let release = rest.split('/').next().unwrap_or_default();
    let [release, protocol] = [release, protocol].map(|it| it.escape_debug().to_string());
    Err(format!(
        "runs Muster {release:.32} ({protocol:.32}), and this process {RELEASE} ({PROTOCOL}); \
         give all the same library, and link programs again that kept an old one"
    ))
}

impl Terms<'_> {
    fn mode(self) -> &'static str {
        if self.is_checking { "on" } else { "off" }
    }

    pub fn before(self, address: &str) -> String {
        [PROTOCOL, RELEASE, self.mode(), self.transport, address].join("/")
    }

    /// The address in what a rank has published, or else what to say after that rank's name.
    pub fn address_in(self, published: &str) -> Result<&str, String> {
        compare_builds(published)?;
        let mut fields = published.splitn(5, '/').skip(2);
        for (setting, ours) in [(&CHECK, self.mode()), (&NETWORK, self.transport)] {
            let theirs = fields.next().unwrap_or_default();
            if theirs != ours {
                let (name, theirs) = (setting.variable, theirs.escape_debug());
                return Err(format!(
                    "has {name}={theirs}, and this one {name}={ours}; give all ranks the same"
                ));
            }
        }
        Ok(fields.next().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMS: Terms<'_> = Terms {
        is_checking: false,
        transport: "tcp",
    };

    #[test]
    fn another_release_is_accepted_and_any_other_difference_is_named() {
        assert_eq!(TERMS.address_in(&TERMS.before("a/b")), Ok("a/b"));
        let later = format!("{PROTOCOL}/9.0.0/off/tcp/1f");
        assert_eq!(TERMS.address_in(&later), Ok("1f"));
        for (published, complaint) in [
            ("protocol-0/9.0.0/new".into(), "Muster 9.0.0 (protocol-0)"),
            ("1f40.5".into(), "Muster unknown (no protocol)"),
            (later.replace("off", "on"), "has MUSTER_CHECK=on, and"),
            (later.replace("tcp", "ofi"), "has MUSTER_NETWORK=ofi, and"),
        ] {
            let text = TERMS.address_in(&published).unwrap_err();
            assert!(text.contains(complaint), "{text}");
        }
    }

    #[test]
    fn fuzz_terms() {
        fuzz::Fuzzer::new([TERMS.before("1f")]).text(|text| TERMS.address_in(text).ok().map(drop));
    }
}
