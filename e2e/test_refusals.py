"""Bad input is refused with its cause, and loses nothing."""

import json
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection

import psutil
import pytest

from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP
from thread_replay.errors import Refusal
from thread_replay.records.base import FORMAT
from thread_replay.workspace.folders import remove_folder


def refusal(call, *arguments, **named):
    with pytest.raises(Refusal) as refused:
        call(*arguments, **named)
    assert refused.value.remedy
    return str(refused.value)


def test_bad_requests_name_their_cause(world):
    assert "Unknown thread 'nope'" in refusal(world.preview, threads=["nope"])
    assert "ambiguous" in refusal(world.preview, threads=["01a2"])
    assert f"thread {SIMPLE[0]} is repeated" in refusal(world.preview, threads=[SIMPLE[0], SIMPLE[0][:13]])
    assert f"Did you mean {CHEAP}?" in refusal(world.preview, models=["gpt-5.6-lunar"])
    assert "no effort 'extreme'" in refusal(world.preview, models=[f"{CHEAP}@extreme"])
    assert "works through subagents" in refusal(world.preview, models=["gpt-5.6-sol@ultra"])
    assert "has a whole day" in refusal(world.preview, models=["gpt-5.6-sol@Persistent"])
    assert not {"ultra", "persistent"} & {effort for row in world.call("models").models for effort in row.efforts}
    assert "is repeated" in refusal(world.preview, models=[CHEAP, f"{CHEAP.upper()}@medium"])
    assert "No models" in refusal(world.preview, models=[])
    assert "Unknown key" in refusal(world.call, "start", key="nope", cap_usd=1)
    assert "No batch" in refusal(world.call, "status")
    assert "since" in refusal(world.call, "threads", since="last week")

    world.repo.rename(world.home / "moved")
    assert str(world.repo) in refusal(world.preview)
    assert world.model.requests == []


def test_an_unpriced_model_is_refused_until_it_has_a_price(world):
    catalog = json.loads(world.codex("debug", "models", "--bundled").stdout)
    model = next(model for model in catalog["models"] if model["slug"] == CHEAP) | {"slug": "acme-coder-9"}
    (world.home / "models.json").write_text(json.dumps({"models": [model]}))
    world.configure_codex(top=f'model_catalog_json = "{world.home}/models.json"')

    assert [(each.model, each.priced) for each in world.call("models").models][:1] == [("acme-coder-9", False)]
    assert '[prices."acme-coder-9"]' in refusal(world.preview, models=["acme-coder-9"])

    world.configure('[prices."acme-coder-9"]\ninput = 1\noutput = 2\n')
    assert world.preview(models=["acme-coder-9"]).estimate_usd > 0


def test_a_missing_codex_or_login_is_named_here_and_by_the_doctor(world):
    assert world.call("doctor").ok

    world.configure_codex(provider="requires_openai_auth = true\n")
    assert "codex login" in refusal(world.preview)

    world.env["CODEX_CLI_PATH"] = str(world.home / "gone")
    assert "Codex was not found" in refusal(world.preview)
    doctor = world.cli("doctor", "--json")
    problems = {check["name"] for check in json.loads(doctor.stdout)["checks"] if check["level"] == "problem"}
    assert (doctor.returncode, problems) == (1, {"codex", "login", "sandbox"})


def test_a_corrupt_or_newer_state_file_is_named_and_never_overwritten(world):
    status = world.replay()
    folder = world.state / "batches" / status.batch
    for path in (world.state / "replay.json", folder / "plan.json", folder / "runs" / status.runs[0].id / "run.json"):
        whole = path.read_text()
        newer = whole.replace(f'"format": {FORMAT}', '"format": 99')
        for damaged, cause in ((whole[:40], "corrupt"), ("{}", "corrupt"), (newer, "newer")):
            path.write_text(damaged)
            message = refusal(world.call, "status")
            assert str(path) in message
            assert cause in message
            if path.name == "replay.json":
                assert cause in refusal(world.preview)
            assert path.read_text() == damaged
        path.write_text(whole)
    assert world.call("status").state == "complete"


def test_the_controller_listens_on_loopback_and_wants_its_token(world):
    world.call("batches")
    address = json.loads((world.state / "controller.json").read_text())
    listening = [c.laddr for c in psutil.Process(address["pid"]).net_connections() if c.status == psutil.CONN_LISTEN]
    assert [tuple(each) for each in listening] == [("127.0.0.1", address["port"])]
    assert [path.stat().st_mode & 0o077 for path in (world.state, world.state / "controller.json")] == [0, 0]

    for headers in ({}, {"x-thread-replay-token": "guess"}):
        with closing(HTTPConnection("127.0.0.1", address["port"])) as connection:
            connection.request("POST", "/api/batches", "{}", headers)
            assert connection.getresponse().status == 401


def test_a_stranger_on_a_dead_controllers_port_is_sent_no_secrets(world):
    world.state.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        stale = {"format": 1, "pid": 1, "port": stranger.getsockname()[1], "token": "the-token", "build": [0]}
        (world.state / "controller.json").write_text(json.dumps(stale))
        heard = []

        def answer_everything():
            with suppress(OSError):
                while True:
                    with stranger.accept()[0] as connection:
                        heard.append(connection.recv(65536))
                        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
                        heard.append(connection.recv(65536))

        threading.Thread(target=answer_everything, daemon=True).start()
        assert world.call("batches").batches == []

    assert b"/hello" in heard[0]
    assert b"the-token" not in b"".join(heard)
    assert b"CODEX_HOME" not in b"".join(heard)


def test_the_model_in_codexs_config_can_be_run_although_codex_does_not_list_it(world):
    world.configure_codex(top='model = "Acme/Coder-9"\nmodel_reasoning_effort = "high"')
    world.configure('[prices."acme/coder-9"]\ninput = 1\noutput = 2\n')

    run = world.replay(models=["acme/coder-9"]).runs[0]

    assert (run.state, run.model, run.effort) == ("done", "Acme/Coder-9", "high")
    assert {request.model for request in world.model.requests} == {"Acme/Coder-9"}


def test_settings_that_match_nothing_are_named(world):
    world.configure('deny = ["~/bakups"]\n[repos."~/taly"]\n[prices.gpt-5-lunna]\ninput = 1\noutput = 1')

    caveats = " ".join(world.preview().caveats)

    assert all(typo in caveats for typo in ("~/bakups", "~/taly"))
    assert "~/taly" in {check.name: check for check in world.call("doctor").checks}["settings"].message
    remove_folder(world.scratch.claude_home)
    remove_folder(world.scratch.codex_home / "sessions")
    remove_folder(world.scratch.codex_home / "archived_sessions")
    assert "gpt-5-lunna" in world.call("doctor").checks[-1].message
