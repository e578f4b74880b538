from tests.jobs.copy.pair import pair

__all__ = ["pair"]
