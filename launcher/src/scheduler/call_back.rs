//! A remote shell made of a starter that carries neither input nor output, as PBS's does not.
//!
//! [`relay`] listens on a port, and has the starter run the agent with that port and this
//! machine's addresses added to its command.
//! The agent calls back in [`serve`], at whichever address leads here, and makes the socket its
//! standard streams, to which the relay then joins its own.
//!
//! Each side first proves that it knows the job's cookie, which PBS gives to the job's processes
//! alone. The cookie is in no command line, and the proofs do not reveal it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, thread};

use hmac_sha256::HMAC;
use muster_settings::text::reason;
use nix::ifaddrs::getifaddrs;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::socket::SockaddrStorage;
use nix::unistd::{dup2_stdin, dup2_stdout};

use crate::refusal::status;

/// The first argument of the relay. The starter's command follows.
pub(crate) const FLAG: &str = "--muster-relay";
const COOKIE: &str = "PBS_JOBCOOKIE";
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Side {
    Relay,
    Agent,
}

/// What a side needs to know its peer.
struct Password {
    cookie: String,
    /// Keeps a proof that was given to one relay from serving at another.
    port: u16,
}

impl Password {
    fn new(port: u16) -> io::Result<Self> {
        let cookie = env::var(COOKIE).ok().filter(|cookie| !cookie.is_empty());
        let missing = || format!("{COOKIE} is not set, so this is no PBS job; use --launcher ssh");
        let cookie = cookie.ok_or_else(|| io::Error::other(missing()))?;
        Ok(Self { cookie, port })
    }

    fn exchange(&self, mut stream: &TcpStream, side: Side) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let [mut own, mut other, mut proof] = [[0; 32]; 3];
        File::open("/dev/urandom")?.read_exact(&mut own)?;
        stream.write_all(&own)?;
        stream.read_exact(&mut other)?;
        let (side, port) = (side as u8, self.port.to_be_bytes());
        let claim = |side, nonces: [[u8; 32]; 2]| [&[side], &port[..], &nonces.concat()].concat();
        stream.write_all(&HMAC::mac(claim(side, [own, other]), &self.cookie))?;
        stream.read_exact(&mut proof)?;
        if !HMAC::verify(claim(1 - side, [other, own]), &self.cookie, &proof) {
            return Err(io::Error::other(format!("it has another {COOKIE}")));
        }
        stream.set_read_timeout(None)
    }
}

/// Runs `command`, and returns its status once the agent's last bytes have been passed on.
pub(crate) fn relay(command: &[OsString]) -> io::Result<u8> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let listener = TcpListener::bind((Ipv6Addr::UNSPECIFIED, 0));
    let listener = listener.or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0)))?;
    let password = Password::new(listener.local_addr()?.port())?;
    let address = own_address(password.port)?;

    let mut starter = Command::new(program);
    starter.args(arguments).arg(address).stdin(Stdio::null());
    let mut starter = starter.stdout(io::stderr()).spawn().map_err(|error| {
        io::Error::other(format!(
            "cannot run {}: {}",
            program.display(),
            reason(&error)
        ))
    })?;
    let (has_called, call) = mpsc::channel();
    let output = thread::spawn(move || -> io::Result<()> {
        let agent = await_agent(listener, password)?;
        let _ = has_called.send(());
        let to_agent = agent.try_clone()?;
        thread::spawn(move || {
            let _ = pass_on(io::stdin(), &to_agent);
            to_agent.shutdown(Shutdown::Write)
        });
        pass_on(
            &agent,
            File::from(io::stdout().as_fd().try_clone_to_owned()?),
        )?;
        agent.shutdown(Shutdown::Both)
    });
    let ending = starter.wait()?;
    if call.try_recv().is_err() {
        return Err(io::Error::other(format!(
            "{} ended with {ending} before the agent called back; the job's error file may say why",
            program.display()
        )));
    }
    // The launcher sees for itself if something is missing.
    let _ = output.join();
    let code = ending.code().map(|code| code as u8);
    Ok(code.unwrap_or_else(|| status::of_signal(ending.signal().unwrap_or(0))))
}

/// `PORT,IP,IP...`. Numbers spare the agent a look-up, which may fail or mislead.
fn own_address(port: u16) -> io::Result<String> {
    let ip = |address: SockaddrStorage| match address.as_sockaddr_in6().map(|v6| v6.ip()) {
        Some(v6) => (!v6.is_unicast_link_local()).then_some(IpAddr::V6(v6)),
        None => address.as_sockaddr_in().map(|v4| IpAddr::V4(v4.ip())),
    };
    let ips = getifaddrs()?.filter_map(|interface| ip(interface.address?));
    let ips = ips.filter(|ip| !ip.is_loopback());
    Ok(ips.fold(port.to_string(), |text, ip| format!("{text},{ip}")))
}

/// Not `io::copy`, whose `splice` keeps a pipe locked while it waits for the socket.
fn pass_on(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => to.write_all(&buffer[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return Ok(()),
        }
    }
}

/// Each caller has a thread, so that a silent stranger delays nobody.
fn await_agent(listener: TcpListener, password: Password) -> io::Result<TcpStream> {
    let (found, agent) = mpsc::channel();
    let password = Arc::new(password);
    thread::spawn(move || {
        for caller in listener.incoming() {
            let Ok(caller) = caller else {
                // Strangers hold every descriptor, until their time is up.
                thread::sleep(PATIENCE / 100);
                continue;
            };
            let (found, password) = (found.clone(), Arc::clone(&password));
            let _ = thread::Builder::new().spawn(move || {
                if password.exchange(&caller, Side::Relay).is_ok() {
                    let _ = found.send(caller);
                }
            });
        }
    });
    agent.recv().map_err(io::Error::other)
}

/// Runs `agent` with a connection to the relay at `address` as its input and output.
pub(crate) fn serve(address: &OsStr, agent: fn() -> io::Result<()>) -> io::Result<()> {
    let relay = connect(address)?;
    dup2_stdin(&relay).and(dup2_stdout(&relay))?;
    agent()?;
    // To close with input unread would discard the output that is still on its way.
    relay.shutdown(Shutdown::Write)?;
    relay.set_nonblocking(false)?;
    relay.set_read_timeout(Some(PATIENCE))?;
    pass_on(&relay, io::sink())
}

fn connect(address: &OsStr) -> io::Result<TcpStream> {
    let address = address.to_string_lossy();
    let mut parts = address.split(',');
    let port = parts.next().unwrap_or_default().parse();
    let password = Password::new(port.map_err(io::Error::other)?)?;
    // All are dialled at once, but proven one by one, so that both sides pick the same.
    let (answered, answers) = mpsc::channel();
    // A thread that still dials when the agent runs must not take the agent's signals.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    for ip in parts {
        let relay = SocketAddr::new(ip.parse().map_err(io::Error::other)?, password.port);
        let answered = answered.clone();
        thread::spawn(move || answered.send((relay, TcpStream::connect_timeout(&relay, PATIENCE))));
    }
    mask.thread_set_mask()?;
    drop(answered);
    let mut problem = String::from("cannot call mpiexec back");
    for (relay, answer) in answers {
        match answer.and_then(|stream| password.exchange(&stream, Side::Agent).map(|()| stream)) {
            Ok(stream) => return Ok(stream),
            Err(error) => problem += &format!("; at {relay}, {}", reason(&error)),
        }
    }
    Err(io::Error::other(problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_caller_with_the_cookie_and_the_port_is_taken_for_the_agent() {
        let password = |cookie: &str, port| Password {
            cookie: cookie.into(),
            port,
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let call = || TcpStream::connect(address).unwrap();
        let relay = thread::spawn(move || await_agent(listener, password("right", 1)).unwrap());

        let _silent = call();
        call().write_all(&[7; 64]).unwrap();
        for (wrong, side) in [
            (password("wrong", 1), Side::Agent),
            (password("right", 2), Side::Agent),
            (password("right", 1), Side::Relay),
        ] {
            assert!(wrong.exchange(&call(), side).is_err());
        }
        let agent = call();
        password("right", 1).exchange(&agent, Side::Agent).unwrap();
        let taken = relay.join().unwrap().peer_addr().unwrap();
        assert_eq!(taken, agent.local_addr().unwrap());
    }
}
