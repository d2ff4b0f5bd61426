//! The cluster's one user, its keys, and an `sshd` on each node.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::{Cluster, Machine};
use crate::{Scratch, process};

/// `ssh` finds its files through `/etc/passwd`, whatever `HOME` says.
pub(super) fn write_accounts(files: &Scratch) {
    let home = files.join("home");
    let users = format!(
        "root:*:0:0::{}:/bin/sh\nsshd:*:101:65534::/run/sshd:/bin/false\n\
         nobody:*:65534:65534::/nonexistent:/bin/false\n",
        home.display()
    );
    files.write("etc/passwd", users);
    files.write("etc/shadow", "");
    files.write("etc/ssh/ssh_config", "");
    files.write("etc/ssh/ssh_known_hosts", "");
    fs::create_dir_all(home.join(".ssh")).unwrap();
}

impl Cluster {
    /// From now on the node rejects the user's key.
    pub fn refuse_logins(&self, node: &Machine) {
        self.files.write(format!("{}/authorized", node.name()), "");
    }

    pub(super) fn start_ssh(&self) {
        let user_key = self.new_key(&self.home().join(".ssh/id_ed25519"));
        let mut known_hosts = String::new();
        for node in self.nodes() {
            let name = node.name();
            self.files.write(format!("{name}/authorized"), &user_key);
            known_hosts += &format!("{name},{name}-eth*");
            for network in 0..self.options.networks {
                known_hosts += &format!(",{}", self.address(node, network));
            }
            let host_key = self.new_key(&self.files.join(name).join("key"));
            known_hosts += &format!(" {host_key}");
            self.start_sshd(node);
        }
        self.files.write("home/.ssh/known_hosts", known_hosts);
    }

    /// Returns the public half.
    fn new_key(&self, path: &Path) -> String {
        let keygen = self.head().job("ssh-keygen");
        let keygen = keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
        keygen.arg(path).run().assert_success();
        fs::read_to_string(path.with_extension("pub")).unwrap()
    }

    fn start_sshd(&self, node: &Machine) {
        let name = node.name();
        let own = self.files.join(name);
        let own = own.display();
        // The default key exchange would take most of a test's time.
        let configuration = format!(
            "HostKey {own}/key\nAuthorizedKeysFile {own}/authorized\nPidFile {own}/sshd.pid\n\
             StrictModes no\nAuthenticationMethods publickey\nKexAlgorithms curve25519-sha256\n\
             MaxStartups 1000\n"
        );
        self.files.write(format!("{name}/sshd.conf"), configuration);
        node.administer(&format!(
            "mkdir -m 755 /run/sshd; /usr/sbin/sshd -f {own}/sshd.conf -E {own}/sshd.log"
        ));
        let is_listening = || self.files.join(name).join("sshd.pid").exists();
        let log = || self.files.read(format!("{name}/sshd.log"));
        let started = process::eventually(Duration::from_secs(30), is_listening);
        assert!(started, "sshd did not start on {name}:\n{}", log());
    }
}
