"""The stages written in Python. Each imports its heavy libraries only when it runs."""

from phenotrail.orchestration.step import Step
from phenotrail.orchestration.steps import (
    contrast,
    embeddings,
    encoders,
    inputs,
    meaning,
    paper,
    prognosis,
    reference,
    stages,
    subgroups,
    subtypes,
    text,
    trajectories,
    validity,
)
from phenotrail.source_formats import SourceFormat


def steps_for(source_format: SourceFormat) -> list[Step]:
    return [
        inputs.loader(source_format),
        reference.reference_tables,
        *inputs.SETTINGS_TABLES,
        *prognosis.SETTINGS_TABLES,
        text.tokenizer,
        text.sequences,
        encoders.encoder,
        encoders.paper_encoder,
        contrast.contrast,
        embeddings.classifiers,
        embeddings.coordinates,
        trajectories.trajectories,
        paper.paper_clusters,
        paper.sweep,
        subtypes.subtypes,
        validity.stability,
        validity.count_baseline,
        meaning.influences,
        meaning.cluster_markers,
        meaning.themes,
        stages.stages,
        prognosis.prognosis,
        subgroups.subgroups,
    ]
