//! Start-up, the store, names and failures.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use muster_pmi_client::{Client, Error, Members, Spawn, SpawnCommand, TextKind};
use muster_pmi_server::Action;

use crate::launcher::{ALL, Speaks, run};

#[test]
fn every_server_describes_the_job_and_shares_values() {
    for speaks in ALL {
        let record = run(speaks, 3, |pmi| {
            assert_eq!(
                (pmi.size(), pmi.appnum(), pmi.kvs_name()),
                (3, Some(pmi.rank()), "job")
            );
            assert_eq!(pmi.universe_size(), Ok(None));
            assert!(pmi.node_map().unwrap().is_single_node());
            assert_eq!(pmi.supports_groups(), speaks != Speaks::Pmi11);
            pmi.put(
                &format!("from-{}", pmi.rank()),
                &"=".repeat(1021 + pmi.rank() as usize),
            )
            .unwrap();
            pmi.barrier(Members::World, None).unwrap();
            for rank in 0..3 {
                assert_eq!(
                    pmi.get(&format!("from-{rank}")),
                    Ok(Some("=".repeat(1021 + rank)))
                );
            }
            assert_eq!(pmi.get("absent"), Ok(None));
            pmi.finalize().unwrap();
        });
        assert_eq!(record.verdicts, []);
    }
}

#[test]
fn with_muster_start_up_and_a_put_with_its_barrier_take_one_write_each() {
    let record = run(Speaks::Muster, 1, |pmi| {
        pmi.put("a", "1").unwrap();
        pmi.barrier(Members::World, None).unwrap();
    });
    let put_and_barrier = "cmd=put quiet=1 kvsname=job key=a value=1\ncmd=barrier_in\n";
    assert_eq!(
        record.reads,
        [
            "cmd=init pmi_version=1 pmi_subversion=1 muster=1\n",
            put_and_barrier
        ]
    );
}

#[test]
fn more_puts_than_a_socket_holds_all_arrive() {
    run(Speaks::Muster, 2, |pmi| {
        let value = |index: u32| format!("{index:1000}");
        for index in 0..2000 {
            pmi.put(&format!("{}-{index}", pmi.rank()), &value(index))
                .unwrap();
        }
        pmi.barrier(Members::World, None).unwrap();
        for index in (0..2000).step_by(37) {
            assert_eq!(
                pmi.get(&format!("{}-{index}", 1 - pmi.rank())),
                Ok(Some(value(index)))
            );
        }
    });
}

#[test]
fn text_arrives_unchanged_or_is_refused_before_it_is_sent() {
    for speaks in ALL {
        let record = run(speaks, 1, |pmi| {
            for value in ["a\ncmd=abort", "a key=b", "a "] {
                assert!(matches!(
                    pmi.put("k", value),
                    Err(Error::InvalidText {
                        kind: TextKind::Value,
                        ..
                    })
                ));
            }
            for key in ["", "a b", "PMI_a"] {
                assert!(matches!(
                    pmi.put(key, "v"),
                    Err(Error::InvalidText {
                        kind: TextKind::Key,
                        ..
                    })
                ));
            }
            let too_long = |kind, length| {
                Err(Error::TooLong {
                    kind,
                    length,
                    limit: length - 1,
                })
            };
            assert_eq!(pmi.put(&"k".repeat(64), "v"), too_long(TextKind::Key, 64));
            assert_eq!(
                pmi.put("k", &"v".repeat(1024)),
                too_long(TextKind::Value, 1024)
            );
            for value in ["", "a  b", "a\\b"] {
                assert_eq!(pmi.put("k", value).is_ok(), speaks == Speaks::Muster);
                assert_eq!(
                    pmi.get("k").unwrap().as_deref(),
                    (speaks == Speaks::Muster).then_some(value)
                );
            }
        });
        assert_eq!(record.verdicts, []);
    }
}

#[test]
fn a_name_is_published_once_and_can_be_withdrawn() {
    run(Speaks::Muster, 1, |pmi| {
        pmi.publish_name("my service", "port#1").unwrap();
        let message = pmi
            .publish_name("my service", "port#2")
            .unwrap_err()
            .to_string();
        assert_eq!(
            message,
            "the launcher refused the PMI request publish_name: already present"
        );
        assert_eq!(pmi.lookup_name("my service"), Ok(Some("port#1".into())));
        pmi.unpublish_name("my service").unwrap();
        assert_eq!(pmi.lookup_name("my service"), Ok(None));
    });
}

#[test]
fn a_refused_spawn_leaves_the_client_usable() {
    run(Speaks::Muster, 1, |pmi| {
        let command = SpawnCommand {
            program: "true",
            processes: 1,
            ..SpawnCommand::default()
        };
        let error = pmi
            .spawn(&Spawn {
                commands: vec![command; 2],
                preput: Vec::new(),
            })
            .unwrap_err();
        assert!(
            error.to_string().ends_with("spawn is not supported"),
            "{error}"
        );
        assert!(matches!(
            pmi.spawn(&Spawn::default()),
            Err(Error::InvalidArgument(_))
        ));
        pmi.finalize().unwrap();
    });
}

#[test]
fn abort_carries_its_message_on_one_bounded_line() {
    let record = run(Speaks::Muster, 1, |pmi| {
        assert!(pmi.shows_abort_messages());
        let message = format!("x=1\n{}", "é".repeat(99_999));
        assert_eq!(pmi.abort(3, &message), Ok(()));
    });
    let message = Some(format!("x=1 {}", "é".repeat(448)));
    assert_eq!(
        record.verdicts,
        [Action::Abort {
            rank: 0,
            code: 3,
            message
        }]
    );
}

#[test]
fn a_broken_server_is_an_error_that_names_the_cause() {
    for (reply, cause) in [
        ("", "the launcher closed it"),
        ("hello\n", "it does not start with cmd="),
        ("cmd=finalize_ack\n", "it does not answer the request"),
        ("cmd=barrier_out tag=3\n", "no such barrier was entered"),
        ("cmd=response_to_init rc=-1\n", "it does not speak PMI 1.1"),
    ] {
        let (mut server, client) = UnixStream::pair().unwrap();
        server.write_all(reply.as_bytes()).unwrap();
        server.shutdown(Shutdown::Write).unwrap();
        let message = Client::from_socket(client, 0, 1).unwrap_err().to_string();
        assert!(message.ends_with(cause), "{message}");
    }
}

#[test]
fn a_long_report_arrives_whole_and_replaces_the_one_before() {
    let text = "é a=b ".repeat(10_000);
    let record = run(Speaks::Muster, 1, |pmi| {
        pmi.report("first").unwrap();
        pmi.report(&text).unwrap();
        assert!(pmi.report("two\nlines").is_err());
        pmi.finalize().unwrap();
    });
    assert_eq!(record.reports, [text]);
}
