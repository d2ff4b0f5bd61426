//! The codec against lines that MPICH and Hydra send, and against itself.

use std::collections::BTreeSet;

use fuzz::{Fuzzer, stated_limit};
use muster_pmi_wire::adoption::{Petition, Ruling, read_end};
use muster_pmi_wire::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const REQUESTS: &[&str] = &[
    "cmd=initack pmiid=7",
    "cmd=init pmi_version=1 pmi_subversion=1",
    "cmd=init pmi_version=1 pmi_subversion=1 muster=1",
    "cmd=get_maxes",
    "cmd=get_appnum",
    "cmd=get_my_kvsname",
    "cmd=get_universe_size",
    "cmd=put kvsname=k key=-allgather-1-0 value=segments=9",
    "cmd=put quiet=1 kvsname=k key=a value=",
    "cmd=get kvsname=k key=hostname[0]",
    "cmd=barrier_in",
    "cmd=barrier_in group=WORLD:0",
    "cmd=barrier_in group=NODE:-2147483648",
    "cmd=barrier_in group=0-3,7:5 timeout_ms=10 fallible=1",
    "cmd=publish_name service=a b port=p q",
    "cmd=lookup_name service=s",
    "cmd=unpublish_name service=s",
    "mcmd=spawn",
    "cmd=ties connected=1",
    "cmd=note text={\"call\": \"a=b\"}",
    "cmd=abort exitcode=-7",
    "cmd=abort exitcode=7 message=x is 3, exitcode=4",
    "cmd=finalize",
];

#[test]
fn every_request_prints_as_it_was_read() {
    for &line in REQUESTS {
        assert_eq!(Request::parse(line).unwrap().to_string(), line);
    }
}

const REPLIES: &[&str] = &[
    "cmd=initack",
    "cmd=set size=3",
    "cmd=set rank=2",
    "cmd=set debug=0",
    "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=2 muster=1",
    "cmd=response_to_init rc=-1 pmi_version=1 pmi_subversion=2",
    "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024",
    "cmd=appnum rc=0 appnum=1",
    "cmd=my_kvsname rc=0 kvsname=k",
    "cmd=universe_size rc=0 size=-1",
    "cmd=put_result rc=0 msg=success",
    "cmd=get_result rc=0 msg=success value=",
    "cmd=get_result rc=1 msg=not_found",
    "cmd=barrier_out",
    "cmd=barrier_out tag=77 rc=1",
    "cmd=barrier_out tag=77 rc=1 msg=timed_out",
    "cmd=barrier_out rc=1 msg=member_lost rank=4",
    "cmd=publish_result rc=1 msg=already_present",
    "cmd=lookup_result rc=0 msg=success port=p q",
    "cmd=unpublish_result rc=0 msg=success",
    "cmd=spawn_result rc=0 msg=success errcodes=0,0",
    "cmd=ties_ack rc=0",
    "cmd=finalize_ack rc=0",
];

#[test]
fn every_reply_prints_as_it_was_read() {
    for &line in REPLIES {
        assert_eq!(Reply::parse(line).unwrap().to_string(), line);
    }
}

#[test]
fn fields_come_in_any_order_and_unknown_ones_are_ignored() {
    let put = Request::Put {
        kvs_name: "k",
        key: "a",
        value: "x=1 y",
        quiet: false,
        unlisted: false,
    };
    assert_eq!(
        Request::parse("cmd=put value=x=1 y  subkey=b key=a kvsname=k "),
        Ok(put)
    );
    assert_eq!(
        Reply::parse("cmd=get_result value=v found=TRUE"),
        Ok(Reply::Get(Ok("v")))
    );
}

#[test]
fn a_list_keeps_its_order_on_the_wire() {
    let group = Group {
        scope: Scope::List(vec![2, 0, 1]),
        tag: Tag(77),
    };
    assert_eq!(group.to_string(), "2,0,1:77");
}

#[test]
fn a_tag_hashes_as_in_mpich() {
    assert_eq!(Tag::of(b"my.tag"), Tag(75_086_733));
    assert_eq!(Tag::of(b""), Tag(2_128_831_035));
}

#[test]
fn a_line_is_refused_as_soon_as_it_passes_the_limit() {
    let mut lines = LineBuffer::new(4);
    lines.extend(b"1234\nab\r\n1234");
    assert_eq!(lines.next_line(), Ok(Some("1234")));
    assert_eq!(lines.next_line(), Ok(Some("ab")));
    assert_eq!(lines.next_line(), Ok(None));
    lines.extend(b"5");
    assert_eq!(lines.next_line(), Err(WireError::Oversized { limit: 4 }));
}

#[test]
fn every_form_of_mapping_is_read() {
    for (text, nodes) in [
        ("(vector,(0,1,6))", [0, 0, 0, 0, 0, 0]),
        ("(vector,(0,2,1))", [0, 1, 0, 1, 0, 1]),
        ("(vector,(0,2,2),(2,2,1))", [0, 0, 1, 1, 2, 3]),
        ("(vector,3,[0,1]x2,(5,1,1))", [3, 0, 1, 0, 1, 5]),
        ("(vector,[[1]x2,0]x2)", [1, 1, 0, 1, 1, 0]),
    ] {
        let map = NodeMap::parse(text).unwrap();
        assert_eq!(
            [0, 1, 2, 3, 4, 5].map(|rank| map.node_of(rank)),
            nodes,
            "{text}"
        );
    }
}

#[test]
fn a_mapping_is_written_as_few_triples_that_cover_every_rank() {
    let map = NodeMap::from_nodes(&[0, 0, 1, 1, 2, 0, 1]).unwrap();
    assert_eq!(map.to_string(), "(vector,(0,2,2),(2,1,1),(0,2,1))");
}

#[test]
fn a_broken_or_enormous_mapping_is_no_mapping() {
    let nested = format!("(vector,{}0{})", "[".repeat(100_000), "]x1".repeat(100_000));
    for text in [
        "",
        "(vector)",
        "(vector,(0,1,2)",
        "(vector,(0,0,2))",
        "(vector,(0,99999,99999))",
        "(vector,(4294967295,2,1))",
        "(vector,[(0,1,9999999)]x9)",
        "(vector,[0]x0)",
        &nested,
    ] {
        assert!(NodeMap::parse(text).is_none(), "{text:.40}");
    }
}

#[test]
fn a_spawn_is_answered_after_its_last_block() {
    let command = SpawnCommand {
        program: "./t",
        arguments: vec!["a b"],
        processes: 2,
        info: vec![("wdir", ".")],
    };
    let spawn = Spawn {
        commands: vec![command; 2],
        preput: vec![("k", "v")],
    };
    let text = spawn.to_string();
    assert_eq!(Spawn::parse(&text), Ok(spawn));
    assert!(text.starts_with(
        "mcmd=spawn\nnprocs=2\nexecname=./t\ntotspawns=2\nspawnssofar=1\nargcnt=1\narg1=a b\n\
         preput_num=1\npreput_key_0=k\npreput_val_0=v\ninfo_num=1\ninfo_key_0=wdir\ninfo_val_0=.\nendcmd\n"
    ));
    let mut block = SpawnBlock::default();
    let ends: Vec<bool> = text
        .lines()
        .filter_map(|line| block.read_line(line).unwrap())
        .collect();
    assert_eq!(ends, [false, true]);
}

#[test]
fn the_limits_are_as_stated() {
    assert_eq!(stated_limit("A PMI key"), limits::KEY - 1);
    assert_eq!(stated_limit("A PMI value"), limits::VALUE - 1);
    assert_eq!(stated_limit("A PMI line"), limits::line(0));
    assert_eq!(stated_limit("A request to spawn"), limits::SPAWN);
    assert_eq!(stated_limit("Ranks of a job"), limits::RANKS as usize);
}

#[test]
fn fuzz_requests_and_replies() {
    Fuzzer::new(REQUESTS).text(|line| {
        let request = Request::parse(line).ok()?;
        assert_eq!(Request::parse(&request.to_string()), Ok(request));
        Some(())
    });
    Fuzzer::new(REPLIES).text(|line| {
        let reply = Reply::parse(line).ok()?;
        assert_eq!(Reply::parse(&reply.to_string()), Ok(reply));
        Some(())
    });
}

#[test]
fn fuzz_spawns() {
    let sample = "nprocs=2\nexecname=a\ntotspawns=1\nspawnssofar=1\nargcnt=1\narg1=b c\n\
                  preput_key_0=k\npreput_val_0=v\ninfo_key_0=wdir\ninfo_val_0=/\nendcmd";
    Fuzzer::new([sample]).text(|text| {
        let spawn = Spawn::parse(text).ok()?;
        // Each command carries what is put beforehand, so with none that is not written.
        spawn.commands.first()?;
        assert_eq!(Spawn::parse(&spawn.to_string()), Ok(spawn));
        Some(())
    });
}

#[test]
fn fuzz_pmi2_messages() {
    let sample = pmi2::Draft::new("kvs-put")
        .with("key", "a;")
        .with("value", "=;;b");
    Fuzzer::new([sample.finish()]).bytes(|bytes| {
        let mut input = LineBuffer::new(1000);
        input.extend(bytes);
        let message = pmi2::Message::parse(input.next_pmi2_message().ok()??).ok()?;
        let value = message.get("value")?;
        let again = pmi2::Draft::new(message.command())
            .with("value", value)
            .finish();
        let again = pmi2::Message::parse(&again[pmi2::HEADER_BYTES..]).unwrap();
        assert_eq!(again.get("value"), Some(value));
        Some(())
    });
}

#[test]
fn fuzz_node_maps() {
    let samples = ["(vector,(0,2,2),(2,2,1))", "(vector,3,[[1]x2,0]x2,(5,1,1))"];
    // A repeat may stand for the most ranks, each in a block of 16 bytes.
    Fuzzer::new(samples).allow_mib(600).text(|text| {
        let map = NodeMap::parse(text)?;
        let last = map.rank_count() - 1;
        assert!(map.node_of(last) < map.node_count());
        if last < 10_000 {
            assert!(map.ranks_on(map.node_of(last), last + 1).contains(last));
            let again = NodeMap::parse(&map.to_string()).unwrap();
            assert!((0..=last).all(|rank| again.node_of(rank) == map.node_of(rank)));
        }
        Some(())
    });
}

#[test]
fn fuzz_process_sets() {
    Fuzzer::new(["a=0-3,7,9-20;b=2,5-12;", "c=0-4294967295;d=4,1;"]).text(|text| {
        let sets = ProcessSets::parse(text)?;
        assert_eq!(ProcessSets::parse(&sets.to_string()).as_ref(), Some(&sets));
        let (one, other) = (&sets.0.first()?.1, &sets.0.last()?.1);
        let rest = one.without(other);
        assert_eq!(RankSet::from_iter(rest.ranges()), rest);
        let runs = [one, other, &rest].into_iter().flat_map(RankSet::ranges);
        for (first, last) in runs.map(|run| run.into_inner()) {
            for rank in [first.wrapping_sub(1), first, last, last.wrapping_add(1)] {
                assert_eq!(
                    rest.contains(rank),
                    one.contains(rank) && !other.contains(rank)
                );
            }
        }
        Some(())
    });
}

#[test]
fn fuzz_escapes() {
    Fuzzer::new(["a%20b%5C%"]).bytes(|bytes| {
        assert_eq!(unescape(&escape(bytes)), bytes);
        assert!(unescape(str::from_utf8(bytes).ok()?).len() <= bytes.len());
        Some(())
    });
}

#[test]
fn fuzz_adoption_frames() {
    let (name, command) = ("world".into(), vec!["./app".into(), "".into()]);
    let fuzzer = Fuzzer::new([Petition::Join { name, command }.encode()]);
    fuzzer.words(["start"]).bytes(|bytes| {
        let petition = Petition::read(bytes).ok()?;
        assert_eq!(Petition::read(&petition.encode()[..]).unwrap(), petition);
        Some(())
    });
    let (streams, variables) = (vec![1, 2], vec!["A=1".into(), "B".into()]);
    let samples = [
        Ruling::Adopted { streams, variables },
        Ruling::Ended(7),
        Ruling::Alone,
    ];
    Fuzzer::new(samples.map(|it| it.encode())).bytes(|bytes| {
        let ruling = Ruling::read(bytes).ok();
        if let Some(status) = read_end(bytes) {
            assert_eq!(ruling, Some(Ruling::Ended(status)));
        }
        ruling.map(drop)
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_arrive(sent in vec("[a-zé= ]{0,9}", 0..9), piece in 1..20_usize) {
        let bytes: String = sent.iter().map(|line| format!("{line}\n")).collect();
        let (mut lines, mut received) = (LineBuffer::new(18), Vec::new());
        for piece in bytes.as_bytes().chunks(piece) {
            lines.extend(piece);
            while let Some(line) = lines.next_line().unwrap() {
                received.push(line.to_owned());
            }
        }
        prop_assert_eq!(received, sent);
    }

    #[test]
    fn exactly_the_phrases_arrive_unchanged(service in "(a|é|=| |port|\\\\){0,6}") {
        let request = Request::PublishName { service: &service, port: "p" };
        let line = request.to_string();
        prop_assert_eq!(Request::parse(&line) == Ok(request), is_phrase(&service));
    }

    #[test]
    fn a_refusal_is_one_short_printable_line(line in "(cmd=|put|set|barrier_in| |=|group=|,|-|:|9|é|\\x1b|\\r){0,90}") {
        for error in [Request::parse(&line).err(), Reply::parse(&line).err()].into_iter().flatten() {
            let text = error.to_string();
            prop_assert!(text.len() < 500 && !text.contains(char::is_control), "{text}");
        }
    }

    #[test]
    fn a_rank_set_is_a_set(ranks in vec(prop_oneof![0..30_u32, u32::MAX - 2..], 1..30)) {
        let model: BTreeSet<u32> = ranks.iter().copied().collect();
        let set: RankSet = ranks.iter().copied().collect();
        prop_assert!(set.iter().eq(model.iter().copied()));
        prop_assert_eq!(set.len(), model.len());
        prop_assert!((0..31).all(|rank| set.contains(rank) == model.contains(&rank)));
        prop_assert_eq!(RankSet::parse(&set.to_string()), Some(set));
    }

    #[test]
    fn a_mapping_survives_the_wire(nodes in vec(0..4_u32, 1..30)) {
        let map = NodeMap::parse(&NodeMap::from_nodes(&nodes).unwrap().to_string()).unwrap();
        prop_assert!((0..).zip(&nodes).all(|(rank, &node)| map.node_of(rank) == node));
        prop_assert_eq!(map.is_single_node(), nodes.iter().all(|&node| node == nodes[0]));
    }
}

#[test]
fn a_map_lists_the_ranks_of_a_node_and_the_first_of_each_even_where_it_repeats() {
    for text in [
        "(vector,(0,3,2))",
        "(vector,(0,2,1))",
        "(vector,(2,1,3),(0,3,1),(1,1,2))",
    ] {
        let map = NodeMap::parse(text).unwrap();
        for size in 1..20 {
            let on = |node| {
                (0..size)
                    .filter(|&rank| map.node_of(rank) == node)
                    .collect::<RankSet>()
            };
            assert!(
                (0..4).all(|node| map.ranks_on(node, size) == on(node)),
                "{text} {size}"
            );
            let firsts = (0..4).filter_map(|node| on(node).iter().next());
            assert_eq!(map.first_ranks(size), firsts.collect(), "{text} {size}");
        }
    }
}
