//! The ranks' output on its way to the user.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::Duration;

use support::Scratch;
use support::process::{assert_all_end, eventually};

use crate::shell::{SOON, assert_message, assert_refused, host, process_status, ranks, shell};

const BOTH: &str = "echo out $rank; echo err $rank >&2";

#[test]
fn many_ranks_printing_at_once_lose_nothing_and_tear_nothing() {
    let outcome = ranks("-n 8", "seq -f \"$rank %g of this rank\" 50000").run();
    let mut next = [1; 8];
    for line in outcome.assert_success().stdout.lines() {
        let rank: usize = line[..1].parse().unwrap();
        assert_eq!(line, format!("{rank} {} of this rank", next[rank]));
        next[rank] += 1;
    }
    assert_eq!(next, [50_001; 8]);
}

#[test]
fn lines_written_in_slow_pieces_stay_whole() {
    let script = "for _ in 1 2 3; do printf $rank; sleep 0.15; done; echo";
    ranks("-n 3", script)
        .run()
        .assert_success()
        .assert_lines(["000", "111", "222"]);
}

#[test]
fn lines_of_megabytes_stay_whole() {
    let outcome = ranks("-n 3", "head -c 9000000 /dev/zero | tr '\\0' $rank; echo").run();
    let expected = ["0", "1", "2"].map(|digit| digit.repeat(9_000_000));
    assert!(outcome.assert_success().sorted_lines() == expected);
}

#[test]
fn both_streams_into_one_slow_pipe_keep_their_lines_whole() {
    let script = r#""$mpiexec" -n 2 sh -c 'yes aaaaaa | head -n 99999 & yes bbbb | head -n 99999 >&2; wait' \
                    2>&1 | (sleep 0.3; sort | uniq -c | tr -d ' ')"#;
    shell(script)
        .run()
        .assert_lines(["199998aaaaaa", "199998bbbb"]);
}

#[test]
fn binary_output_of_one_rank_is_exact() {
    let bytes: Vec<u8> = (0..3_000_001_u32)
        .map(|i| (i % 251 * (i / 500_000 % 2)) as u8)
        .collect();
    let outcome = ranks("-n 3", "cat").input(bytes.clone()).run();
    assert!(outcome.assert_success().stdout_bytes == bytes);
}

#[test]
fn a_prompt_is_shown_before_it_is_answered() {
    let script = "[ $rank = 1 ] || { printf 'name? '; read -r name; echo hello $name; }";
    let mut job = ranks("-n 2", script).piped_stdin().piped_stdout().spawn();
    let (mut stdout, mut prompt) = (job.take_stdout(), [0; 6]);
    stdout.read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"name? ");
    io::Write::write_all(&mut job.take_stdin(), b"ann\n").unwrap();
    assert_eq!(io::read_to_string(stdout).unwrap(), "hello ann\n");
    job.wait().assert_success();
}

#[test]
fn each_flag_labels_lines_in_its_own_format() {
    let on_host = format!("0@{}%", host());
    for (flags, out, err) in [
        ("", "", ""),
        ("-l", "[0] ", "[0] "),
        ("-prepend-pattern %r@%h%%", &on_host, &on_host),
        ("--tag-output", "[1,0]<stdout>: ", "[1,0]<stderr>: "),
        ("--output tag", "[1,0]<stdout>: ", "[1,0]<stderr>: "),
    ] {
        let outcome = ranks(flags, "printf 'a\\n\\nb'; echo c >&2").run();
        outcome
            .assert_stdout(&format!("{out}a\n{out}\n{out}b"))
            .assert_stderr(&format!("{err}c\n"));
    }
    let outcome = ranks("--timestamp-output", "echo a").run();
    let shape = outcome
        .stdout
        .replace(char::is_alphanumeric, "x")
        .replace("  ", " x");
    assert_eq!(shape, "[xxx xxx xx xx:xx:xx xxxx]<xxxxxx>: x\n");
}

#[test]
fn stderr_can_be_merged_in_order() {
    let outcome = ranks("--merge-stderr-to-stdout", "echo a; echo b >&2; echo c").run();
    outcome
        .assert_success()
        .assert_stdout("a\nb\nc\n")
        .assert_stderr("");
}

#[test]
fn output_goes_to_a_file_for_each_rank() {
    for (flags, out, err, is_copy) in [
        (
            "-outfile-pattern o/%r -errfile-pattern e%r",
            "o/1",
            "e1",
            false,
        ),
        ("--output-filename %r", "%r.1.out", "%r.1.err", true),
        ("--output file=log:NOCOPY", "log.1.out", "log.1.err", false),
        ("--output dir=d", "d/rank.1/stdout", "d/rank.1/stderr", true),
    ] {
        let scratch = Scratch::new();
        let outcome = ranks(&format!("-n 2 {flags}"), BOTH)
            .current_dir(scratch.path())
            .run();
        outcome
            .assert_success()
            .assert_lines(["out 0", "out 1"].iter().filter(|_| is_copy));
        assert_eq!(
            [scratch.read(out), scratch.read(err)],
            ["out 1\n", "err 1\n"]
        );
    }
}

#[test]
fn ranks_can_share_one_file() {
    let scratch = Scratch::new();
    scratch.write(
        "log",
        "from an earlier and longer run, which must not show\n",
    );
    let job = ranks("-n 2 -outfile-pattern log -errfile-pattern ./log", BOTH);
    job.current_dir(scratch.path()).run().assert_success();
    let log = scratch.read("log");
    let mut lines: Vec<_> = log.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["err 0", "err 1", "out 0", "out 1"]);
}

#[test]
fn output_that_cannot_be_written_fails_the_job() {
    let job =
        ranks("-n 2", "echo; sleep 999").with(|c| c.stdout(File::create("/dev/full").unwrap()));
    assert_message(
        &job.run(),
        1,
        "cannot write to standard output: No space left on device",
    );
    assert_message(
        &ranks("-outfile-pattern /dev/full", "printf x").run(),
        1,
        "cannot write to /dev/full",
    );
    assert_refused(
        &ranks("-outfile-pattern /dev/null/x", "").run(),
        "cannot create /dev/null/x",
    );
}

#[test]
fn a_reader_that_has_seen_enough_ends_the_job_quietly() {
    let script = r#"{ "$mpiexec" -n 3 yes; echo "status $?" >&2; } | head -n 1"#;
    shell(script)
        .run()
        .assert_stdout("y\n")
        .assert_stderr("status 141\n");
}

#[test]
fn an_unread_stdout_holds_ranks_back_and_costs_no_memory() {
    for flood in ["yes | head -c 50000000", "head -c 50000000 /dev/zero"] {
        let mut job = ranks("-n 2", flood).piped_stdout().spawn();
        sleep(Duration::from_millis(500));
        let peak = process_status(job.pid(), "VmHWM");
        let kibibytes: u32 = peak.trim_end_matches(" kB").parse().unwrap();
        assert!(kibibytes < 30_000, "{peak}");
        let count = io::copy(&mut job.take_stdout(), &mut io::sink()).unwrap();
        // A newline may part the two endless lines.
        assert!((100_000_000..100_000_010).contains(&count), "{count}");
        job.wait().assert_success();
    }
}

#[test]
fn an_unread_stdout_blocks_neither_pmi_nor_stderr_nor_signals() {
    let (socket, _unread) = UnixStream::pair().unwrap();
    let (_unread, pipe) = io::pipe().unwrap();
    for stdout in [OwnedFd::from(socket), pipe.into()] {
        let scratch = Scratch::new();
        let script = "yes & sleep 0.3; init; barrier; echo alive >&2; touch $rank; wait";
        let job = ranks("-n 2", script)
            .current_dir(scratch.path())
            .with(|c| c.stdout(stdout))
            .spawn();
        assert!(eventually(SOON, || ["0", "1"]
            .iter()
            .all(|rank| scratch.join(rank).exists())));
        job.signal(libc::SIGTERM);
        job.wait()
            .assert_code(143)
            .assert_stderr_contains("alive\nalive\n");
    }
}

#[test]
fn an_unread_stdout_does_not_block_the_time_limit() {
    let (_unread, pipe) = io::pipe().unwrap();
    let outcome = ranks("-n 2 --timeout 0.5", "yes")
        .with(|c| c.stdout(pipe))
        .run();
    assert_message(&outcome, 124, "time limit");
}

#[test]
fn inherited_streams_are_never_made_nonblocking() {
    let (mut reader, writer) = io::pipe().unwrap();
    let shared = writer.try_clone().unwrap();
    let _job = ranks("", "echo; sleep 999")
        .with(|c| c.stdout(shared))
        .spawn();
    reader.read_exact(&mut [0]).unwrap();
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", writer.as_raw_fd())).unwrap();
    let flags = info
        .lines()
        .find_map(|line| line.strip_prefix("flags:"))
        .unwrap();
    assert_eq!(
        i32::from_str_radix(flags.trim(), 8).unwrap() & libc::O_NONBLOCK,
        0
    );
}

#[test]
fn a_file_opened_for_appending_is_appended_to() {
    let scratch = Scratch::new();
    let script = r#"echo a >log; { "$mpiexec" echo b; echo c; } >>log; cat log"#;
    shell(script)
        .current_dir(scratch.path())
        .run()
        .assert_stdout("a\nb\nc\n");
}

#[test]
fn what_a_rank_leaves_running_may_finish_its_output_but_cannot_hold_the_job() {
    ranks("", "(sleep 0.2; echo late) &")
        .run()
        .assert_success()
        .assert_stdout("late\n")
        .assert_stderr("");
    let outcome = ranks("", "sleep 999 & echo $!").run();
    assert_message(&outcome, 0, "rank 0 has ended, but left a process");
    assert_all_end(&[outcome.stdout.trim().parse().unwrap()]);
}
