//! Collective communication. Above 8 ranks, the board has a tree.

support::passes! {
    data_arrives_in_every_form_and_layout: "collective/movement" at [1, 2, 5, 10];
    reductions_give_the_same_bits_in_every_form: "collective/reductions" at [1, 2, 4, 7, 11];
    the_board_comes_and_goes_and_blocks_nothing: "collective/board" at [2, 9];
    collectives_under_way_together_do_not_mix: "collective/overlap" at [2, 5];
    each_group_gets_the_data_of_the_other: "collective/between_groups" at [3, 7];
    neighbours_exchange_their_parts: "collective/neighbours" at [1, 4, 6];
    bad_arguments_give_their_class: "collective/arguments" at [2];
    a_count_may_exceed_an_int: "collective/large_count" at [2];
}
