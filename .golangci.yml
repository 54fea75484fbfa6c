version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, revive, unconvert]

  exclusions:
    presets: [std-error-handling]

  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: var-naming

    # The layers. Tests may cross them. A name is a prefix unless it ends in $.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["**/internal/{schema,shell,setting,report,reading,cell}/**", "!$test"]
          allow:
            - lading/internal/schema
            - lading/internal/report
            - lading/internal/setting
            - lading/internal/shell
            - lading/internal/reading
            - lading/internal/cell
          deny:
            - {pkg: lading/, desc: "the foundations import only each other"}
        sources:
          files: ["**/internal/source/**", "!$test"]
          deny:
            - {pkg: lading/internal/target, desc: &sources a source knows nothing of where its rows go}
            - {pkg: lading/internal/part, desc: *sources}
            - {pkg: lading/internal/load, desc: *sources}
            - {pkg: lading/internal/query, desc: *sources}
        targets:
          files: ["**/internal/target/**", "!$test"]
          deny:
            - {pkg: lading/internal/source, desc: &targets a target knows nothing of where its rows come from}
            - {pkg: lading/internal/input, desc: *targets}
            - {pkg: lading/internal/infer, desc: *targets}
            - {pkg: lading/internal/load, desc: *targets}
        command-line:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: lading/internal/cli, desc: only cmd imports the command line}
        duckdb:
          files: ["$all", "!**/internal/{duck,query,target/iceberg}/**", "!$test"]
          deny:
            - {pkg: github.com/duckdb/, desc: "DuckDB belongs to duck, query and target/iceberg"}
        iceberg:
          files: ["$all", "!**/internal/target/iceberg/**", "!$test"]
          deny:
            - {pkg: github.com/apache/iceberg-go, desc: iceberg-go belongs to target/iceberg}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
