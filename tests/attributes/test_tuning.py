from attr_core.tuning import Trial, Variant, choose_trials


def trial(derivative, fewest, most, candidates, coverage):
    return Trial(Variant("net", derivative, fewest, most), candidates, coverage, 10, 1, 0, 0)


def test_the_choice_is_greedy_by_coverage_a_candidate_and_skips_the_alike():
    best, one_change, same_result, other, narrow = trials = [
        trial(0.9, 4, 100, 10, 0.8),
        trial(0.9, 6, 100, 11, 0.8),
        trial(0.85, 4, 200, 10, 0.8),
        trial(0.76, 8, 100, 30, 0.6),
        trial(0.99, 12, 25, 1, 0.4),
    ]
    assert choose_trials(trials, 9) == [best, other]
    assert choose_trials([other, one_change, same_result, narrow], 1) == [same_result]
