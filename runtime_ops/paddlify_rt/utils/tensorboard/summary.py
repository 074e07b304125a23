"""The summaries of a run's hyperparameters, which loggers write themselves."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import is_tensor

from ._summaries import Fields, for_plugin, summary

__all__ = ["hparams"]

_TEXT_TYPE, _NUMBER_TYPE, _SUCCESS = 1, 3, 1


def _setting(value: Any) -> Fields:
    if isinstance(value, str):
        return {3: value}
    if not (isinstance(value, (int, float)) or is_tensor(value)):
        raise ValueError(f"a hyperparameter must be a number, a string or a tensor, not {type(value).__name__}")
    return {2: float(value.flatten()[0].item() if is_tensor(value) else value)}


def hparams(
    hparam_dict: Any = None, metric_dict: Any = None, hparam_domain_discrete: Any = None
) -> tuple[bytes, bytes, bytes]:
    """The experiment, its start and its end, each for `FileWriter.add_summary`."""
    domains = hparam_domain_discrete or {}
    if not all(isinstance(each, dict) for each in (hparam_dict, metric_dict, domains)):
        raise TypeError("hyperparameters, metrics and domains must be dicts")
    for name, choices in domains.items():
        if name not in hparam_dict or not all(isinstance(choice, type(hparam_dict[name])) for choice in choices):
            raise TypeError(f"the domain {name!r} must list values of the type of a hyperparameter of that name")
    settings = {name: value for name, value in hparam_dict.items() if value is not None}
    described = [
        {
            1: name,
            4: _TEXT_TYPE if isinstance(value, str) else _NUMBER_TYPE,
            5: {1: [_setting(choice) for choice in domains[name]]} if name in domains else None,
        }
        for name, value in settings.items()
    ]
    experiment = {4: described, 5: [{1: {2: name}} for name in metric_dict]}
    start = {1: [{1: name, 2: _setting(value)} for name, value in settings.items()]}
    return (
        summary("_hparams_/experiment", for_plugin("hparams", {2: experiment})),
        summary("_hparams_/session_start_info", for_plugin("hparams", {3: start})),
        summary("_hparams_/session_end_info", for_plugin("hparams", {4: {1: _SUCCESS}})),
    )
