//! Datatypes, packing and local reductions.

support::passes! {
    predefined_types_match_their_c_types: "datatype/predefined" at [1];
    constructors_are_decoded_in_both_forms: "datatype/contents" at [1];
    handles_outlive_the_types_made_of_them: "datatype/handles" at [1];
    packing_is_exact_in_both_representations: "datatype/pack" at [1];
    counts_beyond_an_int_are_exact_or_undefined: "datatype/counts" at [1];
    derived_types_cross_between_ranks: "datatype/messages" at [1, 2];
    bad_datatype_arguments_give_their_class: "datatype/errors" at [1];
    predefined_operations_agree_with_c: "op/predefined" at [1];
    user_operations_see_the_callers_layout_and_handle: "op/user" at [1, 3];
    a_huge_count_reaches_an_int_callback_in_pieces: "op/large" at [1];
}
