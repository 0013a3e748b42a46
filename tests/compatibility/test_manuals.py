"""What a user wrote from a release's manual keeps working."""

import json
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from tests.compatibility.programs import MANUALS, run_programs
from tests.support.story import NOON

CHART = Path(__file__).parents[2] / "helm" / "duebell"

pytestmark = pytest.mark.parametrize("version", sorted(path.name for path in MANUALS.iterdir()))


@pytest.mark.slow
def test_its_programs_get_their_results(version, processes, clock):
    clock.run_from(NOON)
    assert run_programs(version, processes, {}) == {}


def merged(defaults, given):
    """As Helm merges values, where null removes a key."""
    if not (isinstance(defaults, dict) and isinstance(given, dict)):
        return given
    both = defaults | {key: merged(defaults.get(key), value) for key, value in given.items()}
    return {key: value for key, value in both.items() if value is not None}


def test_its_chart_values_are_accepted(version):
    defaults, given = (
        yaml.safe_load((folder / "values.yaml").read_text())
        for folder in (CHART, MANUALS / version)
    )
    schema = json.loads((CHART / "values.schema.json").read_text())
    jsonschema_rs.validate(schema, merged(defaults, given))
