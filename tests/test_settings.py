import re

import pytest
from helpers import ROOT
from pydantic import BaseModel

from phenotrail import settings as definitions
from phenotrail.errors import UserError
from phenotrail.settings_file import read_settings, starter_text


@pytest.fixture
def path(tmp_path):
    source = definitions.Source(path='C:\\odd "folder"', format="ukb")
    text = starter_text(source, "t2d", ["t2d"]) + '[studies.b]\ndisease = "ckd"'
    (tmp_path / "phenotrail.toml").write_text(text)
    return tmp_path / "phenotrail.toml"


def test_the_recipe_has_the_papers_values(path):
    settings = read_settings(path, ["schedule=paper"])
    study, classifier = settings.studies["t2d"], settings.studies["t2d"].classifier
    assert settings.source.path == 'C:\\odd "folder"'
    assert (settings.text.vocabulary_size, settings.text.max_tokens) == (2025, 64)
    assert settings.encoder.hidden_size == 200
    assert (classifier.epochs, classifier.batch_size, classifier.learning_rate) == (30, 64, 1e-5)
    assert (classifier.warmup, classifier.weight_decay, classifier.max_steps) == (0.25, 0.01, 0)
    assert (study.windows, study.time_points) == ([-10, 0, 10, 20], [-5, 0, 5, 10, 15])
    assert len(study.sweep_n_neighbors) * len(study.sweep_min_dist) == 16


def test_a_bare_study_setting_applies_to_the_chosen_study_or_to_all(path):
    def ks(*arguments):
        return [study.k for study in read_settings(path, *arguments).studies.values()]

    assert ks(["k=4"]) == [4, 4]
    assert ks(["k=4"], "b") == [None, 4]
    assert ks(["studies.t2d.k=3"]) == [3, None]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sede=1", "Unknown setting 'sede'"),
        ("classifier.epoch=1", "Unknown setting 'studies.t2d.classifier.epoch'"),
        ("windows=[10, 0]", "windows': values must increase"),
        ("encoder.heads=7", "multiple of heads"),
        ("source.encoding=klingon", "not an encoding"),
        ("machines.training_machines=2", "needs a launcher"),
        ("k", "KEY=VALUE"),
    ],
)
def test_bad_settings_are_named(path, override, message):
    with pytest.raises(UserError, match=message):
        read_settings(path, [override])


def test_every_setting_is_documented():
    documented = set(re.findall(r"(\w+)[`.]", (ROOT / "docs/settings.md").read_text()))
    groups = [g for g in vars(definitions).values() if isinstance(g, type(BaseModel))]
    assert {name for group in groups for name in group.model_fields} <= documented
