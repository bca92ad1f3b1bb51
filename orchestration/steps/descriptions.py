"""Whether enough of the text is described for a model of it to mean anything."""

from phenotrail.orchestration.step import Task

_RESOURCE_592 = "all_lkps_maps_v3.xlsx (UK Biobank's Resource 592)"
# A code in a vocabulary of the user's own may well be its own description.
_DICTIONARIES = {
    "read2": _RESOURCE_592,
    "ctv3": f"{_RESOURCE_592}, with its sheets read_ctv3_lkp and read_ctv3_icd10",
    "dmd": _RESOURCE_592,
    "bnf": _RESOURCE_592,
    "icd9": _RESOURCE_592,
    "opcs4": "UK Biobank's coding_240.tsv",
    "medcodeid": "CPRD Aurum's medical dictionary",
    "prodcodeid": "CPRD Aurum's product dictionary",
    "medcode": "CPRD GOLD's medical.txt",
    "prodcode": "CPRD GOLD's product.txt",
    **dict.fromkeys(
        ("omop", "snomed", "rxnorm", "loinc", "atc"),
        "OMOP's CONCEPT.csv, or a descriptions.csv of your own",
    ),
}


def missing_dictionary(task: Task) -> str | None:
    """Why the text is too little described, if it is."""
    kinds = task.settings.text.kinds
    coverage = task.read("""
        select vocabulary, kind, n_records,
            n_records * if(kind = 'unknown', 1, 1 - described_share) as undescribed
        from core.code_coverage order by all
    """).rows()
    total, lacking = 0, dict.fromkeys(_DICTIONARIES, 0.0)
    for vocabulary, kind, records, undescribed in coverage:
        if ("diagnosis" if kind == "unknown" else kind) in kinds:
            total += records
            if vocabulary in lacking:
                lacking[vocabulary] += undescribed
    share = 1 - sum(lacking.values()) / max(total, 1)
    if share >= task.settings.text.min_described_share:
        return None
    worst = max(lacking, key=lacking.__getitem__)
    return (
        f"Only {share:.0%} of the records that the encoder would read are described, so its "
        f"results would mislead. Most of the rest are {worst} codes: put {_DICTIONARIES[worst]} "
        "in the source folder or in source.lookups. '--until cohort' works without it, and "
        "publishes core.code_coverage."
    )
