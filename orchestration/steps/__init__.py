"""The stages written in Python. Each imports its heavy libraries only when it runs."""

from phenotrail.orchestration.step import Step
from phenotrail.orchestration.steps import clusters, embeddings, inputs, meaning, reference, stages, text
from phenotrail.source_formats import SourceFormat


def steps_for(source_format: SourceFormat) -> list[Step]:
    return [
        inputs.loader(source_format),
        reference.reference_tables,
        *inputs.SETTINGS_TABLES,
        text.tokenizer,
        text.sequences,
        text.encoder,
        embeddings.classifiers,
        embeddings.coordinates,
        clusters.trajectories,
        clusters.clusters,
        clusters.sweep,
        meaning.influences,
        meaning.cluster_markers,
        meaning.themes,
        stages.stages,
    ]
