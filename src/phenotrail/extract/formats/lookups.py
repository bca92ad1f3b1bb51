"""Dictionaries and maps. Any format may use any of them."""

from phenotrail.extract.layouts import Column, Table, columns, optional

# The sheets of UK Biobank's Resource 592, which may also be files of the same names.
_RESOURCE_592 = (
    Table("read_v2_lkp", columns("read_code", "term_code", "term_description")),
    Table("read_ctv3_lkp", columns("read_code", "term_description", "description_type")),
    Table(
        "read_v2_drugs_lkp",
        columns("read_code", "term_description"),
        stem="read_v2_drugs_lkp|v2_drugs",
    ),
    Table("read_v2_drugs_bnf", columns("read_code", "bnf_code")),
    Table(
        "bnf_lkp",
        columns(
            *("bnf_presentation_code", "bnf_presentation"),
            *("bnf_chemical_substance", "bnf_paragraph"),
        ),
        stem="bnf_lkp|bnf_code_information",
    ),
    Table("dmd_lkp", columns("concept_id", "term")),
    Table("icd9_lkp", columns("icd9", "description_icd9")),
    Table("icd10_lkp", columns("alt_code", "description")),
    Table("icd9_icd10", columns("icd9", "icd10")),
    Table("read_v2_icd10", columns("read_code", "icd10_code")),
    Table(
        "read_ctv3_icd10",
        columns(
            "read_code", "icd10_code", "mapping_status", "refine_flag", "element_num", "block_num"
        ),
    ),
    Table("read_ctv3_read_v2", columns("readv3_code", "termv3_type", "readv2_code", "is_assured")),
)

_UKB_CODINGS = (
    *(
        Table(f"coding_{number}", columns("coding", "meaning"), stem=f"coding_?{number}")
        for number in (19, 87, 240)
    ),
    Table("codings", columns("coding", "value", "meaning")),
)

_OMOP = (
    Table(
        "concept",
        (
            *columns("concept_id", "concept_name", "vocabulary_id", "concept_code"),
            *optional("concept_class_id"),
        ),
    ),
    Table(
        "concept_relationship",
        (*columns("concept_id_1", "concept_id_2", "relationship_id"), *optional("invalid_reason")),
    ),
    Table("concept_ancestor", columns("ancestor_concept_id", "descendant_concept_id")),
)

_MIMIC_AND_MEDS = (
    Table("d_icd_diagnoses", columns("icd_code", "icd_version", "long_title")),
    Table("d_icd_procedures", columns("icd_code", "icd_version", "long_title")),
    Table("d_labitems", columns("itemid", "label")),
    Table(
        "meds_codes",
        (Column("code", "verbatim"), *optional("description", "parent_codes")),
        stem="metadata/codes",
    ),
)


def _cprd(name: str, stem: str, *own: Column) -> Table:
    return Table(name, own, stem=stem, txt_encoding="latin-1")


_CPRD = (
    _cprd(
        "aurum_medical",
        "[^/]*(medical_?dictionary|aurummedical)",
        *columns("medcodeid", "term"),
        *optional("cleansedreadcode", "snomedctconceptid"),
    ),
    _cprd(
        "aurum_product",
        "[^/]*(product_?dictionary|aurumproduct)",
        Column("prodcodeid"),
        Column("termfromemis", required=False, header="term_?from_?emis"),
        *optional("dmdid", "drugsubstancename", "bnfchapter"),
    ),
    _cprd(
        "gold_medical",
        "medical",
        *columns("medcode", "readcode"),
        Column("term", required=False, header="desc|readterm|term"),
    ),
    _cprd(
        "gold_product",
        "product",
        Column("prodcode"),
        *optional("productname", "drugsubstance", "bnfcode", "dmdcode"),
    ),
)

_USERS_OWN = (
    Table("descriptions", columns("vocabulary", "code", "description")),
    Table("code_map", columns("vocabulary", "code", "target_vocabulary", "target_code")),
    Table(
        "drug_atc",
        (
            Column("ingredient", header="ingredient|name|atc_name"),
            Column("atc_code", header="atc(_code)?"),
        ),
    ),
    Table(
        "snomed_icd10",
        (
            Column("snomed_code", header="snomed(_code)?|referencedcomponentid"),
            Column("icd10_code", header="icd10(_code)?|maptarget"),
            *optional("active", "mapgroup", "mapblock", "maprule", "refsetid"),
        ),
        stem="snomed_icd10|der2_[^/]*extendedmap[^/]*snapshot[^/]*",
    ),
)

LOOKUPS = (*_RESOURCE_592, *_UKB_CODINGS, *_OMOP, *_MIMIC_AND_MEDS, *_CPRD, *_USERS_OWN)
