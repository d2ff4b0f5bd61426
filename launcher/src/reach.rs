//! Reads how the other nodes are to be reached.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path};

use muster_mapping::parse_count;
use muster_settings::{self as settings, Settings};

use crate::cli::{Request, split_words};
use crate::job::Reach;
use crate::refusal::Refusal;
use crate::remote_shell::{Method, RemoteShell};
use crate::sys::{mpir, own_path};

/// Slurm puts this in every job's `HYDRA_LAUNCHER_EXTRA_ARGS`, for Hydra's own `srun`.
const SLURMS_WORD_FOR_HYDRA: &str = "--external-launcher";

/// The method that the user asked for. A remote shell program alone means one like `ssh`.
pub(crate) fn chosen_method(settings: &Settings) -> Option<Method> {
    let named = settings.text(&settings::LAUNCHER).map(Method::named);
    named.or(settings.text(&settings::LAUNCHER_EXEC).map(|_| Method::Ssh))
}

pub(crate) fn reach(
    request: &Request,
    settings: &Settings,
    method: Method,
) -> Result<Reach, Refusal> {
    if method == Method::Libssh2 && cfg!(not(feature = "libssh2")) {
        return Err(Refusal::usage(
            "this mpiexec was built without libssh2; use --launcher ssh, or install it with \
             `cargo install --features libssh2`",
        ));
    }
    let text = |setting| settings.text(setting).unwrap_or_default();
    let bad = |setting, why: &str| Refusal::usage(format!("{}: {why}", settings.source(setting)));
    let fan_out = parse_count(text(&settings::FAN_OUT));
    let fan_out = fan_out.map_err(|why| bad(&settings::FAN_OUT, &why))?;
    let mut arguments = request.shell_arguments.clone();
    if let Method::Scheduler(_) = method {
        // Open MPI has those for `ssh` only.
        arguments.clear();
    }
    let more = split_words(text(&settings::LAUNCHER_ARGS));
    arguments.extend(more.map_err(|why| bad(&settings::LAUNCHER_ARGS, why))?);
    arguments.retain(|word| word != SLURMS_WORD_FOR_HYDRA);
    let directory = env::current_dir();
    let directory =
        directory.map_err(|why| Refusal::system("cannot find the working directory", &why))?;
    let program = |usual| match settings.text(&settings::LAUNCHER_EXEC) {
        // Agents run it too, from another directory.
        Some(path) if path.contains('/') => directory.join(path).into_os_string(),
        Some(name) => name.into(),
        None => usual,
    };
    let timeout = settings.duration(&settings::NETWORK_TIMEOUT);
    Ok(Reach {
        shell: RemoteShell {
            method,
            program: method.program().map(program),
            arguments,
            agent: agent_path(settings)?,
        },
        fan_out: if method.is_flat() { u32::MAX } else { fan_out },
        // A launcher that a debugger has stopped is silent, and not lost.
        timeout: timeout.filter(|timeout| !timeout.is_zero() && !mpir::is_being_debugged()),
        directory: directory.into(),
    })
}

fn agent_path(settings: &Settings) -> Result<OsString, Refusal> {
    let path = match settings.text(&settings::PREFIX) {
        Some(prefix) => path::absolute(Path::new(prefix).join("bin/mpiexec")),
        None => own_path().map(Path::to_owned),
    };
    let path = path.map_err(|why| Refusal::system("cannot find the path of mpiexec", &why))?;
    Ok(path.into())
}
