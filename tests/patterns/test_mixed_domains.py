import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus.strata import control_weights


def runs_of(prefix, passed, failed, error=False):
    def trial(n):
        steps = (
            user("Help."),
            call("search", result="Error: no flights" if error else "Found 3.", error=error),
            say("Bye."),
        )
        return run(f"{prefix}{n}", *steps, task_id=f"{prefix}{n}", success=n < passed)

    return [trial(n) for n in range(passed + failed)]


def test_what_every_run_of_a_hard_domain_does_is_no_mark_of_failure():
    def failed_searches(separator):
        mixed = corpus(*runs_of(f"air{separator}", 10, 30, error=True), *runs_of(f"shop{separator}", 90, 10))
        table = wb.find_patterns(mixed).table
        return table.head(1)

    assert failed_searches("-")["share_passed"].tolist() == [0.1]
    parted = failed_searches("/")
    assert parted["common_in_passes"].all()
    assert parted["share_passed"].tolist() == pytest.approx(parted["share_failed"].tolist())


def test_passes_take_the_failures_mix():
    weights = control_weights(corpus(*runs_of("air/", 10, 30), *runs_of("shop/", 90, 10)).runs)
    assert weights[[0, 10, 40]].tolist() == pytest.approx([7.5, 1, 25 / 90])


@pytest.mark.parametrize(
    "domains",
    [
        [("air/", 20, 5)],
        [("air/", 20, 0), ("shop/", 10, 0)],
        [(f"repo{n}/", 1 + n % 3, n % 4) for n in range(30)],
        [("air/", 0, 20), ("shop/", 20, 2)],
    ],
)
def test_nothing_is_weighted_without_two_domains_that_have_a_control(domains):
    assert set(control_weights(corpus(*(each for domain in domains for each in runs_of(*domain))).runs)) == {
        1
    }
