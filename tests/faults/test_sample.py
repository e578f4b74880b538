"""A short sample of the fault suite: each of the five jobs, and the faults that take least time."""

from tests.faults.rounds import play, summary


def test_jobs_survive_faults():
    played = play(range(7), seed=1, lanes=2)
    assert not [str(result) for result in played if result.problem]
    assert sum(bool(result.landed) for result in played) >= 5, summary(played)
