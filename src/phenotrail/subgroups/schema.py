"""The tables of the schema `subgroups`, as dbt's sources declare them."""

from importlib.resources import files

import yaml

_SOURCES = files("phenotrail.dbt_project") / "models" / "sources_subgroups.yml"
[_SOURCE] = yaml.safe_load(_SOURCES.read_text(encoding="utf-8"))["sources"]
WRITTEN: dict[str, dict] = {table["name"]: table for table in _SOURCE["tables"]}
