"""To add a scenario, put a function marked @scenario in any module here. Its docstring heads its table."""

import importlib
import pkgutil
from collections.abc import Callable

from harness.bench import Bench
from harness.report import Figure

Scenario = Callable[[Bench], list[Figure]]

_scenarios: dict[str, Scenario] = {}


def scenario(function: Scenario) -> Scenario:
    _scenarios[function.__name__.replace("_", "-")] = function
    return function


def all_scenarios() -> dict[str, Scenario]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(_scenarios)
