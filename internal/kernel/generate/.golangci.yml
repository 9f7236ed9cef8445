version: "2"
linters:
  default: standard
  settings:
    staticcheck:
      dot-import-whitelist: # instructions read best unqualified
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
        - github.com/mmcloughlin/avo/reg
formatters:
  enable: [gofmt]
