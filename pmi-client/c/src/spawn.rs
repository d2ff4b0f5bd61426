//! `PMI_Spawn_multiple`.

use std::ffi::c_int;

use muster_pmi_client::{Spawn, SpawnCommand};

use crate::arguments::{Array, Out, Text, TextList, not_negative};
use crate::session::client;
use crate::status::{Result, entry};

/// `PMI_keyval_t`.
#[repr(C)]
struct KeyValue<'a> {
    key: Text<'a>,
    value: Text<'a>,
}

fn pairs<'a>(pairs: &[KeyValue<'a>]) -> Result<Vec<(&'a str, &'a str)>> {
    pairs
        .iter()
        .map(|pair| Ok((pair.key.get("a key")?, pair.value.get("a value")?)))
        .collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_Spawn_multiple<'a>(
    count: c_int,
    programs: Array<'a, Text<'a>>,
    argument_lists: Array<'a, TextList<'a>>,
    process_counts: Array<'a, c_int>,
    info_sizes: Array<'a, c_int>,
    infos: Array<'a, Array<'a, KeyValue<'a>>>,
    preput_size: c_int,
    preput: Array<'a, KeyValue<'a>>,
    errors: Out<c_int>,
) -> c_int {
    entry(|| {
        let client = client()?;
        let unless_null = |address| if address == 0 { 0 } else { count };
        // SAFETY: `preput_size` is the length of `preput`, and `count` that of each other array.
        let (programs, process_counts, argument_lists, info_sizes, infos, preput) = unsafe {
            (
                programs.get(count, "commands")?,
                process_counts.get(count, "maxprocs")?,
                argument_lists.get(unless_null(argument_lists.address()), "argvs")?,
                info_sizes.get(unless_null(info_sizes.address()), "info_sizes")?,
                infos.get(unless_null(infos.address()), "infos")?,
                preput.get(preput_size, "preput")?,
            )
        };
        let mut spawn = Spawn {
            commands: Vec::new(),
            preput: pairs(preput)?,
        };
        for (index, (program, &processes)) in programs.iter().zip(process_counts).enumerate() {
            let info = match infos.get(index).zip(info_sizes.get(index)) {
                // SAFETY: each of `info_sizes` is the length of the matching array of `infos`.
                Some((info, &size)) => unsafe { info.get(size, "an info") }?,
                None => &[],
            };
            let arguments = argument_lists
                .get(index)
                .map(|list| list.get("an argument"));
            spawn.commands.push(SpawnCommand {
                program: program.get("a command")?,
                arguments: arguments.transpose()?.unwrap_or_default(),
                processes: not_negative(processes, "maxprocs")?,
                info: pairs(info)?,
            });
        }
        let result = client.spawn(&spawn);
        if !errors.is_null() {
            let mut codes = result.clone().unwrap_or_default();
            let total = spawn
                .commands
                .iter()
                .map(|command| command.processes as usize)
                .sum();
            codes.resize(total, if result.is_ok() { 0 } else { -1 });
            // SAFETY: `errors` has an entry for every process asked for.
            unsafe { errors.set_all(&codes) }?;
        }
        Ok(result.map(drop)?)
    })
}
