from tests.competition.conftest import site

__all__ = ["site"]
