"""The dictionaries and maps for the catalogue's codes, shaped like UK Biobank's Resource 592."""

import polars as pl

from phenotrail.simulator.catalogue import Catalogue

_DESCRIBED = pl.col("lookup_gap").ne_missing("undescribed")
_MAPPED = pl.col("lookup_gap").ne_missing("unmapped")
# Asterisk codes need a dagger code for their cause; other complications map to one plain code.
_IS_ASTERISK = pl.col("icd10").is_in(["G632", "H360", "I792", "N083"])
_IS_UNSPECIFIED_DIABETES = pl.col("diabetes_type").eq_missing("unspecified")
# The NHS maps pad undivided categories, as in I10X.
_PADDED_ICD10 = pl.col("icd10").str.pad_end(4, "X")


def lookup_tables(catalogue: Catalogue) -> dict[str, pl.DataFrame]:
    terms, drugs = catalogue.terms, catalogue.drugs
    mapped = terms.filter(_MAPPED).drop_nulls("icd10")
    icd9 = terms.drop_nulls("icd9")
    return {
        "read_v2_lkp": _wordings(terms).select(
            read_code="read2",
            term_code=pl.when("preferred").then(pl.lit("00")).otherwise(pl.lit("11")),
            term_description="description",
        ),
        "read_ctv3_lkp": _wordings(terms).select(
            read_code="ctv3",
            term_description="description",
            description_type=pl.when("preferred").then(pl.lit("P")).otherwise(pl.lit("S")),
            status=pl.lit("C"),
        ),
        "read_v2_drugs_lkp": drugs.filter(_DESCRIBED).select(
            read_code="read2", term_description="name", status_flag=pl.lit(0)
        ),
        "icd9_lkp": icd9.filter(_DESCRIBED).select(ICD9="icd9", DESCRIPTION_ICD9="description"),
        "icd9_icd10": icd9.filter(_MAPPED).select(ICD9="icd9", ICD10=_PADDED_ICD10),
        "read_v2_icd10": _read2_map(mapped),
        "read_ctv3_icd10": _ctv3_map(mapped),
        "drug_atc": drugs.filter(_MAPPED).select("ingredient", atc_code="atc"),
    }


def _wordings(terms: pl.DataFrame) -> pl.DataFrame:
    described = terms.filter(_DESCRIBED)
    synonyms = described.drop_nulls("synonym").with_columns(description="synonym", preferred=False)
    return pl.concat([described.with_columns(preferred=True), synonyms]).sort(
        "term", maintain_order=True
    )


def _read2_map(terms: pl.DataFrame) -> pl.DataFrame:
    return terms.select(
        read_code="read2",
        icd10_code=pl.when(_IS_UNSPECIFIED_DIABETES)
        .then(pl.lit("E10-E14"))
        .when(_IS_ASTERISK)
        .then(pl.format("E14{}D {}A", "dagger", "icd10"))
        .otherwise(_PADDED_ICD10),
        icd10_code_def=pl.when(_IS_UNSPECIFIED_DIABETES)
        .then(2)
        .when(_IS_ASTERISK)
        .then(7)
        .otherwise(1),
    )


def _ctv3_map(terms: pl.DataFrame) -> pl.DataFrame:
    def rows(source: pl.DataFrame, target: pl.Expr, status: str) -> pl.DataFrame:
        return source.select(
            read_code="ctv3",
            icd10_code=target,
            mapping_status=pl.lit(status),
            refine_flag=pl.lit("C"),
            add_code_flag=pl.lit("C"),
            element_num=pl.lit(0),
            block_num=pl.lit(0),
        )

    # Status A marks an alternative that needs checking; taking these would invent a type.
    vague = terms.filter(_IS_UNSPECIFIED_DIABETES)
    alternatives = [rows(vague, pl.lit(code), "A") for code in ("E109", "E119")]
    return pl.concat([rows(terms, _PADDED_ICD10, "G"), *alternatives])
