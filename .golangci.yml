version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down only. Each rule names a layer's folders, and the folders above or beside it: see docs/architecture.md.
    depguard:
      rules:
        what-stands-above-is-for-the-command-line:
          files: ["**/mockserver/**", "**/loadtest/**", "**/internal/{mock,tester,results,spec}/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/internal/twin
            - pkg: github.com/inferpace/inferpace/internal/calibrate
            - pkg: github.com/inferpace/inferpace/internal/check
        the-mock-does-not-know-the-tester:
          files: ["**/mockserver/**", "**/internal/mock/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/loadtest
            - pkg: github.com/inferpace/inferpace/internal/tester
            - pkg: github.com/inferpace/inferpace/internal/results
        the-tester-does-not-know-the-mock:
          files: ["**/loadtest/**", "**/internal/{tester,results}/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/mockserver$
            - pkg: github.com/inferpace/inferpace/internal/mock
        results-are-a-function-of-the-records:
          files: ["**/internal/results/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/loadtest$
            - pkg: github.com/inferpace/inferpace/internal/tester
        formats-know-neither-half:
          files: ["**/loadtest/*/*.go", "**/mockserver/*/*.go", "**/internal/spec/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/loadtest$
            - pkg: github.com/inferpace/inferpace/mockserver$
            - pkg: github.com/inferpace/inferpace/internal/mock
            - pkg: github.com/inferpace/inferpace/internal/tester
            - pkg: github.com/inferpace/inferpace/internal/results
        the-basics-know-only-each-other:
          files: ["**/{openai,triton}/*.go", "**/internal/{clock,random,redact,settings,text,version,wire}/**", "!$test"]
          deny:
            - pkg: github.com/inferpace/inferpace/loadtest
            - pkg: github.com/inferpace/inferpace/mockserver
            - pkg: github.com/inferpace/inferpace/internal/mock
            - pkg: github.com/inferpace/inferpace/internal/tester
            - pkg: github.com/inferpace/inferpace/internal/results
            - pkg: github.com/inferpace/inferpace/internal/spec
            - pkg: github.com/inferpace/inferpace/internal/twin
            - pkg: github.com/inferpace/inferpace/internal/calibrate
            - pkg: github.com/inferpace/inferpace/internal/check
  exclusions:
    presets: [std-error-handling]
    rules:
      # The client's tests are written in the vocabulary of package clienttest.
      - path: internal/tester/client/.*_test\.go
        text: dot.imports

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/inferpace/inferpace]
