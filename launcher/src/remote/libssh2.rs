//! A remote shell built on libssh2, for machines that have no `ssh`.
//!
//! It runs as a helper process with the command line of `ssh`, so the rest of the launcher sees no
//! difference, and a login that blocks holds up no other. It connects, checks the host's key against
//! `known_hosts`, logs in with the agent or a key file, and then copies its three streams.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_settings::text::reason;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{User, getuid};
use ssh2::{BlockDirections, Channel, CheckResult, KnownHostFileKind, MethodType, Session};

use crate::sys::descriptors::set_nonblocking;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PORT: u16 = 22;
const KEY_FILES: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];
const SYSTEM_KNOWN_HOSTS: &str = "/etc/ssh/ssh_known_hosts";
/// A host has a key of each kind, and `known_hosts` often only one of them.
const HOST_KEY_KINDS: [&str; 3] = [
    "ssh-ed25519",
    "ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521",
    "rsa-sha2-512,rsa-sha2-256",
];
const BUFFER_BYTES: usize = 32 << 10;
/// What `ssh` exits with when the command did not give a status.
const NO_STATUS: u8 = 255;

/// Returns the remote command's exit status.
pub(crate) fn run(arguments: &[OsString]) -> io::Result<u8> {
    let login = Login::parse(arguments).map_err(io::Error::other)?;
    let (session, socket) = login.connect_to_known_host()?;
    login.authenticate(&session)?;
    let mut channel = session.channel_session()?;
    channel.exec(&login.command)?;
    session.set_blocking(false);
    relay(&session, &mut channel, &socket)?;
    session.set_blocking(true);
    channel.wait_close()?;
    Ok(match channel.exit_signal()?.exit_signal {
        Some(_) => NO_STATUS,
        None => channel.exit_status()? as u8,
    })
}

struct Login {
    host: String,
    port: u16,
    user: String,
    keys: Vec<PathBuf>,
    known_hosts: PathBuf,
    command: String,
}

impl Login {
    fn parse(arguments: &[OsString]) -> Result<Self, String> {
        let words: Option<Vec<&str>> = arguments.iter().map(|word| word.to_str()).collect();
        let mut words = words.ok_or("libssh2 takes only UTF-8 paths")?.into_iter();
        let (mut user, mut port, mut known_hosts, mut keys) = (None, None, None, Vec::new());
        while let Some(word) = words.next().filter(|&word| word != "--") {
            let (flag, attached) = word.split_at_checked(2).unwrap_or((word, ""));
            let value = Some(attached).filter(|text| !text.is_empty());
            let value = value.or_else(|| words.next()).unwrap_or_default();
            match (
                flag,
                value.strip_prefix("UserKnownHostsFile="),
                value.parse().ok(),
            ) {
                ("-l", ..) => user = user.or(Some(value.to_owned())),
                ("-p", _, number @ Some(_)) => port = port.or(number),
                ("-i", ..) => keys.push(value.into()),
                ("-o", Some(file), _) => known_hosts = Some(file.into()),
                _ => {
                    return Err(format!(
                        "{flag} {value} is not one of -l USER, -p PORT, -i KEY and \
                         -oUserKnownHostsFile=FILE"
                    ));
                }
            }
        }
        let account = User::from_uid(getuid()).ok().flatten();
        let directory = env::home_dir().unwrap_or_default().join(".ssh");
        if keys.is_empty() {
            let usual = KEY_FILES.iter().map(|name| directory.join(name));
            keys.extend(usual.filter(|key| key.exists()));
        }
        let user = user.or(account.map(|account| account.name));
        Ok(Self {
            host: words.next().ok_or("no host is named")?.into(),
            port: port.unwrap_or(DEFAULT_PORT),
            user: user.ok_or("this user has no name; write USER@HOST")?,
            keys,
            known_hosts: known_hosts.unwrap_or_else(|| directory.join("known_hosts")),
            command: words.collect::<Vec<_>>().join(" "),
        })
    }

    fn connect(&self) -> io::Result<TcpStream> {
        let Self { host, port, .. } = self;
        let socket = (&**host, *port).to_socket_addrs().and_then(|addresses| {
            let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
            for address in addresses {
                outcome =
                    outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
            }
            outcome
        });
        let socket = socket.map_err(|why| {
            io::Error::other(format!(
                "cannot connect to {host} port {port}: {}",
                reason(&why)
            ))
        })?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    /// Asks only for the kinds of host key that `known_hosts` has for this host, and checks it.
    fn connect_to_known_host(&self) -> io::Result<(Session, TcpStream)> {
        let files = [&self.known_hosts, Path::new(SYSTEM_KNOWN_HOSTS)];
        let texts = files
            .map(|file| fs::read(file).unwrap_or_default())
            .join(&b'\n');
        let texts = String::from_utf8_lossy(&texts);
        let socket = self.connect()?;
        let mut session = Session::new()?;
        let name = match self.port {
            DEFAULT_PORT => self.host.to_lowercase(),
            port => format!("[{}]:{port}", self.host.to_lowercase()),
        };
        let refusal = |problem: &str| {
            let file = self.known_hosts.display();
            io::Error::other(format!(
                "host key verification failed: {name} {problem} {file}"
            ))
        };
        let mut kinds = Vec::new();
        for kind in HOST_KEY_KINDS {
            // No key equals this one, so a mismatch shows that the host is listed.
            let is_of_kind = |name: &str| kind.contains(name.trim_start_matches("ssh-"));
            let outcome = check(&session, &texts, is_of_kind, &name, b"\0")?;
            kinds.extend(matches!(outcome, CheckResult::Mismatch).then_some(kind));
        }
        if kinds.is_empty() {
            return Err(refusal("is not in"));
        }
        session.method_pref(MethodType::HostKey, &kinds.join(","))?;
        session.set_tcp_stream(socket.try_clone()?);
        session.handshake()?;
        let (key, _) = session.host_key().ok_or(ErrorKind::InvalidData)?;
        if is_revoked(&session, &texts, key)? {
            return Err(refusal("has a key that is revoked in"));
        }
        match check(&session, &texts, |_| true, &name, key)? {
            CheckResult::Match => Ok((session, socket)),
            _ => Err(refusal("has another key than in")),
        }
    }

    fn authenticate(&self, session: &Session) -> io::Result<()> {
        let user = &self.user;
        let with_agent = || -> Result<bool, ssh2::Error> {
            let mut agent = session.agent()?;
            agent.connect()?;
            agent.list_identities()?;
            Ok((agent.identities()?.iter()).any(|key| agent.userauth(user, key).is_ok()))
        };
        let mut tried = vec![match with_agent() {
            Ok(true) => return Ok(()),
            Ok(false) => "no key of ssh-agent is accepted".to_owned(),
            Err(_) => "there is no ssh-agent".to_owned(),
        }];
        for key in &self.keys {
            match session.userauth_pubkey_file(user, None, key, None) {
                Ok(()) => return Ok(()),
                Err(error) => tried.push(format!("{}: {}", key.display(), error.message())),
            }
        }
        let (host, tried) = (&self.host, tried.join("; "));
        Err(io::Error::other(format!(
            "{user}@{host}: Permission denied ({tried})"
        )))
    }
}

/// Checks a host's key against the lines of `known_hosts` whose kind of key is wanted.
fn check(
    session: &Session,
    known_hosts: &str,
    is_wanted: impl Fn(&str) -> bool,
    name: &str,
    key: &[u8],
) -> io::Result<CheckResult> {
    let mut known = session.known_hosts()?;
    for line in known_hosts
        .lines()
        .filter(|line| !line.trim().starts_with('@'))
    {
        if line.split_whitespace().nth(1).is_some_and(&is_wanted) {
            // As in `ssh`, a line that cannot be read vouches for nothing and spoils no other.
            let _ = known.read_str(line, KnownHostFileKind::OpenSSH);
        }
    }
    Ok(known.check(name, key))
}

/// libssh2 knows no markers. A revoked key is refused whichever hosts its line names.
fn is_revoked(session: &Session, known_hosts: &str, key: &[u8]) -> io::Result<bool> {
    let mut revoked = String::new();
    for line in known_hosts.lines() {
        if let ["@revoked", _, kind, key, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            revoked += &format!("revoked {kind} {key}\n");
        }
    }
    let outcome = check(session, &revoked, |_| true, "revoked", key)?;
    Ok(matches!(outcome, CheckResult::Match))
}

/// Copies until the remote command's output ends. Writes to `mpiexec` may block: it always reads.
fn relay(session: &Session, channel: &mut Channel, socket: &TcpStream) -> io::Result<()> {
    let own = |stream: BorrowedFd<'_>| stream.try_clone_to_owned().map(File::from);
    let mut input = own(io::stdin().as_fd())?;
    let mut outputs = [own(io::stdout().as_fd())?, own(io::stderr().as_fd())?];
    set_nonblocking(&input)?;
    let (mut buffer, mut unsent) = (vec![0; BUFFER_BYTES], Vec::new());
    loop {
        let mut has_moved = false;
        if unsent.is_empty() {
            match unless_blocked(input.read(&mut buffer))? {
                // The parent has gone, and closing the connection tells the agent.
                Some(0) => return Err(ErrorKind::UnexpectedEof.into()),
                count => unsent.extend(&buffer[..count.unwrap_or(0)]),
            }
        }
        if !unsent.is_empty() {
            match unless_blocked(channel.write(&unsent)) {
                Ok(count) => has_moved |= unsent.drain(..count.unwrap_or(0)).len() > 0,
                // The command has ended, and its last output is still to be read.
                Err(_) if channel.eof() => unsent.clear(),
                Err(error) => return Err(error),
            }
        }
        let wants_room = !matches!(
            session.block_directions(),
            BlockDirections::None | BlockDirections::Inbound
        );
        for (stream, output) in (0..).zip(&mut outputs) {
            if let Some(count @ 1..) = unless_blocked(channel.stream(stream).read(&mut buffer))? {
                output.write_all(&buffer[..count])?;
                has_moved = true;
            }
        }
        // Reading one stream may have queued data for the other, or made room to write.
        let is_pending = channel.read_window().available > 0
            || (!unsent.is_empty() && !wants_room && channel.write_window().remaining > 0);
        if has_moved || is_pending {
            continue;
        }
        if channel.eof() {
            return Ok(());
        }
        let mut on_socket = PollFlags::POLLIN;
        on_socket.set(PollFlags::POLLOUT, wants_room);
        let mut files = vec![PollFd::new(socket.as_fd(), on_socket)];
        files.extend((unsent.is_empty()).then(|| PollFd::new(input.as_fd(), PollFlags::POLLIN)));
        poll(&mut files, PollTimeout::NONE)?;
    }
}

fn unless_blocked(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}
