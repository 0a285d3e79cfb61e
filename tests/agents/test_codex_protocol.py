"""What we send to and read from `codex app-server`, against the schema that the binary itself gives."""

import json
import re
from pathlib import Path

import pytest

from thread_replay.agents import codex
from thread_replay.agents.codex import wire


@pytest.fixture
def schema(world):
    world.codex("app-server", "generate-json-schema", "--experimental", "--out", world.home / "schema")
    bundle = json.loads((world.home / "schema/codex_app_server_protocol.schemas.json").read_text())["definitions"]
    return bundle | bundle["v2"]


def fields(definition):
    variants = definition.get("oneOf", []) + definition.get("anyOf", [])
    return set(definition.get("properties", {})).union(*map(fields, variants))


def methods(schema, *kinds):
    return {each["properties"]["method"]["enum"][0] for kind in kinds for each in schema[kind]["oneOf"]}


def test_codex_has_the_fields_and_methods_that_we_use(schema):
    records = wire.Wire.__subclasses__()
    read = {record.__name__: record for record in records if record.__module__ == wire.__name__}
    for name, record in read.items():
        assert {field.alias for field in record.model_fields.values()} <= fields(schema[name]), name

    source = "".join(path.read_text() for path in Path(codex.__file__).parent.glob("*.py"))
    used = set(re.findall(r'"([a-z]\w+(?:/\w+)+)"', source))
    raw_events = {"rawResponse/completed", "rawResponseItem/completed"}  # experimental, and left out of the union
    assert {"thread/start", "turn/completed"} < used
    assert used - raw_events <= methods(schema, "ClientRequest", "ServerNotification", "ServerRequest")

    sent = {
        "ThreadStartParams": {"cwd", "model", "approvalPolicy", "serviceTier", "ephemeral", "experimentalRawEvents"},
        "TurnStartParams": {"threadId", "input", "outputSchema"},
        "CommandExecParams": {"command", "cwd", "permissionProfile", "timeoutMs", "outputBytesCap"},
    }
    for name, keys in sent.items():
        assert keys <= fields(schema[name]), name
