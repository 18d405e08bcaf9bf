"""Session files under faults, and the commands that list and show them."""

import json
import os
import random
import resource
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import playground, strict, write
from support.recorded import FORMAT_1, START, call_events, copy_tea_shop, save, session_of, tea_shop
from support.scripted import history_faults

from playground import exports
from playground.files.text_files import write_whole
from playground.sessions import events as ev
from playground.sessions import history, listing, store
from playground.sessions.event_json import dump_event, dump_gently
from playground.sessions.session import Session
from playground.settings import Settings


def prompt(session, text):
    session.append(ev.Prompted(id=text[:20], text=text))


def test_an_event_that_json_cannot_hold_does_not_keep_later_ones_from_the_file():
    session = Session(Settings())
    session.append(ev.CallProposed(id="odd", tool="scale", arguments={"by": [float("nan"), -float("inf")]}))
    prompt(session, "later")
    session.close()
    saved = store.read(session.path)
    assert (saved.problems, saved.timeline.title) == ([], "later")
    assert saved.timeline.calls["odd"].arguments == {"by": ["NaN", "-Infinity"]}


def prompts(path):
    return [event.text for event in store.read(path).timeline.events if event.type == "prompted"]


def test_the_saved_session_of_format_1_opens_whole():
    saved = store.read(FORMAT_1)
    timeline = saved.timeline
    assert saved.problems == []
    assert (timeline.title, list(timeline.branches), timeline.branch.id) == ("The tea shop", ["main", "2"], "2")
    assert [(call.tool, call.status, *call.marks) for call in timeline.calls.values()] == [
        *[("order", "ok"), ("quote", "ok"), ("quote", "ok"), ("price", "ok", "edited"), ("refund", "denied")],
        *[("refund", "ok", "mock answer"), ("refund", "invalid"), ("refnd", "invalid"), ("price", "ok", "cached")],
        *[("catalogue", "ok"), ("refund", "error", "rerun"), ("quote", "ok", "mock result")],
        *[("quote", "ok", "mock delay"), ("catalogue", "unknown")],
    ]
    assert len(list(timeline.calls.values())[9].result) == 1500  # from the side file
    messages = history.messages(timeline)
    assert history_faults(messages) == []
    assert "Error: LookupError: no order 1" in [each["content"] for each in messages]


@pytest.mark.slow
def test_any_prefix_of_a_file_opens_and_exports():
    path, data = copy_tea_shop(), FORMAT_1.read_bytes()
    chance = random.Random(1)
    in_a_character = data.index("🍵".encode()) + 2
    line_ends = [n for n, byte in enumerate(data) if byte == 10]
    for size in [*range(10), in_a_character, *line_ends, *chance.sample(range(len(data)), 60)]:
        path.write_bytes(data[:size])
        saved = store.read(path)
        whole_lines = sum(end <= size for end in line_ends)
        torn = size > 0 and size not in line_ends and size - 1 not in line_ends
        assert len(saved.timeline.events) == whole_lines
        assert saved.problems == ([f"line {whole_lines + 1} is cut off or not JSON"] if torn else [])
        assert history_faults(history.messages(saved.timeline)) == []
        assert listing.summarize(saved).calls == len(saved.timeline.calls)
        exports.render(saved.timeline, chance.choice(list(exports.FORMATS)))


@pytest.mark.slow
def test_a_lost_line_costs_no_more_than_what_needs_it():
    path, lines = copy_tea_shop(), FORMAT_1.read_bytes().split(b"\n")[:-1]
    formats = list(exports.FORMATS)
    for lost in range(len(lines)):
        path.write_bytes(b"\n".join([*lines[:lost], b"\0\xff garbage", *lines[lost + 1 :]]))
        saved = store.read(path)
        assert saved.problems[0] == f"line {lost + 1} is cut off or not JSON"
        assert len(saved.timeline.calls) >= 13
        exports.render(saved.timeline, formats[lost % len(formats)])


def test_a_session_goes_on_after_a_torn_line():
    first = Session(Settings())
    prompt(first, "one")
    prompt(first, "two")
    first.close()
    first.path.write_bytes(first.path.read_bytes()[:-9])
    second = Session(Settings(), store.read(first.path))
    prompt(second, "three")
    second.close()
    assert second.notices == [f"{first.path.name}: line 3 is cut off or not JSON."]
    assert prompts(first.path) == ["one", "three"]


@pytest.mark.parametrize(
    "line",
    [
        '{"at":1,"type":"finished","id":"nobody","status":"ok"}',
        '{"at":1,"type":"from_the_future"}',
        '{"at":1e300,"type":"prompted","id":"p","text":"late"}',
        '{"at":1,"type":"proposed","id":"c","tool":"t","arguments":{"n":NaN}}',
        '{"type":"stored","file":"gone.json"}',
        '{"type":"stored"}',
        "[" * 5000,
        "7",
    ],
    ids=lambda line: line[:40],
)
def test_an_unusable_line_is_named_and_passed_over(line):
    path = save(session_of(ev.Prompted(id="a", text="before")))
    with path.open("a") as file:
        file.write(line + '\n{"at":2,"type":"prompted","id":"b","text":"after"}\n')
    assert [problem[:7] for problem in store.read(path).problems] == ["line 3 "]
    assert prompts(path) == ["before", "after"]


@pytest.mark.slow
def test_files_that_do_not_open_are_named_and_hide_no_other():
    copy_tea_shop()
    write("sessions/newer.jsonl", '{"at":1,"type":"session","format":2,"id":"newer"}\n')
    Path("sessions/noise.jsonl").write_bytes(random.Random(1).randbytes(300))
    Path("sessions/folder.jsonl").mkdir()
    Path("sessions/link.jsonl").symlink_to("nowhere")
    causes = {
        "newer": "has format 2, and this playground reads up to 1. Upgrade it.",
        "noise": "is not a session or a JSON export: line 1 is cut off or not JSON.",
        "folder": "cannot be read: Is a directory.",
        "link": "cannot be read: No such file or directory.",
    }
    listed = playground("sessions")
    assert listed.returncode == 0
    assert [line.split()[0] for line in listed.stdout.splitlines()] == ["tea"]
    assert sorted(listed.stderr.splitlines()) == sorted(f"sessions/{name}.jsonl {why}" for name, why in causes.items())
    shown = playground("show", "newer")
    assert (shown.returncode, shown.stdout, shown.stderr) == (2, "", f"sessions/newer.jsonl {causes['newer']}\n")


def test_a_newer_export_is_told_from_a_damaged_one():
    with pytest.raises(store.SessionError, match="has format 2"):
        store.read(write("newer.json", '{"format": 2, "records": []}'))
    with pytest.raises(store.SessionError, match="cut off or not JSON"):
        store.read(write("cut.json", exports.render(tea_shop(), "json")[:-50]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nothing", "There is no session 'nothing' in sessions"),
        ("to/nothing.json", "There is no file to/nothing.json"),
        ("te", "2 sessions begin with 'te'"),
        ("", "name is empty"),
        ("x" * 5000, "There is no session"),
    ],
    ids=lambda each: each[:20],
)
def test_a_name_that_finds_no_session(name, message):
    copy_tea_shop("tea")
    copy_tea_shop("tea2")
    assert store.locate("tea", Path("sessions")) == Path("sessions/tea.jsonl")
    with pytest.raises(store.SessionError, match=message):
        store.locate(name, Path("sessions"))


def test_an_export_opens_as_its_session_does_however_it_was_saved():
    text = exports.render(tea_shop(), "json")
    pretty = "\ufeff" + json.dumps(json.loads(text), indent=2).replace("\n", "\r\n")
    for each in text, pretty:
        Path("colleague.json").write_text(each, encoding="utf-8")
        saved = store.read(Path("colleague.json"))
        assert saved.problems == []
        assert exports.render(saved.timeline, "json") == text
    session = Session(Settings(), saved)
    prompt(session, "mine")
    session.close()
    assert Path("colleague.json").read_bytes() == pretty.encode()
    assert prompts(session.path)[-2:] == ["Thanks.", "mine"]


def test_only_the_owner_can_read_sessions_and_exports():
    before = os.umask(0)
    try:
        session = Session(Settings())
        prompt(session, "x" * 300_000)
        session.close()
        exports.write(session.masked(), "html", Path("out.html"), session.path)
    finally:
        os.umask(before)
    paths = [Path("sessions"), *Path("sessions").rglob("*"), Path("out.html")]
    assert len(paths) == 6
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700 if p.is_dir() else 0o600 for p in paths]


@pytest.fixture
def disk_room():
    """Make writes past a size fail part-way, as on a full disk. Unlike permissions, this holds for root too."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, limits if size is None else (size, limits[1]))

    yield limit
    limit(None)


@pytest.mark.parametrize("size", [2_000, 300_000], ids=["a line", "a side file"])
def test_a_full_disk_is_told_once_and_loses_nothing(disk_room, size):
    session, warnings = Session(Settings()), []
    session.on_warning = warnings.append
    prompt(session, "one")
    disk_room(session.path.stat().st_size + 20)
    prompt(session, "2" * size)
    prompt(session, "three")
    disk_room(None)
    assert len(warnings) == 1
    assert "is not being saved" in warnings[0]
    assert not session.is_saved
    assert (prompts(session.path), store.read(session.path).problems) == (["one"], [])
    exports.write(session.masked(), "json", Path("rescued.json"), session.path)
    assert prompts(Path("rescued.json")) == ["one", "2" * size, "three"]
    prompt(session, "four")
    session.close()
    assert prompts(session.path) == ["one", "2" * size, "three", "four"]


def test_an_export_that_cannot_be_finished_leaves_the_old_file(disk_room):
    old, timeline = write("report.html", "the old report"), tea_shop()
    disk_room(1_000)
    with pytest.raises(store.UsageError, match=r"report\.html could not be written"):
        exports.write(timeline, "html", old, FORMAT_1)
    disk_room(None)
    assert (old.read_text(), list(Path().iterdir())) == ("the old report", [old])


@pytest.mark.slow
def test_a_folder_that_cannot_be_made_does_not_stop_a_call():
    write("tools/kit.py", "def ping() -> str:\n    return 'pong'")
    write("taken", "a file")
    done = playground("call", "ping", "--sessions", "taken/sessions")
    assert (done.returncode, done.stdout) == (0, "pong\n")
    assert done.stderr.count("The session is not being saved to taken/sessions/") == 1


def test_two_playgrounds_in_one_folder_keep_their_own_files():
    both = [Session(Settings()), Session(Settings())]
    for n in range(6):
        prompt(both[n % 2], str(n))
    assert [prompts(each.path) for each in both] == [["0", "2", "4"], ["1", "3", "5"]]
    for each in both:
        each.close()


@pytest.mark.slow
def test_a_session_that_is_open_elsewhere_is_continued_in_a_copy_and_not_deleted():
    write("tools/kit.py", "def ping() -> str:\n    return 'pong'")
    first = Session(Settings())
    prompt(first, "one")
    other = playground("call", "ping", "--resume", "last")
    assert "it is open in another playground" in other.stderr
    refused = playground("sessions", "--delete", first.timeline.id, "--yes")
    assert (refused.returncode, "is open in a playground" in refused.stderr) == (2, True)
    prompt(first, "two")
    first.close()
    (copy,) = set(store.session_files(Path("sessions"))) - {first.path}
    assert (prompts(first.path), len(store.read(first.path).timeline.calls)) == (["one", "two"], 0)
    assert (prompts(copy), len(store.read(copy).timeline.calls)) == (["one"], 1)


@pytest.mark.slow
def test_search_title_and_delete():
    tea = copy_tea_shop()
    os.utime(tea, (START - 1e9, START - 1e9))
    save(session_of(*call_events("c", START, "ping"), id="other"))

    def found(*words):
        return {
            each["id"]: each["title"] for each in strict(playground("sessions", "--json", *words).stdout)["sessions"]
        }

    assert found("--search", "OOLONG lookuperror") == {"tea": "The tea shop"}
    assert playground("sessions", "--title", "tea", "Refund bug").returncode == 0
    assert list(found().items()) == [("other", "1 call by hand: ping"), ("tea", "Refund bug")]
    assert "Add --yes" in playground("sessions", "--delete", "tea", stdin="y\n").stderr
    assert playground("sessions", "--delete", write("data.jsonl", "{}"), "--yes").returncode == 2
    assert playground("sessions", "--delete", "tea", "--yes").returncode == 0
    assert (os.listdir("sessions"), Path("data.jsonl").exists()) == (["other.jsonl"], True)  # noqa: PTH208


@pytest.mark.slow
def test_show_needs_no_tools_and_changes_nothing():
    path = copy_tea_shop()
    brief, full, trace = (playground("show", "tea", *words).stdout for words in ([], ["--full"], ["--trace"]))
    assert "refund(order_id=2)  ok · mock answer\n  Refunded." in brief
    assert "== Branch 2 (current) ==" in brief
    assert 'raise LookupError(f"no order {order_id}")' in full
    assert "tea 1499" in full
    assert "Turn 1 · 5.9 s · 3.8 s of waiting folded" in trace
    assert "\n      SELECT stock " in trace
    assert path.read_bytes() == FORMAT_1.read_bytes()


def test_a_file_that_is_replaced_keeps_its_permissions():
    (shared := Path("playground.toml")).touch()
    shared.chmod(0o666)
    write_whole(shared, "timeout = 5")
    assert (shared.read_text(), stat.S_IMODE(shared.stat().st_mode)) == ("timeout = 5", 0o666)


def replace(path, data):
    path.with_name("draft").write_bytes(data)
    path.with_name("draft").replace(path)


def watched_session(resumed):
    session, warnings = Session(Settings()), []
    prompt(session, "one")
    prompt(session, "2" * 300_000)
    if resumed:
        session.close()
        session = Session(Settings(), store.read(session.path))
    session.on_warning = warnings.append
    return session, warnings


@pytest.mark.parametrize("resumed", [False, True], ids=["new", "resumed"])
@pytest.mark.parametrize("goes_on", [False, True], ids=["then closed", "then used"])
@pytest.mark.parametrize(
    "mishap",
    [
        pytest.param(Path.unlink, id="removed"),
        pytest.param(lambda path: shutil.rmtree(path.parent), id="folder removed"),
        pytest.param(lambda path: shutil.rmtree(store.side_folder(path)), id="side values removed"),
        pytest.param(lambda path: os.truncate(path, 30), id="cut short"),
        pytest.param(lambda path: replace(path, path.read_bytes()), id="replaced by a copy"),
    ],
)
def test_a_session_whose_file_is_lost_is_written_again(mishap, goes_on, resumed):
    session, warnings = watched_session(resumed)
    path = session.path
    mishap(path)
    assert not session.is_saved
    for text in ["three", "four"] * goes_on:
        prompt(session, text)
    session.close()
    assert (prompts(path), store.read(path).problems) == (["one", "2" * 300_000, *["three", "four"] * goes_on], [])
    assert (session.is_saved, ["written again" in each for each in warnings]) == (True, [True])


@pytest.mark.parametrize("put", [replace, Path.write_bytes], ids=["replaced", "in place"])
@pytest.mark.parametrize("edit", [lambda data: data.replace(b"one", b"ONE!"), lambda data: b"notes"])
def test_what_another_program_put_in_the_sessions_place_is_left_alone(put, edit):
    session, warnings = watched_session(resumed=False)
    path, theirs = session.path, edit(session.path.read_bytes())
    put(path, theirs)
    prompt(session, "three")
    session.close()
    assert (path.read_bytes(), prompts(session.path)) == (theirs, ["one", "2" * 300_000, "three"])
    assert store.read(session.path).timeline.id == session.timeline.id == session.path.stem
    assert [str(session.path) in each for each in warnings] == [True]


def test_a_session_that_cannot_be_written_again_is_not_called_saved():
    session, warnings = watched_session(resumed=False)
    shutil.rmtree("sessions")
    write("sessions", "a file")
    prompt(session, "three")
    session.close()
    assert (session.is_saved, ["is not being saved" in each for each in warnings]) == (False, [True])


def test_a_search_finds_a_word_at_the_end_of_a_large_value():
    path = save(session_of(*call_events("c", START, result={"rows": ["tea"] * 5_000, "last": "Lapsang souchong"})))
    summary = listing.summarize(store.read(path))
    assert summary.matches("lapsang TEA")
    assert not summary.matches("lapsang coffee")


LEAVES = st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3), max_leaves=3))
@example([1e16, 1e-5, 2**70, "\ud800"])
def test_the_quick_encoder_writes_what_the_slow_one_does(value):
    event = ev.CallFinished(id="a", status="ok", result=value, error=ev.Failure(type="Oops", message=""))
    assert dump_event(event) == dump_gently(event)
