phenotrail:
  target: build
  outputs:
    build:
      type: duckdb
      path: "{{ var('database', ':memory:') }}"
      schema: internal
      threads: 1
      config_options:
        autoinstall_known_extensions: false
