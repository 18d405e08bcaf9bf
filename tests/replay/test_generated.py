"""Which values may differ between a recording and its replay."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from playground.replay.generated import Generated, Ids, NewValues, Pairs
from playground.replay.unseen import shows

THEN, NOW = datetime(2026, 3, 4, 9, 5, 7, 250, UTC), datetime(2026, 11, 20, 22, 41, 30, 9, UTC)
TOKYO = timezone(timedelta(hours=9))
A, B = "0a1b2c3d-1111-4111-8111-aaaaaaaaaaa1", "9f8e7d6c-2222-4222-8222-aaaaaaaaaaa2"
X, Y = "12345678-3333-4333-8333-bbbbbbbbbbb3", "deadbeef-4444-4444-8444-bbbbbbbbbbb4"
STORED = "5c5c5c5c-5555-4555-8555-555555555555"


def values(now=NOW, utc_offset=0):
    made = NewValues(Generated(Ids([A, B]), THEN.timestamp() - 5, THEN.timestamp() + 5, utc_offset))
    made.current = Generated(Ids([X, Y]), now.timestamp() - 1, now.timestamp() + 1, 0)
    return made


def matches(old, new, **options):
    return values(**options).aligned(old, new, Pairs()) == new


@pytest.mark.parametrize(
    "write",
    [
        datetime.isoformat,
        str,
        datetime.ctime,
        datetime.timestamp,
        lambda time: int(time.timestamp() * 1000),
        lambda time: f"at {time.timestamp()}.",
        lambda time: time.astimezone(TOKYO).isoformat(),
        lambda time: f"It is {time.astimezone(TOKYO):%A, %B %d, %Y at %I:%M %p} in Tokyo",
        lambda time: f"Today is {time:%Y-%m-%d}. The offer ended on 2026-03-04.",
        *(
            lambda time, form=form: time.strftime(form)
            for form in [
                "%d/%m/%Y",
                "%m/%d/%Y",
                "%d %b %Y",
                "%B %Y",
                "%A",
                "%H:%M",
                "%Y%m%d",
                "log_%Y%m%d_%H%M%S.txt",
                "%Y-%m-%dT%H:%M:%SZ",
            ]
        ),
        lambda time: f"{time:%a, %d %b %Y %H:%M:%S} GMT",
    ],
)
def test_the_current_time_may_differ_and_no_other_may(write):
    assert matches(write(THEN), write(NOW))
    assert not matches(write(THEN), write(NOW + timedelta(days=41, minutes=7)))
    assert not matches(write(THEN - timedelta(days=41, minutes=7)), write(NOW))


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (f"Ticket {A} is open.", f"Ticket {X} is open.", True),
        ("msg_0a1b2c3d", "msg_12345678", True),
        ("T-9F8E7D", "T-DEADBE", True),
        ({A: [A.replace("-", "")]}, {X: [X.replace("-", "")]}, True),
        ([A, B, A], [X, Y, X], True),
        ([A, B, A], [X, Y, Y], False),
        ([A, B], [X, X], False),
        (STORED, X, False),
        (A, STORED, False),
        (A, X[:8], False),
        (f"Ticket {A} is open.", f"Ticket {X} is shut.", False),
        ("2026-03-04", "2026-11-21", False),
        ("2026-03-04", "20/11/2026", False),
        ("2026-03-04 09:05:07", "2026-11-20 23:41:30", False),
        (THEN.isoformat(), NOW.astimezone(TOKYO).isoformat(), False),
    ],
)
def test_a_value_has_one_partner_in_the_same_form(old, new, is_same):
    assert matches(old, new) is is_same


def test_a_recording_from_another_zone_matches():
    assert matches("2026-03-04 18:05:07", "2026-11-20 22:41:30", utc_offset=9 * 3600)


def test_a_reply_gets_the_new_values_but_signed_reasoning_does_not():
    made, pairs = values(), Pairs()
    made.aligned(f"{A} on 2026-03-04", f"{X} on 2026-11-20", pairs)
    made.keep(pairs)
    signed = {"thinking": A, "signature": "s"}
    reply = [f"{A.upper()}, or 0a1b2c3d, not {B}, on 2026-03-04", signed]
    assert made.applied(reply) == [f"{X.upper()}, or 12345678, not {B}, on 2026-11-20", signed]


@pytest.mark.parametrize(
    ("text", "value", "other", "is_shown"),
    [
        ("Paid 1,012.50", 1012.5, 3.0, True),
        ("It is 46% full", 0.456, 0.1, True),
        ("Paid 12.50", 731.25, 3.0, False),
        ("SHIPPED", "was shipped", "was lost", True),
        ("It was done", "was shipped", "was lost", False),
        ("Yes", True, False, True),
    ],
)
def test_a_part_of_a_result_is_found_however_it_is_written(text, value, other, is_shown):
    assert shows(text, value, other) is is_shown
