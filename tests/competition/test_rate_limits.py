"""Rate limits on accounts, and the cache that holds their counters."""

import pytest
from allauth.core import context, ratelimit
from django.core.cache import cache
from django.db import connection
from django.test import Client


def test_the_cache_holds_json_and_drops_only_what_has_expired(db):
    assert cache.add("old", 1, -1) and cache.get("old") is None and cache.add("old", [2.5]) and not cache.add("old", 3)
    for number in range(400):
        cache.set(f"key {number}", number, None)
    assert [cache.get(f"key {number}") for number in range(400)] == list(range(400))
    with connection.cursor() as cursor:
        cursor.execute("SELECT value FROM cache WHERE cache_key = ':1:old'")
        assert cursor.fetchall() == [("[2.5]",)]


@pytest.mark.parametrize(("page", "limit"), [("signup", 300), ("login", 600)])
def test_an_ip_address_has_a_limit_above_a_classroom(db, rf, page, limit):
    with context.request_context(request := rf.post("/")):
        assert all(ratelimit.consume(request, action=page) for _ in range(limit - 1))
    assert [Client().post(f"/accounts/{page}/").status_code for _ in range(2)] == [200, 429]


def test_ten_wrong_passwords_lock_only_that_account(alpha, beta):
    def log_in(name, password):
        return Client().post("/accounts/login/", {"login": name, "password": password})

    assert not any("Too many" in log_in("member", "wrong").text for _ in range(10))
    assert "Too many" in log_in("member", "correct horse").text
    assert log_in("outsider", "correct horse").status_code == 302
