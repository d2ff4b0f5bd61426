//! Point-to-point communication and requests.

support::passes! {
    every_send_mode_meets_every_receive: "p2p/modes" at [1, 2, 5];
    requests_complete_as_the_standard_says: "p2p/completion" at [1];
    generalized_requests_run_their_callbacks: "p2p/generalized" at [1];
    buffered_sends_use_the_attached_buffer: "p2p/buffered" at [1];
    a_message_to_oneself_ends_when_matched: "p2p/to_self" at [1];
    shortcuts_change_no_outcome: "p2p/shortcuts" at [1, 2];
    threads_share_handles: "p2p/threads" at [2];
}
