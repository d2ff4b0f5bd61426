//! Names, addresses and cables.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::machine::SYSTEM_PATH;
use super::{Cluster, MAX_NODES, Machine, Options};
use crate::{Job, Scratch};

/// The last part of the switch's own address.
pub(super) const SWITCH: usize = MAX_NODES + 2;

const CONTAINER_BRIDGE: &str = "\
    link add docker0 type veth peer container0
    address add 172.17.0.1/16 dev docker0
    link set container0 up
    link set docker0 up
";

impl Options {
    fn address(&self, number: usize, network: usize) -> IpAddr {
        match self.ipv6_only {
            true => Ipv6Addr::new(0xfd77, network as u16, 0, 0, 0, 0, 0, number as u16).into(),
            false => Ipv4Addr::new(10, 77, network as u8, number as u8).into(),
        }
    }

    /// The same, as `ip address add` takes it.
    fn subnet(&self, number: usize, network: usize) -> String {
        let rest = if self.ipv6_only { "64 nodad" } else { "24" };
        format!("{}/{rest}", self.address(number, network))
    }
}

fn hardware_address(number: usize, network: usize) -> String {
    format!("02:77:00:00:{network:02x}:{number:02x}")
}

fn port(machine: &Machine, network: usize) -> String {
    format!("{}-{network}", machine.name())
}

pub(super) fn write_names(files: &Scratch, options: &Options) {
    let switch = options.address(SWITCH, 0);
    let mut hosts = format!("127.0.0.1 localhost\n::1 localhost\n{switch} switch\n");
    for (name, number) in options.members() {
        writeln!(hosts, "{} {name}", options.address(number, 0)).unwrap();
        for network in 1..options.networks {
            let address = options.address(number, network);
            writeln!(hosts, "{address} {name}-eth{network}").unwrap();
        }
    }
    files.write("etc/hosts", hosts);
    files.write("etc/resolv.conf", "");
    let sources = "passwd: files\ngroup: files\nshadow: files\nhosts: files\n";
    files.write("etc/nsswitch.conf", sources);
}

/// Runs `ip` with the real machine's process ids, by which its commands name namespaces.
fn configure(machine: &Machine, commands: String) {
    let ip = machine.host(Job::new("ip")).env("PATH", SYSTEM_PATH);
    let ip = ip.args(["-batch", "-"]).input(commands);
    ip.run().assert_success();
}

impl Cluster {
    pub fn address(&self, machine: &Machine, network: usize) -> IpAddr {
        self.options.address(machine.number, network)
    }

    /// Makes a machine's packets on one network vanish, both ways. Nobody is told.
    pub fn cut(&self, machine: &Machine, network: usize) {
        let port = port(machine, network);
        configure(&self.switch, format!("link set {port} nomaster\n"));
    }

    pub fn mend(&self, machine: &Machine, network: usize) {
        let port = port(machine, network);
        let command = format!("link set {port} master bridge{network}\n");
        configure(&self.switch, command);
    }

    pub(super) fn lay_cables(&self) {
        let options = &self.options;
        let mut on_switch = String::from("link set lo up\n");
        for network in 0..options.networks {
            let (bridge, own) = (format!("bridge{network}"), options.subnet(SWITCH, network));
            on_switch += &format!("link add {bridge} up type bridge mcast_snooping 0\n");
            on_switch += &format!("address add {own} dev {bridge}\n");
            for machine in &self.machines {
                let (port, pid) = (port(machine, network), machine.holder.id());
                let hardware = hardware_address(machine.number, network);
                on_switch += &format!(
                    "link add {port} up master {bridge} type veth \
                     peer eth{network} address {hardware} netns {pid}\n"
                );
            }
        }
        if options.container_bridge {
            for machine in &self.machines {
                configure(machine, CONTAINER_BRIDGE.into());
            }
        }
        configure(&self.switch, on_switch);
        for machine in &self.machines {
            configure(machine, self.interfaces_of(machine));
        }
    }

    fn interfaces_of(&self, machine: &Machine) -> String {
        let mut commands = String::from("link set lo up\n");
        for network in 0..self.options.networks {
            let own = self.options.subnet(machine.number, network);
            commands += &format!("address add {own} dev eth{network}\nlink set eth{network} up\n");
            // With fixed neighbours, a cut does not show as "no route to host".
            for other in self.machines.iter().filter(|m| m.number != machine.number) {
                let address = self.address(other, network);
                let hardware = hardware_address(other.number, network);
                commands +=
                    &format!("neighbour add {address} lladdr {hardware} dev eth{network}\n");
            }
        }
        commands
    }
}
