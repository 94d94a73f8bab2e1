"""Checks recorded traffic against the protocol's schema: SCHEMA COMMANDS MESSAGES."""

import json
import re
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

WRONG = [
    {"event": "start", "thread": "w0"},
    {"event": "call", "thread": "c0", "op": "execute", "task": 1, "gatd": True},
    {"do": "hold", "id": 1, "point": "nowhere", "skip": 0},
]


def main(schema_file: str, commands: str, messages: str) -> None:
    schema = json.loads(Path(schema_file).read_text())
    Draft202012Validator.check_schema(schema)
    assert not any(map(Draft202012Validator(schema).is_valid, WRONG))
    for kind, file in [("command", commands), ("message", messages)]:
        validator = Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{kind}"})
        lines = Path(file).read_text().splitlines()
        one_of_each_shape = {re.sub(r"\d+", "", line): line for line in lines}.values()
        assert one_of_each_shape, f"{file} is empty"
        for line in one_of_each_shape:
            validator.validate(json.loads(line))
        print(f"{len(one_of_each_shape)} shapes of {kind} fit the schema")


if __name__ == "__main__":
    main(*sys.argv[1:])
