# For `dagster dev -w workspace.yaml`. PHENOTRAIL_WORKSPACE names the workspace; the default is demo/.
load_from:
  - python_module:
      module_name: phenotrail.orchestration.definitions
      location_name: phenotrail
