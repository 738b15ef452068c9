import pytest

import bayesdsl


def message(spec):
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(spec)
    return str(caught.value)


def test_an_error_shows_place_line_caret_and_hint():
    assert message("H0: mu = 0 vs H1: mu != 0\r\n\tn = 5; sigam2 = 1; xbar = 1").splitlines() == [
        "<spec>:2:9: error: there is no setting `sigam2`",
        "   2 |  n = 5; sigam2 = 1; xbar = 1",
        "     |         ^^^^^^",
        "hint: did you mean `sigma2`?",
    ]


def test_a_long_line_is_cut_around_the_caret():
    _, line, carets, *_ = message(
        f"H0: mu = 0 vs H1: mu != 0; x = c({'1, ' * 500}oops, {'2, ' * 500}3)"
    ).splitlines()
    assert len(line) < 120
    assert line[carets.index("^") :].startswith("oops")


def test_faults_at_one_place_show_it_once():
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run("H0: mu = 0 vs H1: mu != 0; y ~ 1", data={"y": ["1", "2", "one", "4", "two", "7", "9"]})
    text = str(caught.value)
    assert (text.count("error: "), text.count("y ~ 1")) == (2, 1)
